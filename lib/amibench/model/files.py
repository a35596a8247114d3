"""Writing files atomically, so that a kill leaves the old file or the new one, and hashing files."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

DRAFT = ".amibench-"  # the prefix of a file that is still being written
_BUILD_PRODUCTS = {"__pycache__", "build", "dist", "outputs", "node_modules", "venv"}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file to write, which replaces `path` only if the block raises nothing."""
    draft = path.with_name(f"{DRAFT}{secrets.token_hex(4)}.{path.name}")
    try:
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        if str(error.filename) in ("None", str(draft)):  # the user knows the file by its real name
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    """Write a text file atomically, in UTF-8."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, value: Any) -> None:
    """Write a value atomically, as indented JSON."""
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def sha256(*parts: str | bytes) -> str:
    """Hash several parts into one hex digest. Each is hashed alone first, so that their borders count."""
    total = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="surrogateescape")
        total.update(hashlib.sha256(data).digest())
    return total.hexdigest()


def source_files(root: Path) -> Iterable[Path]:
    """Yield the files under `root` in a fixed order, except hidden ones and what a build or a run leaves."""
    for folder, folders, names in os.walk(root):
        products = _BUILD_PRODUCTS if Path(folder) == root else {"__pycache__"}
        folders[:] = sorted(
            name
            for name in folders
            if name not in products and name[0] != "." and not name.endswith(".egg-info")
        )
        paths = (Path(folder, name) for name in sorted(names) if name[0] != ".")
        yield from filter(Path.is_file, paths)


def source_hash(path: Path) -> str:
    """Hash a file, or the names and contents of a folder's source files. Return "missing" for neither."""
    if not path.is_dir():
        return sha256(path.read_bytes()) if path.is_file() else "missing"
    return sha256(*(sha256(str(file.relative_to(path)), file.read_bytes()) for file in source_files(path)))
