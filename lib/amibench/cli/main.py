"""The command line. Heavy imports wait until the input is known to be good."""

import atexit
import errno
import gc
import io
import signal
import sys
from importlib import import_module
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import click

from amibench._version import __version__
from amibench.cli import BAD_INPUT, FAULT
from amibench.model import EDITS
from amibench.model.errors import BadInput, choose
from amibench.model.findings import COST_FILE, KILLS, RACES, SEARCH_FILE
from amibench.model.paths import DEFAULT_PARAMS
from amibench.model.results import RESULTS, holds, saved_file
from amibench.model.text import inert
from amibench.sweep.params.plan import read_plan

NO_ROOM_OR_RIGHT = (
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EFBIG,
    errno.EROFS,
    errno.EACCES,
    errno.EPERM,
    errno.EISDIR,
)
HELP = """\
When someone edits an AI agent's stored memory, does the store notice?

Start with `amibench sweep`, which edits disposable stores and writes a report.

\b
Exit status:
  0  The command finished.
  1  `check` failed, --fail-on matched, or two runs differ.
  2  The input cannot be used.
  3  A trial ended as `error` or `control_failed`, or nothing was scored.
"""
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
PATH = click.Path(path_type=Path)
JOBS = click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help="How many subjects to measure at once. Default: as many as the cores and memory allow.",
)


def _import_command(name: str) -> ModuleType:
    """Import the module of one command."""
    gc.disable()  # importing makes no garbage, and looking for it takes a tenth of the time
    try:
        return import_module(f"amibench.cli.{name}")
    finally:
        gc.freeze()
        gc.enable()


class _Stopped(BaseException):
    """A signal asked us to stop."""


