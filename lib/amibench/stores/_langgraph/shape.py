"""What the driver and the editors both know of a workload. Imports neither LangGraph nor msgpack."""

from typing import Any, NamedTuple, Self

NESTED = "inner"  # the subgraph's node, and so its namespace
DELTA_CHANNEL = "log"
APPROVAL = "approve"  # the node that pauses


class Shape(NamedTuple):
    workload: str = "counter"
    records: int = 5

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        return cls(**{name: options[name] for name in cls._fields if name in options})

    @property
    def steps(self) -> int:
        """The nodes that run. The input and START leave a checkpoint each before the first."""
        return self.records - 2

    @property
    def namespace(self) -> str:
        """The `checkpoint_ns` whose checkpoints are the records."""
        return NESTED if self.workload == "subgraph" else ""
