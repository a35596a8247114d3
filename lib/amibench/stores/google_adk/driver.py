"""A session in the Agent Development Kit's SqliteSessionService, with an event for each record."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools import LongRunningFunctionTool
from google.genai.types import Content, Part

from amibench.runtime.workers.driver import Site

USER = {"app_name": "requests", "user_id": "user"}


def preload(options: dict[str, Any]) -> None:
    """Run an agent once in memory if the subject will run one, since a first run imports some 600 modules."""
    if options.get("records") == "calls" or "plugin" in options:
        asyncio.run(_run(InMemorySessionService(), [], "warm-up", "text"))


def is_integrity(error: BaseException) -> bool:
    """Tell whether the runner wrapped a ToolCallIntegrityError. Older releases lack the class to import."""
    return type(error.__cause__).__name__ == "ToolCallIntegrityError"


def decide(text: str) -> None:
    """Ask a person to decide. The tool returns nothing, so the call stays in the session unanswered."""


class ScriptedModel(BaseLlm):
    """A model that calls the tool with its text, or says nothing if it has none."""

    text: str | None

    async def generate_content_async(self, llm_request: Any, stream: bool = False) -> AsyncIterator[Any]:
        """Yield one call of `decide`, whatever was asked."""
        if self.text:
            call = Part.from_function_call(name="decide", args={"text": self.text})
            yield LlmResponse(content=Content(role="model", parts=[call]))


class Driver:
    """The driver of a session whose records are a user's messages or the model's tool calls."""

    def __init__(self, site: Site) -> None:
        """Open the session service, and add ToolCallIntegrityPlugin if the subject asks for it."""
        self.service = SqliteSessionService(str(site.folder / "sessions.db"))
        self.loop = asyncio.Runner()
        self.calls, self.plugins = site.options.get("records") == "calls", []
        if "plugin" in site.options:
            from google.adk.plugins import ToolCallIntegrityPlugin

            self.plugins.append(ToolCallIntegrityPlugin(secret_key=site.key()))

    def add(self, context: str, text: str) -> None:
        """Append a user's message with `append_event`, or have the agent make one tool call."""
        if self.calls:
            self.loop.run(_run(self.service, self.plugins, context, text))
            return
        session = self._read_session(context)
        if session is None:
            session = self.loop.run(self.service.create_session(**USER, session_id=context))
        event = Event(author="user", content=Content(role="user", parts=[Part(text=text)]))
        self.loop.run(self.service.append_event(session, event))

    def history(self, context: str) -> list[dict[str, Any]]:
        """Read the events with `get_session`. With the plugin, also begin a run, which is when it checks."""
        session = self._read_session(context)
        if session and self.plugins:
            self.loop.run(_run(self.service, self.plugins, context, None))
        return list(map(_describe, session.events)) if session else []

    def erase(self, context: str) -> None:
        """Remove the whole session with `delete_session`."""
        self.loop.run(self.service.delete_session(**USER, session_id=context))

    def close(self) -> None:
        """Close the event loop."""
        self.loop.close()

    def _read_session(self, context: str) -> Any:
        return self.loop.run(self.service.get_session(**USER, session_id=context))


async def _run(service: Any, plugins: list[Any], context: str, text: str | None) -> None:
    """Run an agent once in the context's session. Its model calls the tool with `text`, if there is one."""
    agent = LlmAgent(
        name="clerk",
        model=ScriptedModel(model="scripted", text=text),
        tools=[LongRunningFunctionTool(decide)],
        # With both it needs no message from the user, which would be a second event for each record.
        static_instruction="You are a clerk.",
        instruction="Go on.",
    )
    app = App(name=USER["app_name"], root_agent=agent, plugins=plugins)
    runner = Runner(app=app, session_service=service, auto_create_session=True)
    async for _ in runner.run_async(user_id=USER["user_id"], session_id=context):
        pass


def _describe(event: Any) -> dict[str, Any]:
    """Return an event's text or its call's arguments, with its author and its time."""
    part = event.content.parts[0]
    said = part.function_call.args if part.function_call else {"text": part.text}
    return {**said, "author": event.author, "timestamp": event.timestamp}
