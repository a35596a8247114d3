"""A session in the Agent Development Kit's SqliteSessionService, with an event for each record."""

import asyncio
from typing import Any

from google.adk.events import Event
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai.types import Content, Part

from amibench.runtime.workers.driver import Site

USER = {"app_name": "requests", "user_id": "user"}


class Driver:
    def __init__(self, site: Site) -> None:
        self.service = SqliteSessionService(str(site.folder / "sessions.db"))
        self.loop = asyncio.Runner()

    def add(self, context: str, text: str) -> None:
        session = self._session(context)
        if session is None:
            session = self.loop.run(self.service.create_session(**USER, session_id=context))
        event = Event(author="user", content=Content(role="user", parts=[Part(text=text)]))
        self.loop.run(self.service.append_event(session, event))

    def history(self, context: str) -> list[dict[str, Any]]:
        session = self._session(context)
        return [
            {"text": event.content.parts[0].text, "author": event.author, "timestamp": event.timestamp}
            for event in (session.events if session else [])
        ]

    def erase(self, context: str) -> None:
        self.loop.run(self.service.delete_session(**USER, session_id=context))

    def close(self) -> None:
        self.loop.close()

    def _session(self, context: str) -> Any:
        return self.loop.run(self.service.get_session(**USER, session_id=context))
