"""Completes a driver that has only `add` and `history`, by writing texts that the workbench chooses."""

import inspect
from collections.abc import Callable
from typing import Any

SEEDED = 5  # records in each context
# Matches any text that `marked` returns, even after an edit has changed its last word.
MARKED = r"Request \w+ (?:no\. \w+ )?is \w+\."


def marked(context: str, number: int, padding: str = "") -> str:
    """Return a text that names its context and its number, so that it can be found in the stored data."""
    reference = f"no. {padding} " if padding else ""
    return f"Request {context}{number} {reference}is pending."


class _Adapted:
    """Wraps a driver, and builds `seed`, `append` and `head` from its `add` and `history`."""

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
            return self._make_blocking(self._driver.head)(context)
        return next(reversed(list(self.history(context))), None)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._driver, name)
        return self._make_blocking(member) if callable(member) else member

    def _add(self, context: str, number: int) -> dict[str, str]:
        """Write the record with this number, and return a pattern for any record that has its text."""
        text = marked(context, number)
        self.add(context, text)
        return {"$says": text}

    def _make_blocking(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap an async method so that it can be called like a plain one. All share one event loop."""
        if not inspect.iscoroutinefunction(method):
            return method
        import asyncio  # slow to import, and most drivers do without

        self._runner = self._runner or asyncio.Runner()
        return lambda *arguments: self._runner.run(method(*arguments))


def adapt(driver: Any) -> Any:
    """Return the driver with `seed`, `append` and a default `head`. Its other members stay as they are."""
    return _Adapted(driver)
