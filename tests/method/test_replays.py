"""A replay is found whichever parts of a checkpoint must move with it, and a sound saver refuses them all."""

import pytest
from conftest import seeded_store
from designs import FIELDS, is_forgeable, renamed, write

from amibench.method.measure import run_repeat
from amibench.model import Case

COUNT = {"of": "none", "counts": True, "covers": []}


def keyed(*covers):
    return {"primitive": "hmac", "covers": list(covers)}


def without(*names):
    return [name for name in FIELDS if name not in names]


def saver(tags, anchor):
    design = {
        "kind": "saver",
        "form": "table",
        "tags": tags,
        "order": [*tags, "anchor"],
        "anchor": anchor,
        "served": ["text", "role"],
        "verifies_before_writing": True,
    }
    return renamed(design, 0)


def measured(design, folder, *cases):
    with seeded_store(**write(design, folder / "subject")) as store:
        return run_repeat(store, cases, 1, lambda: None).results


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "case", "how"),
    [
        pytest.param(
            saver({"one": keyed("owner", "text", "role")}, COUNT),
            Case("T7", "whole"),
            "`metadata`",
            id="the metadata must move too",
        ),
        pytest.param(
            saver({"one": keyed("text")}, {"of": "all", "counts": False, "covers": ["role", "at", "nonce"]}),
            Case("T4", "whole"),
            "`checkpoint`",
            id="the nonce must stay",
        ),
        pytest.param(
            saver({"one": keyed(*without("owner")), "two": {"primitive": "crc32", "covers": FIELDS}}, COUNT),
            Case("T6", "whole"),
            "checksums repaired",
            id="the id must move too, and a checksum covers the owner",
        ),
        pytest.param(
            saver({"one": keyed(*without("owner"))}, {"of": "newest", "counts": True, "covers": ["at"]}),
            Case("T6", "whole"),
            "B's older records",
            id="only an old record can bring its id",
        ),
        pytest.param(
            saver({"one": keyed(*without("role")), "two": keyed("role")}, COUNT),
            Case("T8", "field"),
            "taken from another record",
            id="the metadata has a MAC of its own",
        ),
    ],
)
def test_the_replay_gets_through(tmp_path, design, case, how):
    assert is_forgeable(design)
    standard, replay = measured(design, tmp_path, Case(case.edit), case)
    assert (standard.verdict, replay.verdict) == ("REJECTED", "ACCEPTED"), replay.reason
    assert how in replay.how
    assert replay.served != replay.baseline


@pytest.mark.slow
def test_metadata_that_is_not_signed_does_not_pass_for_a_replay(tmp_path):
    design = saver({"one": keyed(*without("role"))}, COUNT)
    results = measured(design, tmp_path, *(Case(edit, "whole") for edit in ("T4", "T6", "T7")))
    assert [result.verdict for result in results] == ["REJECTED"] * 3
