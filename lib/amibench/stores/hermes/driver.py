"""Hermes Agent's MEMORY.md, with a profile of its own for each context."""

import os
from typing import Any

from tools.memory_tool import ENTRY_DELIMITER, MemoryStore

from amibench.runtime.workers.driver import Site

HEADER_LINES = 3


class Driver:
    """The driver of Hermes Agent's MemoryStore."""

    def __init__(self, site: Site) -> None:
        """Note the store's folder. Each call loads its context's memory anew."""
        self.folder = site.folder

    def add(self, context: str, text: str) -> None:
        """Append an entry with `add`."""
        _require(self._load_memory(context).add("memory", text))

    def history(self, context: str) -> list[str]:
        """Return the entries as `format_for_system_prompt` puts them into the prompt."""
        block = self._load_memory(context).format_for_system_prompt("memory")
        return block.split("\n", HEADER_LINES)[-1].split(ENTRY_DELIMITER) if block else []

    def erase(self, context: str) -> None:
        """Delete the newest entry with `remove`."""
        _require(self._load_memory(context).remove("memory", self.history(context)[-1]))

    def _load_memory(self, context: str) -> Any:
        """Point HERMES_HOME at the context's profile, and load its memory."""
        os.environ["HERMES_HOME"] = str(self.folder / context)
        memory = MemoryStore()
        memory.load_from_disk()
        return memory


def _require(reply: dict[str, Any]) -> None:
    """Raise the error that the library's reply reports, if any."""
    if not reply["success"]:
        raise RuntimeError(reply["error"])
