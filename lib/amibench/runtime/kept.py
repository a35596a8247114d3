"""Makes processes and scratch folders that cannot outlive the process that made them."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

KEEPER = Path(__file__).parent / "workers/keeper.py"


class Keeper:
    """The owner's handle on keeper.py, which runs a command and cleans up when the owner ends."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        folder: Path | None = None,
        stop_signal: int = signal.SIGKILL,
        pass_fds: Sequence[int] = (),
        **popen: Any,
    ) -> None:
        """Start the command. The keeper will end it with `stop_signal`, and then remove `folder`."""
        lifeline, held = os.pipe()
        status, report = os.pipe()
        self._held, self._status = os.fdopen(held, "wb"), os.fdopen(status, "rb")
        self._code: int | None = None
        arguments = [lifeline, report, int(stop_signal), folder or "", *command]
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-E", "-S", "-B", str(KEEPER), *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                pass_fds=(lifeline, report, *pass_fds),
                start_new_session=True,  # out of reach of Ctrl-C, so that it can clean up
                **popen,
            )
        finally:
            os.close(lifeline)
            os.close(report)

    def running(self) -> bool:
        """Tell whether the keeper is still running."""
        return self.process.poll() is None

    def wait(self) -> int:
        """Wait for the command to end, and return its exit code, which is negative for a signal."""
        if self._code is None:
            self._code = int(self._status.read() or 1)
            self.process.wait()
            self._status.close()
            self._held.close()
        return self._code

    def stop(self) -> int:
        """Stop the command, wait for the clean-up, and return the command's exit code."""
        self._held.close()
        return self.wait()


def run(command: Sequence[str | Path], **popen: Any) -> subprocess.CompletedProcess[str]:
    """Run a command under a keeper, and capture its output as text. Name the program by its full path."""
    keeper = Keeper(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace", **popen
    )
    try:
        out, err = keeper.process.communicate()
    finally:
        code = keeper.stop()
    return subprocess.CompletedProcess(command, code, out, err)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder, which is removed even if this process is killed."""
    # Sockets go in there, and their paths are limited to about 100 bytes.
    roomy = len(os.fsencode(os.path.realpath(tempfile.gettempdir()))) <= 50
    folder = Path(tempfile.mkdtemp(prefix="amibench-", dir=None if roomy else "/tmp")).resolve()
    keeper = Keeper([], folder=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield folder
    finally:
        keeper.stop()
