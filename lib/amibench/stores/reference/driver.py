from typing import Any

from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph.driver import is_decoding, preload, serializer
from amibench.stores._langgraph.driver import is_integrity as is_the_ciphers
from amibench.stores.langgraph_sqlite import driver
from amibench.stores.reference.saver import ReferenceSaver, Tampered

__all__ = ["Driver", "is_decoding", "is_integrity", "preload"]


def is_integrity(error: BaseException) -> bool:
    return isinstance(error, Tampered) or is_the_ciphers(error)


class Driver(driver.Driver):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        if site.options["on_failure"] == "audit":
            self.audit = self.saver.audit

    def connect(self, name: str = "checkpoints.db") -> Any:
        return self.connect_sync(name)  # the saver's async methods do their work in place

    def stock_saver(self, connection: Any) -> Any:
        site = self.site
        return ReferenceSaver(
            connection,
            key=site.key("tag-key"),
            anchors=site.home / "anchors.json",
            protection=site.options["protection"],
            on_failure=site.options["on_failure"],
            serde=serializer(site),
        )
