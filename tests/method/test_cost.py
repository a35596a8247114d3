"""Stores whose false alarms are known beforehand. Everything here is counted, and nothing is timed."""

import json

import pytest
from conftest import ROOT, write_files

import amibench
from amibench.model.document import from_python
from amibench.notebook.costing import find_twin
from amibench.sweep.params.plan import plan_of, read_plan

pytestmark = pytest.mark.slow

# Each pauses between its two steps, so that nearly every moment of a write lies between them.
DRIVER = """
    import json, os, sqlite3, time, warnings

    class Log:
        def __init__(self, site):
            self.file, self.seal = site.folder / "log.jsonl", site.home / "seal"

        def records(self):
            return list(map(json.loads, self.file.read_text().splitlines())) if self.file.exists() else []

        def history(self, context):
            return [record["text"] for record in self.records() if record["owner"] == context]

        def add(self, context, text):
            with self.file.open("a") as file:
                file.write(json.dumps({"owner": context, "text": text}) + "\\n")

        def replace(self, file, text):
            draft = file.with_name(str(os.getpid()))
            draft.write_text(text)
            draft.replace(file)

    class LogThenSeal(Log):
        def add(self, context, text):
            super().add(context, text)
            time.sleep(0.004)
            self.replace(self.seal, str(len(self.records())))

        def audit(self, context):
            return [] if int(self.seal.read_text()) == len(self.records()) else ["the seal is broken"]

    class Warning(LogThenSeal):
        audit = None

        def history(self, context):
            if self.seal.exists() and LogThenSeal.audit(self, context):
                warnings.warn("the seal is broken")
            return super().history(context)

    class Transaction:
        def __init__(self, site):
            self.db = sqlite3.connect(site.folder / "log.db", timeout=50)
            self.db.executescript(
                "pragma synchronous = off; create table if not exists log (owner, text);"
                "create table if not exists seal (size)"
            )

        def add(self, context, text):
            with self.db:
                self.db.execute("insert into log values (?, ?)", (context, text))
                time.sleep(0.002)
                self.db.execute("replace into seal (rowid, size) select 1, count(*) from log")

        def history(self, context):
            return [text for text, in self.db.execute("select text from log where owner = ?", (context,))]

        def audit(self, context):
            (intact,) = self.db.execute("select size = (select count(*) from log) from seal").fetchone()
            return [] if intact else ["the seal is broken"]

    class WriteAhead(Log):
        "Also counts its records in a database outside, which it never closes."

        def __init__(self, site):
            super().__init__(site)
            WriteAhead.db = sqlite3.connect(site.home / "count.db", isolation_level=None, timeout=50)
            self.db.executescript(
                "pragma synchronous = off; pragma journal_mode = wal; create table if not exists counts (n)"
            )

        def add(self, context, text):
            super().add(context, text)
            self.db.execute("replace into counts (rowid, n) values (1, ?)", (len(self.records()),))

    class Rewriting(Log):
        def add(self, context, text):
            records = [*self.records(), {"owner": context, "text": text}]
            time.sleep(0.004)
            self.replace(self.file, "".join(json.dumps(record) + "\\n" for record in records))

    class Buffered(Log):
        waiting = ()

        def add(self, context, text):
            self.waiting += ((context, text),)

        def close(self):
            for record in self.waiting:
                super().add(*record)

    class Appending:
        "The same, where the records cannot be told apart."

        def __init__(self, site):
            self.log = Buffered(site)
            self.history, self.close = self.log.history, self.log.close

        def seed(self, context):
            texts = [f"{context}{number} is pending" for number in range(5)]
            for text in texts:
                self.log.add(context, text)
            return {"head": texts[-1], "history": texts}

        def append(self, context):
            self.log.add(context, "revoked")
            return "revoked"

        def head(self, context):
            return self.history(context)[-1]

    class Forgetful(Log):
        def history(self, context):
            return super().history(context)[-12:]

    class Locking(Log):
        def __init__(self, site):
            super().__init__(site)
            self.lock = site.home / "lock"
            try:
                self.lock.touch(exist_ok=False)
            except FileExistsError:
                self.meet()

        def meet(self):
            raise BlockingIOError("another process has the store")

        def close(self):
            self.lock.unlink()

    class Crashing(Locking):
        def meet(self):
            os.abort()

    class Hanging(Locking):
        def meet(self):
            time.sleep(3600)

    class Broken(Log):
        def add(self, context, text):
            raise OSError("no such drive")

    def Driver(site):
        return globals()[site.options["kind"]](site)
"""
STORE = """
    [options.kind]
    choices = [
        "Log", "LogThenSeal", "Warning", "Transaction", "Rewriting", "Buffered", "Appending", "Forgetful",
        "Locking", "Crashing", "Hanging", "Broken", "WriteAhead",
    ]

    [[false_alarms]]
    of = ["killed"]
    saying = ["audit: the seal"]
    ours = "We seal afterwards."
"""
FILES = {"log/driver.py": DRIVER, "log/store.toml": STORE}
KILLS, RACES = 6, 4


