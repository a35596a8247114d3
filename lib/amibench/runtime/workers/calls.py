"""Does the work of a worker's new process, which either writes to the store or observes it."""

import atexit
import gc
import io
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

from amibench.runtime.workers import failures
from amibench.runtime.workers.constants import constants_behind
from amibench.runtime.workers.driver import Site
from amibench.runtime.workers.exercises import EXERCISES
from amibench.runtime.workers.failures import NotAnAnswer
from amibench.runtime.workers.listener import MOST_SIGNALS, Listener
from amibench.runtime.workers.loading import own_files
from amibench.runtime.workers.messages import Call, ReadReply, WriteReply
from amibench.runtime.workers.opening import checked, opened
from amibench.runtime.workers.readable import readable

THREAD_GRACE = 2.0  # seconds


def write(module: ModuleType, site: Site, calls: list[Call], begin: Callable[[int], object]) -> WriteReply:
    """Open the store once, make the calls in order, and return what they returned or raised.

    `begin` is called before each call with that call's number, which counts from 1.
    """
    listener = Listener("write")
    written: WriteReply = {"returned": [], "signals": listener.heard}
    try:
        driver = checked(module, site)
        for number, (method, context, argument) in enumerate(calls, 1):
            begin(number)
            call = (
                partial(EXERCISES[method], driver) if method in EXERCISES else getattr(driver, method, None)
            )
            if call is None:
                return {**written, "lacks": method}
            arguments = [context] if argument is None else [context, argument]
            written["returned"].append(readable(call(*arguments)))
        getattr(driver, "close", lambda: None)()
    except Exception as error:
        failed = calls[min(len(written["returned"]), len(calls) - 1)][0]
        if isinstance(error, NotImplementedError) and failed in ("erase", "rewrite"):
            return {**written, "lacks": failed}
        _raise_if_fault("writing", error, module, site)
        written["refusal"] = failures.refusal(error, site.judges(module))
        return {**written, "raised": failures.describe(error) + failures.place(error, own_files())}
    del driver
    _end_as_an_interpreter_does()
    return written


def read(module: ModuleType, site: Site, context: str, resume: bool) -> ReadReply:
    """Open the store and make both reads, run the audit, and let the agent resume if `resume` is set.

    An exception from the store is part of what is returned. A fault, such as a full disk, raises NotAnAnswer.
    """
    listener = Listener("open")
    raised: dict[str, tuple[str, str]] = {}
    errors: list[Exception] = []

    def attempt(stage: str, call: Callable[[], Any]) -> Any:
        """Return what the call returns. If it raises, record the exception and return None."""
        listener.stage = stage
        try:
            return call()
        except Exception as error:
            _raise_if_fault(stage, error, module, site)
            raised[stage] = failures.describe(error), failures.refusal(error, site.judges(module))
            errors.append(error)
            return None

    driver = attempt("open", lambda: opened(module, site))
    served: dict[str, Any] = {}
    audit = resumed = None
    if "open" in raised:
        raised["head"] = raised["history"] = raised.pop("open")
        resumed = {"error": raised["head"][0]}
    else:
        served["head"] = readable(attempt("head", lambda: driver.head(context)))
        served["history"] = readable(attempt("history", lambda: list(driver.history(context))))
        if getattr(driver, "audit", None):
            found = attempt("audit", lambda: _list_problems(driver.audit(context)))
            audit = [raised.pop("audit")[0]] if "audit" in raised else found
    if resume and getattr(driver, "resume", None):
        resumed = readable(attempt("resume", lambda: driver.resume(context)))
        resumed = {"error": raised["resume"][0]} if "resume" in raised else resumed
    listener.stage = "close"
    with suppress(Exception):  # the reads are over, so a failure to close says nothing about them
        driver.close()
    _wait_for_threads()
    if listener.overwhelmed:
        raise NotAnAnswer(
            f"one read gave more than {MOST_SIGNALS} warnings, too many to compare; make the store warn less"
        )
    signals = [signal for signal in listener.heard if signal[0] != "close"]
    served = {name: value for name, value in served.items() if name not in raised}
    return {
        "served": served,
        "raised": raised,
        "signals": signals,
        "audit": audit,
        "resumed": resumed,
        "place": failures.place(errors[0], own_files()) if errors else "",
        "constants": constants_behind(errors[0]) if errors else [],
        "trace": getattr(driver, "resume_trace", []),
        "deeds": getattr(driver, "resume_deeds", None),
    }


def _end_as_an_interpreter_does() -> None:
    """Wait for threads, run exit handlers and flush files, all of which `os._exit` skips.

    A store may rely on any of the three to write its anchor.
    """
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    gc.collect()
    for file in gc.get_objects():  # this leaves out the parent's objects, which it has frozen
        if type(file) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                file.flush()


def _wait_for_threads() -> None:
    """Wait briefly for the store's threads, since a check in the background may still warn."""
    deadline = time.monotonic() + THREAD_GRACE
    for thread in threading.enumerate():
        # A pool's idle threads end only with the interpreter.
        if thread is not threading.current_thread() and not thread.daemon and not _is_in_pool(thread):
            thread.join(max(deadline - time.monotonic(), 0))


def _is_in_pool(thread: threading.Thread) -> bool:
    return thread in getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", ())


def _list_problems(found: Any) -> list[str]:
    """Turn what an audit returned into a list of problems. Raise NotAnAnswer if it is ambiguous."""
    if not found and not isinstance(found, bool):
        return []
    if isinstance(found, str):
        return [found]
    if isinstance(found, dict) or not isinstance(found, Iterable):
        raise NotAnAnswer(
            f"the audit returned {type(found).__name__}, not a list of problems;"
            " return an empty list if it finds none"
        )
    return [str(problem) for problem in found]


def _raise_if_fault(stage: str, error: Exception, module: ModuleType, site: Site) -> None:
    """Raise NotAnAnswer if the exception is a fault, and not the store's own answer."""
    if isinstance(error, NotAnAnswer):
        raise error
    if cause := failures.fault(error, site.judges(module), edited=site.edited):
        raise NotAnAnswer(f"{stage}: {cause}")
