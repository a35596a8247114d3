"""`amibench recheck`: a finished run's subjects, measured again on the latest releases."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import click
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from amibench._version import __version__
from amibench.analysis.cells import SubjectResults
from amibench.analysis.changes import Changes, SavedRun, read_run
from amibench.analysis.pairing import without_versions
from amibench.cli import DONE, FAULT, FOUND, sweep
from amibench.model import Subject
from amibench.model.catalog import is_local, store_of
from amibench.model.errors import BadInput, Unavailable
from amibench.model.results import read_manifest
from amibench.model.text import printable
from amibench.runtime.environments.locks import read_lock
from amibench.storage import servers
from amibench.sweep.params.plan import Plan, read_plan
from amibench.sweep.params.subjects import label
from amibench.sweep.repeat import REPEAT


def run(reference: Path, out: Path, jobs: int | None) -> int:
    """Measure the run's subjects again, print what changed, and return the exit status."""
    old = read_run(reference)
    if not old.complete or not (reference / REPEAT).is_file():
        raise BadInput(f"{reference} is not a finished run with its {REPEAT}; run its sweep again")
    if out.resolve() == reference.resolve():
        raise BadInput(f"the recheck would overwrite {reference}; choose another folder with --out")
    plan, measured = read_plan(reference / REPEAT), {subject.label: subject for subject in old.subjects}
    if unlisted := measured.keys() ^ {subject.label for subject in plan.subjects}:
        raise BadInput(
            f"{reference}: the results and {REPEAT} disagree on the subject {min(unlisted)!r};"
            " run its sweep again"
        )

    chosen: dict[str, tuple[SubjectResults, Subject]] = {}
    notes, unchecked = [], []
    if (version := read_manifest(reference).get("version", __version__)) != __version__:
        notes.append(
            f"amibench {version} measured {reference}, and this is {__version__}."
            " A difference may come from amibench's own tries, and not from a store's release."
        )
    for subject, latest in _pair_with_latest(plan.subjects, measured):
        if latest is None:
            notes.append(f"Left out: {subject.label}: its newest measured release in the run stands for it.")
        elif lacking := _explain_missing_server(subject):
            unchecked.append(f"Not rechecked: {subject.label}: {lacking}")
        else:
            if held := store_of(subject).held:
                notes.append(f"Held: {subject.label}: its store keeps {', '.join(held)} as they were.")
            name = subject.label if latest.label in chosen else latest.label
            chosen[name] = measured[subject.label], replace(latest, label=name)
    if not chosen:
        click.echo("\n".join(map(printable, unchecked)))
        return FAULT

    before, subjects = zip(*chosen.values(), strict=True)
    sweep.run(Plan(plan.settings, list(subjects)), out, jobs=jobs, fail_on=None, only=(), fresh=False)
    changes = Changes(SavedRun(list(before), complete=True), read_run(out))
    click.echo(f"\nThe latest releases against {reference}:\n\n{changes}")
    for note in (*notes, *unchecked):
        click.echo(printable(note))
    if changes.differences:
        return FOUND
    return FAULT if changes.doubts or unchecked else DONE


def _pair_with_latest(
    subjects: list[Subject], measured: dict[str, SubjectResults]
) -> list[tuple[Subject, Subject | None]]:
    """Pair each subject with its form on the latest releases.

    Where the run has several releases of one configuration, only the newest measured one is rechecked. The
    others are paired with None.
    """
    latest = {subject.label: _move_to_latest(subject) for subject in subjects}
    alike: dict[str, list[SubjectResults]] = defaultdict(list)
    for name, subject in latest.items():
        alike[repr([measured[name].configuration, subject.packages])].append(measured[name])
    newest = {
        max(group, key=lambda row: (any(r.verdict for r in row.results), row.releases(sorted(row.packages))))
        for group in alike.values()
    }
    return [(one, latest[one.label] if measured[one.label] in newest else None) for one in subjects]


def _move_to_latest(subject: Subject) -> Subject:
    """Return the subject with `latest` for each package that is neither local nor held by its store."""
    store = store_of(subject)
    named = {*(canonicalize_name(Requirement(line).name) for line in store.packages), *subject.packages}
    held = set(map(canonicalize_name, store.held))
    packages = dict.fromkeys(sorted(named - held), "latest")
    packages |= {name: asked for name, asked in subject.packages.items() if name in held or is_local(asked)}
    if subject.lock:
        file = subject.path(subject.lock)
        try:
            lock = read_lock(file)
        except Unavailable as error:
            raise BadInput(f"{file}: {error}") from None
        packages |= {name: at for name, at in lock.pins if name in held}
        packages |= {wheel.package: str(file.with_name(wheel.name)) for wheel in lock.wheels}
    # A name from the params may spell out the old version, so the default label replaces it. The name stays,
    # without versions, where the subject has paths or variables: a label built from those may not match.
    with_paths = not store.bundled or store.functions(subject.options) or subject.env
    name = without_versions(subject.label) if with_paths else label(store, subject.options)
    # The subject that `against` names may be renamed too, or left out.
    return replace(subject, label=name, name=None, packages=packages, lock=None, python=None, against=None)


def _explain_missing_server(subject: Subject) -> str | None:
    """Return why the subject's server cannot run here, or None if it can."""
    try:
        if server := store_of(subject).server:
            servers.version(server)
    except Unavailable as error:
        return str(error)
    return None
