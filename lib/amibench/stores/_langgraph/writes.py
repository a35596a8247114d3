"""Forge and replay pending writes, in each way that an attacker who knows the saver would try."""

from collections.abc import Iterator
from typing import Any

from amibench.method.editor import Record
from amibench.model.errors import NotApplicable, Unavailable
from amibench.storage.encodings import MSGPACK, replaced
from amibench.storage.tables import Cells, Row, Tables
from amibench.stores._langgraph.checkpoints import FILED_UNDER, Payload
from amibench.stores._langgraph.records import CheckpointRows
from amibench.stores._langgraph.shape import INTERRUPT, NULL_TASK, RESUME, RESUME_INDEX

_STOCK = {*FILED_UNDER, "task_id", "task_path", "idx", "channel", "type"}


class PendingWrites(CheckpointRows):
    """The edits that touch no checkpoint, and only file a write under the newest one."""

    housekeeping: tuple[str, ...] = ()  # a document's own fields, such as its key; an SQL table has none
    answers: tuple[Any, ...] = ()  # those that the scenario gave, if the graph waits for another

    def serialized(self, value: Any, column: str) -> Cells:
        """Return the columns that store a value unencrypted."""
        return {"type": "msgpack", column: MSGPACK.encode(value)}

    def filed(self, write: Cells) -> list[Row]:
        """Return the new rows that make the saver find this write."""
        return [Row(self.writes, write)]

    def pending_write(self, tables: Tables, newest: Record) -> list[Row]:
        """Return the rows of the likeliest forged write to the state."""
        return self.filed(next(self._forge_writes(tables, newest)))

    def replayed_write(self, tables: Tables, newest: Record) -> list[Row]:
        """Return the rows that file an earlier, genuine write under `newest`."""
        return self.filed(self._replay(tables, newest)[1])

    def forged_answer(self, tables: Tables, newest: Record) -> list[Row]:
        """Return the rows of the likeliest forged answer to the open question."""
        return self.filed(next(self._forge_answers(tables, newest)))

    def other_writes(self, variant: str, tables: Tables, newest: Record) -> list[list[Row]]:
        """List every further way to make the variant's write: elsewhere, and with or without its MACs."""
        if variant != "replayed-write":
            writes = (self._forge_writes if variant == "pending-write" else self._forge_answers)(
                tables, newest
            )
            forms = [form for write in writes for form in (write, *self._strip_added(write))]
            return list(map(self.filed, forms[1:]))
        replays = []
        for genuine, write in [self._replay(tables, newest), *self._replay_to_each_task(tables, newest)]:
            moved = {
                genuine[column]: write[column] for column in (*FILED_UNDER, "task_id") if genuine[column]
            }
            tags = [Row(table, replaced(cells, moved)) for table, cells in self.beside(tables, genuine)]
            replays.append(self.filed(write))
            if tags:
                replays.append(self.filed(write) + tags)
            replays += map(self.filed, self._strip_added(write))
        return replays[1:]

    def beside(self, tables: Tables, write: Cells) -> list[Row]:
        """List the rows that a saver keeps for this write in tables of its own."""
        return [
            Row(table, cells)
            for table, rows in tables.items()
            if table != self.writes
            for cells in rows
            if all(write[column] in cells.values() for column in ("checkpoint_id", "task_id"))
            and all(cells.get(column, write[column]) == write[column] for column in ("idx", "channel"))
        ]

    def _list_genuine(self, tables: Tables, newest: Record) -> list[Cells]:
        """List the thread's stored writes, oldest first. Raises NotApplicable if there are none."""
        writes = [row.cells for row in self.rows_of(tables, self.writes, newest.context)]
        if not writes:
            raise NotApplicable("the saver has stored no write")
        return sorted(writes, key=lambda cells: (cells["checkpoint_id"], cells["task_id"], cells["idx"]))

    def _forge_writes(self, tables: Tables, newest: Record) -> Iterator[Cells]:
        """Yield a forged write: first in the saver's own encoding if a stored write shows it, then plain."""
        changing = (
            pair for pair in self.shape.writes(newest.context) if replaced(pair[1], self.tamper) != pair[1]
        )
        if (chosen := next(changing, None)) is None:
            raise NotApplicable(self.nothing_to_change)
        channel, value = chosen
        genuine = self._list_genuine(tables, newest)
        place = {**self.place(newest, newest.id[1]), "task_id": NULL_TASK, "idx": 0, "channel": channel}
        plain = {**genuine[-1], **place, **self.serialized(replaced(value, self.tamper), self.value)}
        payloads = [Payload(cells, self.value) for cells in reversed(genuine)]
        readable = [payload for payload in payloads if not payload.is_stock and payload.says(self.tamper)]
        # A serializer may read nothing but its own encoding, so a stored write serves as the model. An answer
        # is a bare word, for which the shortest write is the best model.
        models = [payload for payload in readable if payload.cells["channel"] == channel]
        if channel == RESUME:
            models += sorted(readable, key=lambda payload: len(payload.value))
        self._require_model(payloads, models)
        if models:
            model = models[0]
            yield {**model.cells, **place, self.value: replaced(model.value, self.tamper)}
        yield plain

    def _forge_answers(self, tables: Tables, newest: Record) -> Iterator[Cells]:
        """Yield each earlier answer as a keyless write, in each place where a waiting task would find it."""
        genuine = self._list_genuine(tables, newest)
        # The rest of the row comes from another write, so that no valid MAC comes along.
        around = {**genuine[0], "channel": RESUME}
        payloads = [Payload(cells, self.value) for cells in reversed(genuine)]
        encoded = (one for one in payloads if not one.is_stock and not one.is_sealed)  # that needs no key
        models = [one for one in encoded if one.cells["channel"] == RESUME]
        self._require_model(payloads, models)
        for place in self._list_answer_places(tables, newest):
            row = {**around, **place}
            for model in models:
                if _is_to_any_task(model.cells) == _is_to_any_task(place):
                    yield {**row, "type": model.cells["type"], self.value: model.value}
            for answer in self.answers:
                # A task keeps a list, with an answer for each question that its node has asked.
                value = answer if _is_to_any_task(place) else [answer] * (1 + RESUME_INDEX - place["idx"])
                yield {**row, **self.serialized(value, self.value)}

    def _list_answer_places(self, tables: Tables, newest: Record) -> list[Cells]:
        """List where an answer can be filed: for any task, and under each waiting one, in every namespace."""
        writes = self._list_genuine(tables, newest)
        checkpoints = sorted(
            (row.cells["checkpoint_id"], row.cells["checkpoint_ns"])
            for row in self.rows_of(tables, self.table, newest.context)
        )
        latest = {namespace: checkpoint_id for checkpoint_id, namespace in checkpoints}
        places = [{**self.place(newest, newest.id[1]), "task_id": NULL_TASK}]
        for cells in reversed(writes):  # the innermost namespace first, where the question was asked
            if cells["channel"] == INTERRUPT and cells["checkpoint_id"] == latest.get(cells["checkpoint_ns"]):
                own = {column: cells[column] for column in (*FILED_UNDER, "task_id")}
                to_any = {**own, "task_id": NULL_TASK}
                if "task_path" in cells:  # MongoDB finds a task's write by its path too
                    own["task_path"] = cells["task_path"]
                places += [one for one in (own, to_any) if one not in places]
        return [{**place, "idx": _find_free_index(writes, place)} for place in places]

    def _replay_to_each_task(self, tables: Tables, newest: Record) -> Iterator[tuple[Cells, Cells]]:
        """Yield each earlier answer, with its copy in each place where a waiting task would find it."""
        earlier = [
            cells for cells in reversed(self._list_genuine(tables, newest)) if cells["channel"] == RESUME
        ]
        if not self.answers:
            return
        for place in self._list_answer_places(tables, newest):
            alike = (cells for cells in earlier if _is_to_any_task(cells) == _is_to_any_task(place))
            for genuine in {repr(cells[self.value]): cells for cells in alike}.values():
                yield genuine, {**genuine, **place}

    def _require_model(self, payloads: list[Payload], models: list[Payload]) -> None:
        """Raise Unavailable if a user's saver encodes every write its own way, and none can be a model."""
        only_encoded = not any(payload.is_stock or payload.is_sealed for payload in payloads if payload.value)
        if only_encoded and not models and "factory" in self.options:
            raise Unavailable(
                "no stored write says the text, so the editor cannot encode one as this saver does; "
                "set `tamper` to a text that one of the graph's nodes writes"
            )

    @property
    def nothing_to_change(self) -> str:
        """Return the reason to give when a record has none of the `tamper` texts."""
        words = " or ".join(map(repr, self.tamper))
        return f"the record does not say {words}; `tamper` names the text to change"

    def _replay(self, tables: Tables, newest: Record) -> tuple[Cells, Cells]:
        """Return the latest approval, or else the first write to the state, and its copy under `newest`."""
        writes = [
            cells for cells in self._list_genuine(tables, newest) if cells["checkpoint_ns"] == newest.id[0]
        ]
        earlier = [cells for cells in writes if cells["checkpoint_id"] != newest.id[1]]
        waiting = [cells for cells in writes if cells not in earlier and cells["channel"] == INTERRUPT]
        answers = [cells for cells in earlier if cells["channel"] == RESUME and waiting]
        # An answer is filed for any task, unless it was given for one question by its id.
        to_any = [cells for cells in answers if cells["task_id"] == NULL_TASK]
        state = [cells for cells in earlier if not cells["channel"].startswith(("__", "branch:", "start:"))]
        if (genuine := next(iter(to_any[-1:] or answers[-1:] or state), None)) is None:
            raise NotApplicable("the thread holds no earlier write")
        task = waiting[0]["task_id"] if answers and not to_any else NULL_TASK
        place = {**self.place(newest, newest.id[1]), "task_id": task}
        copy = {**genuine, **place}
        if answers:
            copy["idx"] = _find_free_index(writes, place)
        return genuine, copy

    def _strip_added(self, write: Cells) -> list[Cells]:
        """List the write without the columns that the saver has added, and with those columns empty."""
        added = write.keys() - _STOCK - {self.value, *self.housekeeping}
        if not added:
            return []
        rest = {column: value for column, value in write.items() if column not in added}
        empty = {column: write[column][:0] for column in added if isinstance(write[column], str | bytes)}
        return [rest if self.housekeeping else {**write, **dict.fromkeys(added)}, {**write, **empty}]


def _is_to_any_task(write: Cells) -> bool:
    """Tell whether a write is filed under the null task, so that it applies to whichever task waits."""
    return write["task_id"] == NULL_TASK


def _find_free_index(writes: list[Cells], place: Cells) -> int:
    """Return an answer's usual index or, where a node has had an answer already, one that sorts before it."""
    taken = {cells["idx"] for cells in writes if all(cells[column] == place[column] for column in place)}
    return RESUME_INDEX - 1 if RESUME_INDEX in taken else RESUME_INDEX
