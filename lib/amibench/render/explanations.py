"""What each edit does, what would stop it, and what our words mean. The text is in explanations.toml."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from string import Template

from amibench.model import TAMPER, VARIANTS, Case
from amibench.model.catalog import bundled_stores

_TEXT = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
WORDS: dict[str, str] = _TEXT["words"]
VERDICTS: dict[str, str] = _TEXT["verdicts"]
RUNGS: dict[str, str] = _TEXT["rungs"]
EXPLAINED: dict[Case, dict[str, str]] = {
    Case(edit, variant): about for edit, cases in _TEXT["edits"].items() for variant, about in cases.items()
}
EXPLAINED |= {
    Case(edit, variant): {**cases["standard"], "does": f"{cases['standard']['does']} {more}"}
    for edit, cases in _TEXT["edits"].items()
    for variant, more in _TEXT["blind"].items()
    if variant in VARIANTS[edit]
}


def what_it_does(case: Case, tamper: Mapping[str, str] | None = None) -> str:
    """A sentence or two, with `backticks` around stored text. Empty for an edit that is not the method's."""
    change = " and ".join(f"`{old}` becomes `{new}`" for old, new in (tamper or TAMPER).items())
    return Template(EXPLAINED.get(case, {}).get("does", "")).substitute(change=change)


def declared_limit(store: str, variant: str) -> str:
    """What a bundled store's makers say of this variant's getting through, if anything."""
    known = bundled_stores().get(store)
    return known.declared.get(variant, "") if known else ""


def what_stops_it(case: Case) -> str:
    """The least defence that stops it, from the calibration ladder, as a phrase. Empty likewise."""
    rung = EXPLAINED.get(case, {}).get("rung")
    return f"{RUNGS[rung]} (the calibration ladder's `{rung}`)" if rung else ""
