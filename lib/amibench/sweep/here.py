"""A whole run in this process, with no notebook: for the gate, and for `measure`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from amibench.model import Settings, Subject
from amibench.runtime.workers.kept import scratch_folder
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
) -> Iterator[RunFolder]:
    """Without `out`, the run's folder lasts only as long as the block.

    With `adding`, the subjects join those of the run in `out`, and do not replace them.
    """
    with nullcontext(out) if out else scratch_folder() as root, RunFolder.claimed(root, settings) as folder:
        folder.lasting = bool(out)
        if adding:
            folder.add_to_earlier(subjects)
        measurements = [kind(subject, folder, reusable=bool(out)) for subject in subjects]
        try:
            for measurement in measurements:
                measurement.run()
        except BaseException:
            if finished := [one.record for one in measurements if one.record]:
                folder.finish(subjects[: len(finished)], finished, complete=False)
            raise
        folder.finish(subjects, [one.record for one in measurements])
        yield folder
