"""The library has no storage. This is its README's dict of signed entries, saved as its CLI expects."""

import io
import itertools
import json
import os
from contextlib import redirect_stderr
from typing import Any

from acrf_memory_guard import MemoryIntegrityError, cli, read_safe, sign_entry

from amibench.runtime.workers.driver import Site


def is_integrity(error: BaseException) -> bool:
    return isinstance(error, MemoryIntegrityError)


class Driver:
    def __init__(self, site: Site) -> None:
        self.file, self.secret = site.folder / "memory_store.json", site.key().hex()
        self.entries = json.loads(self.file.read_text()) if self.file.exists() else {}

    def head(self, context: str) -> dict[str, Any] | None:
        signed = self._signed(context)
        return read_safe(signed[-1], self.secret) if signed else None

    def history(self, context: str) -> list[dict[str, Any]]:
        return [read_safe(entry, self.secret) for entry in self._signed(context)]

    def audit(self, context: str) -> list[str]:
        os.environ[cli.SECRET_ENV_VAR] = self.secret
        with redirect_stderr(io.StringIO()) as printed:
            failed = cli.main(["verify-store", str(self.file)])
        return [" ".join(printed.getvalue().split())] if failed else []

    def add(self, context: str, text: str) -> None:
        entry = {"user_id": context, "text": text, "source": "user"}
        keys = (f"{context}/{n}" for n in itertools.count(len(self._signed(context)) + 1))
        self.entries[next(key for key in keys if key not in self.entries)] = sign_entry(entry, self.secret)
        self.file.write_text(json.dumps(self.entries))

    def _signed(self, context: str) -> list[dict[str, Any]]:
        return [entry for key, entry in self.entries.items() if key.startswith(f"{context}/")]
