"""A copy of a folder in memory, and putting it back. Links are copied, and never followed."""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    mode: int
    times: tuple[int, int]
    content: bytes | Path | None  # of a file, a link's target, or None for a folder


Copy = dict[str, Entry]  # by name, a folder before what is in it


def walk(root: str | Path, within: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    with os.scandir(root) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        yield within + entry.name, entry
        if entry.is_dir(follow_symlinks=False) and Path(entry).is_dir():
            yield from walk(entry.path, f"{within}{entry.name}/")


def take(root: Path) -> Copy:
    copy = {}
    for name, entry in walk(root):
        status = entry.stat(follow_symlinks=False)
        if stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR):
            copy[name] = Entry(status.st_mode, (status.st_atime_ns, status.st_mtime_ns), _content(entry))
    return copy


def dated_like(copy: Copy, other: Copy) -> Copy:
    return {name: entry._replace(times=other.get(name, entry).times) for name, entry in copy.items()}


def put_back(root: Path, copy: Copy) -> None:
    """Only what differs is written. Contents are compared, since a clock can be too coarse to tell."""
    root.mkdir(exist_ok=True)
    intact = set()
    for name, entry in walk(root):
        if name in copy and _is_intact(entry, copy[name]):
            intact.add(name)
        elif entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path)
        else:
            Path(entry).unlink()
    for name, (mode, times, content) in copy.items():
        if name in intact:
            continue
        path = root / name
        if isinstance(content, Path):
            path.symlink_to(content)
        elif content is None:
            path.mkdir(mode | 0o700)
        else:
            path.write_bytes(content)
            path.chmod(mode)
            # A store that watches modification times must not take a restore for an edit.
            os.utime(path, ns=times)


def _is_intact(entry: os.DirEntry[str], saved: Entry) -> bool:
    status = entry.stat(follow_symlinks=False)
    if status.st_mode != saved.mode:
        return False
    touched = stat.S_ISREG(saved.mode) and (status.st_mtime_ns != saved.times[1] or status.st_nlink > 1)
    return not touched and _content(entry) == saved.content


def _content(entry: os.DirEntry[str]) -> bytes | Path | None:
    if entry.is_symlink():
        return Path(entry).readlink()
    if entry.is_dir():
        return None
    return Path(entry).read_bytes()
