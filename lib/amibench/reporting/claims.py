"""Published claims, and how a run compares with them. No measuring code imports this."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from packaging.utils import canonicalize_name, canonicalize_version

from amibench.catalog import bundled_stores
from amibench.errors import BadInput, choose
from amibench.model import EDITS, VERDICTS
from amibench.params.document import decode
from amibench.paths import CLAIMS
from amibench.reporting.tables import cells

AGREES, DIFFERS, NO_CLAIM, ANOTHER_VERSION = "agrees", "differs", "no claim", "another version"
NO_VERDICT = "no verdict"
COLUMNS = ["subject", "edit", "measured", "source", "revision", "claimed", "claimed_for", "agreement"]
_HEADING = ("source", "revision", "store", "configuration", "packages", *EDITS)


class Claim(NamedTuple):
    source: str
    revision: str
    store: str
    configuration: str
    packages: dict[str, str]
    verdicts: dict[str, str]

    def is_about(self, store: str, options: dict[str, Any]) -> bool:
        known = bundled_stores().get(store)
        if store != self.store or known is None or self.configuration not in known.configurations:
            return False
        return {**known.defaults, **options} == {**known.defaults, **known.configurations[self.configuration]}

    def is_for(self, packages: dict[str, str]) -> bool:
        return all(
            canonicalize_version(packages.get(name, "")) == canonicalize_version(version)
            for name, version in self.packages.items()
        )


def read_claims(more: Iterable[str | Path] = ()) -> list[Claim]:
    """Every file in params/claims, and `more`."""
    return [claim for file in [*sorted(CLAIMS.glob("*.csv")), *map(Path, more)] for claim in _read(file)]


def comparison(frame: pd.DataFrame, claims: Iterable[str | Path] = ()) -> pd.DataFrame:
    """A row for each standard cell and each published claim about it, or one row with `no claim`.
    `claims` names CSV files to read beside the bundled ones."""
    published = read_claims(claims)
    subjects = frame.drop_duplicates("subject").set_index("subject").to_dict("index")
    about = {
        label: [claim for claim in published if claim.is_about(subject["store"], subject["options"])]
        for label, subject in subjects.items()
    }
    rows: list[tuple[str, ...]] = []
    table = cells(frame)
    for label, edit, measured in table[table["variant"] == "standard"][
        ["subject", "edit", "outcome"]
    ].to_numpy():
        relevant = [claim for claim in about[label] if edit in claim.verdicts]
        for claim in relevant:
            agreement = _agreement(measured, claim.verdicts[edit], claim.is_for(subjects[label]["packages"]))
            versions = " ".join(f"{name}=={version}" for name, version in claim.packages.items())
            rows.append(
                (
                    label,
                    edit,
                    measured,
                    claim.source,
                    claim.revision,
                    claim.verdicts[edit],
                    versions,
                    agreement,
                )
            )
        if not relevant:
            rows.append((label, edit, measured, "", "", "", "", NO_CLAIM))
    return pd.DataFrame(rows, columns=COLUMNS)


def agreement_by_cell(compared: pd.DataFrame) -> pd.DataFrame:
    """One row for each cell of a `comparison`: a claim that differs outweighs those that agree."""
    weight = {
        name: rank for rank, name in enumerate((DIFFERS, AGREES, NO_VERDICT, ANOTHER_VERSION, NO_CLAIM))
    }
    ranked = compared.sort_values("agreement", key=lambda column: column.map(weight), kind="stable")
    return ranked.drop_duplicates(["subject", "edit"]).sort_index()


def _agreement(measured: str, claimed: str, same_version: bool) -> str:
    if not set(measured.split(" / ")) <= set(VERDICTS):
        return NO_VERDICT
    if not same_version:
        return ANOTHER_VERSION
    return AGREES if measured == claimed else DIFFERS


def _read(file: Path) -> Iterator[Claim]:
    text = decode(file, 1 << 20).lstrip()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        heading = [name.strip() and choose("column", name, _HEADING) for name in next(rows, [])]
        if missing := {"source", "store", "configuration"} - set(heading):
            raise BadInput(f"the column {min(missing)!r} is missing")
        for row in rows:
            if any(cell.strip() for cell in row):
                yield _claim(dict(zip(heading, map(str.strip, row), strict=False)))
    except (BadInput, csv.Error) as error:
        raise BadInput(f"{file}:{rows.line_num}: {error}") from None


def _claim(row: dict[str, str]) -> Claim:
    pins = [pin.partition("==") for pin in row.get("packages", "").split()]
    if not all(version for _, _, version in pins):
        raise BadInput(f"packages are written name==version, not {row['packages']!r}")
    store = bundled_stores().get(row.get("store", "").lower())
    configuration = row.get("configuration", "")
    return Claim(
        source=row.get("source", ""),
        revision=row.get("revision", ""),
        store=store.name if store else row.get("store", ""),  # a claim may be ahead of our stores
        configuration=configuration,
        packages={canonicalize_name(name): version for name, _, version in pins},
        verdicts={edit: choose("verdict", row[edit], VERDICTS) for edit in EDITS if row.get(edit)},
    )
