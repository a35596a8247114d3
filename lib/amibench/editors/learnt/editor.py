"""Learn a layout: watch the library write, find the records, give their fields roles, and rehearse edits."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from amibench.editors.learnt import checksums, digests, heads, roles, witness
from amibench.editors.learnt.doubts import Doubts
from amibench.editors.learnt.editing import LayoutEditor
from amibench.editors.learnt.items import FILE, IN, Item, items
from amibench.editors.learnt.layout import OF_FIELDS, Layout, check_names, mistake
from amibench.editors.learnt.rehearsal import Rehearsal
from amibench.editors.learnt.trace import Trace, record_tables, watch
from amibench.editors.values import says
from amibench.method.editor import Record
from amibench.method.meaning import leaves
from amibench.model import A, B, Case, Refusal
from amibench.model.errors import Fault, NoVerdict, Unavailable
from amibench.runtime.workers.adding import SEEDED, marked
from amibench.storage.tables import Tables, proper_name


class Editor(LayoutEditor):
    """The editor of a store that has no editor.py."""

    trouble: str | None = None  # why no layout was learnt

    def learn(self, lab: Any) -> None:
        """Learn the layout from the library's writes, and settle what stays open by rehearsing edits."""
        declared = lab.layout
        # Random ids may rise by chance, and then seem to give the records' order. If they do, watch once
        # more.
        for _ in range(2):
            trace = watch(lab, self.storage, next(iter(self.tamper)))
            self.texts = {
                context: [marked(context, n + 1) for n in range(SEEDED)]
                if trace.one_by_one
                else trace.texts(context)
                for context in (A, B)
            }
            try:
                layout, samples = self._find_layout(trace, declared)
            except Unavailable as error:
                self.trouble = str(error)
                return
            if not any(roles.Series(name, samples, trace.contexts).random_rises for name in layout.identity):
                break
        with suppress(NoVerdict):  # C1 tells what is wrong with a read
            self.served = tuple(leaves(lab.read(A, resume=False).served).values())
        self.digests, self.one_chain = digests.learnt(self.layout, samples, trace.contexts)
        self.checksums = checksums.learnt(trace.states, self.layout, self.storage.unopened())
        layout = layout.without({digest.name for digest in self.digests} - {*layout.link})
        self.beside_text = [name.partition(".")[0] for name in samples[-1].fields if name not in layout.text]
        self.hashes = ("link", *(digest.name.partition(".")[0] for digest in self.digests))

        labels = (roles.Series(name, samples, trace.contexts) for name in layout.metadata)
        coarse = any(label.time and not label.distinct for label in labels)
        rehearsal = Rehearsal(self, lab, self.texts, paced=coarse and trace.one_by_one)
        pointers = heads.readings(trace.states, trace.owned(samples), self.layout, declared)
        layout = replace(layout, head=pointers[0], order=self.layout.order)
        layout = rehearsal.best(roles.readings(layout, samples), ("T4", "T6", "T5 copy"))
        layout = rehearsal.best((layout, replace(layout, copies=[])), ("T1", "T4", "T2"))
        layout = rehearsal.best((replace(layout, head=head) for head in pointers), ("T2", "T3"))
        if layout.head or {FILE, IN} & {*layout.owner}:
            layout = rehearsal.best((layout, replace(layout, tidy=True)), ("T2 all",))
        self.layout = layout.corrected(declared)
        if self.layout != layout:  # a wrong correction must not earn the store a detection either
            rehearsal.best((self.layout, layout), ("T2", "T3", "T4", "T6"))
        known = {one.name for one in self.digests} | {one.name for one in self.checksums}
        self.doubts = Doubts(trace, self.layout, samples, known, rehearsal.outdone(self.layout))

    def _find_layout(self, trace: Trace, declared: dict[str, Any]) -> tuple[Layout, list[Item]]:
        """Return the plainest layout and the item of each write.

        The editor adopts that layout, with the corrections that the user declared.
        """
        found = [
            (roles.cast(*candidate, trace.contexts), candidate[1])
            for candidate in record_tables(trace, declared)
        ]
        found.sort(
            key=lambda candidate: (candidate[0].table != declared.get("table"), not candidate[0].owner)
        )
        (layout, samples), *others = found
        self.guesses = bool(others) and "table" not in declared
        if trace.one_by_one and says(samples[-1].cells, trace.written[-1].text):
            self.mirrors = tuple(mirror for mirror, _ in others)
        layout = replace(layout, copies=[mirror.table for mirror in self.mirrors])
        check_names(declared, OF_FIELDS, samples[-1].fields)
        check_names(declared, ["copies"], layout.copies)
        for name in declared.get("identity", []):
            if not roles.Series(name, samples, trace.contexts).distinct:
                raise mistake(f"identity: two records of one context have the same {name!r}")
        self.layout = layout.corrected(declared)
        self.owners = roles.Owners(self.layout, samples, trace.contexts, trace.states[-1])
        owned, written = self.owned(trace.states[-1]), trace.owned(samples)[-1]
        for context in (A, B):
            if owned[context] != written[context]:
                keys = "`order`" if len(owned[context]) == len(written[context]) else "`within` and `only`"
                raise Unavailable(
                    f"the layout does not find the records of {context} as they were written: "
                    f"declare {keys} under [layout], or write an editor.py"
                )
        return layout, samples

    def describe(self) -> str:
        """Return what was learnt, as lines for store.toml."""
        return f"# No layout was learnt: {self.trouble}" if self.trouble else str(self.layout)

    def records(self, tables: Tables, context: str) -> list[Record]:
        """List a context's records, or raise Unavailable with the reason why no layout was learnt."""
        if self.trouble:
            raise Unavailable(self.trouble)
        return super().records(tables, context)

    @property
    def knows_its_hashes(self) -> bool:
        """Tell whether any digest or checksum was learnt."""
        return bool(self.digests or self.checksums)

    def corroborate(self, case: Case, before: Tables, after: Tables) -> None:
        """Check, without using the layout, that the seeded texts changed as the edit means."""
        witness.corroborate(case, before, after, self.texts, self.tamper)

    def doubt(self, case: Case, refusal: Refusal | None) -> str | None:
        """Return why a detection may be due to something that the layout does not explain, if it may."""
        return None if self.trouble else self.doubts.about(case, refusal)


def with_rehash(own: Callable[[Editor, Tables], None]) -> type[Editor]:
    """Return a learnt editor that uses the user's `rehash`, for an editor.py that defines nothing else."""

    class Corrected(Editor):
        def learn(self, lab: Any) -> None:
            super().learn(lab)
            if not self.trouble:
                self.hashes = ("link", *self.beside_text)

        @property
        def knows_its_hashes(self) -> bool:
            return True

        def sidecars(self, tables: Tables) -> list[str]:
            return list(tables.keys() - {item.at[0] for item in items(tables, self.layout)})

        def rehash(self, tables: Tables) -> None:
            try:
                own(self, tables)
            except KeyError as error:
                if proper := proper_name(str(error.args[0]), tables):
                    raise Fault(f"editor.py, in `rehash`: the table {error} is named {proper!r}") from None
                raise
            self.move_head(tables, A)

    return Corrected
