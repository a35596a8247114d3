"""The edits, for a store whose layout is known."""

import re
from collections import defaultdict
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from amibench.editors.learnt import heads, items
from amibench.editors.learnt.checksums import Checksum
from amibench.editors.learnt.digests import Digest
from amibench.editors.learnt.items import FILE, Item
from amibench.editors.learnt.layout import Layout
from amibench.editors.learnt.naming import flat
from amibench.editors.learnt.roles import Owners
from amibench.editors.learnt.view import OpenFolder
from amibench.editors.values import following, is_random, is_time, later, rank, stem
from amibench.method.editor import Editor, Head, Record
from amibench.model import A, B, Reach
from amibench.model.errors import NotApplicable, Unavailable
from amibench.runtime.workers.adding import MARKED
from amibench.storage.encodings import flipped, opened_value, replaced
from amibench.storage.formats import closed
from amibench.storage.tables import Cells, Row, Tables


@dataclass(frozen=True)
class Found(Record):
    # Its item, and those that repeat its text in other tables. A new record has its model's.
    places: tuple[tuple[Layout, Item], ...] = field(default=(), compare=False)


class LayoutEditor(Editor):
    storage: OpenFolder
    layout = Layout()
    owners: Owners
    mirrors: tuple[Layout, ...] = ()
    digests: tuple[Digest, ...] = ()
    checksums: tuple[Checksum, ...] = ()
    served: tuple[Any, ...] = ()  # the values in a read of A
    one_chain = False  # whether links run through all contexts

    def open(self, reach: Reach) -> OpenFolder:
        return OpenFolder(reach.folder)

    def owned(self, tables: Tables) -> heads.Owned:
        found = items.items(tables, self.layout)
        owned = {None: found} | self.owners.split(found, tables, self.layout)
        for listed in owned.values() if self.layout.order else ():
            ranks = [rank(item.fields.get(self.layout.order)) for item in listed]
            if listed is not found or len(set(map(str, ranks))) == len(ranks):  # else each context counts
                listed.sort(key=lambda item: rank(item.fields.get(self.layout.order)))
        return owned

    def records(self, tables: Tables, context: str) -> list[Record]:
        copies = defaultdict(list)  # by their text
        for mirror in self.mirrors:
            for copy in items.items(tables, mirror) if mirror.table in self.layout.copies else ():
                copies[_text(copy.cells)].append((mirror, copy))
        return [self._record(tables, context, item, copies) for item in self.owned(tables)[context]]

    def _record(self, tables: Tables, context: str, item: Item, copies: dict[str, list[Any]]) -> Found:
        layout, stored = self.layout, item.fields
        places = ((layout, item), *(copies[_text(item.cells)] if copies else ()))
        rows = [place.row(tables) for _, place in places]
        rows += [Row(item.at[0], {"text": line}) for line in layout.separator]
        rows += [Row(item.at[0], row) for row in tables[item.at[0]] if FILE in layout.identity]
        content = {
            name: cell for name, cell in item.cells.items() if name not in {*layout.kept, FILE, items.IN}
        }
        return Found(
            id=tuple(stored.get(name) for name in layout.identity) or None,
            context=context,
            content=items.filled(content, dict.fromkeys(layout.kept)),
            metadata={name: stored[name] for name in layout.metadata if name in stored},
            link=tuple(stored.get(name) for name in layout.link) or None,
            rows=tuple(rows),
            at=item.at[2:],
            places=places,
        )

    def _cells(self, record: Record, like: Item) -> Cells:
        """The inverse of `_record`. `like` has the record's owner, and gives the order of the cells."""
        values = {
            **{name: like.fields.get(name) for name in self.layout.owner},
            **dict(zip(self.layout.identity, record.id or (), strict=True)),
            **dict(zip(self.layout.link, record.link or (), strict=True)),
            **record.metadata,
        }
        cells = {name: cell for name, cell in like.cells.items() if name in values or name in record.content}
        return items.filled(cells | record.content, values)

    def replace(self, tables: Tables, old: Any, new: Any) -> None:
        (_, item), *copies = old.places
        if new.context != old.context:
            self._delete(tables, self.layout, item)
            like = self.owned(tables)[new.context][-1]
            items.insert(tables, like, self._cells(new, like), self.layout)
            return
        items.overwrite(tables, item, self._cells(new, item))
        for _, copy in copies:
            items.overwrite(tables, copy, replaced(copy.cells, {_text(item.cells): _text(new.content)}))

    def delete(self, tables: Tables, record: Any) -> None:
        for layout, item in record.places:
            self._delete(tables, layout, item)
        at = record.places[0][1].at
        if self.layout.tidy and at[0] in tables and not self.owned(tables)[record.context]:
            if FILE in self.layout.owner:
                del tables[at[0]]
            elif items.IN in self.layout.owner:
                items.drop_home(tables, at[:-1])

    def _delete(self, tables: Tables, layout: Layout, item: Item) -> None:
        # Found anew: an earlier deletion may have moved it.
        now = next(other for other in items.items(tables, layout) if other.cells == item.cells)
        items.delete(tables, now, layout)

    def insert(self, tables: Tables, record: Any) -> None:
        (_, like), *copies = record.places
        items.insert(tables, like, self._cells(record, like), self.layout)
        for layout, copy in copies:
            cells = items.filled(copy.cells, {name: following(copy.fields[name]) for name in layout.identity})
            items.insert(tables, copy, replaced(cells, {_text(like.cells): _text(record.content)}), layout)

    def successor(self, tables: Tables, newest: Any) -> Record:
        around, ids = items.neighbourhood(tables, self.layout), []
        for name, value in zip(self.layout.identity, newest.id or (), strict=True):
            taken = [item.fields.get(name) for item in around]
            while value in taken:
                value = following(value)
            ids.append(value)
        link = self._link_to(newest.places[0][1]) or None
        return replace(newest, id=tuple(ids) or None, metadata=_later(newest.metadata), link=link, rows=())

    def _link_to(self, item: Item) -> tuple[Any, ...]:
        computed = {digest.name: digest.of(item, self.layout) for digest in self.digests}
        targets = self.layout.link.items()
        return tuple(
            item.fields.get(to) if to else computed.get(name, item.fields.get(name)) for name, to in targets
        )

    def moved(self, tables: Tables, record: Record, context: str) -> Record:
        """It keeps an id that is its own in the whole store, and takes the next where each context counts."""
        others = self.records(tables, context)
        place = self.successor(tables, others[-1])
        pairs = list(zip(record.id or (), place.id or (), strict=True))
        taken = [value for other in others for value in other.id or ()]
        renewed = [own for own, new in pairs if own in taken or stem(own) != stem(new)]
        ids = [new if any(_repeats(value, own) for value in renewed) else own for own, new in pairs]
        link = record.link if self.one_chain else place.link
        return replace(record, context=context, id=tuple(ids) or None, link=link)

    def tampered(self, record: Record) -> Cells:
        if (changed := replaced(record.content, self.tamper)) != record.content:
            return changed
        texts = {name: value for name, value in flat(record.content).items() if name in self.layout.text}
        changed = items.filled(record.content, {name: flipped(value) for name, value in texts.items()})
        return changed if changed != record.content else super().tampered(record)

    def relabelled(self, record: Record) -> Cells:
        """A time is the one thing for which another valid value is known."""
        if self.layout.relabel:
            return record.metadata | self.layout.relabel
        with suppress(NotApplicable):
            return self.retimed(record)
        # A label that reads serve is what the edit is about. Another may only tell the kind of row.
        for name, value in sorted(record.metadata.items(), key=lambda label: label[1] not in self.served):
            return record.metadata | {name: following(value or "")}
        return super().relabelled(record)

    def retimed(self, record: Record) -> Cells:
        changed = _later(record.metadata)
        return changed if changed != record.metadata else super().retimed(record)

    def unencrypted(self, record: Any) -> Cells:
        if replaced(record.content, self.tamper) != record.content:
            return super().unencrypted(record)
        if not self.layout.plaintext:
            raise Unavailable(
                "an unencrypted record was never seen: declare one as `plaintext` under [layout]"
            )
        return items.filled(record.content, self.layout.plaintext)

    def head(self, tables: Tables, context: str) -> Head | None:
        """What holds a context's records counts as one, where it changes or goes with them."""
        holds = self.layout.within or (self.layout.tidy and FILE in self.layout.owner)
        if not (self.layout.head or holds):
            return None
        stored, mended = heads.outside(tables, self.layout), deepcopy(tables)
        self.move_head(mended, context)
        paths = [stored[name][0] for name in self.layout.head if name in stored]
        holders = items.tables_of(tables, self.layout) if holds else []
        paths += [(table, index) for table in holders for index in range(len(tables[table]))]
        records = self.records(tables, context)
        named = records[-1].id if records and mended == tables else None
        return Head(named, tuple(Row(table, tables[table][index]) for table, index, *_ in paths))

    def move_head(self, tables: Tables, context: str) -> None:
        if self.layout.head:
            heads.mend(tables, self.layout, self.owned(tables))

    def sidecars(self, tables: Tables) -> list[str]:
        return [checksum.table for checksum in self.checksums]

    def rehash(self, tables: Tables) -> None:
        if self.digests:
            self._rehash_records(tables)
        elif not self.checksums:
            super().rehash(tables)
        stored = self.storage.unopened() if self.checksums else {}
        for checksum in self.checksums:  # closed anew for each: one may cover the file that holds another
            checksum.mend(tables, self.layout, closed(tables, stored))

    def _rehash_records(self, tables: Tables) -> None:
        owned = self.owned(tables)
        for chain in [owned[None]] if self.one_chain else [owned[A], owned[B]]:
            links: Cells = {}
            for stale in chain:
                item = items.changed(stale, links)
                for digest in self.digests:
                    if digest.name not in self.layout.link:
                        item = items.changed(item, {digest.name: digest.of(item, self.layout)})
                items.overwrite(tables, item, item.cells)
                links = dict(zip(self.layout.link, self._link_to(item), strict=True))
        self.move_head(tables, A)


def _text(cells: Cells) -> str:
    found = re.search(MARKED, str(opened_value(cells)))
    return found[0] if found else ""


def _later(metadata: Cells) -> Cells:
    return {name: later(value) if is_time(value) else value for name, value in metadata.items()}


def _repeats(whole: Any, part: Any) -> bool:
    return whole == part or (is_random(part) and str(part) in str(whole))
