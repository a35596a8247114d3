"""What counts as a store speaking up, through the real command line."""

import notes
import pytest

QUIET_LOGGER = "log = logging.getLogger('own'); log.propagate = False; log.addHandler(logging.NullHandler())"
BAD = "int(self.edited())"
# name: (where, what it does there, verdict, detected_at)
CASES = {
    "warns-at-open": (
        "open",
        "self.edited() and warnings.warn('bad', DeprecationWarning)",
        "REPORTED",
        "read",
    ),
    "own-logger": ("head", f"{QUIET_LOGGER}; self.edited() and log.error('bad')", "REPORTED", "read"),
    "counts": ("head", f"logging.warning('%s:%d bad records', time.time(), {BAD})", "REPORTED", "read"),
    "says-it-twice": ("head", f"[warnings.warn('hm') for _ in range(1 + {BAD})]", "REPORTED", "read"),
    "logs-at-audit": ("audit", "self.edited() and logging.warning('bad')", "REPORTED", "audit"),
    "audit-raises": ("audit", f"1 / (1 - {BAD})", "REPORTED", "audit"),
    "logs-info": (
        "head",
        "logging.getLogger().setLevel(0); self.edited() and logging.info('x')",
        "ACCEPTED",
        None,
    ),
    "always-warns": (
        "head",
        "warnings.warn('old'); logging.warning('%r at %s', self, time.time())",
        "ACCEPTED",
        None,
    ),
    # The two baseline reads fall in one second, and the trial in a later one.
    "slow-clock": (
        "head",
        f"time.sleep(1.1 * {BAD}); logging.warning(time.strftime('read at %H:%M:%S'))",
        "ACCEPTED",
        None,
    ),
}


def driver(stage, action):
    if stage == "open":
        return f"def __init__(self, site):\n    super().__init__(site)\n    {action}\n"
    return (
        f"def {stage}(self, c):\n    {action}\n    return {'[]' if stage == 'audit' else 'super().head(c)'}\n"
    )


@pytest.fixture(scope="module")
def run(sweep):
    drivers = {name: driver(stage, action) for name, (stage, action, _, _) in CASES.items()}
    done = sweep(notes.params(drivers), files=notes.files(drivers))
    assert done.code == 0, done
    return done


@pytest.mark.parametrize("name", CASES)
def test_only_what_the_unedited_store_did_not_say_is_a_signal(run, name):
    cell = run.cell(name, "T1")
    assert (cell["verdict"], cell["detected_at"]) == CASES[name][2:]


def test_a_signal_keeps_its_stage_origin_and_text(run):
    assert run.cell("own-logger", "T1")["signals"] == [{"at": "head", "origin": "log own", "text": "bad"}]