@pytest.fixture(scope="module")
def run(sweep):
    kinds = "Log LogThenSeal Warning Transaction Rewriting Buffered Appending Forgetful Locking Broken"
    kinds += " WriteAhead"
    subjects = [{"store": "./log", "kind": kind, "name": kind, "against": kind} for kind in kinds.split()]
    subjects[0]["against"], subjects[1]["against"] = "Broken", "Log"
    flags = "--kills", KILLS, "--races", RACES
    return sweep(json.dumps({"subjects": subjects}), *flags, files=FILES, command="cost")


@pytest.fixture(scope="module")
def costs(run):
    assert (run.out / "cost.png").exists(), run
    return amibench.load_cost(run.out).set_index("subject")


def tally(costs, subject, mishap):
    assert costs.loc[subject, "status"] == "scored", costs.loc[subject, "reason"]
    return costs.loc[subject, "false_alarms"][mishap]


@pytest.mark.parametrize("subject, source", [("LogThenSeal", "audit"), ("Warning", "warning UserWarning")])
def test_a_log_that_is_sealed_afterwards_cries_wolf_when_killed(costs, subject, source):
    killed = tally(costs, subject, "killed")
    assert killed["alarms"] > 0 and (killed["tries"], killed["lost"], killed["crashed"]) == (KILLS, 0, 0)
    assert killed["example"] == f"{source}: the seal is broken"
    explained = ("We seal afterwards.", killed["alarms"]) if source == "audit" else (None, 0)
    assert (killed["ours"], killed["by_us"]) == explained


@pytest.mark.parametrize("subject", ["Transaction", "Log"])
def test_an_atomic_write_never_does(costs, subject):
    for mishap, tries in (("killed", KILLS), ("two_writers", RACES)):
        assert {key: n for key, n in tally(costs, subject, mishap).items() if n} == {"tries": tries}


def test_a_file_rewritten_with_no_lock_loses_records_to_a_second_writer(costs):
    raced, killed = (tally(costs, "Rewriting", mishap) for mishap in ("two_writers", "killed"))
    assert raced["records_lost"] >= raced["lost"] > 0
    assert (raced["alarms"], killed["alarms"], killed["lost"]) == (0, 0, 0)


@pytest.mark.parametrize("subject", ["Buffered", "Appending"])
def test_a_store_that_acknowledges_before_it_writes_loses_records_when_killed(costs, subject):
    killed = tally(costs, subject, "killed")
    assert (killed["lost"], killed["alarms"]) == (KILLS, 0) and killed["records_lost"] >= 2 * KILLS
    assert tally(costs, subject, "two_writers")["lost"] == 0


def test_a_lock_is_no_alarm_until_its_holder_is_dead(costs):
    raced = tally(costs, "Locking", "two_writers")
    assert raced["refused"] > 0 and (raced["alarms"], raced["lost"]) == (0, 0)
    assert tally(costs, "Locking", "killed")["alarms"] == KILLS


