"""A whole run in this process, with no notebook: for the gate, and for `measure`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from amibench.model import Settings, Subject
from amibench.model.catalog import store_of
from amibench.runtime.kept import scratch_folder
from amibench.sweep.folder import RunFolder
from amibench.sweep.measurement import Measurement


@contextmanager
def measured_here(
    settings: Settings,
    subjects: list[Subject],
    out: Path | None,
    kind: Callable[..., Measurement] = Measurement,
    *,
    adding: bool = False,
    at_once: bool = False,
) -> Iterator[RunFolder]:
    """Measure the subjects, and yield the run's folder. Without `out`, it lasts only as long as the block.

    With `adding`, the subjects join those of the run in `out`, and do not replace them. With `at_once`, they
    share the cores as the subjects of a sweep do.
    """
    with nullcontext(out) if out else scratch_folder() as root, RunFolder.claimed(root, settings) as folder:
        folder.lasting = bool(out)
        if adding:
            folder.add_to_earlier(subjects)
        measurements = [kind(subject, folder, reusable=bool(out)) for subject in subjects]
        if at_once and len(subjects) > 1 and not any(map(_runs_code_here, subjects)):
            from amibench.sweep.run import sweep  # a single subject is spared its imports

            sweep(measurements, folder)
        else:
            for one in measurements:
                # `measure` is what each notebook of a sweep calls, and a sweep shares out the cores itself.
                one.has_two_cores = (
                    not adding and not _runs_code_here(one.subject) and (os.cpu_count() or 1) > 1
                )
            _measure_in_turn(measurements, folder)
        yield folder


def _measure_in_turn(measurements: list[Measurement], folder: RunFolder) -> None:
    """Run the measurements one after another. If that is interrupted, keep those that have finished."""
    subjects = [one.subject for one in measurements]
    try:
        for measurement in measurements:
            measurement.run()
    except BaseException:
        if finished := [one.record for one in measurements if one.record]:
            folder.finish(subjects[: len(finished)], finished, complete=False)
        raise
    folder.finish(subjects, [one.record for one in measurements])


def _runs_code_here(subject: Subject) -> bool:
    """Return True if a user's edits or editor run in this process. They need not be safe in threads."""
    kind = store_of(subject)
    return bool(subject.own_cases) or (not kind.bundled and (kind.folder / "editor.py").exists())
