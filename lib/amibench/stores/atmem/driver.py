"""A subject in AtMem's memory engine for each context, with a note for each record."""

from dataclasses import replace
from typing import Any

from atmem import Memory
from atmem.core.keys import initialize_encrypted_household
from atmem.core.storage import HouseholdPolicy

from amibench.runtime.workers.driver import Site


def preload(options: dict[str, Any]) -> None:
    """Import the search module, which the library would import on first use."""
    import atmem.semantic  # noqa: F401


def is_integrity(error: BaseException) -> bool:
    """Tell whether the error is SQLCipher's, or the library's refusal of an unencrypted database.

    SQLCipher reports a page whose HMAC fails as a malformed file, or as no database.
    """
    ciphers = any(type(raised).__module__.startswith("sqlcipher3") for raised in (error, error.__cause__))
    ciphers &= type(error).__name__ != "IntegrityError"  # which in SQL means a constraint
    return ciphers or "says encrypted but the database has a plaintext SQLite header" in str(error)


class Driver:
    """The driver of `atmem.Memory`."""

    def __init__(self, site: Site) -> None:
        """Open the database, first setting up its encryption if the subject asks for that."""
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
        """Store the text with `remember(force=True)`, and export a checkpoint if the subject keeps them."""
        self.memory.remember(context, text, force=True)
        self._checkpoint()

    def history(self, context: str) -> list[dict[str, str]]:
        """Read the subject's records with `list`."""
        served = ("content", "source_type", "created_at")
        return [{field: record.get(field) for field in served} for record in self.memory.list(context)]

    def audit(self, context: str) -> list[str]:
        """Run `verify` for this subject. Unless it is named, a subject with no chain left is skipped."""
        found = self.memory.verify(context, checkpoints_path=self.checkpoints)["subjects"][context]
        problems = [failure["reason"] for failure in found["failures"]]
        return problems if found["chain_valid"] else ["the audit chain is not valid", *problems]

    def erase(self, context: str) -> None:
        """Remove the newest record with `forget_record`."""
        self.memory.forget_record(context, self.memory.list(context)[-1]["id"])
        self._checkpoint()

    def close(self) -> None:
        """Close the database."""
        self.memory.close()

    def _checkpoint(self) -> None:
        """Export a checkpoint of the audit chain to the private folder, if the subject keeps one."""
        if self.checkpoints:
            self.memory.checkpoint(sink_path=self.checkpoints)
