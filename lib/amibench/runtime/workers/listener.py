"""Records every warning, and every log record at WARNING or above, wherever the library sends it."""

import logging
import sys
import threading
import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any

from amibench.runtime.workers.readable import without_addresses

MOST_SIGNALS = 10_000


def preload() -> None:
    """Import the installed loggers that bypass `logging`, since a store may import them too late to hook."""
    for name in ("loguru", "structlog"):
        with suppress(ImportError):
            import_module(name)


class Listener:
    """Collects signals, each as its stage, its origin and its text.

    Its hooks are never removed, since the process ends after one request.
    """

    def __init__(self, stage: str) -> None:
        """Install the hooks. `stage` names what the process is doing, and the caller updates it."""
        self.stage = stage
        self.heard: list[tuple[str, str, str]] = []
        self.overwhelmed = False
        warnings.resetwarnings()
        warnings.simplefilter("always")
        # These come from the garbage collector, at its own time, and not from the store.
        warnings.simplefilter("ignore", ResourceWarning)
        warnings.showwarning = self._hear_warning
        call_handlers = logging.Logger.callHandlers

        # A handler on the root logger would miss the loggers that do not propagate.
        def overhear(logger: logging.Logger, record: logging.LogRecord) -> None:
            if record.levelno >= logging.WARNING:
                self._hear(f"log {record.name}", _format_record(record))
            call_handlers(logger, record)

        logging.Logger.callHandlers = overhear  # type: ignore[method-assign,assignment]
        if loguru := sys.modules.get("loguru"):
            self._overhear_loguru(loguru.logger)
        if structlog := sys.modules.get("structlog"):
            self._overhear_structlog(structlog.BoundLoggerBase)

    def _overhear_loguru(self, logger: Any) -> None:
        remove = type(logger).remove

        def remove_others(logger: Any, handler_id: int | None = None) -> None:
            remove(logger, handler_id)
            if handler_id is None:  # the usual first line of a set-up, which removes every sink
                logger.add(self._hear_loguru, level="WARNING")

        type(logger).remove = remove_others
        logger.add(self._hear_loguru, level="WARNING")

    def _overhear_structlog(self, base: Any) -> None:
        process = base._process_event

        def overhear(logger: Any, method: str, event: Any, fields: Any) -> Any:
            if method in ("warn", "warning", "error", "exception", "critical", "fatal"):
                self._hear("log structlog", f"{event} {fields}" if fields else str(event))
            return process(logger, method, event, fields)

        base._process_event = overhear

    def _hear_warning(self, message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        self._hear(f"warning {category.__name__}", str(message))

    def _hear_loguru(self, message: Any) -> None:
        self._hear(f"log {message.record['name']}", message.record["message"])

    def _hear(self, origin: str, text: str) -> None:
        """Record one signal. One from another thread during closing gets the stage "background"."""
        if len(self.heard) < MOST_SIGNALS:
            late = self.stage == "close" and threading.current_thread() is not threading.main_thread()
            self.heard.append(("background" if late else self.stage, origin, without_addresses(text)))
        else:
            self.overwhelmed = True


def _format_record(record: logging.LogRecord) -> str:
    try:
        return record.getMessage()
    except (TypeError, ValueError, KeyError):  # logging itself does not raise for a bad format
        return f"{record.msg} {record.args}"
