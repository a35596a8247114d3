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
class MeasuredSubject:
    """A subject as its results describe it."""

    label: str
    store: str
    options: dict[str, Any]
    packages: dict[str, str]  # empty where no worker started
    conditions: list[dict[str, str]] = field(default_factory=list, kw_only=True)  # its env and tamper
    given_role: str | None = field(default=None, kw_only=True)  # by params

    @cached_property
    def makers(self) -> Store:
        """Return what is known of the store: whose it is, and what its makers say of it."""
        return makers_of(self.store, self.options, self.given_role)

    @cached_property
    def name(self) -> str:
        """Return the label without its versions."""
        return without_versions(self.label)

    @cached_property
    def configuration(self) -> str:
        """Return a key that two subjects share if they differ only in their versions.

        An option that an older amibench did not have counts as being at today's default.
        """
        known = bundled_stores().get(self.store)
        return canonical([self.store, {**(known.defaults if known else {}), **self.options}, self.conditions])

    def is_like(self, other: "MeasuredSubject") -> bool:
        """Return True if the two subjects have the same name or the same configuration."""
        return self.name == other.name or self.configuration == other.configuration

    def moved(self, other: "MeasuredSubject") -> list[str]:
        """List the packages that both subjects report, at different versions."""
        return [name for name, at in sorted(self.packages.items()) if other.packages.get(name, at) != at]

    def is_older(self, other: "MeasuredSubject") -> bool:
        """Return True if the packages that differ are older here than in `other`."""
        moved = self.moved(other)
        return self.releases(moved) < other.releases(moved)

    def releases(self, names: list[str]) -> list[Version]:
        """Return the versions of these packages, in a form that sorts."""
        return [release(self.packages.get(name, "")) for name in names]


M = TypeVar("M", bound=MeasuredSubject)


def without_versions(label: str) -> str:
    """Remove the versions that params asked for from the end of a label."""
    return re.sub(r" [a-z0-9-]+(==|[<>]|[~!]=).*", "", label)


def pins(label: str) -> dict[str, str]:
    """Read the versions in a label. Nothing else is known of a subject that could not be installed."""
    return dict(re.findall(r" ([a-z0-9-]+)==(\S+)", label))


def series(label: str, packages: dict[str, str]) -> tuple[tuple[str, str], str]:
    """Return what a subject's releases share, and this release.

    They share the subject's name, and the package whose version the params vary.
    """
    package, asked = next(iter(pins(label).items()), ("", ""))
    return (without_versions(label) if package else label, package), packages.get(package, asked)


def release(version: str) -> Version:
    """Parse a version for sorting. One that cannot be parsed sorts first."""
    try:
        return Version(version)
    except InvalidVersion:
        return Version("0")


def paired(old: Sequence[M], new: Sequence[M]) -> list[tuple[M | None, M | None]]:
    """Pair the subjects of two runs. Every subject is in some pair, with None if it has no partner."""
    pairs: list[tuple[M, M]] = []
    taken: set[M] = set()
    plain = [
        (a, b) for a in old for b in new if a.is_like(b) and (a.label == b.label or _have_same_versions(a, b))
    ]
    for a, b in sorted(plain, key=lambda pair: _measure_distance(*pair)):
        if not {a, b} & taken:
            pairs.append((a, b))
            taken |= {a, b}
    # A release that one run has and the other lacks is held against the nearest one there.
    for subjects, others in ((new, old), (old, new)):
        for subject in subjects:
            if subject not in taken and (other := _find_nearest(subject, others, taken)):
                pairs.append((other, subject) if subjects is new else (subject, other))
                taken |= {subject, other}
    place = {subject: number for number, subject in enumerate(new)}
    return [
        *sorted(pairs, key=lambda pair: place[pair[1]]),
        *((subject, None) for subject in old if subject not in taken),
        *((None, subject) for subject in new if subject not in taken),
    ]


def _have_same_versions(a: MeasuredSubject, b: MeasuredSubject) -> bool:
    """Return True if the subjects share a package, and every shared one is at the same version."""
    return bool(a.packages.keys() & b.packages.keys()) and not a.moved(b)


def _measure_distance(a: MeasuredSubject, b: MeasuredSubject) -> tuple[bool, ...]:
    """Return a sort key that is least for the two subjects that are most alike."""
    return (
        a.name != b.name,
        a.configuration != b.configuration,
        not _have_same_versions(a, b),
        a.label != b.label,
    )


def _find_nearest(subject: M, others: Sequence[M], taken: set[M]) -> M | None:
    """Find the release before the subject's, or else the one after.

    A subject that has a partner already is offered only to other releases of the same name.
    """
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
        key=lambda other: (
            *_measure_distance(subject, other)[:2],
            not other.packages,
            len(other.moved(subject)),
        ),
        default=None,
    )
