"""Running a sweep: params become subjects, and each subject's results go into a run's folder."""
