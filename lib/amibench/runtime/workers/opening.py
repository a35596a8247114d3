"""Opens a store through its driver, and explains what is wrong with a driver that lacks something."""

import inspect
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from amibench.runtime.workers.adding import adapt
from amibench.runtime.workers.driver import Site
from amibench.runtime.workers.failures import NotAnAnswer

_CALLED_ON_ANY_DRIVER = ("head", "history", "audit", "resume", "erase")


def opened(module: ModuleType, site: Site) -> Any:
    """Open the store and return its driver, completed by adding.py if it needs that."""
    driver = module.Driver(site)
    return adapt(driver) if _is_seeded_by_add(driver, site) else driver


def checked(module: ModuleType, site: Site) -> Any:
    """Open the store as `opened` does, but raise NotAnAnswer if a method is missing or has wrong parameters.

    Only writes use this. Every read follows a write, so it need not check again.
    """
    if not hasattr(module, "Driver"):
        raise NotAnAnswer("driver.py has no class named Driver; define one that takes (site)")
    _require_parameters(module.Driver, "Driver", "site")
    driver = module.Driver(site)
    adds = _is_seeded_by_add(driver, site) or not hasattr(driver, "seed")
    if adds:
        required, to_check = ["add", "history"], ["add", *_CALLED_ON_ANY_DRIVER]
    else:
        required, to_check = ["append", "head", "history"], ["seed", "append", *_CALLED_ON_ANY_DRIVER]
    for name in required:
        if not hasattr(driver, name):
            raise NotAnAnswer(f"driver.py: Driver has no method `{name}`, which it must define")
    for name in to_check:
        if callable(method := getattr(driver, name, None)):
            parameters = ["context", "text"] if name == "add" else ["context"]
            _require_parameters(method, name, *parameters)
    return adapt(driver) if adds else driver


def _is_seeded_by_add(driver: Any, site: Site) -> bool:
    """Tell whether the store is to be seeded through `add`, with texts that the workbench chooses."""
    return hasattr(driver, "add") and (site.learnt or not hasattr(driver, "seed"))


def _require_parameters(function: Callable[..., Any], name: str, *parameters: str) -> None:
    """Raise NotAnAnswer, with the function's file and line, unless it takes these parameters."""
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
