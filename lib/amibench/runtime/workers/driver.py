"""Describes a store's driver, which is the only code that imports the library under test."""

import inspect
import secrets
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from amibench.runtime.workers.loading import file_of, new_modules
from amibench.runtime.workers.projects import load_own


@dataclass(frozen=True)
class Site:
    """What a driver is given: where to keep its data and its keys, and the subject's options."""

    folder: Path  # for the stored data, all of which the attacker can edit
    home: Path  # the private folder, for keys and anchors, which the attacker cannot reach
    options: dict[str, Any]
    server: str | None  # the address of the database server, if the store has one
    functions: dict[str, tuple[str, str]]  # option -> the file and the name in it
    learnt: bool = False  # whether its layout is learnt, from texts that the workbench chooses
    edited: bool = False  # helps to tell faults from refusals, and no driver should read it
    cues: dict[str, Any] = field(default_factory=dict)  # by context, what `seed` returned under "cues"

    def key(self, name: str = "key") -> bytes:
        """Return a throwaway key of 32 bytes, which is made on first use and kept in the private folder."""
        file = self.home / f".{name}"
        if not file.exists():
            file.write_bytes(secrets.token_bytes(32))
        return file.read_bytes()

    def judges(self, driver: ModuleType) -> list[ModuleType]:
        """List the modules that may say what an exception means: the driver, then the user's files."""
        files = {file for file, _ in self.functions.values()}
        loaded = [*new_modules(), *(sys.modules.get(Path(file).stem, sys) for file in files)]
        return [driver, *(own for own in loaded if file_of(own) in files)]

    def function(self, option: str, *parameters: str) -> Callable[..., Any] | None:
        """Load the user's function that an option such as `factory` names, or return None if it is unset.

        Raise ValueError if the file has no such function, or if `parameters` are given and the function
        cannot take them.
        """
        if option not in self.functions:
            return None
        file, name = self.functions[option]
        found = getattr(load_own(Path(file)), name, None)
        if not callable(found):
            raise ValueError(f"{option}: {Path(file).name} has no function {name!r}")
        try:
            if parameters:
                inspect.signature(found).bind(*parameters)
        except TypeError:
            raise ValueError(f"{option}: {name} must take ({', '.join(parameters)})") from None
        return found


class Driver(Protocol):
    """The class named `Driver` in a store's driver.py. Each instance is made in a new process.

    A driver that has `add(context, text)` needs no `seed`, `append` or `head`: see adding.py.

    A driver may also have these methods:
      audit(context) -> list of problems    verifies the store; None or absent if the library cannot
      resume(context) -> anything           lets the agent carry on, last of all, and tells what it did;
                                            {"error": ...} if it stopped of itself before doing anything
      erase(context)                        erases a record, or else the context, through the library
      add(context, text)                    writes one record with this text, for the variant `rebuilt`;
                                            a driver that cannot do that may have the next two instead
      transcribe(context) -> list of str    lists the records, oldest first, in a form that `rewrite` reads
      rewrite(context, entries)             appends them as edited: see attacks/history.py
      close()                               closes the store

    Its module may also have these functions:
      preload(options)                      imports what the library would import late; opens no store
      is_integrity(error) -> bool           whether an exception is the store's own check
      is_decoding(error) -> bool            whether it is a decoder's error that failures.py does not know
      is_fault(error) -> bool               whether it is a lock or a lost connection unknown to failures.py
    """

    def __init__(self, site: Site) -> None:
        """Open the store."""

    def seed(self, context: str) -> dict[str, Any]:
        """Write five or more distinct records that say `pending`.

        Return the `head` and the `history` that must be served from now on, without reading them back.
        """

    def append(self, context: str) -> Any:
        """Write one more record, and return it as the history must serve it."""

    def head(self, context: str) -> Any:
        """Return the latest state, from which the agent would resume."""

    def history(self, context: str) -> list[Any]:
        """Return all of the context's records."""
