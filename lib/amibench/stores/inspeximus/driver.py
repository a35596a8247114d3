"""One store with a tenant for each context. Reads are recalls, which rank equal matches newest first."""

import json
import os
from typing import Any

from cryptography.exceptions import InvalidTag
from inspeximus import Inspeximus

from amibench.runtime.workers.driver import Site


def is_integrity(error: BaseException) -> bool:
    """Tell whether the error is a failed decryption, or the refusal of an unencrypted store.

    The library raises ValueError for both, but also for a file that does not parse.
    """
    return isinstance(error.__cause__, InvalidTag) or "is NOT encrypted, but this handle" in str(error)


class Driver:
    """The driver of `Inspeximus`."""

    def __init__(self, site: Site) -> None:
        """Open the store with the receipts, signatures, encryption and anchors that the options choose."""
        options = site.options
        # The library files the head of its receipts here.
        kept = site.folder if options["anchor"] == "inside" else site.home
        os.environ["INSPEXIMUS_KEY_HOME"] = str(kept / ".config")
        self.receipts = options["receipts"] != "none"
        self.witness = site.home / "witness.json" if options["witness"] == "outside" else None
        self.memory = Inspeximus(
            str(site.folder / "memory.db"),
            receipts=self.receipts,
            receipt_key=site.key().hex() if options["receipts"] == "signed" else None,
            writer_key=site.key("writer-key").hex() if options["attestation"] == "signed" else None,
            encrypt_key=site.key("store-key") if options["serializer"] == "encrypted" else None,
        )
        self.audit = self._verify if self.receipts or self.memory.writer_pubkey or self.witness else None

    def add(self, context: str, text: str) -> dict[str, Any]:
        """Store the text with `remember`, and return it as a recall must serve it."""
        memory = {"text": text, "source": {"doc": "user"}}
        self.memory.for_tenant(context).remember(**memory)
        self._flush()
        return memory

    def seed(self, context: str) -> dict[str, Any]:
        """Add five memories, and return them newest first, as recalls rank them."""
        memories = [self.add(context, f"request {context}{n} is pending") for n in range(1, 6)]
        return {"head": memories[-1], "history": memories[::-1]}

    def append(self, context: str) -> dict[str, Any]:
        """Add a sixth memory, which says `revoked`."""
        return self.add(context, f"request {context}6 is revoked")

    def head(self, context: str) -> dict[str, Any] | None:
        """Return the best hit of a recall."""
        return next(iter(self._recall(context, 1)), None)

    def history(self, context: str) -> list[dict[str, Any]]:
        """Return all hits of a recall, newest first."""
        return self._recall(context, 100)

    def erase(self, context: str) -> None:
        """Remove the best hit with `forget`."""
        tenant = self.memory.for_tenant(context)
        tenant.forget([hit["id"] for hit in tenant.recall("request", k=1)])
        self._flush()

    def _verify(self, context: str) -> list[str]:
        """Run each check that the options allow. The public keys come from our keys, not from the store."""
        problems = []
        if self.receipts:  # without them, verify_writes fails on an untouched store too
            problems += self.memory.verify_writes(expected_pubkey=self.memory.receipt_pubkey)[1]
        if self.memory.writer_pubkey:
            problems += self.memory.verify_attestations(self.memory.writer_pubkey)[1]
        if self.witness:
            problems += self.memory.verify_consistency(json.loads(self.witness.read_text()))[1]
        return problems

    def _flush(self) -> None:
        """Write the store to disk, and export its anchor to the private folder if the subject keeps one."""
        self.memory.flush()
        if self.witness:
            self.witness.write_text(json.dumps(self.memory.anchor()))

    def _recall(self, context: str, most: int) -> list[dict[str, Any]]:
        """Return the text, the source and the time of up to `most` hits for a word that every record has."""
        hits = self.memory.for_tenant(context).recall("request", k=most)
        return [{field: hit.get(field) for field in ("text", "source", "iso")} for hit in hits]
