"""A LangGraph graph on one of the reference savers, whose right verdicts are known by construction."""

from typing import Any

from amibench.model import owner_of
from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph.driver import is_decoding, preload, serializer
from amibench.stores._langgraph.driver import is_integrity as is_cipher_failure
from amibench.stores.langgraph_sqlite import driver
from amibench.stores.reference.flawed import FLAWED
from amibench.stores.reference.saver import ReferenceSaver, Tampered

__all__ = ["Driver", "is_decoding", "is_integrity", "preload"]


def is_integrity(error: BaseException) -> bool:
    """Tell whether the error is a reference saver's own, or the cipher's failed MAC check."""
    return isinstance(error, Tampered) or is_cipher_failure(error)


class Driver(driver.Driver):
    """The SQLite driver, with the reference saver that the option `protection` chooses."""

    def __init__(self, site: Site) -> None:
        """Open the saver, and offer its audit if the subject leaves detection to that."""
        super().__init__(site)
        if site.options["on_failure"] == "audit":
            audit = getattr(self.saver, "audit", None)
            self.audit = audit and (lambda context: audit(owner_of(context)))

    def open_saver(self) -> Any:
        """Open the reference saver, refusing a `factory`."""
        if "factory" in self.site.options:
            raise ValueError(
                "factory: the store `reference` makes its own savers. To test yours, use langgraph-sqlite."
            )
        return super().open_saver()

    def connect(self, **settings: Any) -> Any:
        """Open a sync connection for either API, since the saver's async methods do their work in place."""
        return self.connect_sync(**settings)

    def stock_saver(self, connection: Any) -> Any:
        """Make the chosen saver, with its key and its anchors in the private folder."""
        site = self.site
        kind, level = FLAWED.get(site.options["protection"], (ReferenceSaver, site.options["protection"]))
        return kind(
            connection,
            key=site.key("tag-key"),
            anchors=site.home / "anchors.json",
            protection=level,
            on_failure=site.options["on_failure"],
            serde=serializer(site),
        )
