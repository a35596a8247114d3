"""Published claims, and how a run compares with them. No measuring code imports this."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import islice, zip_longest
from pathlib import Path
from textwrap import shorten
from typing import NamedTuple

from packaging.utils import canonicalize_name, canonicalize_version
from packaging.version import Version

from amibench.model import EDITS, VERDICTS, Result
from amibench.model.catalog import bundled_stores
from amibench.model.document import read_text
from amibench.model.errors import BadInput, choose
from amibench.model.paths import CLAIMS
from amibench.model.text import printable

AGREES, DIFFERS, NO_CLAIM, ANOTHER_VERSION = "agrees", "differs", "no claim", "another version"
NO_VERDICT = "no verdict"
_HEADING = ("source", "revision", "store", "configuration", "packages", *EDITS)
_OURS = ("not run", *(f"{edit} cause" for edit in EDITS))
_DELIMITERS = ",;\t|"
_WHOSE = {
    "draft": "the draft's own",
    "scorecard": "the scorecard's, not the draft's",
    "replication": "a replication's, not the draft's",
}
Files = str | Path | Iterable[str | Path]


class Claimed(NamedTuple):
    """What one source claims of one result, and how the measurement stands to it."""

    source: str
    revision: str
    claimed: str
    claimed_for: str
    agreement: str
    cause: str = ""  # of a difference, where it was traced
    same_verdict: bool | None = None  # whatever the version; None with no verdict

    @property
    def by_draft(self) -> bool:
        """Return True if the draft itself makes this claim."""
        return self.source.lower().startswith("draft")

    @property
    def short(self) -> str:
        """Name the kind of source in a word or two."""
        kinds = (kind for kind in ("scorecard", "replication") if kind in self.source.lower())
        return "draft" if self.by_draft else next(kinds, "other source")

    @property
    def whose(self) -> str:
        """Say whose claim this is, so that nobody takes another source's claim for the draft's."""
        return _WHOSE.get(self.short, "another source's, not the draft's")

    @property
    def weight(self) -> tuple[bool, ...]:
        """Return a sort key: a claim that differs first, then one that agrees, and the draft's first."""
        return self.agreement != DIFFERS, self.agreement != AGREES, not self.by_draft


class Claim(NamedTuple):
    """A row of a claims file."""

    source: str
    revision: str
    store: str
    configuration: str
    packages: dict[str, str]
    verdicts: dict[str, str]
    causes: dict[str, str]  # by edit: why our measurement differs
    not_run: str  # why amibench cannot measure this row

    def is_about(self, result: Result) -> bool:
        """Return True if the claim names this result's store and configuration.

        Environment variables make another configuration, which no claim names.
        """
        known = bundled_stores().get(result.store)
        if result.store != self.store or known is None or result.env:
            return False
        return known.defaults | result.options == known.defaults | known.configurations[self.configuration]

    def is_for(self, packages: dict[str, str]) -> bool:
        """Return True if these are the versions that the claim names."""
        return all(
            canonicalize_version(packages.get(name, "")) == canonicalize_version(version)
            for name, version in self.packages.items()
        )

    def against(self, edit: str, measured: tuple[str, ...] | None, packages: dict[str, str]) -> Claimed:
        """Compare the claim for an edit with the `measured` verdicts, which are None if there are none."""
        claimed = self.verdicts[edit]
        if measured is None:
            agreement = NO_VERDICT
        elif not self.is_for(packages):
            agreement = ANOTHER_VERSION
        else:
            agreement = AGREES if measured == (claimed,) else DIFFERS
        versions = " ".join(f"{name}=={version}" for name, version in self.packages.items())
        cause = self.causes.get(edit, "") if agreement == DIFFERS else ""
        same = None if measured is None else measured == (claimed,)
        return Claimed(self.source, self.revision, claimed, versions, agreement, cause, same)


def read_claims(more: Files = ()) -> list[Claim]:
    """Read every file in params/claims, and `more`. A row that is given twice counts once."""
    claims: dict[str, Claim] = {}
    for file in [*sorted(CLAIMS.glob("[!.]*.csv")), *listed(more)]:
        for claim in _read_file(file):
            key = repr(claim._replace(causes={}, not_run=""))
            known = claims.setdefault(key, claim)
            claims[key] = known._replace(causes=known.causes | claim.causes)
    return list(claims.values())


