"""Logs what the primitives return in one process, and hands out the results that a `Script` names.

A *primitive* is a hash, MAC, signature, cipher or random source: see primitives.py. A *site* is a place in
the library that calls one. A *slot* names one such call, in a way that is the same in the owner's run and in
the forger's, so that a result from one run can be handed to the other.
"""

import random
import sys
from collections import Counter
from collections.abc import Callable
from hashlib import sha256  # imported before the wrappers are installed, so it is the real one
from pathlib import Path
from typing import Any

from amibench.runtime.workers import clock
from amibench.runtime.workers.messages import Logged, Moment, Script

RANDOM = "random"  # stands as the input of a random value, which has none
SHORTEST_SECRET = 16  # bytes
CALLERS = 3  # frames that tell one call of a primitive in the library's code from another
_HERE = str(Path(__file__).parent)


class Input:
    """All that a primitive has been given, as a digest."""

    def __init__(self) -> None:
        """Start with no data."""
        self._digest = sha256()
        self.keyed = False  # whether one of this process's secrets went into it

    def add(self, data: bytes, *, keyed: bool) -> None:
        """Add one argument. `keyed` says whether it holds a secret."""
        self._digest.update(len(data).to_bytes(8) + data)
        self.keyed |= keyed

    def copy(self) -> "Input":
        """Return a copy that can be added to separately."""
        twin = Input()
        twin._digest, twin.keyed = self._digest.copy(), self.keyed
        return twin

    @property
    def name(self) -> str:
        """Return a short name that is the same for equal inputs."""
        return self._digest.hexdigest()[:24]


class Tape:
    """Follows one script, and logs each result that the library gets from a primitive."""

    def __init__(self, script: Script, key: str) -> None:
        """Start an empty log. `key` is this process's $AMIBENCH_KEY, in hex."""
        self._script = script
        self.log: list[Logged] = []
        # For each result that was handed over: what the same call had really returned.
        self.originals = dict(script["originals"])
        secrets = [bytes.fromhex(secret) for secret in (key, *script["secrets"])]
        self._secrets = [*secrets, *(secret.hex().encode() for secret in secrets)]
        self._derived_keys: set[bytes] = set()
        self._calls = Counter[str]()
        self._moment = ""

    def begin(self, number: int) -> None:
        """Start the moment of the request's call with this number. Opening the store is number 0."""
        moment = Moment(*self._script["moments"][number])
        self._moment = moment.name
        self._calls.clear()
        random.seed(moment.name)  # Python's `random` is no source of secrets, so everyone gets the same
        if moment.time is not None:
            clock.stop_at(moment.time)

    def draw(self, size: int, urandom: Callable[[int], bytes]) -> bytes:
        """Return random bytes. With a seed they are the same in each run."""
        site, seed = _name_site(f"{RANDOM} {size}"), self._script["seed"]
        slot = self._next_slot(site)
        own = urandom(size) if seed is None else random.Random(f"{seed} {slot}").randbytes(size)
        value = self._get_handed(slot, own) or own
        self.log.append(Logged(slot, site, RANDOM, value.hex(), value == own, keyed=False))
        return value

    def answer(self, primitive: str, given: Input, results: list[bytes]) -> list[bytes]:
        """Return what the library gets in place of the results of one call."""
        values, site = [], _name_site(primitive)
        for number, own in enumerate(results):
            slot, name = self._next_slot(site), f"{given.name} {number}"
            remembered = self._script["remembered"].get(name)
            value = self._get_handed(slot, own) or (bytes.fromhex(remembered) if remembered else own)
            values.append(own if value == own else value)  # its own may be of a subclass
            self.log.append(Logged(slot, site, name, value.hex(), value == own, given.keyed))
            if given.keyed and value == own:
                self._derived_keys.add(own)
        pairs = {value.hex(): own.hex() for value, own in zip(values, results, strict=True) if value != own}
        # A ciphertext of a few bytes is no name for a call, but the tag that came with it is.
        self.originals |= {value: pairs for value in pairs if len(value) >= 16}
        return values

    def with_own_results(self, arguments: list[Any]) -> list[Any]:
        """Return the arguments of a check, with this process's own results for those it was handed."""
        spelt = [bytes(one).hex() if isinstance(one, bytes | memoryview) else "" for one in arguments]
        pairs = {value: own for name in spelt for value, own in self.originals.get(name, {}).items()}
        return [
            bytes.fromhex(pairs[name]) if name in pairs else argument
            for name, argument in zip(spelt, arguments, strict=True)
        ]

    def holds_a_secret(self, data: bytes) -> bool:
        """Tell whether a secret is plainly in the data. Missing one costs time, and changes no verdict."""
        return data in self._derived_keys or any(secret in data for secret in self._secrets)

    def _next_slot(self, site: str) -> str:
        """Count one more call at this site, and return the call's slot."""
        self._calls[site] += 1
        return f"{self._moment} {site} {self._calls[site]}"

    def _get_handed(self, slot: str, own: bytes) -> bytes | None:
        """Return the owner's result at this point of the run. Bits that are not public stay our own."""
        if slot not in self._script["handed"]:
            return None
        theirs, mask = map(bytes.fromhex, self._script["handed"][slot])
        if len(theirs) != len(own):  # signatures vary in length
            return theirs if set(mask) == {0xFF} else None
        kept = int.from_bytes(own) & ~int.from_bytes(mask)
        return (int.from_bytes(theirs) | kept).to_bytes(len(own))


def _name_site(primitive: str) -> str:
    """Name a call by the primitive and by the lines of the library that lead to it."""
    frame: Any = sys._getframe()
    lines: list[str] = []
    while frame and len(lines) < CALLERS:
        if not frame.f_code.co_filename.startswith(_HERE):
            lines.append(f"{frame.f_code.co_name}:{frame.f_lineno}")
        frame = frame.f_back
    return sha256(" ".join([primitive, *lines]).encode()).hexdigest()[:12]
