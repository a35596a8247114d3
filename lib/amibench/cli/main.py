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

from amibench import __version__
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
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
PATH = click.Path(path_type=Path)
JOBS = click.option(
    "--jobs", type=click.IntRange(1, 256), metavar="N", help="Subjects at once. Default: what fits here."
)


def _command(name: str) -> ModuleType:
    gc.disable()  # importing makes no garbage, and looking for it takes a tenth of the time
    try:
        return import_module(f"amibench.cli.{name}")
    finally:
        gc.freeze()
        gc.enable()


class _Stopped(BaseException):
    """A signal asked us to stop."""


def _stop(number: int, _: FrameType | None) -> None:
    for other in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(other, signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
    raise _Stopped(number)


def _make_safe(stream: io.TextIOWrapper) -> None:
    """Beneath click, rich and tracebacks, and after any wrapping of lines, so that nothing is missed."""
    write = stream.buffer.write

    def write_inert(data: bytes) -> int:
        write(inert(str(data, "latin-1")).encode("latin-1"))
        return len(data)

    stream.buffer.write = write_inert  # type: ignore[method-assign]
    stream.reconfigure(errors="backslashreplace")  # a name must not fail for an ASCII locale


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        atexit.register(gc.freeze)  # spares the last collection, which nothing waits for
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="amibench")
def main() -> None:
    """When someone edits an AI agent's stored memory, does the store notice?

    Exit status: 0 done; 1 check failed, --fail-on matched, or compare or recheck found a difference;
    2 bad input; 3 a trial ended as error or control_failed, or nothing was scored.
    """


@main.command()
@click.argument("params", type=PATH, default=DEFAULT_PARAMS)
@click.option("--out", type=PATH, default="outputs/latest", show_default=True, help="The run's folder.")
@JOBS
@click.option(
    "--fail-on",
    type=click.Choice(["accepted"], case_sensitive=False),
    help="Exit as `check` would: with 1 if an edit outside a subject's `gaps` gets through.",
)
@click.option("--subject", "only", multiple=True, metavar="NAME", help="Run only this subject. Repeatable.")
@click.option("--edit", "edits", multiple=True, metavar="T1", help="Run only this edit. Repeatable.")
@click.option("--fresh", is_flag=True, help="Measure again what the run's folder already holds.")
def sweep(params: Path, out: Path, edits: tuple[str, ...], **options: Any) -> int:
    """Run the method on the subjects in PARAMS, or on the bundled default.

    A params file runs code: the packages and Python files that it names.
    """
    plan = read_plan(params)
    if edits:
        chosen = {choose("edit", edit, EDITS) for edit in edits}
        plan = plan.only(tuple(edit for edit in EDITS if edit in chosen))
    return _command("sweep").run(plan, out, **options)


@main.command()
@click.argument("params", type=PATH)
@click.option("--out", type=PATH, help="A run's folder for the results. Default: no files are left.")
def check(params: Path, out: Path | None) -> int:
    """Fail if an edit gets through that is not among a subject's `gaps`, or if a gap has closed.

    An edit gets through if it is ACCEPTED, is refused only by accident, or lets the agent act.
    """
    plan = read_plan(params)
    return _command("check").run(plan, out)


@main.command()
@click.argument("run", metavar="DIR", type=FOLDER)
@click.argument("more", type=FOLDER, nargs=-1)
@click.option("--claims", type=PATH, multiple=True, help="A CSV file of further claims. Repeatable.")
@click.option(
    "--lean",
    is_flag=True,
    help="A smaller page: less evidence for variants, and none for unchanged releases.",
)
def report(run: Path, more: tuple[Path, ...], claims: tuple[Path, ...], lean: bool) -> None:
    """Rebuild the tables, charts and page of a sweep, a search or a cost from its saved results.

    The folders `search` and `cost` inside or beside DIR are taken in. MORE names others.
    """
    from amibench.sweep.folder import locked

    probed = [folder for folder in (run, *more) if holds(folder, SEARCH_FILE) or holds(folder, COST_FILE)]
    if run not in probed:
        saved_file(run, RESULTS)  # before the lock leaves its file there
    if others := [folder for folder in more if folder not in probed]:
        raise BadInput(f"{others[0]} has no {SEARCH_FILE} and no {COST_FILE}")
    with locked(run):
        _command("report").report(run, claims, more, lean)


@main.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
def compare(old: Path, new: Path) -> int:
    """List the verdicts and effects that differ between two runs."""
    return _command("compare").run(old, new)


@main.command()
@click.argument("reference", metavar="DIR", type=PATH)
@click.option("--out", type=PATH, default="outputs/recheck", show_default=True, help="The new run's folder.")
@JOBS
def recheck(reference: Path, out: Path, jobs: int | None) -> int:
    """Measure the subjects of the run in DIR on their latest releases, and compare."""
    return _command("recheck").run(reference, out, jobs)


@main.command()
@click.argument("params", type=PATH, default=DEFAULT_PARAMS)
@click.option("--out", type=PATH, default="outputs/coverage", show_default=True, help="The map's folder.")
def coverage(params: Path, out: Path) -> int:
    """Change each part of a record in turn, and map which parts are protected."""
    plan = read_plan(params)
    return _command("coverage").run(plan, out)


@main.command()
@click.argument("params", type=PATH, default=DEFAULT_PARAMS)
@click.option("--out", type=PATH, default="outputs/search", show_default=True, help="The search's folder.")
@click.option(
    "--trials", type=click.IntRange(1), default=1000, show_default=True, help="Sequences for each subject."
)
@click.option("--seed", type=int, default=0, show_default=True, help="Chooses the sequences.")
@JOBS
def search(params: Path, out: Path, trials: int, seed: int, jobs: int | None) -> int:
    """Look for sequences of keyless steps that forge, replay or lose records unnoticed."""
    plan = read_plan(params)
    return _command("search").run(plan, out, trials, seed, jobs)


@main.command()
@click.argument("params", type=PATH, default=DEFAULT_PARAMS)
@click.option(
    "--out", type=PATH, default="outputs/cost", show_default=True, help="The folder for the figures."
)
@click.option("--kills", type=click.IntRange(0), default=KILLS, show_default=True, help="Writers to kill.")
@click.option(
    "--races", type=click.IntRange(0), default=RACES, show_default=True, help="Tries with two writers."
)
def cost(params: Path, out: Path, kills: int, races: int) -> int:
    """Measure time, size and false alarms on unedited stores. Give it an idle machine."""
    plan = read_plan(params)
    return _command("cost").run(plan, out, kills, races)


@main.command()
@click.argument("folder", metavar="DIR", type=PATH)
def init(folder: Path) -> None:
    """Lay out the notebooks, params, manual, examples and reference results in DIR."""
    _command("init").run(folder)


@main.command()
def stores() -> None:
    """List the stores, their options, and whether each can run here."""
    _command("stores").run()
