"""Runs of writes that `amibench cost` asks of any driver. Each is a `Call`, as a method of the driver is."""

import json
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from amibench.runtime.workers.adding import marked

WARM_UP, ROUNDS = 2, 3
PATIENCE = 2.0  # seconds to wait for another writer, which may itself be waiting for this one's lock


def timed(driver: Any, context: str, spare: str) -> dict[str, list[float]]:
    """Milliseconds for each call. The warm-up is in a spare context, so that this one keeps its length."""
    times: dict[str, list[float]] = {}
    for number, name in enumerate([spare] * WARM_UP + [context] * ROUNDS, 11):
        calls: dict[str, Callable[[str], Any] | None] = {
            "write": partial(_write, driver, number=number),
            "read": driver.head,
            "history": lambda name: list(driver.history(name)),
            "audit": getattr(driver, "audit", None) and (lambda name: list(driver.audit(name) or ())),
        }
        for what, call in calls.items():
            if call:
                start = time.perf_counter()
                call(name)
                if name == context:
                    times.setdefault(what, []).append(1000 * (time.perf_counter() - start))
    return times


def journaled(driver: Any, context: str, run: dict[str, Any]) -> None:
    """Write the records of these `numbers`, and note each in the `journal` once its call has returned.

    With `beside`, another writer's journal, each write waits until that one has got as far.
    With `killed_at`, the process is killed so many writes' time after its second write.
    """
    if beside := run.get("beside"):
        os.environ["AMIBENCH_WRITER"] = Path(run["journal"]).name
    kill_in = _killer() if "killed_at" in run else None
    try:
        with Path(run["journal"]).open("ab", buffering=0) as journal:
            journal.write(b"\n")  # the store is open
            for done, number in enumerate(run["numbers"]):
                if beside and not _has_written(Path(beside), done):
                    beside = None
                start = time.perf_counter()
                journal.write(json.dumps(_write(driver, context, number)).encode() + b"\n")
                if kill_in and done == 1:
                    kill_in(run["killed_at"] * (time.perf_counter() - start))
    except Exception:
        with suppress(Exception):  # a writer that was refused still hands over what it has buffered
            driver.close()
        raise
    while kill_in:
        signal.pause()


def acknowledged(journal: Path) -> list[str | None]:
    return [json.loads(line) for line in journal.read_text().split("\n")[1:-1]]


def _write(driver: Any, context: str, number: int) -> str | None:
    """The record's text, where the driver lets us choose it."""
    if not getattr(driver, "add", None):
        driver.append(context)
        return None
    driver.add(context, text := marked(context, number))
    return text


def _has_written(journal: Path, records: int) -> bool:
    deadline = time.monotonic() + PATIENCE
    while journal.read_bytes().count(b"\n") <= records:
        if time.monotonic() > deadline or journal.with_suffix(".ended").exists():
            return False
        time.sleep(0.0001)
    return True


def _killer() -> Callable[[float], object]:
    """A process of its own: a thread could strike only when the writer lets go of the interpreter."""
    victim, (told, tell) = os.getpid(), os.pipe()
    if os.fork() == 0:
        try:
            os.close(tell)
            time.sleep(float(os.read(told, 64)))
            if os.getppid() == victim:
                os.kill(victim, signal.SIGKILL)
        finally:
            os._exit(0)
    return lambda seconds: os.write(tell, str(seconds).encode())


EXERCISES: dict[str, Callable[..., Any]] = {"cost.timed": timed, "cost.journaled": journaled}
