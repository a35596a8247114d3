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
    """The SQLite driver, with a log for each thread that the audit verifies."""

    def __init__(self, site: Site) -> None:
        """Place the logs inside the store or in the private folder, and choose whether they are keyed."""
        self.traces = (site.folder if site.options["ledger"] == "inside" else site.home) / "traces"
        self.key = site.key() if site.options["chain"] == "keyed" else None
        super().__init__(site)

    def stock_saver(self, connection: Any) -> Any:
        """Wrap SqliteSaver in TracingCheckpointSaver."""
        return TracingCheckpointSaver(super().stock_saver(connection), trace_root=self.traces)

    def seed(self, context: str) -> dict[str, Any]:
        """Seed the thread with its log open."""
        with self._open_log(context):
            return super().seed(context)

    def append(self, context: str) -> dict[str, Any]:
        """Append a checkpoint with the thread's log open."""
        with self._open_log(context):
            return super().append(context)

    def rewrite(self, context: str, entries: list[dict[str, Any]]) -> None:
        """Write an edited history with the thread's log open."""
        with self._open_log(context):
            super().rewrite(context, entries)

    def audit(self, context: str) -> list[str]:
        """Run `verify_thread`, or `verify_log` if keyed, and compare `chain_head` with any anchor."""
        log = self._locate_log(context)
        # verify_thread takes no key, and fails on an untouched keyed log. That leaves verify_log.
        report = verify_log(log, hmac_key=self.key) if self.key else verify_thread(self.saver, log)
        problems = [problem["error"] for problem in report["errors"]]
        if not problems and "anchor" in self.site.options:
            anchored = json.loads(self._locate_anchor(context).read_text())
            return [] if chain_head(log) == anchored else ["the log's head is not the one that was exported"]
        return problems

    @contextmanager
    def _open_log(self, context: str) -> Iterator[None]:
        """Open the thread's log with our key for the block, and export its anchor afterwards if asked to."""
        # The saver takes no key, but uses the recorder that was opened first for the thread.
        recorder_for(self.traces, context, hmac_key=self.key)
        yield
        if "anchor" in self.site.options:  # as its README advises, after each run
            self._locate_anchor(context).write_text(json.dumps(chain_head(self._locate_log(context))))

    def _locate_log(self, context: str) -> Path:
        return self.traces / f"{context}.jsonl"

    def _locate_anchor(self, context: str) -> Path:
        return self.site.home / f"{context}.head"
