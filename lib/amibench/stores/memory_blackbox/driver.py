"""An agent that keeps notes in MEMORY.md, one folder for each context, under the file watcher."""

from pathlib import Path
from typing import Any

from memory_blackbox.adapters.memory_md import MemoryMdAdapter
from memory_blackbox.capture.engine import MemoryBlackbox
from memory_blackbox.config import Config
from memory_blackbox.crypto import keys
from memory_blackbox.query.verify import verify

from amibench.runtime.workers.driver import Site


class Driver:
    """The driver of the notes' files, and of the signed ledger that records their changes."""

    def __init__(self, site: Site) -> None:
        """Open the ledger, inside the store or in the private folder, with its key and any anchor."""
        self.folder = site.folder
        profile = Config(home=site.home / ".memory-blackbox")
        if not profile.key_path.exists():
            keys.save(keys.generate(), profile.key_path)
        ledger = site.folder / "ledger.db" if site.options["ledger"] == "inside" else profile.ledger_path
        self.key = keys.load(profile.key_path)
        self.blackbox = MemoryBlackbox.open(ledger, self.key)
        self.anchor = None
        if site.options["anchor"] == "anchored":
            from memory_blackbox.anchor.file_witness import FileWitnessAnchor  # new in 0.1.1

            self.anchor = FileWitnessAnchor(site.home / "witness.jsonl")

    def add(self, context: str, text: str) -> None:
        """Append a line to the file, let the watcher record it, and anchor the ledger if asked to."""
        self._locate_notes(context).parent.mkdir(exist_ok=True)
        watcher = self._start_watcher(context)
        with self._locate_notes(context).open("a") as file:
            file.write(f"- 2026-01-05 (user) {text}\n")
        watcher.scan()
        if self.anchor:
            from memory_blackbox.anchor.verify import anchor_now

            anchor_now(self.blackbox.ledger, self.anchor, self.key)

    def history(self, context: str) -> list[str]:
        """Return the file's lines. The agent reads the file itself, so the library is not involved."""
        file = self._locate_notes(context)
        return file.read_text().splitlines() if file.exists() else []

    def audit(self, context: str) -> list[str]:
        """Scan the file for unrecorded changes, and run `verify` on the ledger."""
        # The agent has written nothing since it started, so any write that a scan records is not its own.
        problems = [
            f"scan recorded a change to {write.memory_id}" for write in self._start_watcher(context).scan()
        ]
        ledger = self.blackbox.ledger
        report = verify(ledger, anchor=self.anchor) if self.anchor else verify(ledger)
        return problems if report.ok else [*problems, f"verify: {report.summary}"]

    def close(self) -> None:
        """Close the ledger."""
        self.blackbox.ledger.close()

    def _start_watcher(self, context: str) -> Any:
        """Make a watcher of the context's folder, and take its baseline."""
        watcher = MemoryMdAdapter(self.blackbox, self._locate_notes(context).parent)
        watcher.baseline()
        return watcher

    def _locate_notes(self, context: str) -> Path:
        return self.folder / context / "MEMORY.md"
