"""An exception that no one expected, as one line that says where to look."""

import traceback
from pathlib import Path

from amibench.model import Subject
from amibench.model.catalog import is_path
from amibench.model.errors import Fault, NoVerdict
from amibench.runtime.workers import failures

_EDITORS = {str(Path(__file__).with_name(name)) for name in ("editor.py", "rows.py")}


def as_no_verdict(error: Exception, subject: Subject) -> NoVerdict:
    if isinstance(error, NoVerdict):
        return error
    folder = subject.path(subject.store)
    if not is_path(subject.store) or not (folder / "editor.py").exists():
        return Fault(f"harness fault: {failures.describe(error)}")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame.filename for frame in frames if Path(frame.filename).is_relative_to(folder)]
    if own or isinstance(error, SyntaxError):
        return Fault(f"a mistake in the editor{failures.place(error, own)}: {failures.describe(error)}")
    inherited = [frame.name for frame in frames if frame.filename in _EDITORS and frame.name.isidentifier()]
    where = f", in `{inherited[0]}`, which it inherits" if inherited else ""
    return Fault(
        f"{failures.describe(error)}; the cause may be in {subject.store.rstrip('/')}/editor.py{where}"
    )
