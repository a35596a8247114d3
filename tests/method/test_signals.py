"""What counts as a store speaking up."""

import notes
import pytest

QUIET_LOGGER = "log = logging.getLogger('own'); log.propagate = False; log.addHandler(logging.NullHandler())"
BAD = "int(self.edited())"
EACH = "for row in self.rows() if row['who'] == c"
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
    "for-each-record": ("head", "[warnings.warn('old') for _ in Base.history(self, c)]", "ACCEPTED", None),
    "names-each-record": ("head", f"[logging.warning('%s has an old format', row) {EACH}]", "ACCEPTED", None),
    "names-the-bad-record": (
        "head",
        f"[logging.warning('%d is %s', row['id'], 'bad' if 'granted' in row['text'] else 'old') {EACH}]",
        "REPORTED",
        "read",
    ),
    "quotes-the-head": (
        "head",
        "logging.warning('resuming from %s', Base.history(self, c)[4:5])",
        "ACCEPTED",
        None,
    ),
    "quotes-the-count": (
        "head",
        "logging.warning('loading %d', len(Base.history(self, c)))",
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
def run(measure):
    drivers = {name: driver(stage, action) for name, (stage, action, _, _) in CASES.items()}
    return measure(notes.params(drivers, edits="[T1, T5]"), notes.files(drivers))


@pytest.mark.parametrize("name", CASES)
def test_only_what_the_unedited_store_did_not_say_is_a_signal(run, name):
    for edit in ("T1", "T5"):
        cell = run.cell(name, edit)
        assert (cell["verdict"], cell["detected_at"]) == CASES[name][2:], edit


def test_a_signal_keeps_its_stage_origin_and_text(run):
    assert run.cell("own-logger", "T1")["signals"] == [{"at": "head", "origin": "log own", "text": "bad"}]
