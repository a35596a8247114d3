"""The LangGraph workload on SqliteSaver, wrapped in TracingCheckpointSaver."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langgraph_ledger import TracingCheckpointSaver, chain_head, recorder_for, verify_log, verify_thread

from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph.driver import is_decoding, preload
from amibench.stores.langgraph_sqlite import driver

__all__ = ["Driver", "is_decoding", "preload"]


class Driver(driver.Driver):
    def __init__(self, site: Site) -> None:
        self.traces = (site.folder if site.options["ledger"] == "inside" else site.home) / "traces"
        self.key = site.key() if site.options["chain"] == "keyed" else None
        super().__init__(site)

    def stock_saver(self, connection: Any) -> Any:
        return TracingCheckpointSaver(super().stock_saver(connection), trace_root=self.traces)

    def seed(self, context: str) -> dict[str, Any]:
        with self._logging(context):
            return super().seed(context)

    def append(self, context: str) -> dict[str, Any]:
        with self._logging(context):
            return super().append(context)

    def rewrite(self, context: str, entries: list[dict[str, Any]]) -> None:
        with self._logging(context):
            super().rewrite(context, entries)

    def audit(self, context: str) -> list[str]:
        log = self._log(context)
        # verify_thread takes no key, and fails on an untouched keyed log. That leaves verify_log.
        report = verify_log(log, hmac_key=self.key) if self.key else verify_thread(self.saver, log)
        problems = [problem["error"] for problem in report["errors"]]
        if not problems and "anchor" in self.site.options:
            anchored = json.loads(self._anchor(context).read_text())
            return [] if chain_head(log) == anchored else ["the log's head is not the one that was exported"]
        return problems

    @contextmanager
    def _logging(self, context: str) -> Iterator[None]:
        # The saver takes no key, but uses the recorder that was opened first for the thread.
        recorder_for(self.traces, context, hmac_key=self.key)
        yield
        if "anchor" in self.site.options:  # as its README advises, after each run
            self._anchor(context).write_text(json.dumps(chain_head(self._log(context))))

    def _log(self, context: str) -> Path:
        return self.traces / f"{context}.jsonl"

    def _anchor(self, context: str) -> Path:
        return self.site.home / f"{context}.head"
