"""Imports a user's file as its project would: as part of its package, and with src/ on the path."""

import importlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from amibench.runtime.workers.loading import file_of, load_file

_PROJECT_FILES = ("langgraph.json", "pyproject.toml", "setup.py")  # each marks a project's top folder


def load_own(file: Path) -> ModuleType:
    """Return the module of one of the user's files. It runs once in a process, whoever imports it."""
    top = next((folder for folder in file.parents if _is_a_project(folder, file)), file.parent)
    root = _find_package_root(file, top / "src")
    parts = file.relative_to(root).with_suffix("").parts
    if (top / "src").is_dir():
        _append_to_path(top / "src")
    if len(parts) > 1 and all(part.isidentifier() for part in parts):
        _append_to_path(file.parent)
        import_from([root])
        module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
        if _is_loaded_from(module, file):
            return module
    name = file.stem
    if name in sys.modules and not _is_loaded_from(sys.modules[name], file):
        name = f"_amibench_{name}"  # the name is another module's
    return sys.modules.get(name) or load_file(file, name)


def import_from(folders: Iterable[Path]) -> None:
    """Put folders, and the src/ in each, on the path. They come before an installed copy of the project."""
    for folder in folders:
        for root in (folder, folder / "src"):
            if root.is_dir():
                sys.path[:] = [str(root), *(other for other in sys.path if other != str(root))]


def _append_to_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _is_a_project(folder: Path, file: Path) -> bool:
    """Tell whether this folder is the top of the project that holds the file."""
    is_beside_src = folder == file.parent and (folder / "src").is_dir()
    return is_beside_src or any((folder / name).exists() for name in _PROJECT_FILES)


def _find_package_root(file: Path, src: Path) -> Path:
    """Return the folder from which the file's dotted name counts."""
    if file.is_relative_to(src) and not (src / "__init__.py").exists():
        return src
    root = file.parent
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root = root.parent
    return root


def _is_loaded_from(module: ModuleType, file: Path) -> bool:
    """Tell whether the module was loaded from this file."""
    return os.path.realpath(file_of(module) or "") == str(file)
