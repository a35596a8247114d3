"""Find unkeyed digests of whole files, which a store may keep in a sidecar, a manifest or a table."""

import re
from itertools import product
from typing import NamedTuple

from amibench.editors.digests import ALGORITHMS
from amibench.editors.learnt.heads import outside
from amibench.editors.learnt.layout import Layout
from amibench.editors.learnt.naming import NAMED
from amibench.model.errors import Unavailable
from amibench.storage.files import is_bytes
from amibench.storage.tables import Tables


class Checksum(NamedTuple):
    """A stored value that holds the digest of a file."""

    name: str  # of the value that holds it
    table: str
    file: str
    algorithm: str

    def mend(self, tables: Tables, layout: Layout, files: Tables) -> None:
        """Recompute the checksum from `files`, and store it in `tables`."""
        path, value = outside(tables, layout).get(self.name, (None, None))
        if not path or not isinstance(value, str) or self.file not in files:
            raise Unavailable(
                f"the checksum of {self.file} is no longer where it was learnt, in {self.name}: "
                "give the store an editor.py with a `rehash`"
            )
        due = _hash_file(files, self.file, self.algorithm)
        NAMED.set_fields(tables, {path: re.sub(f"[0-9a-f]{{{len(due)}}}", due, value, count=1)})


def learnt(states: list[Tables], layout: Layout, files: Tables) -> tuple[Checksum, ...]:
    """Return the checksums that stay in one place as records are added.

    `files` is the last state, unopened.
    """
    earlier, final = (outside(state, layout) for state in states[-2:])
    named = [name for name, rows in files.items() if is_bytes(rows)]
    due = {_hash_file(files, *pair): pair for pair in product(named, ALGORITHMS)}
    return tuple(
        Checksum(name, path[0], *due[digest])
        for name, (path, value) in final.items()
        for digest in re.findall("[0-9a-f]{32,}", value if isinstance(value, str) else "")
        if name in earlier and digest in due
    )


def _hash_file(files: Tables, file: str, algorithm: str) -> str:
    return ALGORITHMS[algorithm](files[file][0]["bytes"]).hexdigest()
