"""An exception that no one expected, as one line that says where to look."""

import inspect
import re
import traceback
from contextlib import suppress
from pathlib import Path

from amibench.model import Subject
from amibench.model.catalog import is_path
from amibench.model.errors import Fault, NoVerdict
from amibench.model.paths import PACKAGE
from amibench.runtime.workers import failures

_EDITORS = {str(PACKAGE / name) for name in ("method/editor.py", "editors/rows.py")}


def place_of(editor: object, member: str) -> str:
    """The file and line in which an editor's class defines this member, or else begins."""
    found = getattr(type(editor), member, None)
    if inspect.isfunction(found) and (code := found.__code__).co_filename not in _EDITORS:
        return f" ({Path(code.co_filename).name}:{code.co_firstlineno}, in {member})"
    with suppress(OSError, TypeError):
        lines, first = inspect.getsourcelines(type(editor))
        offset = next((n for n, line in enumerate(lines) if re.search(rf"\b{member}\b.*=", line)), 0)
        return f" ({Path(inspect.getfile(type(editor))).name}:{first + offset})"
    return ""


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
