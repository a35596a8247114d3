"""Removes the raw rows from a results.jsonl, so that `make light` can commit a run in little space."""

import json
import sys
from pathlib import Path

from amibench.analysis.repeats import left_alone_in
from amibench.model.files import write_text


def drop_raw_rows(file: Path) -> None:
    """Rewrite the file with the same verdicts and served values, and no raw rows."""
    lines = []
    for line in file.read_bytes().splitlines():
        result = json.loads(line)
        # Only the raw rows show which of these tables the edit changed after all.
        result["left_alone"] = left_alone_in(result)
        lines.append(json.dumps(result | {"raw": None}) + "\n")
    write_text(file, "".join(lines))


if __name__ == "__main__":
    drop_raw_rows(Path(sys.argv[1]))
