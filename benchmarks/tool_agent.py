"""Times the gates on `examples/tool_agent`, unsealed and sealed, against a cold import of that agent."""

import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from trials import run, timed

from amibench.model.results import read_results
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve
from amibench.sweep.params.plan import read_plan

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/tool_agent"
COLD_IMPORT = (
    f"import sys; sys.path[:0] = {[str(EXAMPLE), str(EXAMPLE / 'src')]};"
    " import scenario, treasury.agent, langgraph.checkpoint.sqlite"
)
# Each gate's name and params, the status that it must end with, and its target time in cold imports.
GATES = [("red", "params.yaml", 1, 5), ("whole sealed", "sealed.yaml", 0, 30)]
IMPORTS = 3  # how many imports are timed before each gate, and again after it


def lines(small: bool) -> Iterator[tuple[str, str, str, bool]]:
    """Yield a line of the benchmark's table for each gate, or only for the first if `small` is set."""
    for name, file, status, most in GATES[: 1 if small else None]:
        (subject,) = read_plan(EXAMPLE / file).subjects
        cold = partial(run, interpreter(resolve(subject)), "-B", "-c", COLD_IMPORT)
        with tempfile.TemporaryDirectory() as scratch:
            command = Path(sys.executable).with_name("amibench"), "check", EXAMPLE / file, "--out", scratch
            imports = [timed(cold) for _ in range(IMPORTS)]
            seconds = timed(partial(run, *command, statuses=(status,)))
            imports += [timed(cold) for _ in range(IMPORTS)]
            tries = sum(line["tries"] or 0 for line in read_results(Path(scratch)))
        one = statistics.median(imports)
        yield (
            f"The {name} gate on `examples/tool_agent`, against a cold import of that agent",
            f"{seconds / one:.1f} times ({seconds:.1f} s against {one:.2f} s), for {tries:,} tries",
            str(most),
            seconds / one <= most,
        )
