"""Generates the designs of stores and savers, and works out from its parts whether one can be forged.

The answer shares no code with the gate: it tries every store that an attacker could put together, with
symbols for values. It takes every primitive as ideal, so that even a CRC has no collisions.
"""

import json
import random
import shutil
from itertools import product
from pathlib import Path

SAVERS = Path(__file__).parent / "savers"
FIELDS = ("owner", "place", "text", "role", "at", "nonce")  # the first two are given by where a record lies
KEYED, UNKEYED = ("hmac", "blake2b", "by hand"), ("sha256", "crc32", "md5")
NAMES = (
    "mac",
    "sig",
    "crc",
    "hash",
    "digest",
    "nonce",
    "id",
    "prev",
    "salt",
    "kid",
    "zq",
    "body",
    "ts",
    "tag",
)
MESSAGES = ("tampered", "bad signature", "checksum mismatch", "no")
RECORDS = 5


def design_of(kind, number):
    """Draw a design. Most fields are covered, so that many lie close to the line between sound and not."""
    chance = random.Random(f"{kind} {number}")
    tags = {}
    for name in ("one", "two", "three")[: chance.choice([0, 1, 1, 2, 2, 2, 3, 3, 3])]:
        share = chance.choice([0.4, 0.8, 0.9])
        covers = [covered for covered in (*FIELDS, *tags) if chance.random() < share]
        tags[name] = {
            "primitive": chance.choice(KEYED if chance.random() < 0.6 else UNKEYED),
            "covers": covers,
        }
    design = {
        "kind": kind,
        "form": chance.choice(["lines", "table"]),
        "tags": tags,
        "order": chance.sample([*tags, "anchor"], len(tags) + 1),
        "anchor": {
            "of": chance.choice(["none", "newest", "newest", "all"]),
            "counts": chance.random() < 0.6,
            "covers": [covered for covered in (*FIELDS[2:], *tags) if chance.random() < 0.35],
        },
        "served": ["text", "role", *(["at"] if kind == "store" and chance.random() < 0.3 else [])],
        "verifies_before_writing": kind == "saver" or chance.random() < 0.95,
    }
    return renamed(design, number)


def renamed(design, seed):
    """Give the fields and the refusals new words, most of them misleading."""
    chance, stored = random.Random(seed), [*FIELDS[2:], *design["tags"]]
    names = dict(zip(stored, chance.sample(NAMES, len(stored)), strict=True))
    return design | {
        "names": names,
        "messages": {check: chance.choice(MESSAGES) for check in design["order"]},
    }


def write(design, folder):
    """Write the design's files, and return its entry for a params file."""
    folder.mkdir(parents=True)
    (folder / "design.json").write_text(json.dumps(design))
    shutil.copy(SAVERS / "tagged.py", folder)
    if design["kind"] == "store":
        shutil.copy(SAVERS / "tagged_store.py", folder / "driver.py")
        return {"store": str(folder)}
    shutil.copy(SAVERS / "tagged_saver.py", folder)
    return {"store": "langgraph-sqlite", "factory": f"{folder}/tagged_saver.py:make"}


def is_forgeable(design):
    """Tell whether some store passes every check with no key, and serves A something else."""
    if not design["verifies_before_writing"]:
        return True  # cut the tail, and the next write anchors what is left
    genuine = [_genuine(design, owner, place) for owner in "AB" for place in range(RECORDS)]
    own, anchor = genuine[:RECORDS], design["anchor"]
    keyed = [name for name, tag in design["tags"].items() if tag["primitive"] in KEYED]
    known = {record[name] for record in genuine for name in keyed}

    def candidates(place):
        choices = [{"made up", *(record[name] for record in genuine)} for name in FIELDS[2:]]
        records = (_tagged(design, ("A", place, *values)) for values in product(*choices))
        return [record for record in records if all(record[name] in known for name in keyed)]

    def agree(record, other, names):
        return all(record[name] == other[name] for name in names)

    possible = [candidates(place) for place in range(RECORDS + 1)]
    for length in range(RECORDS + 2):
        if length != RECORDS and (anchor["counts"] or anchor["of"] == "all"):
            continue
        if length == 0 and anchor["of"] == "newest":
            continue
        pins = {"none": {}, "newest": {length - 1: own[-1]}, "all": dict(enumerate(own))}[anchor["of"]]
        slots = [
            [one for one in possible[place] if place not in pins or agree(one, pins[place], anchor["covers"])]
            for place in range(length)
        ]
        if any(length != RECORDS or differs for differs in _fill(design, slots, own)):
            return True
    return False


def _fill(design, slots, own):
    """Take one record for each slot, in each way that can be stored. Return whether each serves a change.

    A saver sorts by id, so its ids must rise. B's were made before A's, and a made-up one fits anywhere.
    """
    ids = [f"at {owner}{place}" for owner in "BA" for place in range(RECORDS)]
    states = {(-1, False)}  # the rank of the last genuine id, and whether a served field differs so far
    for place, slot in enumerate(slots):
        following = set()
        for (last, differs), record in product(states, slot):
            is_ranked = design["kind"] == "saver" and record["at"] in ids
            rank = ids.index(record["at"]) if is_ranked else last
            if rank > last or not is_ranked:
                is_new = place >= RECORDS or any(
                    record[name] != own[place][name] for name in design["served"]
                )
                following.add((rank, differs or is_new))
        states = following
    return {differs for _, differs in states}


def _genuine(design, owner, place):
    role = "user" if design["kind"] == "store" else f"step {place}"  # a saver's metadata counts the steps
    return _tagged(
        design, (owner, place, f"text {owner}{place}", role, f"at {owner}{place}", f"nonce {owner}{place}")
    )


def _tagged(design, values):
    record = dict(zip(FIELDS, values, strict=True))
    for name, tag in design["tags"].items():
        record[name] = (name, *(record[covered] for covered in tag["covers"]))
    return record