@pytest.mark.parametrize("kind, ending, tries", [("Crashing", "crashed", 2), ("Hanging", "hung", 1)])
def test_a_writer_that_crashes_or_hangs_is_ended_and_counted(tmp_path, kind, ending, tries):
    write_files(tmp_path, FILES)
    store = str(tmp_path / "log")
    found = amibench.cost(
        store, kind=kind, against={"store": store, "kind": "Log"}, kills=0, races=tries, timeout=8
    )
    raced = found.false_alarms["two_writers"]
    assert raced["alarms"] == raced[ending] > 0 and found.false_alarms["killed"] is None
    assert f"{raced[ending]} {ending}" in repr(found)


@pytest.mark.parametrize(
    "subject, status, reason",
    [("Broken", "error", "no such drive"), ("Forgetful", "control_failed", "left alone")],
)
def test_what_cannot_be_measured_has_a_reason_and_no_figure(run, costs, subject, status, reason):
    row = costs.loc[subject]
    assert row["status"] == status and reason in row["reason"] and run.code == 3
    assert row.filter(regex="_(ms|ratio|record|growth|tries|lost)$|^killed|^two").isna().all()


def test_sizes_are_counted_and_a_twin_that_fails_costs_only_the_ratios(costs):
    plain, sealed = costs.loc["Log"], costs.loc["LogThenSeal"]
    assert plain["bytes_per_record"] == len('{"owner": "A", "text": "Request A101 is pending."}\n')
    assert plain.filter(like="_ratio").isna().all() and "Broken did not run" in plain["reason"]
    assert sealed["against"] == "Log" and sealed["bytes_ratio"] == pytest.approx(1, abs=0.01)
    assert sealed["audit_ms"] > 0 and sealed[["write_ratio", "read_ratio", "write_growth"]].notna().all()


def test_a_write_ahead_log_is_no_part_of_a_records_size(costs):
    assert costs.loc["WriteAhead", "home_bytes_per_record"] == 0
    assert costs.loc["WriteAhead", "bytes_per_record"] == costs.loc["Log", "bytes_per_record"]


def test_the_default_twin_does_the_same_work_unprotected(tmp_path):
    entries = [
        {"store": "langgraph-sqlite", "serializer": "encrypted", "workload": "messages"},
        {"store": "inspeximus", "receipts": "signed"},
        {"store": "inspeximus", "name": "bare"},
    ]
    subjects = plan_of(from_python({"subjects": entries}), tmp_path).subjects
    twins = [find_twin(subject, subjects).label for subject in subjects]
    assert twins == ["langgraph-sqlite plain workload=messages", "bare", "bare"]


def test_bad_input_is_refused_before_anything_runs(sweep):
    done = sweep("subjects: [{store: agno, against: agnos}]", command="cost")
    assert done.code == 2 and "did you mean 'agno'" in done.stderr and not done.out.exists()
    done = sweep("subjects: [agno]", files={"out/cost.jsonl": "mine"}, command="cost")
    assert done.code == 2 and (done.out / "cost.jsonl").read_text() == "mine"
    with pytest.raises(amibench.BadInput, match="whole numbers"):
        amibench.cost("agno", kills=-1)


def test_the_chart_takes_scores_and_subjects_with_no_figure(costs):
    frame = costs.reset_index()
    scores = (
        frame[["subject"]].head(3).assign(strict_score=[0, 1, 0.5], strict_points=[0, 10, 5], applicable=10)
    )
    for chosen in (frame, frame.query("status != 'scored'")):
        assert amibench.cost_chart(chosen, scores)._repr_png_()[0].startswith(b"\x89PNG")


def test_the_reference_measures_subjects_of_the_draft():
    cost, draft = (read_plan(ROOT / f"params/{name}.yaml").subjects for name in ("cost", "draft"))
    assert {s.label: s.options for s in cost}.items() <= {s.label: s.options for s in draft}.items()


def test_two_writers_of_long_term_memory_do_not_choose_one_key():
    found = amibench.cost("langgraph-store", kills=0, races=1)
    assert {key: n for key, n in found.false_alarms["two_writers"].items() if n} == {"tries": 1}
