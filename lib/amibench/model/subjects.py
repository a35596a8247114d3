"""What is measured and how: a run's settings, a subject, and what its editor is told."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from amibench.model.cases import DRAFTS, OWN, TAMPER, VARIANTS, Case


@dataclass(frozen=True)
class Settings:
    """The keys of a params file that hold for all its subjects."""

    repeats: int = 1
    draft: str = "bpm-00"
    edits: tuple[str, ...] = DRAFTS[draft]
    variants: str = "all"
    timeout: float = 60
    memory: int = 4096
    isolation: str = "fork"
    search: int = 0  # sequences that the gate also tries on each subject

    @property
    def cases(self) -> list[Case]:
        """Return the chosen variants of each chosen edit."""
        last = 1 if self.variants == "standard" else None
        return [Case(edit, variant) for edit in self.edits for variant in VARIANTS[edit][:last]]

    def cases_of(self, repeat: int) -> list[Case]:
        """Return the cases of one repeat, counted from 1. Later ones have only the standard variants."""
        return [case for case in self.cases if repeat == 1 or case.variant == "standard"]

    @property
    def trials(self) -> int:
        """Count the trials of one subject over all repeats, without its own edits."""
        return sum(len(self.cases_of(repeat)) for repeat in range(1, self.repeats + 1))


@dataclass(frozen=True)
class Subject:
    """A store, its options and the package versions asked for. Paths are kept as the user typed them."""

    store: str
    options: dict[str, Any]
    label: str
    name: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    lock: str | None = None
    base: str = "."
    env: dict[str, str] = field(default_factory=dict)
    tamper: dict[str, str] = field(default_factory=TAMPER.copy)  # what T1 and T5 change, and to what
    head: str | None = None  # where the anchor is kept, if the params say: none, inside or outside
    gaps: tuple[str, ...] = ()  # the edits and variants that the gate expects to get through
    own_edits: tuple[str, ...] = ()  # each is file.py:function
    python: str | None = None  # the interpreter of an existing environment to measure in
    against: str | None = None  # the label of the subject that `cost` compares this one with
    role: str | None = None  # the role under which reports list it, in place of its store's
    keyed: bool = False  # the user declares that its checks take a key; the gate lists that as taken on trust

    @property
    def own_cases(self) -> dict[Case, str]:
        """Map the case of each edit that the user wrote to the file that holds its function."""
        return {Case(OWN, name): file for file, name in (typed.rsplit(":", 1) for typed in self.own_edits)}

    def path(self, typed: str) -> Path:
        """Resolve a path that the user typed, relative to the params file."""
        return (Path(self.base) / Path(typed).expanduser()).resolve()

    @property
    def interpreter(self) -> Path:
        """Return the interpreter that `python` names.

        Its last link is not followed, because that would lead out of its virtual environment.
        """
        typed = Path(self.python or "")
        folder = self.path(str(typed))
        return folder / "bin" / "python" if folder.is_dir() else self.path(str(typed.parent)) / typed.name


class Reach(NamedTuple):
    """All that an editor is told. The private folder, with its keys and anchors, is left out."""

    folder: Path
    options: dict[str, Any]
    server: str | None = None  # the address of the server that the workbench started
    tamper: dict[str, str] = TAMPER
    timeout: float = 60  # seconds for one call to a server
