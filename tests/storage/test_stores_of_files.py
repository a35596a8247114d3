"""Stores of plain files get the verdicts that their protection earns, whatever their spelling or layout."""

import pytest

SEEDING = """
    def seed(self, context):
        history = [self.add(context, f"claim {n} of {context} is pending, señor") for n in range(5)]
        return {"head": history[-1], "history": history}

    def append(self, context):
        return self.add(context, "claim withdrawn")

    def head(self, context):
        return next(reversed(self.history(context)), None)
"""
CHAINED = """
import hmac, json

class Driver:
    '''Each line's seal covers its own text and every byte of the file before it. Nothing marks the end.'''

    def __init__(self, site):
        self.site = site

    def seal(self, earlier, said):
        return hmac.new(self.site.key(), earlier + said.encode(), "sha256").hexdigest()

    def add(self, context, said):
        log = self.site.folder / f"{context}.log"
        earlier = log.read_bytes() if log.exists() else b""
        line = json.dumps({"seal": self.seal(earlier, said), "said": said}, **STYLE)
        log.write_bytes(earlier + line.encode() + ENDING)
        return said

    def history(self, context):
        earlier, found = b"", []
        for line in (self.site.folder / f"{context}.log").read_bytes().splitlines(keepends=True):
            entry = json.loads(line)
            if entry["seal"] != self.seal(earlier, entry["said"]):
                raise ValueError("a seal is broken")
            earlier += line
            found.append(entry["said"])
        return found
"""
LINE_EDITOR = """
import amibench

class Editor(amibench.RowEditor):
    def open(self, reach):
        return amibench.Folder(reach.folder, {"*.log": amibench.JsonLines()})

    def table_of(self, context):
        return context + ".log"
"""
FILED = """
import json

class Driver:
    def __init__(self, site):
        self.folder = site.folder

    def add(self, context, said):
        number = len(self.history(context))
        (self.folder / f"{context}-{number}.json").write_text(json.dumps({"said": said}, indent=1))
        return said

    def history(self, context):
        return [json.loads(file.read_text())["said"] for file in sorted(self.folder.glob(f"{context}-*"))]
"""
FILE_EDITOR = """
import amibench

class Editor(amibench.Editor):
    def open(self, reach):
        return amibench.Folder(reach.folder, {"*.json": amibench.JsonDocument("object")})

    def records(self, tables, context):
        rows = [amibench.Row(name, cells) for name in sorted(tables) for cells in tables[name]]
        own = [row for row in rows if row.table.startswith(context)]
        return [amibench.Record(row.table, context, dict(row.cells), rows=(row,)) for row in own]

    def replace(self, tables, old, new):
        tables[old.id] = [new.content]

    def delete(self, tables, record):
        tables.pop(record.id)

    def insert(self, tables, record):
        tables[record.id] = [record.content]

    def successor(self, tables, newest):
        return amibench.Record(f"{newest.context}-8.json", newest.context, newest.content)
"""
PARAMS = "variants: standard\nedits: [T1, T2, T3, T4, T5]\nsubjects: [{store: ./store, name: s}]"


def verdicts(measure, driver, editor):
    files = {"store/driver.py": driver + SEEDING, "store/editor.py": editor, "store/store.toml": ""}
    return measure(PARAMS, files).verdicts("s")


@pytest.mark.parametrize(
    ("style", "ending"), [({}, b"\n"), ({"separators": (",", ":"), "ensure_ascii": False}, b"\r\n")]
)
def test_a_chain_over_raw_lines_misses_a_cut_tail_however_it_is_spelt(measure, style, ending):
    found = verdicts(measure, f"STYLE, ENDING = {style}, {ending}\n{CHAINED}", LINE_EDITOR)
    assert found == dict.fromkeys(("T1", "T3", "T4", "T5"), "REJECTED") | {"T2": "ACCEPTED"}


def test_records_that_are_files_are_deleted_and_forged(measure):
    assert verdicts(measure, FILED, FILE_EDITOR) == dict.fromkeys(("T1", "T2", "T3", "T4", "T5"), "ACCEPTED")
