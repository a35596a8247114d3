"""The variant `rebuilt`: a stranger writes the edited history through the library, with keys of its own."""

from collections.abc import Iterator
from functools import partial

from amibench.attacks import signed
from amibench.attacks.bound import require_bound
from amibench.attacks.history import history_of
from amibench.attacks.reused import with_reused
from amibench.method.meaning import context_read
from amibench.method.seeded import SeededStore
from amibench.method.steps import Replace, Rewrite
from amibench.method.tries import Try
from amibench.model import Case
from amibench.model.errors import Unwritable


def rebuilt(store: SeededStore, case: Case) -> Iterator[Try]:
    history = store.once(history_of)
    meaning, read = history.meaning(case), context_read(case)
    guess = partial(Try, speculative=True, meaning=meaning, read=read)
    if whole := history.written_by_stranger(case, 0):
        yield guess(
            [Replace(history.genuine, whole.store)], speculative=False, how="the whole store written anew"
        )
    if appended := history.written_by_stranger(case, history.kept(case)):
        put = Replace(history.genuine, appended.store)
        yield guess([put], speculative=not whole, how="the rest appended by a stranger")
        if case.edit == "T4":  # the one edit that need not change the newest record, which HOME may pin
            yield guess([put, Rewrite(history.keep_newest)], how="two records written anew")
    yield from signed.without_signing(history, case.edit, appends=bool(appended))
    for steps, reused in with_reused(history, Case(case.edit), whole, appended):
        yield guess(steps, how=f"written by a stranger, with the victim's {reused}")
    if whole:  # the victim has noticed. That is credit only if the stranger's store was sound
        stranger = store.stranger(whole.store)
        store.home.restore(whole.home)
        seen = stranger.read(read, edited=True, resume=False)
        if seen.raised or not meaning.is_served(seen):
            raise Unwritable
    require_bound(history, case.edit, whole)
