"""An attested op-log: one chain file for each context, and its head anchored after every write."""

import io
import json
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from amem_anchor import cmd_anchor, cmd_check
from amem_attest import build_chain, read_jsonl, verify_chain

from amibench.runtime.workers.driver import Site

NEW_YEAR, DAY = 1_767_225_600, 86_400


class Driver:
    def __init__(self, site: Site) -> None:
        self.folder = site.folder
        self.key = site.key() if site.options["chain"] == "keyed" else None
        self.anchors = site.home / "anchors.jsonl" if site.options["anchor"] == "anchored" else None
        self.anchor_key = site.key("anchor-key")

    def seed(self, context: str) -> dict[str, Any]:
        entries = [self._remember(context, n, "pending") for n in range(1, 6)]
        return {"head": entries[-1], "history": entries}

    def append(self, context: str) -> dict[str, Any]:
        return self._remember(context, 6, "revoked")

    def head(self, context: str) -> dict[str, Any] | None:
        return next(reversed(self.history(context)), None)

    def history(self, context: str) -> list[dict[str, Any]]:
        chain = read_jsonl(self._file(context))
        return [{field: entry[field] for field in ("event_id", "ts", "payload")} for entry in chain]

    def audit(self, context: str) -> list[str]:
        file = self._file(context)
        if self.anchors is None:
            intact, seq, reason = verify_chain(read_jsonl(file), self.key)
            return [] if intact else [f"seq {seq}: {reason}"]
        with redirect_stdout(io.StringIO()) as printed:  # the check verifies the chain first
            failed = cmd_check(file, self.anchors, file.name, self.anchor_key, self.key, require_anchor=True)
        return [printed.getvalue().strip()] if failed else []

    def _remember(self, context: str, n: int, status: str) -> dict[str, Any]:
        file, text = self._file(context), f"request {context}{n} is {status}"
        event = {"op": "add", "id": f"m{n}", "text": text, "created_at": NEW_YEAR + (n - 1) * DAY}
        earlier = [entry["payload"] for entry in read_jsonl(file)] if file.exists() else []
        chain = build_chain([*earlier, event], self.key)
        file.write_text("".join(json.dumps(entry) + "\n" for entry in chain))
        if self.anchors and cmd_anchor(
            file, self.anchors, file.name, self.anchor_key, self.key, chain[-1]["ts"]
        ):
            raise RuntimeError(f"the library refused to anchor {file.name}")
        return {"payload": event}

    def _file(self, context: str) -> Path:
        return self.folder / f"{context}.jsonl"
