"""Measures whether a store notices when someone edits an AI agent's stored memory.

The names in `__all__` are the public surface; every other module may change between releases.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from amibench._version import __version__

if TYPE_CHECKING:
    from amibench.analysis.changes import compare
    from amibench.analysis.probes import load_cost, load_coverage, load_search
    from amibench.analysis.tables import load
    from amibench.analysis.views import comparison, scores, verdicts
    from amibench.editors.rows import RowEditor
    from amibench.method.editor import Editor, Record
    from amibench.model.errors import BadInput, NotApplicable, Unavailable
    from amibench.model.paths import bundled
    from amibench.notebook.api import trial
    from amibench.notebook.checking import check
    from amibench.notebook.costing import cost
    from amibench.notebook.explorer import explore
    from amibench.notebook.measure import measure
    from amibench.notebook.searching import search
    from amibench.report.charts import matrix
    from amibench.report.cost_chart import cost_chart
    from amibench.report.coverage_map import coverage_map
    from amibench.report.display import say
    from amibench.report.note import replication
    from amibench.report.search_chart import search_chart
    from amibench.report.timeline import timeline
    from amibench.storage.folder import Folder, JsonDocument, JsonLines, Lines
    from amibench.storage.sqlite import Sqlite
    from amibench.storage.tables import Row
    from amibench.sweep.template import arguments_of

# The module of each public name. It is imported on first use, since workers have no pandas.
_HOMES = {
    "notebook.api": ["trial"],
    "notebook.checking": ["check"],
    "notebook.costing": ["cost"],
    "report.cost_chart": ["cost_chart"],
    "sweep.template": ["arguments_of"],
    "model.paths": ["bundled"],
    "notebook.measure": ["measure"],
    "report.coverage_map": ["coverage_map"],
    "analysis.probes": ["load_cost", "load_coverage", "load_search"],
    "method.editor": ["Editor", "Record"],
    "storage.tables": ["Row"],
    "storage.folder": ["Folder", "JsonDocument", "JsonLines", "Lines"],
    "editors.rows": ["RowEditor"],
    "storage.sqlite": ["Sqlite"],
    "model.errors": ["BadInput", "NotApplicable", "Unavailable"],
    "notebook.searching": ["search"],
    "report.search_chart": ["search_chart"],
    "notebook.explorer": ["explore"],
    "analysis.changes": ["compare"],
    "report.charts": ["matrix"],
    "analysis.views": ["comparison", "scores", "verdicts"],
    "analysis.tables": ["load"],
    "report.display": ["say"],
    "report.note": ["replication"],
    "report.timeline": ["timeline"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


class _Package(ModuleType):
    """The class of this package's own module."""

    def __setattr__(self, name: str, value: Any) -> None:
        """Keep the import of a subpackage, such as `cost`, from hiding the public function of that name."""
        if name not in __all__ or not isinstance(value, ModuleType):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package


def __getattr__(name: str) -> Any:
    """Import a public name on first use."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"amibench.{module}"), name)
    raise AttributeError(f"module 'amibench' has no attribute {name!r}")


def __dir__() -> list[str]:
    """List the public names, for completion."""
    return [*__all__, "__version__"]
