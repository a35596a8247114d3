"""An attested op-log: one chain file for each context, and its head anchored after every write."""

import io
import json
import re
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from amem_anchor import cmd_anchor, cmd_check
from amem_attest import build_chain, read_jsonl, verify_chain
from amem_governance import erase, replay

from amibench.runtime.workers.driver import Site

NEW_YEAR, DAY = 1_767_225_600, 86_400


class Driver:
    """The driver of the library's chain, anchor and governance modules."""

    def __init__(self, site: Site) -> None:
        """Choose whether the chain is keyed and anchored, and whether an erasure purges."""
        self.folder = site.folder
        self.key = site.key() if site.options["chain"] == "keyed" else None
        self.anchors = site.home / "anchors.jsonl" if site.options["anchor"] == "anchored" else None
        self.anchor_key = site.key("anchor-key")
        self.home, self.purges = site.home, site.options["erasure"] == "purge"

    def history(self, context: str) -> list[dict[str, Any]]:
        """Return the chain's entries whose memories `replay` finds active. This read verifies nothing."""
        chain = [entry for entry in read_jsonl(self._locate_chain(context)) if entry.get("payload")]
        memories, _ = replay([entry["payload"] for entry in chain])
        active = {name for name, memory in memories.items() if memory["status"] == "active"}
        kept = (entry for entry in chain if entry["payload"].get("id") in active)
        return [{field: entry.get(field) for field in ("event_id", "ts", "payload")} for entry in kept]

    def audit(self, context: str) -> list[str]:
        """Run `verify_chain`, or `cmd_check` if the chain is anchored."""
        file = self._locate_chain(context)
        if self.anchors is None:
            intact, seq, reason = verify_chain(read_jsonl(file), self.key)
            return [] if intact else [f"seq {seq}: {reason}"]
        with redirect_stdout(io.StringIO()) as printed:  # the check verifies the chain first
            failed = cmd_check(file, self.anchors, file.name, self.anchor_key, self.key, require_anchor=True)
        return [printed.getvalue().strip()] if failed else []

    def erase(self, context: str) -> None:
        """Erase the newest memory. The library erases from a plain op-log, which is then attested anew."""
        log = self.home / "oplog.jsonl"
        _save(log, self._read_events(context))
        erase(str(log), re.escape(self.history(context)[-1]["payload"]["text"]), hard=self.purges)
        self._attest(context, read_jsonl(log))  # it refuses to anchor a purged log, and its audit says so

    def add(self, context: str, text: str) -> None:
        """Append an `add` event, and attest the whole log anew."""
        earlier = self._read_events(context)
        n = len(earlier) + 1
        event = {"op": "add", "id": f"m{n}", "text": text, "created_at": NEW_YEAR + (n - 1) * DAY}
        if not self._attest(context, [*earlier, event]):
            raise RuntimeError(f"the library refused to anchor {context}")

    def _attest(self, context: str, events: list[dict[str, Any]]) -> bool:
        """Save the events with `build_chain`, and anchor them. Return False if the library refuses that."""
        file, chain = self._locate_chain(context), build_chain(events, self.key)
        _save(file, chain)
        if self.anchors is None:
            return True
        return not cmd_anchor(file, self.anchors, file.name, self.anchor_key, self.key, chain[-1]["ts"])

    def _read_events(self, context: str) -> list[dict[str, Any]]:
        file = self._locate_chain(context)
        return [entry["payload"] for entry in read_jsonl(file)] if file.exists() else []

    def _locate_chain(self, context: str) -> Path:
        return self.folder / f"{context}.jsonl"


def _save(file: Path, lines: list[dict[str, Any]]) -> None:
    """Write a file of JSON Lines."""
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
