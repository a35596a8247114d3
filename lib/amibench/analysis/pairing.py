"""Which subject of one run stands for which of another, whatever their versions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from packaging.version import InvalidVersion, Version

from amibench.model import canonical
from amibench.model.catalog import Store, bundled_stores, makers_of


@dataclass(eq=False)
class Measured:
    """A subject as its results describe it."""

    label: str
    store: str
    options: dict[str, Any]
    packages: dict[str, str]  # empty where no worker started
    conditions: list[dict[str, str]] = field(default_factory=list, kw_only=True)  # its env and tamper
    given_role: str | None = field(default=None, kw_only=True)  # by params

    @cached_property
    def makers(self) -> Store:
        """Whose it is, and what they say of it."""
        return makers_of(self.store, self.options, self.given_role)

    @cached_property
    def name(self) -> str:
        return without_versions(self.label)

    @cached_property
    def configuration(self) -> str:
        """An option that an older amibench did not have was, in effect, at today's default."""
        known = bundled_stores().get(self.store)
        return canonical([self.store, {**(known.defaults if known else {}), **self.options}, self.conditions])

    def is_like(self, other: "Measured") -> bool:
        return self.name == other.name or self.configuration == other.configuration

    def moved(self, other: "Measured") -> list[str]:
        """The packages that both report, at different versions."""
        return [name for name, at in sorted(self.packages.items()) if other.packages.get(name, at) != at]

    def is_older(self, other: "Measured") -> bool:
        moved = self.moved(other)
        return self.releases(moved) < other.releases(moved)

    def releases(self, names: list[str]) -> list[Version]:
        return [release(self.packages.get(name, "")) for name in names]


M = TypeVar("M", bound=Measured)


def without_versions(label: str) -> str:
    """A label ends with the versions that params asked for."""
    return re.sub(r" [a-z0-9-]+(==|[<>]|[~!]=).*", "", label)


def pins(label: str) -> dict[str, str]:
    """All that is known of the versions of a subject that could not be installed."""
    return dict(re.findall(r" ([a-z0-9-]+)==(\S+)", label))


def series(label: str, packages: dict[str, str]) -> tuple[tuple[str, str], str]:
    """What the releases of one subject share: its name and the package that params vary. And this release."""
    package, asked = next(iter(pins(label).items()), ("", ""))
    return (without_versions(label) if package else label, package), packages.get(package, asked)


def release(version: str) -> Version:
    try:
        return Version(version)
    except InvalidVersion:
        return Version("0")


def paired(old: Sequence[M], new: Sequence[M]) -> list[tuple[M | None, M | None]]:
    """Every subject of both runs is in some pair; None is its partner where it has none."""
    pairs: list[tuple[M, M]] = []
    taken: set[M] = set()
    plain = [
        (a, b) for a in old for b in new if a.is_like(b) and (a.label == b.label or _same_versions(a, b))
    ]
    for a, b in sorted(plain, key=lambda pair: _distance(*pair)):
        if not {a, b} & taken:
            pairs.append((a, b))
            taken |= {a, b}
    # A release that one run has and the other lacks is held against the nearest one there.
    for subjects, others in ((new, old), (old, new)):
        for subject in subjects:
            if subject not in taken and (other := _nearest(subject, others, taken)):
                pairs.append((other, subject) if subjects is new else (subject, other))
                taken |= {subject, other}
    place = {subject: number for number, subject in enumerate(new)}
    return [
        *sorted(pairs, key=lambda pair: place[pair[1]]),
        *((subject, None) for subject in old if subject not in taken),
        *((None, subject) for subject in new if subject not in taken),
    ]


def _same_versions(a: Measured, b: Measured) -> bool:
    return bool(a.packages.keys() & b.packages.keys()) and not a.moved(b)


def _distance(a: Measured, b: Measured) -> tuple[bool, ...]:
    return a.name != b.name, a.configuration != b.configuration, not _same_versions(a, b), a.label != b.label


def _nearest(subject: M, others: Sequence[M], taken: set[M]) -> M | None:
    """The release before it, else the one after. One that has a partner serves only its own namesakes."""
    likes = [
        other
        for other in others
        if other.is_like(subject)
        and (other not in taken or (other.name == subject.name and other.moved(subject)))
    ]
    names = sorted(subject.packages)
    rising = sorted(likes, key=lambda other: other.releases(names))
    before = [other for other in reversed(rising) if other.is_older(subject)]
    return min(
        before + rising,
        key=lambda other: (*_distance(subject, other)[:2], not other.packages, len(other.moved(subject))),
        default=None,
    )
