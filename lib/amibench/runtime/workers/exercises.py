"""Makes the series of writes that `amibench cost` needs, through any driver.

The workbench asks for one by a `Call` whose method is a key of `EXERCISES`.
"""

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
    """Time several rounds of a write, both reads and the audit. Return the milliseconds of each call.

    The warm-up rounds use the spare context, so that they do not lengthen the one that is measured.
    """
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
    """Write records, and note each in a journal file once the library has acknowledged it.

    The keys of `run` are:

    - `numbers`: the numbers of the records to write.
    - `journal`: the path of the journal.
    - `beside`, optional: another writer's journal. Each write waits until that writer has got as far.
    - `killed_at`, optional: when to kill this process after its second write, as a multiple of the time that
      this write took.
    """
    if beside := run.get("beside"):
        os.environ["AMIBENCH_WRITER"] = Path(run["journal"]).name
    kill_in = _start_killer() if "killed_at" in run else None
    try:
        with Path(run["journal"]).open("ab", buffering=0) as journal:
            journal.write(b"\n")  # an empty first line tells others that the store is open
            for done, number in enumerate(run["numbers"]):
                if beside and not _wait_for_writer(Path(beside), done):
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
    """List the writes in a journal. Each is its text, or None if the driver chose the text."""
    return [json.loads(line) for line in journal.read_text().split("\n")[1:-1]]


def _write(driver: Any, context: str, number: int) -> str | None:
    """Write one record. Return its text, or None if the driver does not let us choose it."""
    if not getattr(driver, "add", None):
        driver.append(context)
        return None
    text = marked(context, number)
    driver.add(context, text)
    return text


def _wait_for_writer(journal: Path, records: int) -> bool:
    """Wait until the other writer has this many records. Return False if it ends or takes too long."""
    deadline = time.monotonic() + PATIENCE
    while journal.read_bytes().count(b"\n") <= records:
        if time.monotonic() > deadline or journal.with_suffix(".ended").exists():
            return False
        time.sleep(0.0001)
    return True


def _start_killer() -> Callable[[float], object]:
    """Fork a process that will kill this one, and return a function that sets its delay in seconds.

    A thread would not do, since it could act only when the writer releases the interpreter's lock.
    """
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
