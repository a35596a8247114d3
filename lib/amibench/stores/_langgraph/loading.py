"""Turn whatever `graph` names into a compiled graph that keeps its memory in our saver and our store."""

import importlib
import inspect
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore

from amibench.model.graph_target import Target, read_target
from amibench.runtime.workers.driver import Site
from amibench.runtime.workers.preloading import load_as_one
from amibench.runtime.workers.projects import import_from, load_own
from amibench.stores._langgraph.api import Api

_read_target = cache(read_target)


def load_graph(site: Site, api: Api, saver: Any, open_store: Callable[[], Any]) -> tuple[Any, Any]:
    """Return the graph, and its long-term store if that outlasts the process."""
    target = _find_target(site)
    found = load_as_one(import_agent, site, [site.functions["scenario"][0], str(target.source)])
    if callable(found) and _takes_a_checkpointer(found, is_listed=_is_listed(site)):
        return _build(found, site, api, saver, open_store)
    if callable(found):
        found = _call_factory(found, api)
    store = open_store()
    if store is None and "store_factory" in site.options:
        raise ValueError("store_factory: only SQLite and PostgreSQL have a long-term store")
    if isinstance(found, StateGraph):
        found = found.compile()
    if not isinstance(found, Pregel):
        raise ValueError(f"graph: `{target.name}` gives {type(found).__name__}, and not a LangGraph graph")
    return found.copy(update={"checkpointer": saver, "store": found.store if store is None else store}), store


def import_agent(site: Site) -> Any:
    """Import the scenario and the graph, and return what `graph` names."""
    target = _find_target(site)
    import_from(target.folders)
    site.function("scenario")  # first, so that its file can script the model that the graph's file makes
    return _import(target)


def _is_listed(site: Site) -> bool:
    """Tell whether a langgraph.json names the graph."""
    return "graph" in site.functions and site.functions["graph"][0].endswith(".json")


def _find_target(site: Site) -> Target:
    """Resolve `graph` to a module or a file, and the name in it."""
    if "graph" not in site.functions:  # an installed module
        return Target(*site.options["graph"].rsplit(":", 1))
    file, name = site.functions["graph"]
    return _read_target(Path(file), name) if _is_listed(site) else Target(Path(file), name)


def _import(target: Target) -> Any:
    """Import the target's file or module, and return what the target names in it."""
    source = target.source
    module = load_own(source) if isinstance(source, Path) else importlib.import_module(source)
    if not hasattr(module, target.name):
        shown = source.name if isinstance(source, Path) else source
        raise ValueError(f"graph: {shown} has no function or graph {target.name!r}")
    return getattr(module, target.name)


def _takes_a_checkpointer(function: Any, *, is_listed: bool) -> bool:
    """Tell whether a function's first parameter is a checkpointer, and not a config.

    A function that a langgraph.json lists must call it `checkpointer`.
    """
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters:
        return False
    first = parameters[0]
    if is_listed:
        return first.name == "checkpointer"
    return first.name != "config" and "RunnableConfig" not in str(first.annotation)


def _call_factory(factory: Any, api: Api) -> Any:
    """Call a factory as LangGraph's server does."""
    signature = inspect.signature(factory)
    arguments: list[Any] = [{"configurable": {}}] if signature.parameters else []
    try:
        signature.bind(*arguments)
    except TypeError:
        raise ValueError("graph: a factory must take nothing, or (config)") from None
    made = api.make(factory, *arguments)
    is_a_manager = isinstance(made, AbstractContextManager | AbstractAsyncContextManager)
    return api.enter(made) if is_a_manager else made


def _build(build: Any, site: Site, api: Api, saver: Any, open_store: Callable[[], Any]) -> tuple[Any, Any]:
    """Call a function that puts the memory into its graph itself."""
    signature, more = inspect.signature(build), {}
    if "store" in signature.parameters:
        if (store := open_store()) is not None:
            more["store"] = store
        elif signature.parameters["store"].default is signature.empty or "store_factory" in site.options:
            raise ValueError("graph: it takes `store`, which only SQLite and PostgreSQL are given")
    elif "store_factory" in site.options:
        raise ValueError("store_factory: the function of `graph` must take (checkpointer, store)")
    try:
        signature.bind(saver, **more)
    except TypeError:
        raise ValueError("graph: it must take (checkpointer) or (checkpointer, store)") from None
    graph = api.make(lambda: build(saver, **more))
    if getattr(graph, "checkpointer", None) is not saver:
        raise ValueError("graph: it must return a graph that is compiled with the checkpointer it is given")
    # The graph may have wrapped the store that it was given, or opened one itself.
    store = more.get("store") if getattr(graph, "store", None) is None else graph.store
    return graph, None if isinstance(store, InMemoryStore) and not more else store


def async_nodes(graph: Any) -> list[str]:
    """List the nodes that only the async API can run, in subgraphs too."""
    graphs = [graph, *(inner for _, inner in graph.get_subgraphs(recurse=True))]
    nodes = (pair for one in graphs for pair in getattr(one, "nodes", {}).items())
    return [name for name, node in nodes if getattr(getattr(node, "bound", None), "func", True) is None]
