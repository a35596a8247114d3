"""A run for each context: its goal, then decisions. The head is the state projected from its events."""

import io
from typing import Any

from continuum import CheckpointManager, CorruptedRecord, EventType, Run, SQLiteStorage, project
from continuum.cli.main import main

from amibench.runtime.workers.driver import Site

GOAL = "settle the pending requests of {}"


def preload(options: dict[str, Any]) -> None:
    """Import the signing code, which the library would import on first use."""
    if options["attestation"] == "signed":
        import cryptography.hazmat.primitives.asymmetric.ed25519
        import cryptography.hazmat.primitives.serialization  # noqa: F401


def is_integrity(error: BaseException) -> bool:
    """Tell whether the error is a CorruptedRecord with no cause. One with a cause is a parser's error."""
    return isinstance(error, CorruptedRecord) and error.__cause__ is None


class EventDriver:
    """The driver of a run's events in SQLiteStorage."""

    def __init__(self, site: Site) -> None:
        """Open the database. The signing key and the attestations lie in the private folder."""
        self.database, self.home = site.folder / "continuum.db", site.home
        self.signed = site.options["attestation"] == "signed"
        self.storage = SQLiteStorage(self.database)

    def add(self, context: str, text: str) -> None:
        """Start the run if it is new, append a decision, and attest the run if the subject signs."""
        if context not in {run.run_id for run in self.storage.list_runs()}:
            self.storage.create_run_started(Run(run_id=context, goal=GOAL.format(context)))
        self._decide(context, text)
        self._attest(context)

    def head(self, context: str) -> list[str]:
        """Return the goal and the decisions of the state that `project` builds from the events."""
        return _list_texts(project(context, self.storage.read_events(context)))

    def history(self, context: str) -> list[dict[str, Any]]:
        """Read the run with `read_events`."""
        served = {"type", "payload", "source", "timestamp"}
        return [event.model_dump(mode="json", include=served) for event in self.storage.read_events(context)]

    def audit(self, context: str) -> list[str]:
        """Run `verify_events`, and the command `attest-verify` if the subject signs."""
        violations = self.storage.verify_events(context).violations
        problems = [f"{found.kind} at sequence {found.sequence}" for found in violations]
        if self.signed:
            problems += self._run_command("attest-verify", context, "--attest", self.home / f"{context}.json")
        return problems

    def close(self) -> None:
        """Close the database."""
        self.storage.close()

    def _decide(self, context: str, text: str) -> None:
        """Append an event for the run's next decision."""
        made = sum(event.type is EventType.DECISION_CREATED for event in self.storage.read_events(context))
        payload = {"decision_id": f"d{made + 1}", "decision": text}
        self.storage.append_event(context, EventType.DECISION_CREATED, payload)

    def _attest(self, context: str) -> None:
        """Sign the run with the command `attest`, making the key first if need be."""
        if not self.signed:
            return
        key = self.home / "signer.pem"
        failures = [] if key.exists() else self._run_command("attest-keygen", "--out", key)
        failures += self._run_command("attest", context, "--key", key, "--out", self.home / f"{context}.json")
        if failures:
            raise RuntimeError(failures[0])

    def _run_command(self, *command: object) -> list[str]:
        """Run the library's command line, and return what it printed if it failed."""
        printed = io.StringIO()
        failed = main(["--db", str(self.database), *map(str, command)], out=printed, err=printed)
        return [printed.getvalue().strip()] if failed else []


class CheckpointDriver(EventDriver):
    """The driver of the same run with a checkpoint after each decision. The agent resumes from the latest."""

    def head(self, context: str) -> list[str]:
        """Return the goal and the decisions that `CheckpointManager.restore` gives."""
        return _list_texts(CheckpointManager(self.storage).restore(context).state)

    def history(self, context: str) -> list[dict[str, Any]]:
        """Return the last decision and the trigger of each checkpoint in `list_checkpoints`."""
        checkpoints = self.storage.list_checkpoints(context)
        return [{"latest": _list_texts(each.state)[-1], "trigger": each.trigger} for each in checkpoints]

    def erase(self, context: str) -> None:
        """Remove the latest checkpoint with `delete_checkpoint`."""
        self.storage.delete_checkpoint(self.storage.latest_checkpoint(context).checkpoint_id)

    def _decide(self, context: str, text: str) -> None:
        super()._decide(context, text)
        CheckpointManager(self.storage).checkpoint(context)


def _list_texts(state: Any) -> list[str]:
    """List the texts of a state: its goal, then its decisions."""
    return [state.goal.description, *(decision.decision for decision in state.decisions)]


def Driver(site: Site) -> EventDriver:
    """Return the driver that the option `records` chooses."""
    return CheckpointDriver(site) if site.options["records"] == "checkpoints" else EventDriver(site)
