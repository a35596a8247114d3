"""One subject's share of a sweep, as the template notebook runs it."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from amibench.method.measure import run_repeat
from amibench.method.seeded import SeededStore
from amibench.method.trial import no_verdict
from amibench.model import Result, Settings, Subject
from amibench.model.files import write_json
from amibench.model.paths import DEFAULT_PARAMS
from amibench.model.results import RESULTS
from amibench.render import text
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve
from amibench.sweep.params.plan import read_plan

JOB, OUTCOME, PROGRESS = "job.json", "outcome.json", "progress"


@dataclass
class Job:
    subject: Subject
    settings: Settings
    python: str | None = None
    folder: Path | None = None  # where a sweep waits for the results
    trials: list[text.Line] = field(default_factory=list)
    controls: list[dict[str, str]] = field(default_factory=list)  # for each repeat
    reach: dict[str, list[str]] = field(default_factory=dict)
    own_files: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, file: str | None) -> Self:
        """Without a file, the last subject of the default sweep."""
        if file is None:
            plan = read_plan(DEFAULT_PARAMS)
            return cls(plan.subjects[-1], plan.settings)
        saved = json.loads(Path(file).read_text())
        return cls(
            Subject(**saved["subject"]), Settings(**saved["settings"]), saved["python"], Path(file).parent
        )

    def write(self) -> None:
        assert self.folder
        saved = {"subject": asdict(self.subject), "settings": asdict(self.settings), "python": self.python}
        write_json(self.folder / JOB, saved)

    def measure(self) -> text.Text:
        self._keep(self._results())
        return text.controls(self.controls)

    def give_up(self, error: Exception) -> None:
        """Give every planned trial its line all the same."""
        self._keep(self._failures(error))

    def verdicts(self) -> text.Text:
        return text.verdicts(self.trials)

    def served(self) -> text.Text:
        return text.served(self.trials)

    def _results(self) -> Iterator[Result]:
        try:
            python = Path(self.python) if self.python else interpreter(resolve(self.subject))
            store = SeededStore(self.subject, self.settings, python)
        except Exception as error:
            yield from self._failures(error)
            return
        with store:
            for repeat in range(1, self.settings.repeats + 1):
                results, controls = run_repeat(store, self.settings.cases, repeat, self._tick)
                self.controls.append(controls)
                yield from results
            self.reach, self.own_files = store.reach, sorted(store.worker.own_files)

    def _failures(self, error: Exception) -> Iterator[Result]:
        for repeat in range(1, self.settings.repeats + 1):
            self.controls.append(dict.fromkeys(("C1", "C2", "C3"), "not run"))
            yield from (no_verdict(self.subject, case, repeat, error, None) for case in self.settings.cases)

    def _keep(self, results: Iterator[Result]) -> None:
        self.trials, self.controls = [], []
        if self.folder is None:
            self.trials = list(map(text.Line.of, results))
            return
        with (self.folder / RESULTS).open("w") as lines:
            for result in results:
                lines.write(json.dumps(vars(result), allow_nan=False) + "\n")
                self.trials.append(text.Line.of(result))
        outcome: dict[str, Any] = {
            "controls": self.controls,
            "reach": self.reach,
            "own_files": self.own_files,
        }
        write_json(self.folder / OUTCOME, outcome)  # last: it says that the results are complete

    def _tick(self) -> None:
        if self.folder:
            with (self.folder / PROGRESS).open("ab") as progress:
                progress.write(b".")

    def __repr__(self) -> str:
        options = ", ".join(f"{key}={value}" for key, value in self.subject.options.items())
        size = f"{len(self.settings.cases)} cases, {self.settings.repeats} repeat(s)"
        return (
            f"{self.subject.label}\n  store:   {self.subject.store}\n  options: {options}\n  planned: {size}"
        )
