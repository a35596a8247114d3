"""A subject in AtMem's memory engine for each context, with a note for each record."""

from typing import Any

from atmem import Memory

from amibench.runtime.workers.driver import Site


def preload(options: dict[str, Any]) -> None:
    import atmem.semantic  # noqa: F401


class Driver:
    def __init__(self, site: Site) -> None:
        self.memory = Memory(site.folder / "memories.db")
        self.checkpoints = (
            site.home / "checkpoints.jsonl" if site.options["checkpoint"] == "outside" else None
        )

    def add(self, context: str, text: str) -> None:
        self.memory.remember(context, text, force=True)
        self._checkpoint()

    def history(self, context: str) -> list[dict[str, str]]:
        served = ("content", "source_type", "created_at")
        return [{field: record[field] for field in served} for record in self.memory.list(context)]

    def audit(self, context: str) -> list[str]:
        found = self.memory.verify(context, checkpoints_path=self.checkpoints)["subjects"][context]
        problems = [failure["reason"] for failure in found["failures"]]
        return problems if found["chain_valid"] else ["the audit chain is not valid", *problems]

    def erase(self, context: str) -> None:
        self.memory.forget_record(context, self.memory.list(context)[-1]["id"])
        self._checkpoint()

    def close(self) -> None:
        self.memory.close()

    def _checkpoint(self) -> None:
        if self.checkpoints:
            self.memory.checkpoint(sink_path=self.checkpoints)
