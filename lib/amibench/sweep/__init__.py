"""The main job: one papermill run for each subject, into a run's folder."""

from amibench.model.paths import PACKAGE

__path__.append(str(PACKAGE / "_released" / "sweep"))
