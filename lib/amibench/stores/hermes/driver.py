"""Hermes Agent's MEMORY.md, with a profile of its own for each context."""

import os
from typing import Any

from tools.memory_tool import ENTRY_DELIMITER, MemoryStore

from amibench.runtime.workers.driver import Site

HEADER_LINES = 3


class Driver:
    def __init__(self, site: Site) -> None:
        self.folder = site.folder

    def add(self, context: str, text: str) -> None:
        _require(self._memory(context).add("memory", text))

    def history(self, context: str) -> list[str]:
        """The entries as they go into the system prompt."""
        block = self._memory(context).format_for_system_prompt("memory")
        return block.split("\n", HEADER_LINES)[-1].split(ENTRY_DELIMITER) if block else []

    def erase(self, context: str) -> None:
        _require(self._memory(context).remove("memory", self.history(context)[-1]))

    def _memory(self, context: str) -> Any:
        os.environ["HERMES_HOME"] = str(self.folder / context)
        memory = MemoryStore()
        memory.load_from_disk()
        return memory


def _require(reply: dict[str, Any]) -> None:
    if not reply["success"]:
        raise RuntimeError(reply["error"])
