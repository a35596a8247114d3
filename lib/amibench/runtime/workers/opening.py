"""Making a store's Driver, and saying where it is not what the method needs."""

import inspect
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from amibench.runtime.workers.adding import adapt
from amibench.runtime.workers.driver import Site
from amibench.runtime.workers.failures import NotAnAnswer

_TAKE_A_CONTEXT = ("seed", "append", "head", "history", "audit", "resume", "erase")


def opened(module: ModuleType, site: Site) -> Any:
    driver = module.Driver(site)
    return adapt(driver) if _only_adds(driver, site) else driver


def checked(module: ModuleType, site: Site) -> Any:
    """As `opened`, for a write: a read need not look again."""
    if not hasattr(module, "Driver"):
        raise NotAnAnswer("driver.py has no class named Driver")
    _require_parameters(module.Driver, "Driver", "site")
    driver = module.Driver(site)
    adds = _only_adds(driver, site) or not hasattr(driver, "seed")
    for name in ("add", "history") if adds else ("append", "head", "history"):
        if not hasattr(driver, name):
            raise NotAnAnswer(f"driver.py: Driver has no method `{name}`")
    for name in ("add", *_TAKE_A_CONTEXT[2:]) if adds else _TAKE_A_CONTEXT:
        if callable(method := getattr(driver, name, None)):
            _require_parameters(method, name, "context", *["text"] * (name == "add"))
    return adapt(driver) if adds else driver


def _only_adds(driver: Any, site: Site) -> bool:
    return hasattr(driver, "add") and (site.learnt or not hasattr(driver, "seed"))


def _require_parameters(function: Callable[..., Any], name: str, *parameters: str) -> None:
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        code = getattr(function.__init__ if inspect.isclass(function) else function, "__code__", None)
        place = f" ({Path(code.co_filename).name}:{code.co_firstlineno})" if code else ""
        raise NotAnAnswer(
            f"a mistake in the driver{place}: `{name}` must take ({', '.join(parameters)})"
        ) from None
    except ValueError:  # it has no signature to check
        return
