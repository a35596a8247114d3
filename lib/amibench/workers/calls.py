"""The two things that a new process does with a store: write to it, or observe it."""

import gc
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any

from amibench.workers import failures
from amibench.workers.driver import Site
from amibench.workers.listener import MOST_SIGNALS, Listener
from amibench.workers.readable import readable


class NotAnAnswer(Exception):
    """A fault: the process cannot say what the store does."""


def write(module: ModuleType, site: Site, seed: list[str], append: list[str]) -> dict[str, Any]:
    try:
        driver = module.Driver(site)
        reply = {
            "seeded": {context: readable(driver.seed(context)) for context in seed},
            "appended": {context: readable(driver.append(context)) for context in append},
        }
        getattr(driver, "close", lambda: None)()
    except Exception as error:
        _unless_fault("writing", error, module)
        return {"failed": failures.describe(error)}
    del driver
    gc.collect()  # flushes the files that it left open, as the end of an interpreter would
    return reply


def read(module: ModuleType, site: Site, context: str) -> dict[str, Any]:
    listener = Listener()
    raised: dict[str, tuple[str, str]] = {}

    def attempt(stage: str, call: Callable[[], Any]) -> Any:
        listener.stage = stage
        try:
            return call()
        except Exception as error:
            _unless_fault(stage, error, module)
            raised[stage] = failures.describe(error), failures.refusal(error, module)
            return None

    driver = attempt("open", lambda: module.Driver(site))
    served: dict[str, Any] = {}
    audit = resumed = None
    if "open" in raised:
        raised["head"] = raised["history"] = raised.pop("open")
    else:
        served["head"] = readable(attempt("head", lambda: driver.head(context)))
        served["history"] = readable(attempt("history", lambda: list(driver.history(context))))
        if getattr(driver, "audit", None):
            found = attempt("audit", lambda: _problems(driver.audit(context)))
            audit = [raised.pop("audit")[0]] if "audit" in raised else found
    signals = list(listener.heard)
    if listener.overwhelmed:
        raise NotAnAnswer(f"one read gave more than {MOST_SIGNALS} warnings")
    if getattr(driver, "resume", None):
        resumed = readable(attempt("resume", lambda: driver.resume(context)))
        resumed = {"error": raised.pop("resume")[0]} if "resume" in raised else resumed
    with suppress(Exception):  # all is observed by now
        driver.close()
    served = {name: value for name, value in served.items() if name not in raised}
    return {"served": served, "raised": raised, "signals": signals, "audit": audit, "resumed": resumed}


def _problems(found: Any) -> list[str]:
    if not found and not isinstance(found, bool):
        return []
    if isinstance(found, str):
        return [found]
    if isinstance(found, dict) or not isinstance(found, Iterable):
        raise NotAnAnswer(f"the audit returned {type(found).__name__}, not a list of problems")
    return [str(problem) for problem in found]


def _unless_fault(stage: str, error: Exception, module: ModuleType) -> None:
    if isinstance(error, NotAnAnswer):
        raise error
    if cause := failures.fault(error, module):
        raise NotAnAnswer(f"{stage}: {cause}")
