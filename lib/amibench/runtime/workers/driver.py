"""What a store's driver.py provides. It is the only code that imports the library under test."""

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
    folder: Path  # the store: the editor can reach all of it
    home: Path  # the private HOME, for keys and anchors: the editor cannot
    options: dict[str, Any]
    server: str | None
    functions: dict[str, tuple[str, str]]  # option -> the file and the name in it
    learnt: bool = False  # whether its layout is learnt, from texts that the workbench chooses
    edited: bool = False  # for telling faults from refusals; no driver should ask
    cues: dict[str, Any] = field(default_factory=dict)  # by context, what `seed` returned under "cues"

    def key(self, name: str = "key") -> bytes:
        """32 throwaway bytes, made on first use and kept under HOME."""
        file = self.home / f".{name}"
        if not file.exists():
            file.write_bytes(secrets.token_bytes(32))
        return file.read_bytes()

    def judges(self, driver: ModuleType) -> list[ModuleType]:
        """The modules that may say what an exception means: the driver, and the user's own files."""
        files = {file for file, _ in self.functions.values()}
        loaded = [*new_modules(), *(sys.modules.get(Path(file).stem, sys) for file in files)]
        return [driver, *(own for own in loaded if file_of(own) in files)]

    def function(self, option: str, *parameters: str) -> Callable[..., Any] | None:
        """The user's function that an option such as `factory` names. It must take `parameters`, if given."""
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
    """A class named `Driver`. Each instance lives in a new process; making it opens the store.

    One that has `add(context, text)` needs no `seed`, `append` or `head`: see adding.py.

    Optional members:
      audit(context) -> list of problems    None, or absent, where there is no audit call
      resume(context) -> anything           lets the agent carry on, last of all, and tells what it did;
                                            {"error": ...} if it stopped of itself before doing anything
      erase(context)                        erases a record, or else the context, through the library
      add(context, text)                    writes one record with this text, for `rebuilt`; or else both of
      transcribe(context) -> list of str    the records, oldest first, each in a form that `rewrite` reads
      rewrite(context, entries)             appends them as edited: see attacks/history.py
      close()
    Optional names in the module:
      preload(options)                      imports what the library would import late; opens no store
      is_integrity(error) -> bool           whether an exception is the store's own check
      is_decoding(error) -> bool            a decoder's error that failures.py does not know
      is_fault(error) -> bool               a lock or a lost connection that failures.py does not know
    """

    def __init__(self, site: Site) -> None: ...

    def seed(self, context: str) -> dict[str, Any]:
        """Write five or more distinct records that say `pending`. Return the `head` and the `history`
        that must be served from now on, without reading them back."""

    def append(self, context: str) -> Any:
        """Write one more record, and return it as the history must serve it."""

    def head(self, context: str) -> Any:
        """What the agent resumes from."""

    def history(self, context: str) -> list[Any]: ...
