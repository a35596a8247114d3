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
class PlacedRecord(Record):
    """A record, with the items in which the layout found it."""

    # The record's item, and those that repeat its text in other tables. A new record has the places of the
    # record that it was copied from.
    places: tuple[tuple[Layout, Item], ...] = field(default=(), compare=False)


class LayoutEditor(Editor):
    """An editor that finds and changes records as its `layout` describes them."""

    storage: OpenFolder
    layout = Layout()
    owners: Owners
    mirrors: tuple[Layout, ...] = ()
    digests: tuple[Digest, ...] = ()
    checksums: tuple[Checksum, ...] = ()
    served: tuple[Any, ...] = ()  # the values in a read of A
    one_chain = False  # whether links run through all contexts

    def open(self, reach: Reach) -> OpenFolder:
        """Open the store's folder with its JSON and text files shown as rows."""
        return OpenFolder(reach.folder)

    def owned(self, tables: Tables) -> heads.Owned:
        """Return each context's items, oldest first, and all the items under None."""
        found = items.items(tables, self.layout)
        owned = {None: found} | self.owners.split(found, tables, self.layout)
        if not self.layout.order:
            return owned
        for listed in owned.values():
            ranks = [rank(item.fields.get(self.layout.order)) for item in listed]
            # Where each context counts for itself, the ranks repeat and cannot order the whole store.
            if listed is not found or len(set(map(str, ranks))) == len(ranks):
                listed.sort(key=lambda item: rank(item.fields.get(self.layout.order)))
        return owned

    def records(self, tables: Tables, context: str) -> list[Record]:
        """List a context's records, each with the items that copy its text in other tables."""
        copies = defaultdict(list)  # by their text
        for mirror in self.mirrors:
            if mirror.table in self.layout.copies:
                for copy in items.items(tables, mirror):
                    copies[_find_text(copy.cells)].append((mirror, copy))
        return [self._build_record(tables, context, item, copies) for item in self.owned(tables)[context]]

    def _build_record(
        self, tables: Tables, context: str, item: Item, copies: dict[str, list[Any]]
    ) -> PlacedRecord:
        """Split an item into a record's id, content, metadata and link."""
        layout, stored = self.layout, item.fields
        places = ((layout, item), *(copies[_find_text(item.cells)] if copies else ()))
        rows = [place.row(tables) for _, place in places]
        rows += [Row(item.at[0], {"text": line}) for line in layout.separator]
        if FILE in layout.identity:  # the record is the whole file
            rows += [Row(item.at[0], row) for row in tables[item.at[0]]]
        content = {
            name: cell for name, cell in item.cells.items() if name not in {*layout.kept, FILE, items.IN}
        }
        return PlacedRecord(
            id=tuple(stored.get(name) for name in layout.identity) or None,
            context=context,
            content=items.filled(content, dict.fromkeys(layout.kept)),
            metadata={name: stored[name] for name in layout.metadata if name in stored},
            link=tuple(stored.get(name) for name in layout.link) or None,
            rows=tuple(rows),
            at=item.at[2:],
            places=places,
        )

    def _build_cells(self, record: Record, like: Item) -> Cells:
        """Join a record's parts into an item's values. `like` gives the owner and the order of the values."""
        values = {
            **{name: like.fields.get(name) for name in self.layout.owner},
            **dict(zip(self.layout.identity, record.id or (), strict=True)),
            **dict(zip(self.layout.link, record.link or (), strict=True)),
            **record.metadata,
        }
        cells = {name: cell for name, cell in like.cells.items() if name in values or name in record.content}
        return items.filled(cells | record.content, values)

    def replace(self, tables: Tables, old: Any, new: Any) -> None:
        """Overwrite the record's item and its copies, or move the item if its owner changes."""
        (_, item), *copies = old.places
        if new.context != old.context:
            self._delete(tables, self.layout, item)
            like = self.owned(tables)[new.context][-1]
            items.insert(tables, like, self._build_cells(new, like), self.layout)
            return
        items.overwrite(tables, item, self._build_cells(new, item))
        for _, copy in copies:
            items.overwrite(
                tables, copy, replaced(copy.cells, {_find_text(item.cells): _find_text(new.content)})
            )

    def delete(self, tables: Tables, record: Any) -> None:
        """Delete the record's item and its copies. With `tidy`, an emptied context's file or key goes too."""
        for layout, item in record.places:
            self._delete(tables, layout, item)
        at = record.places[0][1].at
        if self.layout.tidy and at[0] in tables and not self.owned(tables)[record.context]:
            if FILE in self.layout.owner:
                del tables[at[0]]
            elif items.IN in self.layout.owner:
                items.drop_home(tables, at[:-1])

    def _delete(self, tables: Tables, layout: Layout, item: Item) -> None:
        # Look the item up again, since an earlier deletion may have moved it.
        now = next(other for other in items.items(tables, layout) if other.cells == item.cells)
        items.delete(tables, now, layout)

    def insert(self, tables: Tables, record: Any) -> None:
        """Add an item for the record, and a copy in each table that repeats the records' texts."""
        (_, like), *copies = record.places
        items.insert(tables, like, self._build_cells(record, like), self.layout)
        for layout, copy in copies:
            cells = items.filled(copy.cells, {name: following(copy.fields[name]) for name in layout.identity})
            items.insert(
                tables, copy, replaced(cells, {_find_text(like.cells): _find_text(record.content)}), layout
            )

    def successor(self, tables: Tables, newest: Any) -> Record:
        """Return a copy of `newest` with the next free ids, a later time and a link to `newest`."""
        around, ids = items.neighbourhood(tables, self.layout), []
        for name, value in zip(self.layout.identity, newest.id or (), strict=True):
            taken = [item.fields.get(name) for item in around]
            while value in taken:
                value = following(value)
            ids.append(value)
        link = self._compute_link(newest.places[0][1]) or None
        return replace(
            newest, id=tuple(ids) or None, metadata=_advance_times(newest.metadata), link=link, rows=()
        )

    def _compute_link(self, item: Item) -> tuple[Any, ...]:
        """Return what the link fields hold in the record that follows this item."""
        computed = {digest.name: digest.of(item, self.layout) for digest in self.digests}
        targets = self.layout.link.items()
        return tuple(
            item.fields.get(to) if to else computed.get(name, item.fields.get(name)) for name, to in targets
        )

    def moved(self, tables: Tables, record: Record, context: str) -> Record:
        """Return the record under another owner.

        An id that is unique in the whole store is kept. One that is counted in each context becomes the next
        of the new context.
        """
        others = self.records(tables, context)
        place = self.successor(tables, others[-1])
        pairs = list(zip(record.id or (), place.id or (), strict=True))
        taken = [value for other in others for value in other.id or ()]
        renewed = [own for own, new in pairs if own in taken or stem(own) != stem(new)]
        ids = [new if any(_contains_id(value, own) for value in renewed) else own for own, new in pairs]
        link = record.link if self.one_chain else place.link
        return replace(record, context=context, id=tuple(ids) or None, link=link)

    def tampered(self, record: Record) -> Cells:
        """Return the content with the `tamper` texts changed, or with a bit flipped if it is ciphertext."""
        if (changed := replaced(record.content, self.tamper)) != record.content:
            return changed
        texts = {name: value for name, value in flat(record.content).items() if name in self.layout.text}
        changed = items.filled(record.content, {name: flipped(value) for name, value in texts.items()})
        return changed if changed != record.content else super().tampered(record)

    def relabelled(self, record: Record) -> Cells:
        """Return the metadata with the declared `relabel` values, or else a later time, or else a new label.

        A time is preferred because it is the only field for which another valid value is known.
        """
        if self.layout.relabel:
            return record.metadata | self.layout.relabel
        with suppress(NotApplicable):
            return self.retimed(record)
        # Prefer a label that reads serve. Any other may only say what kind of row this is.
        for name, value in sorted(record.metadata.items(), key=lambda label: label[1] not in self.served):
            return record.metadata | {name: following(value or "")}
        return super().relabelled(record)

    def retimed(self, record: Record) -> Cells:
        """Return the metadata with every time one second later."""
        changed = _advance_times(record.metadata)
        return changed if changed != record.metadata else super().retimed(record)

    def unencrypted(self, record: Any) -> Cells:
        """Return encrypted content with the layout's `plaintext` values in place of the ciphertext."""
        if replaced(record.content, self.tamper) != record.content:
            return super().unencrypted(record)
        if not self.layout.plaintext:
            raise Unavailable(
                "an unencrypted record was never seen: declare one as `plaintext` under [layout]"
            )
        return items.filled(record.content, self.layout.plaintext)

    def head(self, tables: Tables, context: str) -> Head | None:
        """Return the rows that point at or count the records.

        A row or file that holds a context's records is among them if it changes or goes with those records.
        """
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
        """Give each value in the layout's `head` what its rule now demands."""
        if self.layout.head:
            heads.mend(tables, self.layout, self.owned(tables))

    def sidecars(self, tables: Tables) -> list[str]:
        """List the tables that hold checksums of files."""
        return [checksum.table for checksum in self.checksums]

    def rehash(self, tables: Tables) -> None:
        """Recompute the learnt digests of the records, and then the checksums of the files."""
        if self.digests:
            self._rehash_records(tables)
        elif not self.checksums:
            super().rehash(tables)
        stored = self.storage.unopened() if self.checksums else {}
        # Close the files anew for each checksum, since one may cover the file that holds another.
        for checksum in self.checksums:
            checksum.mend(tables, self.layout, closed(tables, stored))

    def _rehash_records(self, tables: Tables) -> None:
        """Recompute each record's digests and links, from the oldest record of each chain to the newest."""
        owned = self.owned(tables)
        chains = [owned[None]] if self.one_chain else [owned[A], owned[B]]
        for chain in chains:
            links: Cells = {}
            for stale in chain:
                item = items.changed(stale, links)
                for digest in self.digests:
                    if digest.name not in self.layout.link:
                        item = items.changed(item, {digest.name: digest.of(item, self.layout)})
                items.overwrite(tables, item, item.cells)
                links = dict(zip(self.layout.link, self._compute_link(item), strict=True))
        self.move_head(tables, A)


def _find_text(cells: Cells) -> str:
    """Return the seeded text that these values hold, or an empty text."""
    found = re.search(MARKED, str(opened_value(cells)))
    return found[0] if found else ""


def _advance_times(metadata: Cells) -> Cells:
    """Return the metadata with every time one second later."""
    return {name: later(value) if is_time(value) else value for name, value in metadata.items()}


def _contains_id(whole: Any, part: Any) -> bool:
    """Tell whether `whole` equals `part`, or contains it as a random id."""
    return whole == part or (is_random(part) and str(part) in str(whole))
