"""A sweep: the subjects of a plan, a few at a time, each published as it ends."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress

import psutil

from amibench.sweep.folder import RunFolder
from amibench.sweep.measurement import Measurement

MEMORY_PER_JOB = 1 << 30  # a kernel, a worker with its library, and perhaps a server


def default_jobs() -> int:
    """Return how many subjects fit this machine's cores and free memory at once."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, psutil.virtual_memory().available // MEMORY_PER_JOB))


def sweep(
    runs: Sequence[Measurement],
    folder: RunFolder,
    jobs: int | None = None,
    show: Callable[[], None] = lambda: None,
) -> None:
    """Run the measurements, `jobs` at a time, and call `show` several times a second.

    Call this only from a command: if it is interrupted, it also ends this process's other children.
    """
    pool = ThreadPoolExecutor(jobs or default_jobs())
    pending: set[Future[None]] = set()
    try:
        pending.update(pool.submit(run.run) for run in runs)
        unpublished, due = False, 0.0
        while pending:
            ended, pending = wait(pending, timeout=0.25, return_when=FIRST_COMPLETED)
            for future in ended:
                future.result()
            show()
            unpublished |= bool(ended)
            if unpublished and pending and (start := time.monotonic()) >= due:
                folder.publish([run.record for run in runs if run.record], complete=False)
                # Rewriting a long file for each of many subjects would take quadratic time.
                unpublished, due = False, start + 20 * (time.monotonic() - start)
    except BaseException:
        for run in runs:
            run.stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)
        _end_processes(pending)
        if finished := [run.record for run in runs if run.record]:
            folder.publish(finished, complete=False)
        raise
    pool.shutdown()
    folder.finish([run.subject for run in runs], [run.record for run in runs])


def _end_processes(pending: Iterable[Future[None]]) -> None:
    """End the kernels, and wait for their keepers to stop workers and servers and to clean up."""
    ours: set[psutil.Process] = set()
    while running := [future for future in pending if future.running()]:
        ours.update(psutil.Process().children(recursive=True))
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                # Spare the keepers of scratch folders, since a subject may be saving from one.
                if "ipykernel_launcher" in child.cmdline() or child.children():
                    child.terminate()
        wait(running, timeout=0.1)
    deadline = time.monotonic() + 15
    while any(map(_is_alive, ours)) and time.monotonic() < deadline:
        time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
