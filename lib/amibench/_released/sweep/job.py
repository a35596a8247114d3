"""`amibench.sweep.job`, as the first release's template notebook calls it."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

import amibench
from amibench.sweep.template import read_job


@dataclass
class Job:
    arguments: dict[str, Any]

    @classmethod
    def read(cls, file: str | None) -> Self:
        return cls(read_job(file) if file else {"store": "langgraph-sqlite", "serializer": "encrypted"})

    def measure(self) -> pd.Series:
        self.results = amibench.measure(**self.arguments)
        return self.results["status"].value_counts()

    def verdicts(self) -> pd.DataFrame:
        return self.results[["edit", "variant", "status", "verdict", "effect", "reason"]].drop_duplicates()

    def served(self) -> pd.DataFrame:
        return self.results.query("repeat == 1")[["edit", "variant", "served"]]
