"""What each edit does, what would stop it, and what our words mean. The text is in explanations.toml."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

from amibench.model import LONG_TERM, TAMPER, VARIANTS, Case, Status
from amibench.model.catalog import is_path

_TEXT = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
WORDS: dict[str, str] = _TEXT["words"]
VERDICTS: dict[str, str] = _TEXT["verdicts"]
PLAIN: dict[str, str] = _TEXT["plain"]
RUNGS: dict[str, str] = _TEXT["rungs"]


def _explain(case: Case) -> dict[str, str]:
    """Return the entry of a variant, which may be the standard one's with a step added."""
    cases = _TEXT["edits"][case.edit]
    if added := _TEXT["added"].get(case.variant):
        return cases["standard"] | added | {"does": f"{cases['standard']['does']} {added['does']}"}
    return cases.get(case.variant, {})


_CASES = [Case(edit, variant) for edit in VARIANTS for variant in VARIANTS[edit]]
EXPLAINED = {case: entry for case in _CASES if (entry := _explain(case))}


def what_it_does(case: Case, tamper: Mapping[str, str] | None = None) -> str:
    """Say what a variant does, with `backticks` around stored text. Say nothing of a user's own edit."""
    change = " and ".join(f"`{old}` becomes `{new}`" for old, new in (tamper or TAMPER).items())
    return Template(EXPLAINED.get(case, {}).get("does", "")).substitute(change=change)


def what_stops_it(case: Case) -> str:
    """Return the least defence that stops a variant, as a phrase. It is empty for an edit of the user's."""
    if not (entry := EXPLAINED.get(case)):
        return ""
    defence = f"{RUNGS[entry['rung']]} (the reference saver `{entry['rung']}`)"
    usual = "in the long-term store, $defence" if case.variant == LONG_TERM else "$defence"
    return Template(entry.get("fix", usual)).substitute(defence=defence)


def advise_on(result: Mapping[str, Any]) -> str:
    """Return the likeliest cause of a failed control in the user's own code, or an empty text."""
    is_own = is_path(result.get("store", "")) or {"factory", "store_factory"} & set(result.get("options", ()))
    return _TEXT["advice"]["control"] if is_own and result.get("status") == Status.CONTROL_FAILED else ""