def listed(files: Files) -> list[Path]:
    """Return one path, or several, as a list."""
    return [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))


def unmatched(files: Files, results: list[Result]) -> Iterator[str]:
    """Yield a warning for each file that claims nothing about any of the results."""
    for file in listed(files):
        claims = list(_read_file(file))
        if not any(r.edit in c.verdicts and c.is_about(r) for c in claims for r in results):
            named = dict.fromkeys(
                f"{c.store} ({c.configuration}) on {' '.join(c.verdicts)}" for c in claims if c.verdicts
            )
            about = shorten("; ".join(named), 200) or "nothing"
            yield printable(f"{file}: no row matches a subject and edit of this run; it is about {about}")


def _read_file(file: Path) -> Iterator[Claim]:
    """Read the claims of a CSV file. An error names the file and the line."""
    text = read_text(file, 1 << 20)
    stream = io.StringIO(text, newline=None)
    above, delimiter = _find_heading(stream.readlines())
    stream.seek(0)
    lines = csv.reader(islice(stream, above, None), delimiter=delimiter, skipinitialspace=True)
    rows = (row for row in ([" ".join(cell.split()) for cell in line] for line in lines) if any(row))
    try:
        heading = [name and _check_column(name) for name in next(rows, [])]
        if missing := {"source", "store", "configuration"} - set(heading):
            raise BadInput(f"the column {min(missing)!r} is missing")
        if repeated := [name for name in heading if name and heading.count(name) > 1]:
            raise BadInput(f"the column {repeated[0]!r} is repeated")
        for row in rows:
            named = list(zip_longest(heading, row, fillvalue=""))
            if stray := [cell for name, cell in named if cell and not name]:
                raise BadInput(f"{stray[0][:60]!r} is under no column; quote a cell that holds {delimiter!r}")
            yield _parse_claim(dict(named))
    except (BadInput, csv.Error) as error:
        raise BadInput(f"{file}:{above + lines.line_num or 1}: {error}") from None


def _find_heading(lines: list[str]) -> tuple[int, str]:
    """Return how many lines stand above the heading, such as Excel's `sep=;`, and its delimiter."""
    known = {name.casefold() for name in _HEADING}
    names = {
        (above, delimiter): len(
            {cell.strip().strip('"').casefold() for cell in line.split(delimiter)} & known
        )
        for above, line in enumerate(lines[:50])
        for delimiter in _DELIMITERS
    }
    return max(names, key=names.__getitem__, default=(0, ","))


def _check_column(typed: str) -> str:
    """Return a column's proper name. Allow a column of remarks, but refuse a near miss or unknown edit."""
    known = _HEADING + _OURS
    is_near = get_close_matches(typed.lower(), [name.lower() for name in known], cutoff=0.7)
    return choose("column", typed, known) if is_near or re.match(r"[Tt]\d", typed) else typed


def _parse_claim(row: dict[str, str]) -> Claim:
    """Check one row of a claims file, and return it as a claim."""
    for column in ("source", "store", "configuration"):
        if not row[column]:
            raise BadInput(f"the {column} is empty")
    store, configuration = row["store"], row["configuration"]
    # A claim may be about a store that is not here yet, but a near miss is a slip.
    if get_close_matches(store.lower().replace("_", "-"), bundled_stores(), cutoff=0.9):
        store = choose("store", store, bundled_stores())
        known = bundled_stores()[store].configurations
        configuration = choose(f"configuration of {store}", configuration, known)
    return Claim(
        source=row["source"],
        revision=row.get("revision", ""),
        store=store,
        configuration=configuration,
        packages=dict(map(_parse_pin, row.get("packages", "").split())),
        verdicts={edit: choose("verdict", row[edit], VERDICTS) for edit in EDITS if row.get(edit)},
        causes={edit: row[f"{edit} cause"] for edit in EDITS if row.get(f"{edit} cause")},
        not_run=row.get("not run", ""),
    )


def _parse_pin(typed: str) -> tuple[str, str]:
    """Split `name==version`, and refuse anything else."""
    name, _, version = typed.partition("==")
    try:
        Version(version)
        return canonicalize_name(name, validate=True), version
    except ValueError:
        raise BadInput(
            f"packages are written name==version, with spaces between, not {typed[:60]!r}"
        ) from None
