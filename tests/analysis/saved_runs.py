"""Written results, for the tests of what is derived from them."""

import json


def line(verdict="ACCEPTED", version="1.0", subject=None, **keys):
    """One trial. A word in lower case is a status."""
    scored = verdict.isupper()
    return {
        "format": 1,
        "subject": subject or f"s lib=={version}",
        "store": "langgraph-sqlite",
        "options": {"serializer": "plain"},
        "packages": {} if verdict == "unavailable" else {"lib": version},
        "edit": "T1",
        "variant": "standard",
        "repeat": 1,
        "status": "scored" if scored else verdict,
        "verdict": verdict if scored else None,
        "effect": "changed" if scored else None,
        "reason": None if scored else "the cause",
        "served": {"head": f"from {version}", "history": [1, 2]} if scored else None,
        **keys,
    }


def saved(folder, lines, complete=True):
    folder.mkdir()
    (folder / "results.jsonl").write_text("".join(json.dumps(result) + "\n" for result in lines))
    (folder / "run.json").write_text(json.dumps({"tool": "amibench", "complete": complete}))
    return folder
