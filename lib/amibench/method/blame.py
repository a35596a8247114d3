"""Turns an unexpected exception into one line that says whose code is at fault: ours, or a user's editor."""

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

# The files of the classes from which a user's editor inherits.
_BASE_EDITORS = {str(PACKAGE / name) for name in ("method/editor.py", "editors/rows.py")}


def place_of(editor: object, member: str) -> str:
    """Return " (file:line)" for where an editor's class defines a member, or else for where it begins."""
    found = getattr(type(editor), member, None)
    if inspect.isfunction(found) and found.__code__.co_filename not in _BASE_EDITORS:
        code = found.__code__
        return f" ({Path(code.co_filename).name}:{code.co_firstlineno}, in {member})"
    with suppress(OSError, TypeError):  # a class may have no source file
        lines, first = inspect.getsourcelines(type(editor))
        offset = next((n for n, line in enumerate(lines) if re.search(rf"\b{member}\b.*=", line)), 0)
        return f" ({Path(inspect.getfile(type(editor))).name}:{first + offset})"
    return ""


def as_no_verdict(error: Exception, subject: Subject) -> NoVerdict:
    """Return any exception as a NoVerdict, whose message is the reason that the result gives."""
    if isinstance(error, NoVerdict):
        return error
    folder = subject.path(subject.store)
    has_a_users_editor = is_path(subject.store) and (folder / "editor.py").exists()
    if not has_a_users_editor:
        return Fault(f"harness fault: {failures.describe(error)}")
    frames = traceback.extract_tb(error.__traceback__)
    users_files = [frame.filename for frame in frames if Path(frame.filename).is_relative_to(folder)]
    if users_files or isinstance(error, SyntaxError):
        where = failures.place(error, users_files)
        return Fault(f"a mistake in the editor{where}: {failures.describe(error)}")
    inherited = [one.name for one in frames if one.filename in _BASE_EDITORS and one.name.isidentifier()]
    where = f", in `{inherited[0]}`, which it inherits" if inherited else ""
    return Fault(
        f"{failures.describe(error)}; the cause may be in {subject.store.rstrip('/')}/editor.py{where}"
    )
