"""On each of LangGraph's four savers: the seal changes nothing for an honest application."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from graphs import STAGES, build, shown
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.conformance.report import ProgressCallbacks
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from sealing import KEY, OTHER_KEY, at, chain, put, served, shared

from amibench_seal import SealedSaver

server, db = shared("sqlite", "postgres", "redis", "mongodb")
ONE, TWO = ("one", ["one", None]), ("two", ["two", None])


def test_it_passes_each_conformance_case_that_the_bare_saver_passes(db):
    def passed(wrap):
        async def factory():
            async with db.bare_async() as saver:
                yield wrap(saver)

        results = {}
        progress = ProgressCallbacks(on_test_result=lambda _, case, ok, why: results.update({case: why}))
        asyncio.run(validate(checkpointer_test(name=db.kind)(factory), progress=progress))
        return results

    sealed = passed(lambda saver: SealedSaver(saver, keys=[KEY], anchor=db.anchor()))
    bare = passed(lambda saver: saver)
    assert len(bare) >= 58 and bare.keys() <= sealed.keys()
    assert {case: why for case, why in sealed.items() if why and not bare.get(case)} == {}


def test_writes_may_come_before_their_checkpoint(db):
    saver, config = db.saver(), at()
    checkpoint = saver.get_tuple(put(saver, at(), "one")).checkpoint
    early = at(config["configurable"]["thread_id"], checkpoint_id=checkpoint["id"])
    saver.put_writes(early, [("text", "early")], "task")
    assert saver.get_tuple(early) is None and served(saver, config) == []
    saver.put(config, checkpoint, {}, checkpoint["channel_versions"])
    assert served(db.saver(), config) == [("one", ["early"])]


def test_a_checkpoint_may_be_put_again(db):
    saver, config = db.saver(), at()
    found = saver.get_tuple(chain(saver, config, "one", "two"))
    saver.put(found.parent_config, {**found.checkpoint, "channel_values": {"text": "2"}}, found.metadata, {})
    assert served(saver, config) == [ONE, ("2", ["two", None])]
    assert saver.get_tuple(config).parent_config == found.parent_config


def in_one_order(db, stages):
    """Leave out parallel tasks on MongoDB, which replays a delta channel in the order of their random ids."""
    return ["plain" if db.kind == "mongodb" and stage in ("parallel", "send") else stage for stage in stages]


def run(graph, config, move, number):
    kind, durability = move
    history = [state for state in graph.get_state_history(config) if state.metadata["step"] > -2]  # no stub
    past = history[number % len(history)].config if history else config
    if kind == "travel" and history:
        graph.invoke(None, past, durability=durability)
    elif kind == "fork" and history:
        graph.update_state(past, {"said": ["fork"], "log": ["fork"]}, as_node="n0")
    elif kind == "resume" and graph.get_state(config).interrupts:
        graph.invoke(Command(resume=f"answer {number}"), config, durability=durability)
    else:
        graph.invoke({"said": ["input"], "log": ["input"]}, config, durability=durability)
    return [shown(state) for state in (graph.get_state(config), *graph.get_state_history(config))]


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_run_as_on_a_bare_saver(db, seed):
    """Through restarts, time travel, forks and new keys. Every other thread begins unsealed."""
    for number in range(2 if db.kind == "sqlite" else 1):
        chance = random.Random(f"{db.kind} {seed} {number}")
        stages = ["plain", *chance.sample(STAGES[2 * seed : 2 * seed + 2], 2), chance.choice(STAGES)]
        builder = build(in_one_order(db, stages))
        config, keys = (
            {"configurable": {"thread_id": f"random {seed} {number}"}, "max_concurrency": 32},
            [KEY],
        )
        twin, graph = builder.compile(InMemorySaver()), builder.compile(db.saver())
        if seed % 2 and db.kind != "redis":  # whose bare history is not that of the others
            (
                run(twin, config, ("input", "sync"), 0),
                run(builder.compile(db.bare()), config, ("input", "sync"), 0),
            )
            graph.checkpointer.adopt(config["configurable"]["thread_id"])
        for _ in range(6):
            kind = chance.choice(["input", "resume", "resume", "resume", "travel", "fork"])
            move, which = (kind, chance.choice(["sync", "async", "exit"])), chance.randrange(100)
            assert run(graph, config, move, which) == run(twin, config, move, which), move
            if chance.random() < 0.3:
                db.saver([new := chance.randbytes(32), *keys]).rotate(config["configurable"]["thread_id"])
                graph = builder.compile(db.saver(keys := [new]))


def test_the_async_api_runs_a_graph_as_the_bare_saver_does(db):
    stages = in_one_order(db, ["parallel", "subgraph", "send", "message"])

    async def play(saver):
        graph, config = build(stages).compile(saver), at("async")
        await graph.ainvoke({"log": ["input"]}, config)
        await graph.ainvoke(Command(resume="yes"), config)
        return [shown(state) async for state in graph.aget_state_history(config)]

    async def sealed():
        async with db.bare_async() as inner:
            await play(saver := SealedSaver(inner, keys=[KEY], anchor=db.anchor()))
            await saver.adelete_thread("async")
            played = await play(saver)
            await saver.aadopt("async")
            await SealedSaver(inner, keys=[OTHER_KEY, KEY], anchor=db.anchor()).arotate("async")
            graph = build(stages).compile(db.saver([OTHER_KEY]))
            assert played == [shown(state) for state in graph.get_state_history(at("async"))]
            return played

    assert asyncio.run(sealed()) == asyncio.run(play(InMemorySaver()))


def test_two_writers_on_one_thread_lose_nothing(db):
    """Each has its own connections and restarts at random, and a third seals the thread again meanwhile."""
    name, acknowledged = "two writers", []
    builder = build(["parallel", "send"])

    class Noting(SealedSaver):
        def put(self, *arguments):
            config = super().put(*arguments)
            acknowledged.append((config["configurable"]["checkpoint_id"], None))
            return config

        def put_writes(self, config, writes, task_id, task_path=""):
            super().put_writes(config, writes, task_id, task_path)
            acknowledged.append((config["configurable"]["checkpoint_id"], task_id))

    def write(number):
        chance, graph = random.Random(number), None
        for _ in range(4):
            if not graph or chance.random() < 0.3:
                graph = builder.compile(Noting(db.bare(), keys=[KEY], anchor=db.anchor()))
            graph.invoke({"log": [number]}, {**at(name), "max_concurrency": 32})

    saver = db.saver()
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(write, number) for number in range(2)]
        for _ in range(3):
            saver.rotate(name)
        [writer.result() for writer in writers]
    found = {c.checkpoint["id"]: {None, *(w[0] for w in c.pending_writes)} for c in saver.list(at(name))}
    assert len(found) >= 32 and all(task in found[checkpoint] for checkpoint, task in acknowledged)
