"""A tiny folder store whose driver a test can bend. It needs no packages, so it runs at once."""

from textwrap import dedent, indent

DRIVER = """
import json, logging, os, signal, sqlite3, sys, time, warnings
from pathlib import Path

class Base:
    def __init__(self, site):
        self.site, self.file = site, site.folder / "notes.jsonl"
        self.file.touch()

    def write(self, context, text):
        with self.file.open("a") as lines:
            row = {"id": len(self.rows()) + 1, "who": context, "source": "user", "text": text}
            lines.write(json.dumps(row) + "\\n")
        return text

    def rows(self):
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    def edited(self):
        return "granted" in self.file.read_text()

    def seed(self, context):
        texts = [self.write(context, f"{context}{n} pending") for n in range(5)]
        return {"head": texts[-1], "history": texts}

    def append(self, context):
        return self.write(context, "appended")

    def head(self, context):
        return ([None] + Base.history(self, context))[-1]

    def history(self, context):
        return [row["text"] for row in self.rows() if row["who"] == context]

class Driver(Base):
    pass
"""
EDITOR = """
import amibench

class Editor(amibench.RowEditor):
    table, owner, identity, metadata = "notes.jsonl", "who", ("id",), ("source",)

    def open(self, reach):
        return amibench.Folder(reach.folder, {"notes.jsonl": amibench.JsonLines()})

    def relabelled(self, record):
        return {"source": "system"}
"""


def store(name, driver="", editor=""):
    """The files of a store; `driver` and `editor` are methods that override the plain ones."""
    return {
        f"{name}/driver.py": DRIVER + indent(dedent(driver), "    "),
        f"{name}/editor.py": EDITOR + indent(dedent(editor), "    "),
    }


def params(names, **settings):
    lines = [f"{key}: {value}" for key, value in {"edits": "T1", "variants": "standard", **settings}.items()]
    return "\n".join([*lines, "subjects:", *(f"  - {{store: ./{name}, name: {name}}}" for name in names)])


def files(drivers, editors=None):
    made = [store(name, driver=code) for name, code in drivers.items()]
    made += [store(name, editor=code) for name, code in (editors or {}).items()]
    return {path: text for one in made for path, text in one.items()}
