"""A run's folder. Every file in it is replaced whole, and only files that amibench wrote are touched."""

import datetime
import json
import os
import platform
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from amibench._version import __version__
from amibench.model import FORMAT, Settings, Subject
from amibench.model.errors import BadInput
from amibench.model.files import DRAFT, replacing, sha256, source_hash, write_json, write_text
from amibench.model.results import MANIFEST, RESULTS, read_manifest
from amibench.sweep.provenance import OWN, SUMS, commit_of, digest, own_files, sums, workbench_commit
from amibench.sweep.repeat import REPEAT, entries_in, write_repeat_params

# What `report` derives from the results.
REPORT = (
    *("verdicts.csv", "verdicts.tex", "scores.csv", "comparison.csv", "controls.csv"),
    *("matrix.png", "matrix.svg", "matrix.pdf", "variants.png", "summary.md", "report.html"),
)
OURS = (MANIFEST, RESULTS, f"{RESULTS}.gz", "subjects", REPEAT, SUMS, *REPORT)
RECORD, PRIVATE = "subject.json", ".amibench"
LISTED = ("subject", "folder", "controls", "reach", "workbench", "repository", "own", "edited_meanwhile")


class RunFolder:
    """The folder of one run: results.jsonl, run.json, and a folder for each subject.

    A subject's *record* is its subject.json, which lists its files and what was found out about it.
    """

    def __init__(self, root: Path, settings: Settings) -> None:
        """Note the subjects of any earlier run in `root`. Use `claimed` to write to the folder."""
        self.root, self.settings = root, settings
        self.lasting = True  # False for a temporary folder, which keeps no copies of code and no commits
        self._earlier: list[dict[str, Any]] = [
            record
            for record in read_manifest(root).get("subjects", [])
            if re.fullmatch(r"subjects/[a-z0-9][a-z0-9.-]*", record["folder"])
        ]
        self._staying: list[dict[str, Any]] = []  # the earlier subjects that this run adds to
        self._began: dict[str, float] = {}

    @classmethod
    @contextmanager
    def claimed(cls, root: Path, settings: Settings) -> Iterator["RunFolder"]:
        """Lock a folder for a run. Refuse one in which a file that no sweep wrote would be replaced."""
        taken = [name for name in OURS if os.path.lexists(root / name)]
        if taken and not read_manifest(root):
            raise BadInput(f"{root} has a {taken[0]} that no sweep wrote; choose another folder with --out")
        with locked(root):
            folder = cls(root, settings)
            if not taken:
                folder._write_manifest([], complete=False)
            yield folder

    def add_to_earlier(self, subjects: list[Subject]) -> None:
        """Keep the folder's earlier subjects, except those that are measured again.

        Raise BadInput if they were measured with other settings, or by another version of amibench.
        """
        labels = {subject.label for subject in subjects}
        self._staying = [record for record in self._earlier if record["subject"] not in labels]
        manifest = read_manifest(self.root)
        theirs = manifest["settings"]
        for record in self._staying:
            held = f"{self.root} holds {record['subject']!r}"
            if not (self.root / record["folder"] / RESULTS).is_file():
                raise BadInput(f"{held} without its own {RESULTS}, so it would be lost; choose another `out`")
            if manifest["version"] != __version__:  # each version has its own variants and rules
                raise BadInput(f"{held}, measured by amibench {manifest['version']}; choose another `out`")
            for key, ours in json.loads(json.dumps(asdict(self.settings))).items():
                if theirs[key] != ours:
                    raise BadInput(
                        f"{held}, measured with {key} {theirs[key]}, not {ours}."
                        " A run has one set of settings: give the same, or choose another `out`"
                    )

    def place(self, subject: Subject) -> Path:
        """Return the folder in which a subject's files are saved."""
        words = re.sub(r"[^a-z0-9.]+", "-", subject.label.lower()).strip("-.")[:80]
        return self.root / "subjects" / f"{words}-{sha256(subject.label)[:6]}".lstrip("-")

    def saved(self, subject: Subject) -> dict[str, Any] | None:
        """Return a subject's saved record, or None if it is missing or its files have changed."""
        place = self.place(subject)
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads((place / RECORD).read_text())
            if all(source_hash(place / name) == known for name, known in record["files"].items()):
                return record
        return None

    def workspace(self, subject: Subject) -> Path:
        """Return the folder in which a subject's files are made.

        It lies as deep as the folder in which they are saved, so the same relative paths hold in both.
        """
        return self.root / PRIVATE / self.place(subject).name

    @contextmanager
    def working_on(self, subject: Subject) -> Iterator[None]:
        """Create a subject's workspace for the length of the block."""
        self._began[subject.label] = time.time()
        self.workspace(subject).mkdir()
        try:
            yield
        finally:
            shutil.rmtree(self.workspace(subject), ignore_errors=True)

    def save(self, subject: Subject, facts: dict[str, Any]) -> dict[str, Any]:
        """Save the files in a subject's workspace and copies of the user's code. Return the new record."""
        place = self.place(subject)
        files = {file.name: file for file in sorted(self.workspace(subject).glob("[!.]*")) if file.is_file()}
        own = own_files(subject, facts["own_files"]) if self.lasting else {}
        # A file that changed meanwhile is not copied: it is no longer the code that was measured.
        edited = [name for name, file in own.items() if file.stat().st_ctime > self._began[subject.label]]
        files |= {name: file for name, file in own.items() if name not in edited}
        outdated = set(_list_saved_files(place)) - set(files)
        for name, file in files.items():
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(place / name) as draft:
                shutil.copyfile(file, draft)
        record = {
            "subject": subject.label,
            "folder": place.relative_to(self.root).as_posix(),
            **facts,
            "files": {name: source_hash(place / name) for name in files},
        }
        if self.lasting:
            theirs = [name for name in files if name in own or name.endswith(".whl")]
            cited = {
                "workbench": workbench_commit(),
                "repository": commit_of(subject, list(own.values()), self.root),
                "own": {name: digest((place / name).read_bytes()) for name in theirs},
                "edited_meanwhile": edited,
            }
            record |= {key: value for key, value in cited.items() if value}
        write_json(place / RECORD, record)
        _remove(place, outdated)
        return record

    def finish(
        self, subjects: list[Subject], records: list[dict[str, Any]], *, complete: bool = True
    ) -> None:
        """Write repeat.yaml, and publish these subjects together with the earlier ones that stay."""
        known = entries_in(self.root) if self._staying else {}
        staying = [known.get(record["subject"]) for record in self._staying]
        write_repeat_params(self.root, self.settings, subjects, records, list(filter(None, staying)))
        # An earlier subject that repeat.yaml lacks comes from an interrupted sweep.
        self.publish([*self._staying, *records], complete=complete and all(staying))

    def publish(self, finished: list[dict[str, Any]], *, complete: bool) -> None:
        """Write results.jsonl and run.json from the records of the finished subjects.

        Until the run is complete, an earlier run's subjects stay where this one has not replaced them.
        """
        done = {record["folder"] for record in finished}
        earlier = [record for record in self._earlier if record["folder"] not in done]
        kept = [one for one in earlier if not complete and (self.root / one["folder"] / RESULTS).exists()]
        self._write_manifest(finished + kept, complete=False)
        for name in REPORT:  # an earlier run's report must never pass for that of these results
            (self.root / name).unlink(missing_ok=True)
        with replacing(self.root / RESULTS) as draft, draft.open("wb") as lines:
            for record in finished + kept:
                with (self.root / record["folder"] / RESULTS).open("rb") as part:
                    shutil.copyfileobj(part, lines)
        (self.root / f"{RESULTS}.gz").unlink(missing_ok=True)
        if listed := sums(finished + kept):
            write_text(self.root / SUMS, listed)
        else:
            (self.root / SUMS).unlink(missing_ok=True)
        if complete:
            self._write_manifest(finished, complete=True)
            for place in (self.root / record["folder"] for record in earlier):
                _remove(place, [*_list_saved_files(place), RECORD])

    def _write_manifest(self, records: list[dict[str, Any]], *, complete: bool) -> None:
        """Write run.json, which describes the run and lists its subjects."""
        manifest = {
            "tool": "amibench",
            "format": FORMAT,
            "version": __version__,
            "date": datetime.date.today().isoformat(),
            "complete": complete,
            "settings": asdict(self.settings),
            "trials": self.settings.trials,
            "machine": _describe_machine(),
            "program": _find_program(self.root),
            "subjects": [{key: entry[key] for key in LISTED if key in entry} for entry in records],
        }
        write_json(self.root / MANIFEST, manifest)


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Make the folder, and keep other commands from writing to it meanwhile."""
    try:
        (root / PRIVATE).mkdir(parents=True, exist_ok=True)
        lock = FileLock(root / PRIVATE / "lock").acquire(timeout=0)
    except Timeout:
        raise BadInput(f"another amibench is writing to {root}; choose another folder with --out") from None
    except OSError as error:
        raise BadInput(f"cannot write to {root}: {error.strerror}") from None
    with lock:
        # Remove what a killed command left behind.
        for workspace in (root / PRIVATE).glob("*/"):
            shutil.rmtree(workspace, ignore_errors=True)
        for draft in [*root.glob(f"{DRAFT}*"), *root.glob(f"subjects/*/**/{DRAFT}*")]:
            if draft.is_file():
                draft.unlink()
        yield


def _list_saved_files(place: Path) -> list[str]:
    """Return the files that a subject's record lists, except any that would lie outside its folder."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        names = json.loads((place / RECORD).read_text())["files"]
        return [
            name for name in names if re.fullmatch(f"[^/]+|{OWN}/.+", name) and ".." not in name.split("/")
        ]
    return []


def _remove(place: Path, names: Iterable[str]) -> None:
    """Remove these files of a subject, and the folders that this leaves empty."""
    for name in names:
        (place / name).unlink(missing_ok=True)
        with suppress(OSError):  # a folder stays while it holds a file, also one that someone has put there
            for folder in Path(name).parents:
                (place / folder).rmdir()


def _find_program(root: Path) -> str:
    """Return how to call amibench from the run's folder. `make` puts it in a .venv that is not on PATH."""
    program = Path(sys.prefix).resolve() / "bin" / "amibench"
    near = program.parents[1].name == ".venv" and root.resolve().is_relative_to(program.parents[2])
    by_path = program.exists() and (near or "AMIBENCH_FROM_MAKE" in os.environ)
    return os.path.relpath(program, root.resolve()) if by_path else "amibench"


def _describe_machine() -> dict[str, Any]:
    """Describe this machine for run.json."""
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "cores": os.cpu_count(),
        "memory_gb": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
    }
