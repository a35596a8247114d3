"""Copy a folder into memory, and put it back. Links are copied, and never followed."""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class SavedEntry(NamedTuple):
    """One saved file, link or folder."""

    mode: int
    times: tuple[int, int]
    content: bytes | Path | None  # a file's bytes, a link's target, or None for a folder


Copy = dict[str, SavedEntry]  # by name, a folder before what is in it


def walk(root: str | Path, within: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the relative name and the entry of everything under `root`, sorted, each folder first."""
    with os.scandir(root) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        yield within + entry.name, entry
        if entry.is_dir(follow_symlinks=False) and Path(entry).is_dir():
            yield from walk(entry.path, f"{within}{entry.name}/")


def take(root: Path) -> Copy:
    """Copy the files, links and folders under `root`. Sockets and pipes are left out."""
    copy = {}
    for name, entry in walk(root):
        status = entry.stat(follow_symlinks=False)
        if stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR):
            copy[name] = SavedEntry(
                status.st_mode, (status.st_atime_ns, status.st_mtime_ns), _read_content(entry)
            )
    return copy


def dated_like(copy: Copy, other: Copy) -> Copy:
    """Return `copy` with each entry's times taken from the entry of the same name in `other`."""
    return {name: entry._replace(times=other.get(name, entry).times) for name, entry in copy.items()}


def put_back(root: Path, copy: Copy) -> None:
    """Make `root` hold just what the copy holds, writing only what differs.

    Contents are compared as well as times, since a clock can be too coarse to show a change.
    """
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


def _is_intact(entry: os.DirEntry[str], saved: SavedEntry) -> bool:
    """Tell whether an entry has its saved mode and content, and a file also its time and no hard link."""
    status = entry.stat(follow_symlinks=False)
    if status.st_mode != saved.mode:
        return False
    touched = stat.S_ISREG(saved.mode) and (status.st_mtime_ns != saved.times[1] or status.st_nlink > 1)
    return not touched and _read_content(entry) == saved.content


def _read_content(entry: os.DirEntry[str]) -> bytes | Path | None:
    """Return a file's bytes, a link's target, or None for a folder."""
    if entry.is_symlink():
        return Path(entry).readlink()
    if entry.is_dir():
        return None
    return Path(entry).read_bytes()
