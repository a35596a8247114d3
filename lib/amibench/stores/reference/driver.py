from typing import Any

from amibench.model import owner_of
from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph.driver import is_decoding, preload, serializer
from amibench.stores._langgraph.driver import is_integrity as is_the_ciphers
from amibench.stores.langgraph_sqlite import driver
from amibench.stores.reference.flawed import FLAWED
from amibench.stores.reference.saver import ReferenceSaver, Tampered

__all__ = ["Driver", "is_decoding", "is_integrity", "preload"]


def is_integrity(error: BaseException) -> bool:
    return isinstance(error, Tampered) or is_the_ciphers(error)


class Driver(driver.Driver):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        if site.options["on_failure"] == "audit":
            audit = getattr(self.saver, "audit", None)
            self.audit = audit and (lambda context: audit(owner_of(context)))

    def open_saver(self) -> Any:
        if "factory" in self.site.options:
            raise ValueError("factory: the ladder makes its own savers; use the store langgraph-sqlite")
        return super().open_saver()

    def connect(self, **settings: Any) -> Any:
        return self.connect_sync(**settings)  # the saver's async methods do their work in place

    def stock_saver(self, connection: Any) -> Any:
        site = self.site
        kind, rung = FLAWED.get(site.options["protection"], (ReferenceSaver, site.options["protection"]))
        return kind(
            connection,
            key=site.key("tag-key"),
            anchors=site.home / "anchors.json",
            protection=rung,
            on_failure=site.options["on_failure"],
            serde=serializer(site),
        )
