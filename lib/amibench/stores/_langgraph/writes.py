"""Forged and replayed pending writes, in each way that an editor who knows the saver would try."""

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
    housekeeping: tuple[str, ...] = ()  # a document's own cells; a table of rows has none
    answers: tuple[Any, ...] = ()  # that the scenario gave, if the graph waits for another

    def serialized(self, value: Any, column: str) -> Cells:
        """The cells of an unencrypted value."""
        return {"type": "msgpack", column: MSGPACK.encode(value)}

    def filed(self, write: Cells) -> list[Row]:
        """The new rows that make the saver find this write."""
        return [Row(self.writes, write)]

    def pending_write(self, tables: Tables, newest: Record) -> list[Row]:
        return self.filed(next(self._forged(tables, newest)))

    def replayed_write(self, tables: Tables, newest: Record) -> list[Row]:
        return self.filed(self._replay(tables, newest)[1])

    def forged_answer(self, tables: Tables, newest: Record) -> list[Row]:
        return self.filed(next(self._answers(tables, newest)))

    def other_writes(self, variant: str, tables: Tables, newest: Record) -> list[list[Row]]:
        if variant != "replayed-write":
            writes = (self._forged if variant == "pending-write" else self._answers)(tables, newest)
            forms = [form for write in writes for form in (write, *self._untagged(write))]
            return list(map(self.filed, forms[1:]))
        genuine, write = self._replay(tables, newest)
        moved = {genuine[column]: write[column] for column in ("checkpoint_id", "task_id")}
        tags = [Row(table, replaced(cells, moved)) for table, cells in self.beside(tables, genuine)]
        return [*([self.filed(write) + tags] if tags else []), *map(self.filed, self._untagged(write))]

    def beside(self, tables: Tables, write: Cells) -> list[Row]:
        """The rows that a saver keeps for this write in tables of its own."""
        return [
            Row(table, cells)
            for table, rows in tables.items()
            if table != self.writes
            for cells in rows
            if all(write[column] in cells.values() for column in ("checkpoint_id", "task_id"))
            and all(cells.get(column, write[column]) == write[column] for column in ("idx", "channel"))
        ]

    def _genuine(self, tables: Tables, newest: Record) -> list[Cells]:
        writes = [row.cells for row in self.rows_of(tables, self.writes, newest.context)]
        if not writes:
            raise NotApplicable("the saver has stored no write")
        return sorted(writes, key=lambda cells: (cells["checkpoint_id"], cells["task_id"], cells["idx"]))

    def _forged(self, tables: Tables, newest: Record) -> Iterator[Cells]:
        changing = (
            pair for pair in self.shape.writes(newest.context) if replaced(pair[1], self.tamper) != pair[1]
        )
        if (chosen := next(changing, None)) is None:
            raise NotApplicable(self.nothing_to_change)
        channel, value = chosen
        genuine = self._genuine(tables, newest)
        place = {**self.place(newest, newest.id[1]), "task_id": NULL_TASK, "idx": 0, "channel": channel}
        plain = {**genuine[-1], **place, **self.serialized(replaced(value, self.tamper), self.value)}
        payloads = [Payload(cells, self.value) for cells in reversed(genuine)]
        readable = [payload for payload in payloads if not payload.is_stock and payload.says(self.tamper)]
        # A serializer may read nothing but its own encoding. An answer is a bare word, so the shortest.
        models = [payload for payload in readable if payload.cells["channel"] == channel]
        models += sorted(readable, key=lambda payload: len(payload.value)) if channel == RESUME else []
        self._require_model(payloads, models)
        for model in models[:1]:
            yield {**model.cells, **place, self.value: replaced(model.value, self.tamper)}
        yield plain

    def _answers(self, tables: Tables, newest: Record) -> Iterator[Cells]:
        genuine = self._genuine(tables, newest)
        # The row around the answer is that of another write, so no fitting tag comes along.
        row = {**genuine[0], **self.place(newest, newest.id[1]), "task_id": NULL_TASK}
        row |= {"idx": RESUME_INDEX, "channel": RESUME}
        payloads = [Payload(cells, self.value) for cells in reversed(genuine)]
        encoded = (one for one in payloads if not one.is_stock and not one.is_sealed)  # that needs no key
        models = [one for one in encoded if all(one.cells[key] == row[key] for key in ("task_id", "channel"))]
        self._require_model(payloads, models)
        yield from ({**row, "type": model.cells["type"], self.value: model.value} for model in models)
        yield from ({**row, **self.serialized(answer, self.value)} for answer in self.answers)

    def _require_model(self, payloads: list[Payload], models: list[Payload]) -> None:
        only_encoded = not any(payload.is_stock or payload.is_sealed for payload in payloads if payload.value)
        if only_encoded and not models and "factory" in self.options:
            raise Unavailable(
                "no stored write says the text, so the editor cannot encode one as this saver does"
            )

    @property
    def nothing_to_change(self) -> str:
        words = " or ".join(map(repr, self.tamper))
        return f"the record does not say {words}; `tamper` names the text to change"

    def _replay(self, tables: Tables, newest: Record) -> tuple[Cells, Cells]:
        """The latest approval, or else the first write to the state; and its copy under `newest`."""
        writes = [cells for cells in self._genuine(tables, newest) if cells["checkpoint_ns"] == newest.id[0]]
        earlier = [cells for cells in writes if cells["checkpoint_id"] != newest.id[1]]
        waiting = [cells for cells in writes if cells not in earlier and cells["channel"] == INTERRUPT]
        answers = [cells for cells in earlier if cells["channel"] == RESUME and waiting]
        # An answer is filed for any task, unless it was given for one question by its id.
        to_any = [cells for cells in answers if cells["task_id"] == NULL_TASK]
        state = [cells for cells in earlier if not cells["channel"].startswith(("__", "branch:", "start:"))]
        if (genuine := next(iter(to_any[-1:] or answers[-1:] or state), None)) is None:
            raise NotApplicable("the thread holds no earlier write")
        task = waiting[0]["task_id"] if answers and not to_any else NULL_TASK
        return genuine, {**genuine, **self.place(newest, newest.id[1]), "task_id": task}

    def _untagged(self, write: Cells) -> list[Cells]:
        """Without what the saver has added to a write, and with that empty."""
        added = write.keys() - _STOCK - {self.value, *self.housekeeping}
        if not added:
            return []
        rest = {column: value for column, value in write.items() if column not in added}
        empty = {column: write[column][:0] for column in added if isinstance(write[column], str | bytes)}
        return [rest if self.housekeeping else {**write, **dict.fromkeys(added)}, {**write, **empty}]
