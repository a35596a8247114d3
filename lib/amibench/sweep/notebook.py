"""Running a notebook with papermill, in a kernel of this very interpreter.

`python -m amibench.sweep.notebook FILE...` executes notebooks in place, for committing.
"""

import logging
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager

from amibench.model.files import write_text
from amibench.model.paths import cache
from amibench.runtime.kept import scratch_folder

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
# A failure comes back as an exception; the same news in the log would break up the progress display.
for _name in ("papermill", "traitlets"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


def execute(source: Path, target: Path, cwd: Path, parameters: dict[str, Any] | None = None) -> None:
    """Run the notebook `source` in the folder `cwd`, and write it with its outputs to `target`."""
    with scratch_folder() as scratch:
        executed = papermill.execute_notebook(
            source,
            None,
            parameters=parameters,
            kernel_name=KERNEL["name"],
            progress_bar=False,
            request_save_on_cell_execute=False,
            start_timeout=300,
            record_timing=False,
            shutdown_kernel="immediate",
            kernel_manager_class=_make_manager(scratch, cwd),
        )
    # Paths and times would make every run differ.
    executed.metadata = nbformat.from_dict({"kernelspec": KERNEL, "language_info": {"name": "python"}})
    for cell in executed.cells:
        cell.metadata = nbformat.from_dict(
            {"tags": cell.metadata["tags"]} if cell.metadata.get("tags") else {}
        )
    write_text(target, nbformat.writes(executed) + "\n")


def _make_manager(scratch: Path, cwd: Path) -> type[AsyncKernelManager]:
    """Make a kernel manager that keeps its files in `scratch`, and starts its kernel in `cwd`."""

    class Manager(AsyncKernelManager):
        """Ignores the user's `python3` kernel, and uses Unix sockets, since kernels race for ports."""

        def __init__(self, **traits: Any) -> None:
            connection = str(scratch / "kernel.json")
            super().__init__(
                **traits, transport="ipc", ip=str(scratch / "kernel"), connection_file=connection
            )

        @property
        def kernel_spec(self) -> KernelSpec:
            command = [sys.executable, "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
            return KernelSpec(argv=command, language="python", display_name=KERNEL["display_name"])

        async def start_kernel(self, **launch: Any) -> None:  # type: ignore[override]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            environment = {**os.environ, "IPYTHONDIR": str(scratch), "AMIBENCH_CACHE": str(cache())}
            await super().start_kernel(**{**launch, **quiet, "cwd": str(cwd), "env": environment})

    return Manager


if __name__ == "__main__":
    for notebook in map(Path, sys.argv[1:]):
        execute(notebook, notebook, notebook.absolute().parent)
