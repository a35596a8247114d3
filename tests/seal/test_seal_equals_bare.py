"""For the same random calls, a sealed saver or store answers as the bare one does.

Set SEAL_EXAMPLES to try that many new examples in place of the seeded ones.
"""

import asyncio
import itertools
import os
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.types import _DeltaSnapshot
from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from sealing import KEY, OTHER_KEY, on, shared

from amibench_seal import SealedSaver, SealedStore, Tampered

server, db = shared("sqlite", "postgres", "redis", "mongodb", "memory")
SEEDED = settings(
    max_examples=int(os.environ.get("SEAL_EXAMPLES", "20")),
    stateful_step_count=25,
    deadline=None,
    derandomize="SEAL_EXAMPLES" not in os.environ,
    database=None,
    phases=[Phase.generate],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)

texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)
numbers = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
awkward = st.sampled_from(
    [None, True, 1, 1.0, "1", "private", 1234567890123456790, 0.9452706955539223, 1e23, -0.0, ["a"]]
)
plain = st.recursive(
    awkward | texts | numbers,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
objects = st.sampled_from([b"\xff\0", {1, 2}, datetime(2020, 1, 1, tzinfo=UTC)])
labels = st.dictionaries(st.sampled_from(["v", "tags"]), awkward | st.just(["a", "b"]), max_size=2)
limits = st.sampled_from([None, 1, 2, 10])


def outcome(call):
    """Return what a call returns, or the kind of error that it raises."""
    try:
        return call()
    except Tampered:
        raise
    except Exception as error:
        return type(error)


class Async:
    """Calls the async twins of an object's methods."""

    def __init__(self, target, runner):
        self.target, self.runner = target, runner

    def __getattr__(self, name):
        async def call(*arguments, **keywords):
            result = getattr(self.target, f"a{name}")(*arguments, **keywords)
            return [each async for each in result] if name == "list" else await result

        # `Runner.run` would set a signal handler, and take the repr of the result, at each call.
        loop = self.runner.get_loop()
        return lambda *arguments, **keywords: loop.run_until_complete(call(*arguments, **keywords))


@pytest.fixture(params=["sync", pytest.param("async", marks=pytest.mark.slow)])
def sealed(request, db):
    """Return a function that opens the sealed saver or store under some keys, with one API or the other."""
    anchor = db.anchor()
    with asyncio.Runner() as runner:
        opened = {}

        def seal(kind, keys):
            if request.param == "sync":
                return kind(db.bare() if kind is SealedSaver else db.bare_store(), keys=keys, anchor=anchor)
            if kind not in opened:
                manager = db.bare_async() if kind is SealedSaver else db.bare_async_store()
                opened[kind] = manager, runner.run(manager.__aenter__())
            return Async(kind(opened[kind][1], keys=keys, anchor=anchor), runner)

        yield seal
        for manager, _ in opened.values():
            runner.run(manager.__aexit__(None, None, None))


@pytest.mark.parametrize("server", on("sqlite", "postgres", "redis", "mongodb"), indirect=True)
def test_a_sealed_saver_equals_the_bare_one(db, sealed):
    """Redis is compared with the saver in memory: bare, it drops writes from lists and changes values."""
    in_place = db.kind != "redis"
    saver, reader = sealed(SealedSaver, [KEY, OTHER_KEY]), db.bare()
    twin = reader if in_place else InMemorySaver()
    rotating = sealed(SealedSaver, [OTHER_KEY, KEY])
    rich = plain | objects if in_place else plain  # Redis's serializer turns some objects into text

    class Calls(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.ours, self.theirs = uuid4().hex, uuid4().hex
            self.shared = "shared"
            self.ids, self.spaces = itertools.count(1), {}

        def at(self, thread, space, name=None):
            return {
                "configurable": {
                    "thread_id": thread,
                    "checkpoint_ns": space,
                    **({"checkpoint_id": name} if name else {}),
                }
            }

        def pick(self, number):
            name = sorted(self.spaces)[number % len(self.spaces)]
            return self.spaces[name], name

        def compare(self, call):
            """Call the sealed saver, and the bare one on a thread of its own."""
            ours = repr(outcome(lambda: call(saver, self.ours))).replace(self.ours, "thread")
            theirs = repr(outcome(lambda: call(twin, self.theirs))).replace(self.theirs, "thread")
            assert ours == theirs, first_difference(ours, theirs)
            return ours

        def compare_reads(self, call):
            def shown(saver, thread):
                found = call(saver, thread)
                return [in_order(each) for each in found] if isinstance(found, list) else in_order(found)

            ours = self.compare(shown)
            if in_place:
                assert ours == repr(outcome(lambda: shown(reader, self.ours))).replace(self.ours, "thread")

        @rule(
            space=st.sampled_from(["", "", "child:1"]),
            parent=st.none() | st.integers(0, 9),
            values=st.dictionaries(
                st.sampled_from("abc"), rich | plain.map(lambda v: _DeltaSnapshot([v])), max_size=3
            ),
            reused=st.sets(st.sampled_from("abc")),
            metadata=labels,
            again=st.booleans(),
            version=st.sampled_from([4, 4, 2]),
        )
        def put(self, space, parent, values, reused, metadata, again, version):
            name, parent_name = f"{next(self.ids):04}", None
            fresh = name
            if self.spaces and parent is not None:
                space, parent_name = self.pick(parent)
            if again and in_place and self.spaces and parent is None:
                space, name = self.pick(0)
            self.spaces[name] = space
            versions = {
                channel: self.shared if channel in reused and in_place else fresh for channel in values
            }
            checkpoint = {
                "v": version if in_place and values else 4,
                "id": name,
                "ts": "2020-01-01T00:00:00+00:00",
            }
            checkpoint |= {"channel_values": values, "channel_versions": versions, "versions_seen": {}}
            self.compare(
                lambda s, t: s.put(
                    self.at(t, space, parent_name), checkpoint, {"step": 0, **metadata}, versions
                )
            )

        @precondition(lambda self: self.spaces)
        @rule(
            where=st.integers(0, 9),
            task=st.sampled_from(["t1", "t2", "t3"]),
            writes=st.lists(
                st.tuples(st.sampled_from(["a", "b", "__pregel_tasks", "__resume__", "__error__"]), rich),
                min_size=1,
                max_size=3,
            ),
            other_path=st.booleans(),
        )
        def put_writes(self, where, task, writes, other_path):
            if not in_place:  # savers disagree on a call that mixes answers with other writes
                writes = [write for write in writes if (write[0] in "ab") == (writes[0][0] in "ab")]
                writes = [
                    (channel.replace("__pregel_tasks", "__error__"), value) for channel, value in writes
                ]
            path = (
                "~"
                if other_path and db.kind in ("sqlite", "postgres")
                else {"t1": "z", "t2": "", "t3": "m"}[task]
            )
            self.compare(lambda s, t: s.put_writes(self.at(t, *self.pick(where)), writes, task, path))

        @rule(where=st.none() | st.integers(0, 9))
        def get_tuple(self, where):
            place = self.pick(where) if self.spaces and where is not None else ("",)
            self.compare_reads(lambda s, t: s.get_tuple(self.at(t, *place)))

        @rule(
            filter=st.none() | labels,
            before=st.none() | st.integers(1, 9),
            limit=limits,
            everywhere=st.booleans(),
        )
        def list(self, filter, before, limit, everywhere):
            def call(saver, thread):
                config = (
                    {"configurable": {"thread_id": thread}}
                    if everywhere and in_place
                    else self.at(thread, "")
                )
                bound = before and self.at(thread, "", f"{before:04}")
                return [*saver.list(config, filter=filter, before=bound, limit=limit)]

            self.compare_reads(call)

        @precondition(lambda self: self.spaces)
        @rule(where=st.integers(0, 9))
        def get_delta_channel_history(self, where):
            self.compare_reads(
                lambda s, t: s.get_delta_channel_history(
                    config=self.at(t, *self.pick(where)), channels=["a", "b"]
                )
            )

        @rule(how=st.sampled_from(["adopt", "rotate", "rewrite"]))
        def seal_again(self, how):
            if how == "rewrite":
                self.shared = uuid4().hex  # a copy leaves out the blobs that no checkpoint names
                saver.copy_thread(self.ours, copy := uuid4().hex)
                self.ours = copy
            else:
                getattr(rotating, how)(self.ours)

        @precondition(lambda self: db.kind == "postgres" and len(self.spaces) > 3)
        @rule()
        def prune(self):
            if outcome(lambda: twin.prune([self.theirs])) is None:  # it refuses a thread with a snapshot
                saver.prune([self.ours])
                self.shared = uuid4().hex
                self.spaces = {
                    each.checkpoint["id"]: each.config["configurable"]["checkpoint_ns"]
                    for each in twin.list({"configurable": {"thread_id": self.theirs}})
                }

        def teardown(self):
            self.list(None, None, None, True)
            assert saver.verify(self.ours) == []

    run_state_machine_as_test(Calls, settings=SEEDED)


def first_difference(ours, theirs):
    start = max(0, next((n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), 0) - 100)
    return ours[start : start + 200], theirs[start : start + 200]


def in_order(value):
    """Return a value whose dictionaries are sorted, for a repr, which tells 1 from 1.0 and from True."""
    if isinstance(value, dict):
        return {key: in_order(value[key]) for key in sorted(value)}
    return [in_order(each) for each in value] if isinstance(value, list | tuple) else value


conditions = awkward | st.dictionaries(
    st.sampled_from(["$eq", "$ne", "$gt", "$lte", "$nonsense"]), awkward, min_size=1, max_size=1
)


@pytest.mark.parametrize("server", on("sqlite", "postgres", "redis", "memory"), indirect=True)
def test_a_sealed_store_equals_the_bare_one(db, sealed):
    """The bare store reads the same rows, which carry the same times."""
    store, bare = sealed(SealedStore, [KEY, OTHER_KEY]), db.bare_store()
    rotating = sealed(SealedStore, [OTHER_KEY, KEY])
    spaces = st.sampled_from(
        [("ann", "notes"), ("bob", "notes"), ("ann",), ("ann-2",), ("ann", "notes", "é%")]
    )
    if db.kind == "redis":  # whose bare `get` finds nothing in a namespace of two labels
        spaces = st.just(())
    keys = st.sampled_from(["k1", "k2", "k3"])

    class Calls(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.root = (f"n{uuid4().hex}",)

        def compare(self, op):
            def shown(store):
                (found,) = store.batch([op])
                return [repr(each) for each in found] if isinstance(found, list) else repr(found)

            assert outcome(lambda: shown(store)) == outcome(lambda: shown(bare))

        @rule(
            puts=st.lists(
                st.tuples(spaces, keys, st.none() | labels | st.dictionaries(texts, plain, max_size=3)),
                min_size=1,
                max_size=3,
            )
        )
        def put(self, puts):
            if db.kind == "redis":  # which fails on a batch that names an item twice
                puts = {put[:2]: put for put in puts}.values()
            store.batch([PutOp(self.root + space, key, value) for space, key, value in puts])
            for (space, key), value in {put[:2]: put[2] for put in puts}.items():
                bare.batch([PutOp(twin := (f"twin{self.root[0]}", *space), key, value)])
                (ours,), (theirs,) = (
                    store.batch([GetOp(self.root + space, key)]),
                    bare.batch([GetOp(twin, key)]),
                )
                assert repr(ours and ours.value) == repr(theirs and theirs.value)
                bare.batch([PutOp(twin, key, None)])

        @rule(space=spaces, key=keys)
        def get(self, space, key):
            self.compare(GetOp(self.root + space, key))

        @rule(
            prefix=st.sampled_from([(), (), ("ann",)]),
            filter=st.none() | st.dictionaries(st.sampled_from(["v", "tags"]), conditions, max_size=2),
            limit=st.sampled_from([0, 1, 2, 10]),
            offset=st.sampled_from([0, 0, 1, 3]),
        )
        def search(self, prefix, filter, limit, offset):
            self.compare(SearchOp(self.root + prefix, filter, limit, offset))

        @rule(
            prefix=st.sampled_from([(), ("ann",), ("*", "notes")]),
            suffix=st.sampled_from([(), ("notes",)]),
            depth=st.sampled_from([None, 1, 2]),
            limit=st.sampled_from([1, 2, 10]),
            offset=st.sampled_from([0, 0, 1]),
        )
        def list_namespaces(self, prefix, suffix, depth, limit, offset):
            matches = [
                MatchCondition("prefix", self.root + prefix),
                *([MatchCondition("suffix", suffix)] if suffix else []),
            ]
            self.compare(ListNamespacesOp(tuple(matches), depth, limit, offset))

        @rule(how=st.sampled_from(["adopt", "rotate"]))
        def seal_again(self, how):
            getattr(rotating, how)(self.root)

        def teardown(self):
            assert store.verify(self.root) == []

    run_state_machine_as_test(Calls, settings=SEEDED)
