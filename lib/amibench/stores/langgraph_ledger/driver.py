"""The LangGraph workload on SqliteSaver, wrapped in TracingCheckpointSaver."""

from typing import Any

from langgraph_ledger import TracingCheckpointSaver, recorder_for, verify_log, verify_thread

from amibench.stores.langgraph_sqlite import driver as sqlite
from amibench.stores.langgraph_sqlite.driver import preload
from amibench.workers.driver import Site

__all__ = ["Driver", "preload"]


class Driver(sqlite.Driver):
    def __init__(self, site: Site) -> None:
        self.traces = (site.folder if site.options["ledger"] == "inside" else site.home) / "traces"
        self.key = site.key() if site.options["chain"] == "keyed" else None
        super().__init__(site)

    def make_saver(self, site: Site) -> Any:
        return TracingCheckpointSaver(super().make_saver(site), trace_root=self.traces)

    def seed(self, context: str) -> dict[str, Any]:
        self._open_log(context)
        return super().seed(context)

    def append(self, context: str) -> dict[str, Any]:
        self._open_log(context)
        return super().append(context)

    def audit(self, context: str) -> list[str]:
        log = self.traces / f"{context}.jsonl"
        # verify_thread takes no key, and fails on an untouched keyed log. That leaves verify_log.
        report = verify_log(log, hmac_key=self.key) if self.key else verify_thread(self.saver, log)
        return [problem["error"] for problem in report["errors"]]

    def _open_log(self, context: str) -> None:
        """The saver takes no key, but uses the recorder that was opened first for the thread."""
        recorder_for(self.traces, context, hmac_key=self.key)
