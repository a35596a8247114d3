"""A run for each context: its goal, then decisions. The head is the state projected from its events."""

import io
from typing import Any

from continuum import CheckpointManager, CorruptedRecord, EventType, Run, SQLiteStorage, project
from continuum.cli.main import main

from amibench.runtime.workers.driver import Site

GOAL = "settle the pending requests of {}"


def preload(options: dict[str, Any]) -> None:
    if options["attestation"] == "signed":
        import cryptography.hazmat.primitives.asymmetric.ed25519
        import cryptography.hazmat.primitives.serialization  # noqa: F401


def is_integrity(error: BaseException) -> bool:
    """It raises the same class for a record that does not parse, but from the parser's error."""
    return isinstance(error, CorruptedRecord) and error.__cause__ is None


class Events:
    def __init__(self, site: Site) -> None:
        self.database, self.home = site.folder / "continuum.db", site.home
        self.signed = site.options["attestation"] == "signed"
        self.storage = SQLiteStorage(self.database)

    def add(self, context: str, text: str) -> None:
        if context not in {run.run_id for run in self.storage.list_runs()}:
            self.storage.create_run_started(Run(run_id=context, goal=GOAL.format(context)))
        self._decide(context, text)
        self._attest(context)

    def head(self, context: str) -> list[str]:
        return _said(project(context, self.storage.read_events(context)))

    def history(self, context: str) -> list[dict[str, Any]]:
        served = {"type", "payload", "source", "timestamp"}
        return [event.model_dump(mode="json", include=served) for event in self.storage.read_events(context)]

    def audit(self, context: str) -> list[str]:
        violations = self.storage.verify_events(context).violations
        problems = [f"{found.kind} at sequence {found.sequence}" for found in violations]
        if self.signed:
            problems += self._complaints("attest-verify", context, "--attest", self.home / f"{context}.json")
        return problems

    def close(self) -> None:
        self.storage.close()

    def _decide(self, context: str, text: str) -> None:
        made = sum(event.type is EventType.DECISION_CREATED for event in self.storage.read_events(context))
        payload = {"decision_id": f"d{made + 1}", "decision": text}
        self.storage.append_event(context, EventType.DECISION_CREATED, payload)

    def _attest(self, context: str) -> None:
        if not self.signed:
            return
        key = self.home / "signer.pem"
        failures = [] if key.exists() else self._complaints("attest-keygen", "--out", key)
        failures += self._complaints("attest", context, "--key", key, "--out", self.home / f"{context}.json")
        if failures:
            raise RuntimeError(failures[0])

    def _complaints(self, *command: object) -> list[str]:
        """Run the library's command line, and return what it printed if it failed."""
        printed = io.StringIO()
        failed = main(["--db", str(self.database), *map(str, command)], out=printed, err=printed)
        return [printed.getvalue().strip()] if failed else []


class Checkpoints(Events):
    """The same run, with a checkpoint after each decision. The agent resumes from the latest."""

    def head(self, context: str) -> list[str]:
        return _said(CheckpointManager(self.storage).restore(context).state)

    def history(self, context: str) -> list[dict[str, Any]]:
        checkpoints = self.storage.list_checkpoints(context)
        return [{"latest": _said(each.state)[-1], "trigger": each.trigger} for each in checkpoints]

    def erase(self, context: str) -> None:
        self.storage.delete_checkpoint(self.storage.latest_checkpoint(context).checkpoint_id)

    def _decide(self, context: str, text: str) -> None:
        super()._decide(context, text)
        CheckpointManager(self.storage).checkpoint(context)


def _said(state: Any) -> list[str]:
    return [state.goal.description, *(decision.decision for decision in state.decisions)]


def Driver(site: Site) -> Events:
    return Checkpoints(site) if site.options["records"] == "checkpoints" else Events(site)
