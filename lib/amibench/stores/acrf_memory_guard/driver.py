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
    """Tell whether the error is the library's MemoryIntegrityError."""
    return isinstance(error, MemoryIntegrityError)


class Driver:
    """The driver of signed entries in one JSON file, keyed `CONTEXT/NUMBER`."""

    def __init__(self, site: Site) -> None:
        """Load the file, if it exists, and take the secret from the private folder."""
        self.file, self.secret = site.folder / "memory_store.json", site.key().hex()
        self.entries = json.loads(self.file.read_text()) if self.file.exists() else {}

    def head(self, context: str) -> dict[str, Any] | None:
        """Verify and return the newest entry with `read_safe`."""
        signed = self._list_signed(context)
        return read_safe(signed[-1], self.secret) if signed else None

    def history(self, context: str) -> list[dict[str, Any]]:
        """Verify and return every entry with `read_safe`."""
        return [read_safe(entry, self.secret) for entry in self._list_signed(context)]

    def audit(self, context: str) -> list[str]:
        """Run the command `verify-store` on the whole file, and return what it printed if it failed."""
        os.environ[cli.SECRET_ENV_VAR] = self.secret
        with redirect_stderr(io.StringIO()) as printed:
            failed = cli.main(["verify-store", str(self.file)])
        return [" ".join(printed.getvalue().split())] if failed else []

    def add(self, context: str, text: str) -> None:
        """Sign an entry with `sign_entry`, and save it under the context's next free number."""
        entry = {"user_id": context, "text": text, "source": "user"}
        keys = (f"{context}/{n}" for n in itertools.count(len(self._list_signed(context)) + 1))
        self.entries[next(key for key in keys if key not in self.entries)] = sign_entry(entry, self.secret)
        self.file.write_text(json.dumps(self.entries))

    def _list_signed(self, context: str) -> list[dict[str, Any]]:
        """List the context's entries as they are stored, without verifying them."""
        return [entry for key, entry in self.entries.items() if key.startswith(f"{context}/")]
