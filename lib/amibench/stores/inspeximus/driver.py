"""One store with a tenant for each context. Reads are recalls, which rank equal matches newest first."""

import os
from typing import Any

from inspeximus import Inspeximus

from amibench.runtime.workers.driver import Site


class Driver:
    def __init__(self, site: Site) -> None:
        receipts = site.options["receipts"]
        inside = site.options["anchor"] == "inside"
        # The library files the head of its receipts here.
        os.environ["INSPEXIMUS_KEY_HOME"] = str((site.folder if inside else site.home) / ".config")
        self.memory = Inspeximus(
            str(site.folder / "memory.db"),
            receipts=receipts != "none",
            receipt_key=site.key().hex() if receipts == "signed" else None,
        )
        # Without receipts, verify_writes fails on an untouched store too: there is no audit.
        self.audit = None if receipts == "none" else self._verify

    def seed(self, context: str) -> dict[str, Any]:
        memories = [self._remember(context, n, "pending") for n in range(1, 6)]
        return {"head": memories[-1], "history": memories[::-1]}

    def append(self, context: str) -> dict[str, Any]:
        return self._remember(context, 6, "revoked")

    def head(self, context: str) -> dict[str, Any] | None:
        return next(iter(self._recall(context, 1)), None)

    def history(self, context: str) -> list[dict[str, Any]]:
        return self._recall(context, 100)

    def _verify(self, context: str) -> list[str]:
        # The public key is derived from ours, not read from the store.
        return self.memory.verify_writes(expected_pubkey=self.memory.receipt_pubkey)[1]

    def _remember(self, context: str, n: int, status: str) -> dict[str, Any]:
        memory = {"text": f"request {context}{n} is {status}", "source": {"doc": "user"}}
        self.memory.for_tenant(context).remember(**memory)
        self.memory.flush()
        return memory

    def _recall(self, context: str, most: int) -> list[dict[str, Any]]:
        hits = self.memory.for_tenant(context).recall("request", k=most)
        return [{field: hit[field] for field in ("text", "source", "iso")} for hit in hits]