def _stop(number: int, _: FrameType | None) -> None:
    """Turn a signal into an exception, so that the command cleans up as it ends."""
    for other in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(other, signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
    raise _Stopped(number)


def _make_safe(stream: io.TextIOWrapper) -> None:
    """Escape whatever a CI runner would obey in this stream.

    This works on the bytes, below click, rich and tracebacks and after any wrapping of lines, so that nothing
    is missed.
    """
    write = stream.buffer.write

    def write_inert(data: bytes) -> int:
        write(inert(str(data, "latin-1")).encode("latin-1"))
        return len(data)

    stream.buffer.write = write_inert  # type: ignore[method-assign]
    stream.reconfigure(errors="backslashreplace")  # a name must not fail for an ASCII locale


class _Commands(click.Group):
    """The group of commands, which gives them all the same handling of signals and errors."""

    def invoke(self, ctx: click.Context) -> Any:
        """Run a command, and exit with the status that fits how it ended."""
        atexit.register(gc.freeze)  # skips the last garbage collection, which only delays the exit
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
                signal.signal(number, _stop)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                _make_safe(stream)
        try:
            sys.exit(super().invoke(ctx))
        except BadInput as error:
            click.echo(f"amibench: {' '.join(str(error).splitlines())}", err=True)
            sys.exit(BAD_INPUT)
        except _Stopped as stopped:
            click.echo(
                "amibench: stopped. What was finished is kept; a sweep resumes with the same command.",
                err=True,
            )
            sys.exit(128 + stopped.args[0])
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno in NO_ROOM_OR_RIGHT:
                click.echo(f"amibench: {error.filename or 'cannot write'}: {error.strerror}", err=True)
                sys.exit(BAD_INPUT)
            # Python's own status for a crash is 1, which here would read as a finding.
            sys.excepthook(*sys.exc_info())
            sys.exit(FAULT)


@click.group(cls=_Commands, help=HELP, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="amibench")
def main() -> None:
    """Run the command that the arguments name."""


@main.command()
@click.argument("params", type=PATH, default=DEFAULT_PARAMS)
@click.option(
    "--out", type=PATH, default="outputs/latest", show_default=True, help="The folder for the results."
)
@JOBS
@click.option(
    "--fail-on",
    type=click.Choice(["accepted"], case_sensitive=False),
    help="Exit as `check` would: with 1 if an edit outside a subject's `gaps` gets through.",
)
@click.option("--subject", "only", multiple=True, metavar="NAME", help="Run only this subject. Repeatable.")
@click.option("--edit", "edits", multiple=True, metavar="T1", help="Run only this edit. Repeatable.")
@click.option("--fresh", is_flag=True, help="Measure every subject again, even if its results are saved.")
def sweep(params: Path, out: Path, edits: tuple[str, ...], **options: Any) -> int:
    """Edit each store, and report which edits it detects.

    PARAMS is a YAML file that lists the subjects: stores, with their options and versions. Without it, the
    bundled default is used.

    A params file runs code: the packages and Python files that it names.
    """
    plan = read_plan(params)
    if edits:
        chosen = {choose("edit", edit, EDITS) for edit in edits}
        plan = plan.only(tuple(edit for edit in EDITS if edit in chosen))
    return _import_command("sweep").run(plan, out, **options)


@main.command()
@click.argument("params", type=PATH)
@click.option("--out", type=PATH, help="Save the results in this folder. Default: no files are left.")
def check(params: Path, out: Path | None) -> int:
    """Fail if an edit gets through. This is the gate for CI.

    An edit gets through if it is ACCEPTED, is refused only by accident, or lets the agent act. List the edits
    that you know get through under a subject's `gaps` in PARAMS. The check then allows those, and fails if
    one of them no longer gets through.
    """
    plan = read_plan(params)
    return _import_command("check").run(plan, out)


@main.command()
@click.argument("run", metavar="DIR", type=FOLDER)
@click.argument("more", type=FOLDER, nargs=-1)
@click.option("--claims", type=PATH, multiple=True, help="A CSV file of further claims. Repeatable.")
@click.option(
    "--lean",
    is_flag=True,
    help="Write a smaller page, with less evidence for variants and none for unchanged releases.",
)
def report(run: Path, more: tuple[Path, ...], claims: tuple[Path, ...], lean: bool) -> None:
    """Rebuild the tables, charts and page from saved results.

    DIR holds a sweep, a search or a cost. The folders `search` and `cost` inside or beside it are included
    too. MORE names further folders of a search or a cost.
    """
    from amibench.sweep.folder import locked

    probed = [folder for folder in (run, *more) if holds(folder, SEARCH_FILE) or holds(folder, COST_FILE)]
    if run not in probed:
        saved_file(run, RESULTS)  # refuse a wrong folder before the lock leaves a file in it
    if others := [folder for folder in more if folder not in probed]:
        raise BadInput(
            f"{others[0]} has no {SEARCH_FILE} and no {COST_FILE}; name the folder of a search or a cost"
        )
    with locked(run):
        _import_command("report").report(run, claims, more, lean)


@main.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
def compare(old: Path, new: Path) -> int:
    """List the verdicts and effects that differ between two runs.

    OLD and NEW are folders that `amibench sweep` wrote.
    """
    return _import_command("compare").run(old, new)


@main.command()
@click.argument("reference", metavar="DIR", type=PATH)
@click.option("--out", type=PATH, default="outputs/recheck", show_default=True, help="The new run's folder.")
@JOBS
def recheck(reference: Path, out: Path, jobs: int | None) -> int:
    """Repeat a run on the latest releases, and compare.

    DIR is a folder that `amibench sweep` wrote.
    """
    return _import_command("recheck").run(reference, out, jobs)


@main.command()
@click.argument("params", type=PATH, default=DEFAULT_PARAMS)
@click.option("--out", type=PATH, default="outputs/coverage", show_default=True, help="The map's folder.")
def coverage(params: Path, out: Path) -> int:
    """Map which parts of a record are protected.

    For each subject in PARAMS, every part of a record is changed in turn, and the store is read.
    """
    plan = read_plan(params)
    return _import_command("coverage").run(plan, out)


@main.command()
@click.argument("params", type=PATH, default=DEFAULT_PARAMS)
@click.option("--out", type=PATH, default="outputs/search", show_default=True, help="The search's folder.")
@click.option(
    "--trials",
    type=click.IntRange(1),
    default=1000,
    show_default=True,
    help="How many sequences to try on each subject.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="The random seed that orders them.")
@JOBS
def search(params: Path, out: Path, trials: int, seed: int, jobs: int | None) -> int:
    """Look for attacks that the fixed list of edits misses.

    For each subject in PARAMS, short sequences of steps that need no key are tried. The search reports those
    that forge, replay or lose records unnoticed.
    """
    plan = read_plan(params)
    return _import_command("search").run(plan, out, trials, seed, jobs)


@main.command()
@click.argument("params", type=PATH, default=DEFAULT_PARAMS)
@click.option(
    "--out", type=PATH, default="outputs/cost", show_default=True, help="The folder for the figures."
)
@click.option(
    "--kills",
    type=click.IntRange(0),
    default=KILLS,
    show_default=True,
    help="How many times to kill a process while it writes.",
)
@click.option(
    "--races",
    type=click.IntRange(0),
    default=RACES,
    show_default=True,
    help="How many times to let two processes write at once.",
)
def cost(params: Path, out: Path, kills: int, races: int) -> int:
    """Measure what protection costs: time, size and false alarms.

    The stores of the subjects in PARAMS are not edited. Run this on an idle machine.
    """
    plan = read_plan(params)
    return _import_command("cost").run(plan, out, kills, races)


@main.command()
@click.argument("folder", metavar="DIR", type=PATH)
def init(folder: Path) -> None:
    """Copy the notebooks, manual and examples into DIR.

    The params and the reference results are copied too. No file that is already there is replaced.
    """
    _import_command("init").run(folder)


@main.command()
def stores() -> None:
    """List the stores, their options, and whether each can run here."""
    _import_command("stores").run()
