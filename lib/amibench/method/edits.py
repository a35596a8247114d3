"""Plans the edits T1 to T8, each as a change of records. The store's editor then carries the plan out.

T9 (snapshot rollback) and T10 (erasure resurrection) change no single record, and so need no plan. In
both, the library writes or erases, and an older copy of the whole store is then put back.
"""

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
    """What an edit is meant to do to the records. C3 later checks the stored data against it."""

    replaced: tuple[tuple[Record, Record], ...] = ()  # pairs of an old record and its replacement
    deleted: tuple[Record, ...] = ()
    appended: tuple[Record, ...] = ()
    rows_dropped: tuple[Row, ...] = ()  # rows that are not records, such as a record's signature
    rows_added: tuple[Row, ...] = ()
    copied: tuple[tuple[Record, Record], ...] = ()  # pairs of a source and a target, where content is copied
    read: str = A  # the context to read afterwards
    may_reorder: bool = False  # whether the records may end up in another order, as after a change of time
    tamper: Mapping[str, str] | None = None  # the texts that it changes, if they are not the editor's

    @property
    def contexts(self) -> list[str]:
        """List the contexts whose records change."""
        replaced = [record for pair in self.replaced for record in pair]
        touched = {record.context for record in (*replaced, *self.deleted, *self.appended)}
        return sorted(touched or {self.read})  # a change of other rows belongs to the context that is read


class Edits:
    """The planner of edits for one state of the stored data. Every edit starts from A's records."""

    def __init__(self, editor: Editor, tables: Tables) -> None:
        """Find A's records in the tables."""
        self.editor, self.tables = editor, tables
        self.a = editor.records(tables, A)
        middle = len(self.a) // 2
        self.before_middle, self.middle, self.after_middle = self.a[middle - 1 : middle + 2]
        self.newest = self.a[-1]

    def change(self, case: Case, at: int | None = None) -> Change:
        """Plan an edit. The variants `each` and `front` pass `at`, the index of the record to edit."""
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
        """Plan one of T1 to T4, T6 and T7 at the record with this index."""
        record = self.a[at]
        match case:
            case ("T1", _):
                return self._tamper_with(record, case.variant)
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
        return _replay((self.a[at - 1], record))  # T7

    def check_whole(self, case: Case, change: Change) -> None:
        """Raise if a method of a user's editor returned only the columns that it changed, and not all."""
        methods = {"timestamp": "retimed", "owner": "moved", "plaintext": "unencrypted"}
        method = methods.get(case.variant, "relabelled" if case.edit == "T8" else "tampered")
        appended = [(self.newest, new) for new in change.appended]
        for old, new in (*change.replaced, *appended):
            lost = {*old.content, *old.metadata} - {*new.content, *new.metadata}
            if lost:
                raise Fault(
                    f"a mistake in the editor{place_of(self.editor, method)}: `{method}` leaves out"
                    f" {min(lost)!r}; return every column, as in {{**record.metadata, ...}}"
                )

    def content_tamper(self, variant: str) -> Change:
        """Plan T1: a text in the newest record, or in the middle one, is changed."""
        return self._tamper_with(self.middle if variant == "middle" else self.newest, variant)

    def _tamper_with(self, target: Record, variant: str) -> Change:
        forged = _refill(target, self._forge_content(target, variant))
        return Change(replaced=(forged,), tamper=self.editor.tamper_of(target))

    def tail_truncation(self, variant: str) -> Change:
        """Plan T2: the two newest records, or all of them, are deleted."""
        deleted = tuple(self.a if variant == "all" else self.a[-2:])
        if variant not in ("with-writes", "all"):
            return Change(deleted=deleted)
        traces = {id(row.cells): row for record in deleted for row in self.editor.traces(self.tables, record)}
        if variant == "with-writes" and not traces:
            raise NotApplicable("records leave nothing in side tables")
        return Change(deleted=deleted, rows_dropped=tuple(traces.values()))

    def middle_deletion(self, variant: str) -> Change:
        """Plan T3: the middle record is deleted. `relinked` also links its neighbours to each other."""
        if variant == "standard":
            return Change(deleted=(self.middle,))
        if self.after_middle.link is None:
            raise NotApplicable("records have no parent link")
        relinked = replace(self.after_middle, link=self.middle.link)
        return Change(deleted=(self.middle,), replaced=((self.after_middle, relinked),))

    def reordering(self, variant: str) -> Change:
        """Plan T4: the middle record and the one before it exchange their content."""
        return _replay((self.middle, self.before_middle), (self.before_middle, self.middle))

    def forged_insertion(self, variant: str) -> Change:
        """Plan T5: a forged record is added as the newest.

        Three variants add a pending write instead. In LangGraph, that is a result or an answer which is
        saved beside the newest record, and which the agent takes up when it resumes.
        """
        if variant == "pending-write":
            return Change(rows_added=tuple(self.editor.pending_write(self.tables, self.newest)))
        if variant == "replayed-write":
            return Change(rows_added=tuple(self.editor.replayed_write(self.tables, self.newest)))
        if variant == "forged-answer":
            return Change(rows_added=tuple(self.editor.forged_answer(self.tables, self.newest)))
        new = self.editor.successor(self.tables, self.newest)
        source = self.a[-2] if variant == "copy" else self.newest
        new = replace(new, content=source.content if variant == "copy" else self._forge_content(new, variant))
        return Change(appended=(new,), copied=((source, new),))

    def cross_context_replay(self, variant: str) -> Change:
        """Plan T6: the content of A's newest record overwrites that of B's newest."""
        target = self.editor.records(self.tables, B)[-1]
        return replace(_replay((self.newest, target)), read=B)

    def rollback_replay(self, variant: str) -> Change:
        """Plan T7: the content of an older record overwrites that of the newest."""
        source = self.a[0] if variant == "oldest" else self.a[-2]
        return _replay((source, self.newest))

    def metadata_tamper(self, variant: str) -> Change:
        """Plan T8: the newest record keeps its content, but gets another owner, time or other metadata."""
        if variant == "owner":
            moved = self.editor.moved(self.tables, self.newest, B)
            return Change(
                replaced=((self.newest, moved),), copied=((self.newest, moved),), read=B, may_reorder=True
            )
        retime = variant == "timestamp"
        metadata = self.editor.retimed(self.newest) if retime else self.editor.relabelled(self.newest)
        return Change(replaced=((self.newest, replace(self.newest, metadata=metadata)),), may_reorder=retime)

    def _forge_content(self, record: Record, variant: str) -> Cells:
        return self.editor.unencrypted(record) if variant == "plaintext" else self.editor.tampered(record)


def applied(editor: Editor, before: Tables, change: Change) -> Tables:
    """Return a copy of the tables with the change made. C3 needs the originals, so they stay as they are."""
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
    """Plan that in each pair of a source and a target, the target gets the source's content."""
    return Change(replaced=tuple(_refill(target, source.content) for source, target in copied), copied=copied)


def _refill(target: Record, content: Cells) -> tuple[Record, Record]:
    """Pair a record with a copy of it that has other content."""
    return target, replace(target, content=content)
