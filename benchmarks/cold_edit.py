"""Makes one edit in a new interpreter, as the yardstick for a trial does.

Usage: cold_edit.py FOLDER OPTIONS EDIT VARIANT
"""

import json
import sys
from pathlib import Path

from amibench.method.edits import Edits, applied
from amibench.model import Case, Reach
from amibench.stores.langgraph_sqlite.editor import Editor

folder, options, *case = sys.argv[1:]
editor = Editor(Reach(Path(folder), json.loads(options)))
before = editor.storage.read()
if case[0] != "T9":  # T9 only copies files
    editor.storage.write(before, applied(editor, before, Edits(editor, before).change(Case(*case))))
