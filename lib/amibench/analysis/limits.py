"""What a bundled store's makers declare of an edit that gets through, for the measured configuration.

The rules are `admits` and `on_write` in the store's store.toml. They change no verdict and no score.
"""

from collections.abc import Collection
from typing import Any

from amibench.model import Case
from amibench.model.catalog import Store, makers_of

NEXT_WRITE = "next-write"
_GAINS = {"forged": ("T1", "T5", "T8"), "replayed": ("T4", "T6", "T7", "T10"), "lost": ("T2", "T3", "T9")}
_REPLAYS = ("copy", "replayed-write", "owner")  # variants of a forgery that make nothing up


def find_gain(case: Case) -> str:
    """Return what the attacker gains by a variant: forged, replayed or lost. Empty for a user's edit."""
    gain = next((gain for gain, edits in _GAINS.items() if case.edit in edits), "")
    return "replayed" if gain and case.variant in _REPLAYS else gain


def list_ways(case: Case) -> list[str]:
    """Return each `way` by which a rule of `admits` can name this variant."""
    named = [case.edit, case.label]
    if case.variant in ("rehashed", "rebuilt"):
        return [*named, "rehashed"]
    if case.variant == "stripped":
        return [case.label, "stripped"]  # a limit on the bare edit says nothing of a removal
    # Makers declare a rollback together with a cut tail.
    return [*named, "lost" if case.edit == "T10" else find_gain(case)]


def find_limit(makers: Store, options: dict[str, Any], ways: Collection[str]) -> dict[str, Any] | None:
    """Return the rule by which the makers declare one of these ways through, for this configuration."""
    for rule in makers.rules_for(makers.admits, options):
        declared = rule.get("way", ways)
        if set(ways) & ({declared} if isinstance(declared, str) else set(declared)):
            return rule
    return None


def explain_write(makers: Store, options: dict[str, Any]) -> str:
    """Return how a write can vouch for an edit in this configuration, and our driver's part in that."""
    return next((rule["words"] for rule in makers.rules_for(makers.on_write, options)), "")


def makers_note(store: str, options: dict[str, Any], case: Case) -> str:
    """Return what is fair to say beside an ACCEPTED variant, or an empty text."""
    makers = makers_of(store, options)
    if case.variant == NEXT_WRITE:
        return explain_write(makers, options)
    limit = find_limit(makers, options, list_ways(case))
    return f"Its makers declare: {limit['words']}" if limit and "words" in limit else ""
