"""Stores built from parts get the strict score that follows from those parts. The choice is seeded."""

import os
import random
from dataclasses import replace
from itertools import product

import pytest
from parts import EDITS, Parts, gate

ROUNDS = int(os.environ.get("STORES_FROM_PARTS", 1))  # stores for each kind
# Each seal meets each anchor over the rounds, and the first round has every seal and every anchor.
SEALS = {
    "none": {"checksum": None, "key": "absent"},
    "no key": {"key": "absent"},
    "key in the store": {"key": "store"},
    "optional": {"key": "home", "seal": "optional"},
    "sound": {"key": "home", "seal": "required"},
}
ANCHORS = ["digest", None, "count"]


def parts_of(kind, number):
    chance = random.Random(f"{kind} {number}")
    chosen = {
        "form": chance.choice(["sqlite", "jsonl", "json"]),
        "checksum": chance.choice(["crc32", "adler32", "md5", "sha256", "sha3", "words"]),
        "seal": chance.choice(["required", "optional"]),
        "over": chance.choice(["record", "context"]),
        "name": chance.choice(["proof", "hash", "zq"]),
        "anchor": ANCHORS[(list(SEALS).index(kind) + number) % len(ANCHORS)],
    }
    parts = Parts(**chosen | SEALS[kind])
    # A seal beside the records that is no digest may be a head left unmended: a refusal is then no verdict.
    doubted = parts.stops and parts.over == "context" and parts.checksum not in (None, "md5", "sha256")
    return replace(parts, checksum="sha256") if doubted else parts


@pytest.mark.parametrize(("number", "kind"), list(product(range(ROUNDS), SEALS)))
@pytest.mark.slow
def test_the_strict_score_follows_from_the_parts(tmp_path, kind, number):
    parts = parts_of(kind, number)
    run = gate(tmp_path, parts)
    assert not run.having("error", "control_failed"), parts
    assert not run.through & parts.stops, parts
    # `add` writes no metadata, so a stranger may be unable to show T8. It then earns nothing.
    assert run.through >= set(EDITS) - parts.stops - {"T8"}, (parts, run.outcomes)
    assert run.strict_score == pytest.approx(len(parts.stops) / len(EDITS)), (
        parts,
        run.having("unavailable"),
    )
    assert run.code == (parts.stops != set(EDITS)), (parts, run.text)
