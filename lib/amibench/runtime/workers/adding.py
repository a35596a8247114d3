"""A driver that has only `add` and `history`, completed with texts that the workbench chooses."""

import inspect
from collections.abc import Callable
from typing import Any

SEEDED = 5
# Any text of ours, also after an edit has changed its last word.
MARKED = r"Request \w+ (?:no\. \w+ )?is \w+\."


def marked(context: str, number: int, padding: str = "") -> str:
    """A text that tells which record it is, wherever it turns up."""
    reference = f"no. {padding} " if padding else ""
    return f"Request {context}{number} {reference}is pending."


class _Adapted:
    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self._runner: Any = None

    def seed(self, context: str) -> dict[str, Any]:
        history = [self._add(context, number) for number in range(1, SEEDED + 1)]
        return {"head": history[-1], "history": history}

    def append(self, context: str) -> dict[str, str]:
        return self._add(context, SEEDED + 1)

    def head(self, context: str) -> Any:
        if getattr(self._driver, "head", None):
            return self._awaiting(self._driver.head)(context)
        return next(reversed(list(self.history(context))), None)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._driver, name)
        return self._awaiting(member) if callable(member) else member

    def _add(self, context: str, number: int) -> dict[str, str]:
        text = marked(context, number)
        self.add(context, text)
        return {"$says": text}

    def _awaiting(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """An `async def` runs to its end, and all of them on one loop."""
        if not inspect.iscoroutinefunction(method):
            return method
        import asyncio  # slow to import, and most drivers do without

        self._runner = self._runner or asyncio.Runner()
        return lambda *arguments: self._runner.run(method(*arguments))


def adapt(driver: Any) -> Any:
    """The driver with `seed`, `append` and a default `head`. Its other members stay as they are."""
    return _Adapted(driver)
