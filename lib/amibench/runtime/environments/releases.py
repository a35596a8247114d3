"""Expanding a version range in the params to a subject for each release in it."""

import itertools
from dataclasses import replace
from functools import cache

from amibench.model import Subject
from amibench.model.catalog import MOST_SUBJECTS, is_range
from amibench.model.errors import BadInput, Unavailable
from amibench.runtime.environments.locks import newest


def with_ranges_expanded(subjects: list[Subject]) -> list[Subject]:
    """Return the subjects, with one for each release in place of each that asks for a range."""
    expanded: dict[str, Subject] = {}
    for subject in subjects:
        fixed = subject.lock or subject.python
        ranges = {name: asked for name, asked in subject.packages.items() if is_range(asked) and not fixed}
        for picked in itertools.product(*(_list_releases(name, asked) for name, asked in ranges.items())):
            versions, label = dict(zip(ranges, picked, strict=True)), subject.label
            for name, version in versions.items():
                if version != ranges[name]:
                    label = label.replace(f" {name}{ranges[name]}", f" {name}=={version}")
            expanded.setdefault(
                label, replace(subject, label=label, packages={**subject.packages, **versions})
            )
            if len(expanded) > MOST_SUBJECTS:
                raise BadInput(
                    f"the version ranges make more than the limit of {MOST_SUBJECTS} subjects; narrow them"
                )
    return list(expanded.values())


@cache
def _list_releases(name: str, asked: str) -> list[str]:
    """List the releases in a range, oldest first.

    uv is asked for them one by one, so that the user's index settings hold. A range that is empty or cannot
    be listed is returned as it is, and its subject ends as `unavailable`.
    """
    found: list[str] = []
    while len(found) <= MOST_SUBJECTS:
        try:
            found.append(newest(name + ",!=".join([asked, *found])))
        except Unavailable as error:
            if found and "No solution found" not in str(error):
                raise BadInput(f"could not list all of {name}{asked}: {error}") from None
            break
    return found[::-1] or [asked]
