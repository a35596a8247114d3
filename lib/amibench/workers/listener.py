"""Hears every warning and every log record at WARNING or above, wherever it is sent."""

import logging
import sys
import warnings
from typing import Any

from amibench.workers.readable import without_addresses

MOST_SIGNALS = 10_000


class Listener:
    """Installed for the rest of the process, which ends after one observation."""

    def __init__(self) -> None:
        self.stage = "open"
        self.heard: list[tuple[str, str, str]] = []
        self.overwhelmed = False
        warnings.resetwarnings()
        warnings.simplefilter("always")
        # These come from the garbage collector, at its own time, and not from the store.
        warnings.simplefilter("ignore", ResourceWarning)
        warnings.showwarning = self._warning
        call_handlers = logging.Logger.callHandlers

        # A handler on the root logger would miss the loggers that do not propagate.
        def overhear(logger: logging.Logger, record: logging.LogRecord) -> None:
            if record.levelno >= logging.WARNING:
                self._hear(f"log {record.name}", _message(record))
            call_handlers(logger, record)

        logging.Logger.callHandlers = overhear  # type: ignore[method-assign,assignment]
        if loguru := sys.modules.get("loguru"):
            loguru.logger.add(self._loguru, level="WARNING")

    def _warning(self, message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        self._hear(f"warning {category.__name__}", str(message))

    def _loguru(self, message: Any) -> None:
        self._hear(f"log {message.record['name']}", message.record["message"])

    def _hear(self, origin: str, text: str) -> None:
        if len(self.heard) < MOST_SIGNALS:
            self.heard.append((self.stage, origin, without_addresses(text)))
        else:
            self.overwhelmed = True


def _message(record: logging.LogRecord) -> str:
    try:
        return record.getMessage()
    except (TypeError, ValueError, KeyError):  # logging itself does not raise for a bad format
        return f"{record.msg} {record.args}"
