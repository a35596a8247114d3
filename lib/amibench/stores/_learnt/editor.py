"""Learning: watch the library write, find the records, cast their fields, and rehearse what stays open."""

from dataclasses import replace
from itertools import pairwise, product
from typing import Any

from amibench.method import witness
from amibench.method.editor import Record
from amibench.model import A, B, Case, Refusal
from amibench.model.errors import Unavailable
from amibench.runtime.workers.adding import SEEDED, marked
from amibench.storage.tables import Tables
from amibench.stores._learnt import doubts, heads, roles
from amibench.stores._learnt.digests import recognised
from amibench.stores._learnt.editing import LayoutEditor
from amibench.stores._learnt.items import Item
from amibench.stores._learnt.layout import check_fields, checked, one_of
from amibench.stores._learnt.lesson import Lesson, shelves, watch
from amibench.stores._learnt.rehearsal import Rehearsal
from amibench.stores._learnt.values import is_time, says


class Editor(LayoutEditor):
    trouble: str | None = None  # why no layout was learnt

    def learn(self, lab: Any) -> None:
        declared = checked(lab.layout)
        lesson = watch(lab, self.storage, next(iter(self.tamper)))
        chosen = {context: [marked(context, n + 1) for n in range(SEEDED)] for context in (A, B)}
        self.texts = chosen if lesson.one_by_one else {context: lesson.texts(context) for context in (A, B)}
        try:
            self._learn(lab, lesson, declared)
        except Unavailable as error:
            self.trouble = str(error)

    def _learn(self, lab: Any, lesson: Lesson, declared: dict[str, Any]) -> None:
        contexts, tables = [write.context for write in lesson.written], lesson.states[-1]
        found = [(roles.cast(*shelf, contexts), shelf[1]) for shelf in shelves(lesson, declared)]
        # Of several that hold the texts, the one that knows the owners.
        found.sort(key=lambda shelf: (shelf[0].table != declared.get("table"), not shelf[0].owner))
        (layout, samples), *others = found
        check_fields(declared, list(samples[-1].fields))
        self.mirrors = tuple(
            mirror
            for mirror, _ in others
            if says(samples[-1].cells, lesson.written[-1].text) and lesson.one_by_one
        )
        layout = replace(layout, copies=[mirror.table for mirror in self.mirrors])
        self.layout = layout.corrected(declared)
        self.owners = roles.Owners(self.layout, samples, contexts, tables)
        self._check_order(lesson, samples)
        self._learn_digests(samples, contexts)

        rehearsal = Rehearsal(self, lab, self.texts)
        pointers = self._heads(lesson, samples, declared)
        layout = replace(layout, head=pointers[0], order=self.layout.order)
        layout = rehearsal.best(roles.readings(layout, samples), ("T4", "T6"))
        layout = rehearsal.best((layout, replace(layout, copies=[])), ("T1", "T4", "T2"))
        layout = rehearsal.best((replace(layout, head=head) for head in pointers), ("T2", "T3"))
        layout = replace(layout, relabel=rehearsal.relabel(layout, samples[-1].fields))
        self.layout = layout.corrected(declared)
        self.dated = any(is_time(samples[-1].fields.get(name)) for name in self.layout.metadata)
        self.outdone = rehearsal.outdone(self.layout)
        self.doubts = doubts.unexplained(lesson, self.layout, samples)

        known = {digest.name for digest in self.digests}
        self.doubts = [doubt for doubt in self.doubts if doubt.about not in known]
        values = {name: value for name, (_, value) in doubts.changing(lesson, self.layout).items()}
        values |= {n: v for n, v in samples[-1].fields.items() if v != samples[-2].fields.get(n)}
        known |= {*self.layout.text, *self.layout.identity, *self.layout.owner, *self.layout.link}
        self.unknown_tags = [
            name for name, value in values.items() if doubts.tagged(name, value) and name not in known
        ]

    def _check_order(self, lesson: Lesson, samples: list[Item]) -> None:
        owned = self.owned(lesson.states[-1])
        for context in (A, B):
            written = [
                s.at for s, write in zip(samples, lesson.written, strict=True) if write.context == context
            ]
            found = [item.at for item in owned[context]]
            if found != written:
                key = "order" if sorted(found) == sorted(written) else "only"
                raise Unavailable(
                    f"the layout does not find the records of {context} as they were written: "
                    f"declare `{key}` under [layout]"
                )

    def _learn_digests(self, samples: list[Item], contexts: list[str]) -> None:
        links, own = (
            self.layout.link,
            [s for s, context in zip(samples, contexts, strict=True) if context == A],
        )
        found = [
            recognised(name, [(s, s.fields.get(name)) for s in samples], self.layout)
            for name, value in samples[-1].fields.items()
            if doubts.tagged(name, value) and name not in self.layout.kept
        ]
        for name, chain in product(links, (own, samples)):
            pairs = [(old, new.fields.get(name)) for old, new in pairwise(chain)]
            digest = None if links[name] else recognised(name, pairs, self.layout)
            found.append(digest)
            if chain is samples and (
                digest or all(old.fields.get(links[name]) == link for old, link in pairs)
            ):
                self.one_chain = True
        self.digests = tuple(filter(None, found))
        cells = (
            cell
            for cell, digest in product(samples[-1].cells, self.digests)
            if f"{digest.name}.".startswith(f"{cell}.")
        )
        self.hashes = ("link", *cells)

    def _heads(self, lesson: Lesson, samples: list[Item], declared: dict[str, Any]) -> list[dict[str, str]]:
        """What may be heads: in the likeliest reading, in the other, and none."""
        seen = [heads.outside(state, self.layout) for state in lesson.states]
        owned = [
            {
                owner: [
                    s
                    for s, w in zip(samples, lesson.written, strict=True)
                    if w.state <= n and owner in (None, w.context)
                ]
                for owner in (A, B, None)
            }
            for n in range(len(seen))
        ]
        for name, rule in declared.get("head", {}).items():
            one_of("head", name, seen[-1])
            heads.parsed(rule)
        fitting = heads.candidates(seen, owned)
        # SQLite's counters for other tables can only look like the number of records.
        own = ":sqlite_sequence.".join(self.layout.table.rsplit(":", 1)) + "."
        fitting = {n: r for n, r in fitting.items() if n.startswith(own) or ":sqlite_sequence." not in n}
        return [*({name: rules[end] for name, rules in fitting.items()} for end in (0, -1)), {}]

    def describe(self) -> str:
        """What was learnt, as lines for store.toml."""
        return f"# No layout was learnt: {self.trouble}" if self.trouble else str(self.layout)

    def records(self, tables: Tables, context: str) -> list[Record]:
        if self.trouble:
            raise Unavailable(self.trouble)
        return super().records(tables, context)

    def rehash(self, tables: Tables) -> None:
        if not self.digests and (why := self._unhashable()):
            raise Unavailable(why)
        super().rehash(tables)

    def _unhashable(self) -> str | None:
        if self.layout.keyed or not self.unknown_tags:
            return None
        return (
            f"{self.unknown_tags[0]} is no digest that the editor can compute: "
            "if it needs a key, declare `keyed = true` under [layout]; else write an editor.py with `rehash`"
        )

    def corroborate(self, case: Case, before: Tables, after: Tables) -> None:
        witness.corroborate(case, before, after, self.texts, self.tamper)

    def doubt(self, case: Case, refusal: Refusal | None) -> str | None:
        if self.trouble or case.edit in ("T9", "T10"):
            return None
        if case.edit in self.outdone or (case.edit == "T7" and "T4" in self.outdone):
            better = self.outdone.get(case.edit) or self.outdone["T4"]
            lines = [line for line in better.splitlines() if line not in self.describe().splitlines()]
            return f"the edit got further with another layout: declare {'; '.join(lines) or 'no `head` or `copies`'} under [layout]"
        for doubt in self.doubts:
            if case.edit in doubt.cases or case.label in doubt.cases:
                return (
                    f"the store noticed, but {doubt.about} {doubt.why}: "
                    "declare it under [layout] as a `head`, or under `ignore` if the store does not depend on it"
                )
        if case.variant == "rehashed":
            return self._unhashable()
        guessed = not self.layout.relabel and not self.dated
        if case == Case("T8") and guessed and refusal != Refusal.INTEGRITY:
            return "the store noticed, but the new metadata may be invalid: declare `relabel` under [layout]"
        return None
