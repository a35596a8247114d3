"""The `amibench-seal` command, which runs one operation on an application's sealed saver or store."""

import argparse
import asyncio
import inspect
import json
import logging
import pkgutil
import re
import runpy
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    contextmanager,
    redirect_stdout,
    suppress,
)
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from amibench_seal.calls import database_of, loop_of
from amibench_seal.errors import Tampered
from amibench_seal.guard import logger
from amibench_seal.saver import SealedSaver
from amibench_seal.store import SealedStore

CLEAN, PROBLEMS, FAILED = 0, 1, 2
PROGRESS_EVERY = 2.0  # seconds
_FIELDS = ("kind", "thread_id", "checkpoint_ns", "checkpoint_id", "namespace", "key")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_OPERATIONS = {
    "verify": "list every problem",
    "adopt": "seal what the anchor has never known, or trust what is named as it is",
    "rotate": "verify, and seal again with the first key",
    "restore": "go on from a backup that has been put back",
    "rewind": "erase a thread's checkpoints that do not verify",
    "expire": "erase what has not been written for some time",
}


class Tally(logging.Handler):
    """Collects the problems that the seal logs, and shows progress on standard error."""

    def __init__(self, noun: str) -> None:
        """Start counting. `noun` is what is counted: "thread" or "item"."""
        super().__init__()
        self.noun = noun
        self.count = 0
        self.problems: list[Tampered] = []
        self._shown_at = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        """Keep the problem that a log record carries, if any."""
        if problem := getattr(record, "tampered", None):
            self.problems.append(problem)

    def advance(self) -> None:
        """Count one more thread or item, and show the progress if that is due."""
        self.count += 1
        if time.monotonic() - self._shown_at >= PROGRESS_EVERY:
            self._shown_at = time.monotonic()
            done, found = _format_count(self.count, self.noun), _format_count(len(self.problems), "problem")
            print(f"So far: {done}, {found}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command. Return 0, or 1 if it met a problem, or 2 if it could not do its work."""
    asked = _build_parser().parse_args(argv)
    try:
        with redirect_stdout(sys.stderr):  # whatever the application prints is no part of the answer
            tally, result = _run(asked)
    except Exception as error:
        notes = getattr(error, "__notes__", [])
        print(f"amibench-seal: {type(error).__name__}: {error}", *notes, sep="\n", file=sys.stderr)
        return FAILED
    if asked.json:
        problems = [
            {"message": str(each), **{name: getattr(each, name) for name in _FIELDS}}
            for each in tally.problems
        ]
        print(
            json.dumps({"operation": asked.operation, "count": tally.count, **result, "problems": problems})
        )
    else:
        for problem in tally.problems:
            print(f"{problem.kind}: {problem}")
        if "erased" in result:
            print(f"Erased {_format_count(result['erased'], tally.noun)}.")
        if "checkpoint_id" in result:
            print(f"The thread goes on from checkpoint {result['checkpoint_id']!r}.")
        found = _format_count(len(tally.problems), "problem")
        print(f"Went through {_format_count(tally.count, tally.noun)}, and found {found}.")
    return PROBLEMS if tally.problems else CLEAN


def _run(asked: argparse.Namespace) -> tuple[Tally, dict[str, Any]]:
    """Run the operation on its target. Return the tally, and the operation's own fields of the answer."""
    with _open_target(_load(asked.target)) as (sealed, runner, was_async):
        if not isinstance(sealed, SealedSaver | SealedStore):
            raise TypeError(f"the target is a {type(sealed).__name__}, not a SealedSaver or a SealedStore")
        tally = Tally("thread" if isinstance(sealed, SealedSaver) else "item")
        arguments, keywords = _collect_arguments(asked, sealed, tally)
        is_async = loop_of(sealed.inner) or (was_async and database_of(sealed.inner) == "other")
        outcome = None
        logger.addHandler(tally)
        try:
            with suppress(Tampered):  # the tally has collected it
                if is_async:
                    outcome = runner.run(getattr(sealed, f"a{asked.operation}")(*arguments, **keywords))
                else:
                    outcome = getattr(sealed, asked.operation)(*arguments, **keywords)
        finally:
            logger.removeHandler(tally)
    if asked.thread is not None:
        tally.count = 1
    if asked.operation == "expire":
        return tally, {"erased": outcome}
    if asked.operation == "rewind" and outcome:
        return tally, {"checkpoint_id": outcome["configurable"]["checkpoint_id"]}
    return tally, {}


def _collect_arguments(
    asked: argparse.Namespace, sealed: Any, tally: Tally
) -> tuple[list[Any], dict[str, Any]]:
    """Return the arguments of the method, after checking that the options suit the target."""
    if isinstance(sealed, SealedSaver):
        if asked.namespace is not None or asked.key is not None:
            raise ValueError("--namespace and --key are for a store, and the target is a checkpointer")
        named = [asked.thread]
    elif asked.thread is not None:
        raise ValueError("--thread is for a checkpointer, and the target is a store")
    elif asked.key is not None and asked.namespace is None:
        raise ValueError("--key needs --namespace")
    else:
        named = [asked.namespace, asked.key]
    keywords = {name: getattr(asked, name) for name in ("taken_at", "older_than") if hasattr(asked, name)}
    if asked.operation != "rewind":
        keywords["progress"] = tally.advance
    return [each for each in named if each is not None], keywords


def _load(target: str) -> Any:
    """Return the object that `FILE.py:NAME` or `MODULE:NAME` names."""
    file, _, name = target.rpartition(":")
    if not (file and name):
        raise ValueError(f"the target must be FILE.py:NAME or MODULE:NAME, not {target!r}")
    sys.path.insert(0, str(Path.cwd()))
    if not file.endswith(".py"):
        return pkgutil.resolve_name(target)
    sys.path.insert(0, str(Path(file).resolve().parent))
    found = runpy.run_path(file)
    if name not in found:
        raise ValueError(f"{file} has no {name!r}")
    return found[name]


@contextmanager
def _open_target(target: Any) -> Iterator[tuple[Any, asyncio.Runner, bool]]:
    """Call, await and enter the target as LangGraph Server does, and yield it with its event loop."""
    stack = AsyncExitStack()

    async def enter() -> tuple[Any, bool]:
        made = target() if callable(target) else target
        if isinstance(made, AbstractAsyncContextManager):
            return await stack.enter_async_context(made), True
        if inspect.isawaitable(made):
            return await made, True
        return stack.enter_context(made) if isinstance(made, AbstractContextManager) else made, False

    with asyncio.Runner() as runner:
        sealed, was_async = runner.run(enter())
        try:
            yield sealed, runner, was_async
        finally:
            runner.run(stack.aclose())


def _build_parser() -> argparse.ArgumentParser:
    """Return the parser of the command line, with a subcommand for each operation."""
    parser = argparse.ArgumentParser(
        prog="amibench-seal",
        description="Look after a sealed checkpointer or store.",
        epilog="The exit status is 0, or 1 if a problem was found, or 2 if the work could not be done.",
    )
    operations = parser.add_subparsers(dest="operation", required=True)
    for name, purpose in _OPERATIONS.items():
        each = operations.add_parser(
            name, help=purpose, description=f"{purpose.capitalize()}.", allow_abbrev=False
        )
        each.set_defaults(thread=None, namespace=None, key=None)
        each.add_argument(
            "target", metavar="FILE.py:NAME", help="as checkpointer.path or store.path in langgraph.json"
        )
        each.add_argument("--json", action="store_true", help="print the answer as one JSON object")
        if name in ("verify", "adopt", "rotate", "rewind"):
            each.add_argument("--thread", metavar="ID", required=name == "rewind", help="only this thread")
        if name in ("verify", "adopt", "rotate", "expire"):
            each.add_argument(
                "--namespace",
                metavar="A.B",
                type=lambda text: tuple(text.split(".")),
                help="only the items under it",
            )
        if name in ("verify", "adopt"):
            each.add_argument("--key", help="only this item of the namespace")
        if name == "restore":
            help = "when the backup was begun, as in 2027-01-31T03:00Z"
            each.add_argument("--taken-at", metavar="TIME", type=_parse_moment, required=True, help=help)
        if name == "expire":
            each.add_argument(
                "--older-than",
                metavar="AGE",
                type=_parse_age,
                required=True,
                help="as in 90m, 12h, 30d or 2w",
            )
    return parser


def _parse_moment(text: str) -> datetime:
    """Parse an ISO 8601 time, which must have a zone."""
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment
    raise argparse.ArgumentTypeError(f"{text!r} is no time with a zone, such as 2027-01-31T03:00Z")


def _parse_age(text: str) -> timedelta:
    """Parse an age such as 90m, 12h, 30d or 2w."""
    if match := re.fullmatch(r"([1-9][0-9]{0,5})([mhdw])", text):
        return timedelta(**{_UNITS[match[2]]: int(match[1])})
    raise argparse.ArgumentTypeError(f"{text!r} is no age such as 90m, 12h, 30d or 2w")


def _format_count(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 thread" or "1,200 threads"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


if __name__ == "__main__":
    sys.exit(main())
