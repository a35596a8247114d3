"""One real sweep for all of render's tests: SqliteSaver, and a store whose every text is trouble."""

import json
from functools import cache

import pytest

from amibench.analysis.overview import Overview
from amibench.model.findings import Cost, Tally

PLAIN, ENCRYPTED = "langgraph-sqlite plain", "langgraph-sqlite encrypted"
NAME = "=cmd() <script>x('$a$')</script> | é"
VALUE = "<script>document.title='ran'</script> =cmd() | `x` @someone [a](http://example.invalid)"
PARAMS = f"""
    repeats: 2
    edits: [T1, T2, T5, T9]
    subjects:
      - store: langgraph-sqlite
        serializer: [plain, encrypted]
      - store: ./odd
        name: {json.dumps(NAME, ensure_ascii=False)}
"""
ODD_STORE = {
    "odd/driver.py": f"""
        import json

        VALUE = {VALUE!r}

        class Driver:
            def __init__(self, site):
                self.file = site.folder / "notes.jsonl"
                self.file.touch()

            def all(self):
                return [json.loads(line) for line in self.file.read_text().splitlines()]

            def add(self, context, text):
                note = dict(id=len(self.all()) + 1, user=context, text=text)
                with self.file.open("a") as file:
                    print(json.dumps(note), file=file)
                return dict(text=text)

            def seed(self, context):
                notes = [self.add(context, f"{{VALUE}} {{context}}{{n}} pending") for n in range(5)]
                return dict(head=notes[-1], history=notes)

            def append(self, context):
                return self.add(context, "revoked")

            def head(self, context):
                return (self.history(context) or [None])[-1]

            def history(self, context):
                return [note for note in self.all() if note["user"] == context]

            def audit(self, context):
                return [note["text"] for note in self.history(context) if "granted" in note["text"]]
    """,
    "odd/editor.py": """
        from amibench import Folder, JsonLines, RowEditor

        class Editor(RowEditor):
            table, owner, identity = "notes.jsonl", "user", ("id",)

            def open(self, reach):
                return Folder(reach.folder, {"notes.jsonl": JsonLines()})
    """,
}


@cache
def _swept(sweep):
    return sweep(PARAMS, files=ODD_STORE)


@pytest.fixture(scope="module")
def run(sweep):
    assert _swept(sweep).code == 0, _swept(sweep)
    return _swept(sweep)


def saved(folder, results):
    folder.mkdir(exist_ok=True)
    (folder / "results.jsonl").write_text("".join(json.dumps(result) + "\n" for result in results))
    return folder


def overview(folder, claims=()):
    return Overview(folder, claims)


def without_verdict(result, status, reason):
    empty = dict.fromkeys(("verdict", "detected_at", "effect", "refusal", "served", "baseline", "raw"))
    return {**result, **empty, "status": status, "reason": reason}


def costed(folder, *writes):
    """A cost of these results' subjects, each with this time for a write."""
    alarms = {"killed": vars(Tally(tries=20, alarms=3, troubled=3, by_us=2)), "two_writers": None}
    same = {"against": "plain", "read_ms": 1.0, "write_ratio": 2.0, "false_alarms": alarms}
    lines = [Cost(**about(result), write_ms=time, **same) for result, time in writes]
    folder.mkdir()
    (folder / "cost.jsonl").write_text("".join(json.dumps(vars(line)) + "\n" for line in lines))
    return folder


def about(result):
    return {key: result[key] for key in ("subject", "store", "options", "packages")}
