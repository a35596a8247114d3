"""The two things that a new process does with a store: write to it, or observe it."""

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
from amibench.runtime.workers.messages import Call, Seen, Written
from amibench.runtime.workers.opening import checked, opened
from amibench.runtime.workers.readable import readable

THREAD_GRACE = 2.0  # seconds


def write(module: ModuleType, site: Site, calls: list[Call], begin: Callable[[int], object]) -> Written:
    """Make the calls on one driver. `begin` is told the number of each before it is made."""
    listener = Listener("write")
    written: Written = {"returned": [], "signals": listener.heard}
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
        _unless_fault("writing", error, module, site)
        written["refusal"] = failures.refusal(error, site.judges(module))
        return {**written, "raised": failures.describe(error) + failures.place(error, own_files())}
    del driver
    _end_as_an_interpreter_does()
    return written


def read(module: ModuleType, site: Site, context: str, resume: bool) -> Seen:
    listener = Listener("open")
    raised: dict[str, tuple[str, str]] = {}
    errors: list[Exception] = []

    def attempt(stage: str, call: Callable[[], Any]) -> Any:
        listener.stage = stage
        try:
            return call()
        except Exception as error:
            _unless_fault(stage, error, module, site)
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
            found = attempt("audit", lambda: _problems(driver.audit(context)))
            audit = [raised.pop("audit")[0]] if "audit" in raised else found
    if resume and getattr(driver, "resume", None):
        resumed = readable(attempt("resume", lambda: driver.resume(context)))
        resumed = {"error": raised["resume"][0]} if "resume" in raised else resumed
    listener.stage = "close"
    with suppress(Exception):  # the reads are observed by now
        driver.close()
    _wait_for_threads()
    if listener.overwhelmed:
        raise NotAnAnswer(f"one read gave more than {MOST_SIGNALS} warnings")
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
    """A saver may leave its head to a timer, an exit handler or a buffer, and `os._exit` skips all three."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    gc.collect()
    for file in gc.get_objects():  # only those made since the fork
        if type(file) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                file.flush()


def _wait_for_threads() -> None:
    """A check that the store began in the background may still have something to say."""
    deadline = time.monotonic() + THREAD_GRACE
    for thread in threading.enumerate():
        # A pool's idle threads end only with the interpreter.
        if thread is not threading.current_thread() and not thread.daemon and not _in_pool(thread):
            thread.join(max(deadline - time.monotonic(), 0))


def _in_pool(thread: threading.Thread) -> bool:
    return thread in getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", ())


def _problems(found: Any) -> list[str]:
    if not found and not isinstance(found, bool):
        return []
    if isinstance(found, str):
        return [found]
    if isinstance(found, dict) or not isinstance(found, Iterable):
        raise NotAnAnswer(f"the audit returned {type(found).__name__}, not a list of problems")
    return [str(problem) for problem in found]


def _unless_fault(stage: str, error: Exception, module: ModuleType, site: Site) -> None:
    if isinstance(error, NotAnAnswer):
        raise error
    if cause := failures.fault(error, site.judges(module), edited=site.edited):
        raise NotAnAnswer(f"{stage}: {cause}")
