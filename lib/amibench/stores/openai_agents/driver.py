"""A conversation in SQLiteSession, alone or inside EncryptedSession."""

import asyncio
import base64
from typing import Any

from agents import SQLiteSession

from amibench.runtime.workers.driver import Site

# EncryptedSession drops an item after ten minutes by default, which would pass for an edit's effect.
TEN_YEARS = 10 * 365 * 24 * 3600


def preload(options: dict[str, Any]) -> None:
    """Import EncryptedSession if the subject uses it."""
    if options["serializer"] == "encrypted":
        import agents.extensions.memory.encrypt_session  # noqa: F401


class Driver:
    """The driver of the OpenAI Agents SDK's sessions, one for each context."""

    def __init__(self, site: Site) -> None:
        """Keep the site. Each call opens its session anew."""
        self.site = site
        self.opened: list[Any] = []

    def add(self, context: str, text: str) -> None:
        """Append a message with `add_items`. The user and the assistant take turns."""
        item = {"role": "assistant" if len(self.history(context)) % 2 else "user", "content": text}
        asyncio.run(self._open_session(context).add_items([item]))

    def head(self, context: str) -> list[Any]:
        """Return the newest item, with `get_items(limit=1)`."""
        return asyncio.run(self._open_session(context).get_items(limit=1))

    def history(self, context: str) -> list[Any]:
        """Return every item with `get_items`."""
        return asyncio.run(self._open_session(context).get_items())

    def erase(self, context: str) -> None:
        """Remove the newest item with `pop_item`."""
        asyncio.run(self._open_session(context).pop_item())

    def close(self) -> None:
        """Close every session that was opened."""
        for session in self.opened:
            session.close()

    def _open_session(self, context: str) -> Any:
        """Open the context's SQLiteSession, inside EncryptedSession if the subject asks for that."""
        session = SQLiteSession(context, self.site.folder / "sessions.db")
        self.opened.append(session)
        if self.site.options["serializer"] == "plain":
            return session
        from agents.extensions.memory import EncryptedSession

        key = base64.urlsafe_b64encode(self.site.key()).decode()
        return EncryptedSession(context, session, encryption_key=key, ttl=TEN_YEARS)
