"""A run for each context: its goal, then decisions. The head is the state projected from its events."""

import io
from typing import Any

from continuum import EventType, Run, SQLiteStorage, project
from continuum.cli.main import main

from amibench.runtime.workers.driver import Site


def preload(options: dict[str, Any]) -> None:
    if options["attestation"] == "signed":
        import cryptography.hazmat.primitives.asymmetric.ed25519
        import cryptography.hazmat.primitives.serialization  # noqa: F401


class Driver:
    def __init__(self, site: Site) -> None:
        self.database, self.home = site.folder / "continuum.db", site.home
        self.signed = site.options["attestation"] == "signed"
        self.storage = SQLiteStorage(self.database)

    def seed(self, context: str) -> dict[str, Any]:
        goal = f"settle the pending requests of {context}"
        self.storage.create_run_started(Run(run_id=context, goal=goal))
        events = [self._decide(context, n, "pending") for n in range(1, 6)]
        self._attest(context)
        return {
            "head": [goal, *(event["payload"]["decision"] for event in events)],
            "history": [{"type": "RUN_STARTED", "payload": {"goal": goal}}, *events],
        }

    def append(self, context: str) -> dict[str, Any]:
        event = self._decide(context, 6, "revoked")
        self._attest(context)
        return event

    def head(self, context: str) -> list[str]:
        state = project(context, self.storage.read_events(context))
        return [state.goal.description, *(decision.decision for decision in state.decisions)]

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

    def _decide(self, context: str, n: int, status: str) -> dict[str, Any]:
        payload = {"decision_id": f"d{n}", "decision": f"request {context}{n} is {status}"}
        self.storage.append_event(context, EventType.DECISION_CREATED, payload)
        return {"type": "DECISION_CREATED", "payload": payload}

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
