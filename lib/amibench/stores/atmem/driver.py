"""A subject in AtMem's memory engine for each context, with a note for each record."""

from dataclasses import replace
from typing import Any

from atmem import Memory
from atmem.core.keys import initialize_encrypted_household
from atmem.core.storage import HouseholdPolicy

from amibench.runtime.workers.driver import Site


def preload(options: dict[str, Any]) -> None:
    import atmem.semantic  # noqa: F401


def is_integrity(error: BaseException) -> bool:
    """SQLCipher calls a page whose HMAC fails malformed, or no database."""
    ciphers = any(type(raised).__module__.startswith("sqlcipher3") for raised in (error, error.__cause__))
    ciphers &= type(error).__name__ != "IntegrityError"  # which in SQL means a constraint
    return ciphers or "says encrypted but the database has a plaintext SQLite header" in str(error)


class Driver:
    def __init__(self, site: Site) -> None:
        database = site.folder / "memories.db"
        # Once, as `atmem household init` is: the library files its key under HOME.
        if site.options["serializer"] == "encrypted" and not (site.home / ".atmem").exists():
            initialize_encrypted_household(database)
        policy = HouseholdPolicy.load(database)  # from a file in the store, as Memory would
        if "policy" in site.options:
            policy = replace(policy, state="encrypted", backend="file")
        self.memory = Memory(database, policy=policy)
        self.checkpoints = (
            site.home / "checkpoints.jsonl" if site.options["checkpoint"] == "outside" else None
        )

    def add(self, context: str, text: str) -> None:
        self.memory.remember(context, text, force=True)
        self._checkpoint()

    def history(self, context: str) -> list[dict[str, str]]:
        served = ("content", "source_type", "created_at")
        return [{field: record.get(field) for field in served} for record in self.memory.list(context)]

    def audit(self, context: str) -> list[str]:
        """The subject is named: unasked, `verify` skips one that has no chain left."""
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
