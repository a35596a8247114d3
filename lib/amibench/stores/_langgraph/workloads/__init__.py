"""The graphs that seed a LangGraph store: a scripted one in each module, or the user's own."""

from functools import cache
from importlib import import_module

from amibench.stores._langgraph.shape import Shape
from amibench.stores._langgraph.workloads.base import Workload


@cache
def scripted(shape: Shape) -> Workload:
    """Return the scripted workload of this shape: the class in the module that has the shape's name."""
    # Import only the one that is asked for, since old releases have no delta channel.
    module = import_module(f"{__name__}.{shape.name}")
    return getattr(module, f"{shape.name.title()}Workload")(shape)
