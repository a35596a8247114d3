"""When someone edits an AI agent's stored memory, does the store notice?

The names in `__all__` are the public surface; every other module may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amibench.api import trial
    from amibench.coverage.chart import coverage_map
    from amibench.coverage.tables import load_coverage
    from amibench.editing.editor import Editor, Record, Row
    from amibench.editing.folder import Folder, JsonDocument, JsonLines, Lines
    from amibench.editing.rows import RowEditor
    from amibench.editing.sqlite import Sqlite
    from amibench.errors import BadInput, NotApplicable
    from amibench.explorer import explore
    from amibench.reporting.changes import compare
    from amibench.reporting.charts import matrix
    from amibench.reporting.claims import comparison
    from amibench.reporting.tables import load, verdicts
    from amibench.reporting.timeline import timeline

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "Editor",
    "Folder",
    "JsonDocument",
    "JsonLines",
    "Lines",
    "NotApplicable",
    "Record",
    "Row",
    "RowEditor",
    "Sqlite",
    "compare",
    "comparison",
    "coverage_map",
    "explore",
    "load",
    "load_coverage",
    "matrix",
    "timeline",
    "trial",
    "verdicts",
]

# Imported on first use: workers load this package where pandas is not installed.
_HOMES = {
    "api": ["trial"],
    "coverage.chart": ["coverage_map"],
    "coverage.tables": ["load_coverage"],
    "editing.editor": ["Editor", "Record", "Row"],
    "editing.folder": ["Folder", "JsonDocument", "JsonLines", "Lines"],
    "editing.rows": ["RowEditor"],
    "editing.sqlite": ["Sqlite"],
    "errors": ["BadInput", "NotApplicable"],
    "explorer": ["explore"],
    "reporting.changes": ["compare"],
    "reporting.charts": ["matrix"],
    "reporting.claims": ["comparison"],
    "reporting.tables": ["load", "verdicts"],
    "reporting.timeline": ["timeline"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"amibench.{module}"), name)
    raise AttributeError(f"module 'amibench' has no attribute {name!r}")
