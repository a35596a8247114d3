"""Stores that have only a driver, built from parts, and what follows from the parts."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from textwrap import dedent, indent

import yaml
from conftest import write_files

import amibench

DRIVER = (Path(__file__).parent / "savers/store_from_parts.py").read_text()
EDITS = [f"T{number}" for number in range(1, 10)]


@dataclass(frozen=True)
class Parts:
    """By default, a store whose every record has a sound seal."""

    form: str = "sqlite"  # or jsonl, json, binary
    checksum: str | None = "sha256"
    key: str = "home"
    seal: str = "required"  # or optional; or marked: checked only where the record says that it has one
    over: str = "record"  # or context: one seal, beside the records
    anchor: str | None = None  # under HOME: the count of a context's records, or their digest
    name: str = "proof"  # of a record's seal
    covers: tuple[str, ...] = ("role", "at", "text")
    constraints: dict[str, str] = field(default_factory=dict)  # by column
    verifies_before_writing: bool = True
    methods: str = ""  # that override the driver's
    toml: str = ""

    def write(self, folder):
        files = {"driver.py": f"{DRIVER}\n{indent(dedent(self.methods), '    ')}", "store.toml": self.toml}
        write_files(folder, {**files, "parts.json": json.dumps(asdict(self))})
        return folder


@dataclass
class Gated:
    code: int
    text: str
    out: Path

    def __post_init__(self):
        lines = map(json.loads, (self.out / "results.jsonl").read_text().splitlines())
        self.trials = {f"{line['edit']} {line['variant']}": line for line in lines}
        self.outcomes = {case: line["verdict"] or line["status"] for case, line in self.trials.items()}

    def of(self, variant):
        """Edit -> verdict, or the status where there is none."""
        return {case.split()[0]: said for case, said in self.outcomes.items() if case.split()[1] == variant}

    def having(self, *outcomes):
        return {case: self.trials[case]["reason"] for case, said in self.outcomes.items() if said in outcomes}

    @property
    def through(self):
        return {case.split()[0] for case in self.having("ACCEPTED")}

    @property
    def strict_score(self):
        return amibench.scores(amibench.load(self.out))["strict_score"].item()


def gate(folder, store, edits=EDITS, *, variants="all", **subject):
    """`amibench check` of one subject, in this process. `store` is Parts, or a store's name."""
    folder.mkdir(exist_ok=True)
    store = str(store.write(folder / "notes")) if isinstance(store, Parts) else store
    params = {"edits": list(edits), "variants": variants, "subjects": [{"store": store, **subject}]}
    write_files(folder, {"params.yaml": yaml.safe_dump(params)})
    try:
        code, text = 0, amibench.check(folder / "params.yaml", folder / "out")
    except (AssertionError, RuntimeError) as failed:
        code, text = 1 if isinstance(failed, AssertionError) else 3, failed
    return Gated(code, str(text), folder / "out")
