"""The main job: one papermill run for each subject, into a run's folder."""
