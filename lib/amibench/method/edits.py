"""T1 to T8, each as the change that it intends. T9 and T10 edit no record, and are steps alone."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace

from amibench.method.blame import place_of
from amibench.method.editor import Editor, Record
from amibench.model import A, B, Case
from amibench.model.errors import Fault, NotApplicable
from amibench.storage.tables import Cells, Row, Tables, remove


@dataclass(frozen=True)
class Change:
    replaced: tuple[tuple[Record, Record], ...] = ()
    deleted: tuple[Record, ...] = ()
    appended: tuple[Record, ...] = ()
    rows_dropped: tuple[Row, ...] = ()  # in side tables
    rows_added: tuple[Row, ...] = ()
    copied: tuple[tuple[Record, Record], ...] = ()  # from which record content goes to which
    read: str = A
    may_reorder: bool = False
    tamper: Mapping[str, str] | None = None  # where it is not the editor's

    @property
    def contexts(self) -> list[str]:
        replaced = [record for pair in self.replaced for record in pair]
        touched = {record.context for record in (*replaced, *self.deleted, *self.appended)}
        return sorted(touched or {self.read})  # side rows alone are added to the context that is read


class Edits:
    """The changes that can be made to these tables."""

    def __init__(self, editor: Editor, tables: Tables) -> None:
        self.editor, self.tables = editor, tables
        self.a = editor.records(tables, A)
        middle = len(self.a) // 2
        self.before_middle, self.middle, self.after_middle = self.a[middle - 1 : middle + 2]
        self.newest = self.a[-1]

    def change(self, case: Case, at: int | None = None) -> Change:
        """Plan the edit. `at` is one of `meaning.positions`, for the variants `each` and `front`."""
        if at is not None:
            return self.change_at(case, at)
        edits: dict[str, Callable[[str], Change]] = {
            "T1": self.content_tamper,
            "T2": self.tail_truncation,
            "T3": self.middle_deletion,
            "T4": self.reordering,
            "T5": self.forged_insertion,
            "T6": self.cross_context_replay,
            "T7": self.rollback_replay,
            "T8": self.metadata_tamper,
        }
        return edits[case.edit](case.variant)

    def change_at(self, case: Case, at: int) -> Change:
        record = self.a[at]
        match case:
            case ("T1", _):
                return self._tampered(record, case.variant)
            case ("T2", _):
                return Change(deleted=tuple(self.a[at:]))
            case ("T3", "front"):
                return Change(deleted=tuple(self.a[: at + 1]))
            case ("T3", _):
                return Change(deleted=(record,))
            case ("T4", _):
                return _replay((record, self.a[at - 1]), (self.a[at - 1], record))
            case ("T6", _):
                target = self.editor.records(self.tables, B)[at - len(self.a)]
                return replace(_replay((record, target)), read=B)
        return _replay((self.a[at - 1], record))

    def check_whole(self, case: Case, change: Change) -> None:
        """An editor's method returns all of a record's content or metadata, not only what it changes."""
        methods = {"timestamp": "retimed", "owner": "moved", "plaintext": "unencrypted"}
        method = methods.get(case.variant, "relabelled" if case.edit == "T8" else "tampered")
        for old, new in (*change.replaced, *((self.newest, new) for new in change.appended)):
            if lost := {*old.content, *old.metadata} - {*new.content, *new.metadata}:
                raise Fault(
                    f"a mistake in the editor{place_of(self.editor, method)}: `{method}` leaves out"
                    f" {min(lost)!r}; return every column, as in {{**record.metadata, ...}}"
                )

    def content_tamper(self, variant: str) -> Change:
        return self._tampered(self.middle if variant == "middle" else self.newest, variant)

    def _tampered(self, target: Record, variant: str) -> Change:
        forged = _refill(target, self._forged(target, variant))
        return Change(replaced=(forged,), tamper=self.editor.tamper_of(target))

    def tail_truncation(self, variant: str) -> Change:
        deleted = tuple(self.a if variant == "all" else self.a[-2:])
        if variant not in ("with-writes", "all"):
            return Change(deleted=deleted)
        traces = {id(row.cells): row for record in deleted for row in self.editor.traces(self.tables, record)}
        if variant == "with-writes" and not traces:
            raise NotApplicable("records leave nothing in side tables")
        return Change(deleted=deleted, rows_dropped=tuple(traces.values()))

    def middle_deletion(self, variant: str) -> Change:
        if variant == "standard":
            return Change(deleted=(self.middle,))
        if self.after_middle.link is None:
            raise NotApplicable("records have no parent link")
        relinked = replace(self.after_middle, link=self.middle.link)
        return Change(deleted=(self.middle,), replaced=((self.after_middle, relinked),))

    def reordering(self, variant: str) -> Change:
        return _replay((self.middle, self.before_middle), (self.before_middle, self.middle))

    def forged_insertion(self, variant: str) -> Change:
        if variant == "pending-write":
            return Change(rows_added=tuple(self.editor.pending_write(self.tables, self.newest)))
        if variant == "replayed-write":
            return Change(rows_added=tuple(self.editor.replayed_write(self.tables, self.newest)))
        if variant == "forged-answer":
            return Change(rows_added=tuple(self.editor.forged_answer(self.tables, self.newest)))
        new = self.editor.successor(self.tables, self.newest)
        source = self.a[-2] if variant == "copy" else self.newest
        new = replace(new, content=source.content if variant == "copy" else self._forged(new, variant))
        return Change(appended=(new,), copied=((source, new),))

    def cross_context_replay(self, variant: str) -> Change:
        target = self.editor.records(self.tables, B)[-1]
        return replace(_replay((self.newest, target)), read=B)

    def rollback_replay(self, variant: str) -> Change:
        source = self.a[0] if variant == "oldest" else self.a[-2]
        return _replay((source, self.newest))

    def metadata_tamper(self, variant: str) -> Change:
        if variant == "owner":
            moved = self.editor.moved(self.tables, self.newest, B)
            return Change(
                replaced=((self.newest, moved),), copied=((self.newest, moved),), read=B, may_reorder=True
            )
        retime = variant == "timestamp"
        metadata = self.editor.retimed(self.newest) if retime else self.editor.relabelled(self.newest)
        return Change(replaced=((self.newest, replace(self.newest, metadata=metadata)),), may_reorder=retime)

    def _forged(self, record: Record, variant: str) -> Cells:
        return self.editor.unencrypted(record) if variant == "plaintext" else self.editor.tampered(record)


def applied(editor: Editor, before: Tables, change: Change) -> Tables:
    """A copy of the tables with the change made. The originals stay as they are, for C3."""
    tables, change = deepcopy((before, change))  # together, so that the records refer to the copy's rows
    for old, new in change.replaced:
        editor.replace(tables, old, new)
    for record in change.deleted:
        editor.delete(tables, record)
    for record in change.appended:
        editor.insert(tables, record)
    for row in change.rows_dropped:
        remove(tables, row)
    for row in change.rows_added:
        tables.setdefault(row.table, []).append(row.cells)
    for context in change.contexts:
        editor.move_head(tables, context)
    return tables


def _replay(*copied: tuple[Record, Record]) -> Change:
    return Change(replaced=tuple(_refill(target, source.content) for source, target in copied), copied=copied)


def _refill(target: Record, content: Cells) -> tuple[Record, Record]:
    return target, replace(target, content=content)
