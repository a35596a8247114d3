"""The control C3: the stored data changed in the intended way, and in no other.

Every check looks at the data that was read back from the database, and not at what we meant to write.
Each raises ControlFailed if it does not hold.
"""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from amibench.method.editor import Editor, Record
from amibench.method.edits import Change
from amibench.method.raw import Raw
from amibench.model import A, B, canonical
from amibench.model.errors import ControlFailed, NotTaken
from amibench.storage.tables import Row, Tables, difference, digest, is_bookkeeping

RowKeys = set[tuple[str, str]]  # each row as the name of its table and the text of its values


def check_change(editor: Editor, change: Change, planned_on: Raw, stored: Raw) -> None:
    """Check an edit of whole records: each context has the planned records, and no other row changed."""
    _check_digest_changed(planned_on, stored)
    before, after = planned_on.tables, stored.tables
    for old, new in change.replaced:
        _require(_spell(old) != _spell(new), "the edit left its target as it was")
    for new in change.appended:
        newest = editor.records(before, new.context)[-1]
        _require(canonical(new.content) != canonical(newest.content), "the forged record says nothing new")

    removed, added = (_to_keys(rows) for rows in stored.since(planned_on))
    may_be_removed, may_be_added = _to_keys(change.rows_dropped), _to_keys(change.rows_added)
    _require(
        may_be_removed <= removed and may_be_added <= added,
        "the rows of a side table did not change as intended",
    )

    may_be_removed |= _collect_rows([*(old for old, _ in change.replaced), *change.deleted])
    new_records = {_spell(new) for _, new in change.replaced} | {_spell(new) for new in change.appended}
    for context in (A, B):
        found = editor.records(after, context)
        expected = _predict_records(editor.records(before, context), context, change)
        _check_records(context, expected, found, change)
        may_be_added |= _collect_rows(record for record in found if _spell(record) in new_records)
        old_pointer = editor.head(before, context) if context in change.contexts else None
        if old_pointer is not None:  # the store keeps a pointer to the newest record, which had to move too
            pointer = editor.head(after, context)
            newest_id = found[-1].id if found else None
            _require(
                (pointer.id if pointer else None) == newest_id, f"the head of {context} is not its newest"
            )
            may_be_removed |= _to_keys(old_pointer.rows)
            may_be_added |= _to_keys(pointer.rows if pointer else ())
    _require_none((removed - may_be_removed) | (added - may_be_added), "the edit also changed")


def check_hashes_known(editor: Editor, unedited: Raw) -> None:
    """Check that the editor's `rehash` reproduces the checksums of the unedited store.

    The store would detect a wrong checksum, and so get credit for a defence that it does not have.
    """
    rehashed = deepcopy(unedited.tables)
    editor.rehash(rehashed)
    _require(digest(rehashed) == unedited.digest, "the editor's hashes are not those of this version")


def check_rehash(editor: Editor, unhashed: Raw, intended: Tables, stored: Raw) -> None:
    """Check that recomputing the checksums of an edited store changed nothing else in its records."""
    edited, after = unhashed.tables, stored.tables
    _require_none(_find_unkept(intended, stored), "storage did not keep the edit as it was made, in")
    may_change: RowKeys = set()
    for context in (A, B):
        old, new = editor.records(edited, context), editor.records(after, context)
        _require(
            [_spell_without_hashes(editor, record) for record in old]
            == [_spell_without_hashes(editor, record) for record in new],
            f"rehashing changed the records of {context}",
        )
        may_change |= _collect_rows(old + new)
        for pointer in (editor.head(edited, context), editor.head(after, context)):
            if pointer:
                may_change |= _to_keys(pointer.rows)
    removed, added = stored.since(unhashed)
    sidecars = editor.sidecars(edited)
    changed = _to_keys(row for row in removed + added if row.table not in sidecars)
    _require_none(changed - may_change, "rehashing also changed")


def check_put_back(copy: Raw, before: Raw, after: Raw) -> None:
    """Check a rollback: the data changed, and is now exactly the earlier copy."""
    _check_digest_changed(before, after)
    _require(after.digest == copy.digest, "the store is not the copy that was put back")


def check_written(before: Raw, intended: Tables, after: Raw) -> None:
    """Check any other change: the data changed, and is now exactly the intended tables."""
    if _find_unkept(intended, after):
        raise NotTaken("what it gives back is not what was written")
    _check_digest_changed(before, after)


def _check_digest_changed(before: Raw, after: Raw) -> None:
    _require(before.digest != after.digest, "the digest of the store did not change")


def _find_unkept(intended: Tables, stored: Raw) -> RowKeys:
    """Return the rows in which the stored tables differ from the intended ones."""
    missing, extra = difference(intended, stored.tables)
    # The schema is left out, since dropping a table or a column changes it too.
    return _to_keys(row for row in missing + extra if not is_bookkeeping(row.table))


def _predict_records(records: list[Record], context: str, change: Change) -> list[Record]:
    """Return the records that a context should hold after the change, given those that it held before."""
    deleted = {_locate(record) for record in change.deleted}
    replacements = {_locate(old): new for old, new in change.replaced}
    kept = [replacements.get(_locate(record), record) for record in records if _locate(record) not in deleted]
    arrivals = [new for old, new in change.replaced if old.context != context] + list(change.appended)
    return [record for record in kept + arrivals if record.context == context]


def _check_records(context: str, expected: list[Record], found: list[Record], change: Change) -> None:
    """Check that a context holds the expected records."""
    _require(len(found) == len(expected), f"{context} has {len(found)} records, not {len(expected)}")
    if change.may_reorder:
        expected, found = (sorted(records, key=_spell) for records in (expected, found))
    edited_rows = _collect_rows(old for old, _ in change.replaced)
    new_records = {id(new) for _, new in change.replaced} | {id(new) for new in change.appended}
    for position, (wanted, actual) in enumerate(zip(expected, found, strict=True), 1):
        if id(wanted) not in new_records and edited_rows & _to_keys(wanted.rows):
            # This record shares a row with an edited one, so its content may have changed too.
            wanted = replace(wanted, content=actual.content)
        _require(_spell(wanted) == _spell(actual), f"record {position} of {context} is not as intended")


def _spell_without_hashes(editor: Editor, record: Record) -> str:
    def drop_hashes(values: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if key not in editor.hashes}

    content, metadata = drop_hashes(record.content), drop_hashes(record.metadata)
    link = None if "link" in editor.hashes else record.link
    return _spell(replace(record, content=content, metadata=metadata, link=link))


def _spell(record: Record) -> str:
    """Return a record as text, so that two records can be compared."""
    return canonical([record.id, record.context, record.content, record.metadata, record.link])


def _locate(record: Record) -> tuple[int, tuple[object, ...]]:
    """Identify a record by where it is stored, since two records without ids can be equal."""
    return id(record.rows[0].cells), record.at


def _to_keys(rows: Iterable[Row]) -> RowKeys:
    return {row.key for row in rows}


def _collect_rows(records: Iterable[Record]) -> RowKeys:
    return _to_keys(row for record in records for row in record.rows)


def _require_none(stray: RowKeys, complaint: str) -> None:
    """Fail if there are any stray rows, and name their tables."""
    _require(not stray, f"{complaint} {', '.join(sorted({table for table, _ in stray}))}")


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise ControlFailed("C3", complaint)
