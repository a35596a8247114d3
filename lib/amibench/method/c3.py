"""C3: the raw store changed, in the intended way and in no other. Judged on what storage gives back."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace

from amibench.method.editor import Editor, Record
from amibench.method.edits import Change
from amibench.method.raw import Raw
from amibench.model import A, B, canonical
from amibench.model.errors import ControlFailed, NotTaken
from amibench.storage.tables import Row, Tables, difference, digest, is_bookkeeping


def check_change(editor: Editor, change: Change, planned_on: Raw, stored: Raw) -> None:
    _check_moved(planned_on, stored)
    before, after = planned_on.tables, stored.tables
    for old, new in change.replaced:
        _require(_text(old) != _text(new), "the edit left its target as it was")
    for new in change.appended:
        newest = editor.records(before, new.context)[-1]
        _require(canonical(new.content) != canonical(newest.content), "the forged record says nothing new")

    removed, added = (_keys(rows) for rows in stored.since(planned_on))
    targets = [old for old, _ in change.replaced] + list(change.deleted)
    wanted = {_text(new) for _, new in change.replaced} | {_text(new) for new in change.appended}
    may_go, may_come = _keys(change.rows_dropped), _keys(change.rows_added)
    _require(may_go <= removed and may_come <= added, "the rows of a side table did not change as intended")

    for context in (A, B):
        found = editor.records(after, context)
        _check_records(context, _expected(editor.records(before, context), context, change), found, change)
        may_come |= _rows_of(record for record in found if _text(record) in wanted)
        if context in change.contexts:
            old_head, head = editor.head(before, context), editor.head(after, context)
            if old_head is not None:
                newest_id = found[-1].id if found else None
                _require((head.id if head else None) == newest_id, f"the head of {context} is not its newest")
                may_go |= _keys(old_head.rows)
                may_come |= _keys(head.rows if head else ())
    may_go |= _rows_of(targets)
    _require_none((removed - may_go) | (added - may_come), "the edit also changed")


def check_hashes_known(editor: Editor, unedited: Raw) -> None:
    """A wrong `rehash` would be reported by the store, and credit it with a defence that it lacks."""
    rehashed = deepcopy(unedited.tables)
    editor.rehash(rehashed)
    _require(digest(rehashed) == unedited.digest, "the editor's hashes are not those of this version")


def check_rehash(editor: Editor, unhashed: Raw, intended: Tables, stored: Raw) -> None:
    """After the edit itself has passed: rehashing changed hashes and sidecars, and nothing else."""
    edited, after = unhashed.tables, stored.tables
    _require_none(_not_kept(intended, stored), "storage did not keep the edit as it was made, in")
    allowed: set[tuple[str, str]] = set()
    for context in (A, B):
        old, new = editor.records(edited, context), editor.records(after, context)
        same = [_unhashed(editor, record) for record in old] == [_unhashed(editor, record) for record in new]
        _require(same, f"rehashing changed the records of {context}")
        heads = filter(None, (editor.head(edited, context), editor.head(after, context)))
        allowed |= _rows_of(old + new) | _keys(row for head in heads for row in head.rows)
    removed, added = stored.since(unhashed)
    sidecars = editor.sidecars(edited)
    changed = _keys(row for row in removed + added if row.table not in sidecars)
    _require_none(changed - allowed, "rehashing also changed")


def check_put_back(copy: Raw, before: Raw, after: Raw) -> None:
    _check_moved(before, after)
    _require(after.digest == copy.digest, "the store is not the copy that was put back")


def check_written(before: Raw, intended: Tables, after: Raw) -> None:
    """For an edit made on the tables themselves: they are its intention."""
    if _not_kept(intended, after):
        raise NotTaken("what it gives back is not what was written")
    _check_moved(before, after)


def _check_moved(before: Raw, after: Raw) -> None:
    _require(before.digest != after.digest, "the digest of the store did not change")


def _not_kept(intended: Tables, stored: Raw) -> set[tuple[str, str]]:
    missing, extra = difference(intended, stored.tables)
    # Dropping a table or a column changes the schema too.
    return _keys(row for row in missing + extra if not is_bookkeeping(row.table))


def _expected(records: list[Record], context: str, change: Change) -> list[Record]:
    # By row, since records without ids can be equal.
    deleted = {_place(record) for record in change.deleted}
    replacements = {_place(old): new for old, new in change.replaced}
    kept = [replacements.get(_place(record), record) for record in records if _place(record) not in deleted]
    arrivals = [new for old, new in change.replaced if old.context != context] + list(change.appended)
    return [record for record in kept + arrivals if record.context == context]


def _check_records(context: str, expected: list[Record], found: list[Record], change: Change) -> None:
    _require(len(found) == len(expected), f"{context} has {len(found)} records, not {len(expected)}")
    if change.may_reorder:
        expected, found = (sorted(records, key=_text) for records in (expected, found))
    shared = _rows_of(old for old, _ in change.replaced)
    intended = {id(new) for _, new in change.replaced} | {id(new) for new in change.appended}
    for position, (want, got) in enumerate(zip(expected, found, strict=True), 1):
        if id(want) not in intended and shared & _keys(want.rows):
            want = replace(want, content=got.content)  # content that it shares with the target changes too
        _require(_text(want) == _text(got), f"record {position} of {context} is not as intended")


def _unhashed(editor: Editor, record: Record) -> str:
    content, metadata = (
        {key: value for key, value in cells.items() if key not in editor.hashes}
        for cells in (record.content, record.metadata)
    )
    link = None if "link" in editor.hashes else record.link
    return _text(replace(record, content=content, metadata=metadata, link=link))


def _text(record: Record) -> str:
    return canonical([record.id, record.context, record.content, record.metadata, record.link])


def _place(record: Record) -> tuple[int, tuple[object, ...]]:
    return id(record.rows[0].cells), record.at


def _keys(rows: Iterable[Row]) -> set[tuple[str, str]]:
    return {row.key for row in rows}


def _rows_of(records: Iterable[Record]) -> set[tuple[str, str]]:
    return _keys(row for record in records for row in record.rows)


def _require_none(stray: set[tuple[str, str]], complaint: str) -> None:
    _require(not stray, f"{complaint} {', '.join(sorted({table for table, _ in stray}))}")


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise ControlFailed("C3", complaint)
