"""What a sealed saver refuses, beyond the workbench's own edits, and how it is looked after."""

import asyncio
import pickle
from dataclasses import dataclass
from typing import Annotated, TypedDict

import pytest
from graphs import build
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from sealing import KEY, OTHER_KEY, Database, at, chain, fresh, put, served

from amibench_seal import SealedSaver, Tampered

lite = fresh()
A, B = at("A"), at("B")
ONE, TWO = ("one", ["one", None]), ("two", ["two", None])
NEWEST = "checkpoint_id = (SELECT max(checkpoint_id) FROM checkpoints)"
OLDEST = NEWEST.replace("max", "min")


def test_each_stored_cell_that_the_inner_saver_returns_is_covered(lite):
    saver = lite.saver()
    chain(saver, A, "one", "two")
    restore = lite.backup()
    edits = [
        *(
            f"UPDATE checkpoints SET {c} = {c} || 'x'"
            for c in ("thread_id", "checkpoint_ns", "checkpoint_id")
        ),
        *(f"UPDATE writes SET {c} = {c} || 'x'" for c in ("checkpoint_id", "task_id", "channel", "type")),
        "UPDATE checkpoints SET parent_checkpoint_id = NULL",
        "UPDATE checkpoints SET parent_checkpoint_id = x'00'",
        "UPDATE checkpoints SET metadata = '{}'",
        "UPDATE checkpoints SET metadata = 'not JSON'",
        "UPDATE checkpoints SET checkpoint = replace(checkpoint, 'two', 'owt')",
        "UPDATE checkpoints SET checkpoint = NULL",
        "UPDATE checkpoints SET checkpoint = (SELECT checkpoint FROM checkpoints ORDER BY checkpoint_id)",
        "UPDATE writes SET value = (SELECT max(value) FROM writes)",
        "UPDATE writes SET idx = 5 - idx",
        "UPDATE writes SET task_path = 'z' WHERE idx = 0",
        "DELETE FROM writes",
        "DELETE FROM checkpoints",
    ]
    for edit in edits:
        lite.sql(edit)
        for read in (saver.get_tuple, lambda config: list(saver.list(config))):
            with pytest.raises(Tampered, match=r"^thread 'A': ") as alarm:
                read(A)
            assert KEY.hex() not in str(alarm.value)
        restore()
        assert served(saver, A) == [ONE, TWO]


def test_a_filter_a_limit_or_an_id_cannot_hide_a_deletion(lite):
    saver = lite.saver()
    first = chain(saver, A, "one")
    last = chain(saver, first, "two")
    lite.sql(f"DELETE FROM checkpoints WHERE {OLDEST}")
    assert len(list(saver.list(A, limit=1))) == 1
    for read in (
        lambda: saver.get_tuple(first),
        lambda: list(saver.list(A, before=last, limit=1)),
        lambda: list(saver.list(A, filter={"run_id": "A one"})),
        lambda: list(saver.list(None)),
    ):
        with pytest.raises(Tampered, match="is missing"):
            read()
    lite.sql("DELETE FROM checkpoints")
    with pytest.raises(Tampered, match="is missing"):
        list(saver.list(None))


def test_a_thread_that_was_never_sealed_is_refused_until_it_is_adopted(lite):
    chain(lite.bare(), A, "one", "two")
    saver = lite.saver()
    for read in (lambda: saver.get_tuple(A), lambda: list(saver.list(None))):
        with pytest.raises(Tampered, match="never adopted"):
            read()
    saver.adopt("A")
    assert served(saver, A) == [ONE, TWO] and saver.threads() == ["A"]


def test_a_restored_backup_is_refused_until_it_is_adopted(lite):
    saver = lite.saver()
    first = chain(saver, A, "one")
    backup = lite.backup()
    chain(saver, first, "two")
    later = lite.backup()
    backup()
    with pytest.raises(Tampered, match="is missing"):
        saver.get_tuple(A)
    saver.adopt("A")
    assert served(saver, A) == [ONE]
    later()
    with pytest.raises(Tampered):
        saver.get_tuple(A)


@pytest.mark.parametrize(
    "seal_again",
    [
        lambda saver: saver.rotate("A"),
        lambda saver: saver.prune(["A"]),
        lambda saver: saver.copy_thread("A", "B"),
        lambda saver: saver.copy_thread("B", "A"),
        lambda saver: saver.delete_for_runs(["A one"]),
        lambda saver: put(saver, A, "three"),
    ],
)
def test_nothing_but_adopt_seals_an_edit(lite, seal_again):
    saver = lite.saver()
    chain(saver, A, "one", "two")
    lite.sql(f"UPDATE checkpoints SET metadata = '{{}}' WHERE {NEWEST}")
    with pytest.raises(Tampered, match="was changed"):
        seal_again(saver)
        list(saver.list(A))
    assert served(saver, B) == []
    saver.delete_thread("A")
    assert served(saver, A) == [] and saver.threads() == []


@pytest.mark.parametrize("erase", [lambda s: s.delete_thread("A"), lambda s: s.prune(["A"])])
def test_what_was_erased_cannot_come_back(lite, erase):
    saver = lite.saver()
    chain(saver, A, "one", "two")
    backup = lite.backup()
    erase(saver)
    backup()
    with pytest.raises(Tampered):
        saver.get_tuple(A)


def test_an_earlier_version_of_a_checkpoint_is_refused(lite):
    saver = lite.saver()
    found = saver.get_tuple(put(saver, A, "one"))
    backup = lite.backup()
    saver.put(A, {**found.checkpoint, "channel_values": {"text": "two"}}, {}, {})
    backup()
    with pytest.raises(Tampered, match="rolled back"):
        saver.get_tuple(A)


@pytest.mark.parametrize("column", ["thread_id", "checkpoint_ns"])
def test_a_genuine_row_is_refused_in_another_thread_or_namespace(lite, column):
    saver = lite.saver()
    put(saver, A, "one")
    lite.sql(f"UPDATE checkpoints SET {column} = 'B'")
    with pytest.raises(Tampered, match=r"forged|never adopted"):
        saver.get_tuple({"configurable": {**A["configurable"], column: "B"}})


@pytest.mark.parametrize(
    ("table", "change"),
    [
        ("checkpoints", "checkpoint_id = '0'"),
        ("writes", "task_id = 'other'"),
        ("writes", "idx = idx + 2"),
    ],
)
def test_a_copy_of_a_genuine_row_is_refused_in_any_other_place(lite, table, change):
    chain(saver := lite.saver(), A, "one", "two")
    lite.sql(f"CREATE TABLE copy AS SELECT * FROM {table} WHERE {OLDEST}")
    lite.sql(f"UPDATE copy SET {change}")
    lite.sql(f"INSERT INTO {table} SELECT * FROM copy")
    with pytest.raises(Tampered, match="forged"):
        list(saver.list(A))


def test_a_record_is_verified_as_the_one_that_was_asked_for(lite):
    """Redis finds a record by its key, and reports the id that lies inside."""

    class Misfiled(InMemorySaver):
        def get_tuple(self, config):
            return super().get_tuple(A)

    put(saver := SealedSaver(Misfiled(), keys=[KEY], anchor=lite.anchor()), A, "one")
    with pytest.raises(Tampered, match="'other' is forged"):
        saver.get_tuple(at("A", checkpoint_id="other"))


def test_another_deployment_with_the_same_key_is_refused(lite, tmp_path_factory):
    chain(lite.saver(), A, "one")
    other = Database("sqlite", tmp_path_factory.mktemp("other"))
    with other.stack, pytest.raises(Tampered, match="never adopted"):
        SealedSaver(lite.bare(), keys=[KEY], anchor=other.anchor()).get_tuple(A)


def test_of_repeated_writes_the_first_stands_but_of_answers_the_last(lite):
    saver = lite.saver()
    config = put(saver, A, "one")
    for number in range(12):
        saver.put_writes(config, [("__resume__", number)], "z", "first")
        saver.put_writes(config, [("text", number)], "z", "first")
    saver.put_writes(config, [("text", "other")], "a", "second")
    assert served(saver, A) == [("one", [11, 0, "other"])]
    saver.adopt("A")
    assert served(saver, A) == [("one", [11, 0, "other"])]


def test_a_delta_channel_never_loses_its_past(lite):
    saver = lite.saver()
    graph = build(["plain", "plain"]).compile(saver)
    graph.invoke({"log": ["input"]}, A, durability="sync")
    with pytest.raises(NotImplementedError, match="DeltaChannel"):
        saver.prune(["A"])
    head = saver.get_tuple(A)
    with pytest.raises(ValueError, match="is not stored"):
        saver.put(at("A", checkpoint_id="failed"), empty_checkpoint(), head.metadata, {})
    parent = head.parent_config["configurable"]["checkpoint_id"]
    lite.sql("DELETE FROM checkpoints WHERE checkpoint_id = ?", parent)
    with pytest.raises(Tampered, match="is missing"):
        graph.get_state(A)


def test_a_join_that_langgraph_changed_while_its_put_waited_is_saved_as_it_was(lite):
    saver, config = lite.saver(), A
    for seen, changed, saved in (set(), True, set()), ({"late"}, False, set()), ({"a"}, True, {"a"}):
        checkpoint = {**empty_checkpoint(), "channel_values": {"join:a+b:c": seen}}
        config = saver.put(config, checkpoint, {}, {"join:a+b:c": 1} if changed else {})
        assert saver.get(config)["channel_values"] == {"join:a+b:c": saved}


def test_a_transcript_channel_is_refused(lite):
    class State(TypedDict):
        messages: Annotated[list, TranscriptChannel(list)]

    graph = StateGraph(State).add_node("node", lambda state: None).add_edge(START, "node")
    with pytest.raises(NotImplementedError, match="TranscriptChannel"):
        graph.compile(lite.saver()).invoke({"messages": ["hello"]}, A)


def test_keys_rotate(lite):
    chain(lite.saver([OTHER_KEY]), A, "one")
    saver = lite.saver([KEY, OTHER_KEY])
    chain(saver, saver.get_tuple(A).config, "two")
    assert served(saver, A) == [ONE, TWO]
    for keys in ([KEY], [OTHER_KEY]):
        with pytest.raises(Tampered, match="a key that is not among"):
            served(lite.saver(keys), A)
    saver.rotate("A")
    assert served(lite.saver([KEY]), A) == [ONE, TWO]


def test_with_an_encrypted_serializer_the_store_and_the_anchor_hold_no_text(lite):
    class Reversing:
        def encrypt(self, plaintext):
            return "reversed", plaintext[::-1]

        def decrypt(self, name, ciphertext):
            return ciphertext[::-1]

    serde = EncryptedSerializer(Reversing())
    lite.bare(serde=serde).put_writes(put(lite.bare(serde=serde), A, "secret"), [("text", "secret")], "task")
    saver = lite.saver(serde=serde)
    saver.adopt("A")
    saver.put_writes(put(saver, saver.get_tuple(A).config, "secret too"), [("text", "secret")], "task")
    assert [text for text, _ in served(saver, A)] == ["secret", "secret too"]
    for kind, data in lite.sql(
        "SELECT type, checkpoint FROM checkpoints UNION SELECT type, value FROM writes"
    ):
        assert kind.endswith("+reversed") and b"secret" not in data
    assert not any(b"secret" in file.read_bytes() for file in lite.folder.glob("anchor*") if file.is_file())
    lite.sql("UPDATE writes SET type = ?, value = ?", *JsonPlusSerializer().dumps_typed("plaintext"))
    with pytest.raises(Tampered):
        saver.get_tuple(A)


BUILT = []


@dataclass
class Payload:
    text: str

    def __post_init__(self):
        BUILT.append(self.text)

    def __reduce__(self):
        return Payload, (self.text,)


@pytest.mark.parametrize("kind", ["msgpack", "pickle"])
def test_nothing_is_built_from_bytes_that_are_not_verified(lite, kind):
    serde = JsonPlusSerializer(pickle_fallback=True, allowed_msgpack_modules=[])
    saver = lite.saver(serde=serde).with_allowlist([(__name__, "Payload")])
    saver.put_writes(put(saver, A, "one"), [("text", payload := Payload("ours"))], "task")
    assert served(saver, A) == [("one", [payload])]
    data = pickle.dumps(Payload("theirs")) if kind == "pickle" else serde.dumps_typed(Payload("theirs"))[1]
    BUILT.clear()
    lite.sql("UPDATE writes SET type = ?, value = ?", kind, data)
    with pytest.raises(Tampered, match="was changed"):
        saver.get_tuple(A)
    assert BUILT == []


def test_a_closed_connection_is_no_alarm(lite):
    async def read():
        async with lite.bare_async() as inner:
            saver = SealedSaver(inner, keys=[KEY], anchor=lite.anchor())
        await saver.aget_tuple(A)

    with pytest.raises(ValueError, match="onnection"):
        asyncio.run(read())


def test_what_would_delete_behind_the_seal_is_refused(lite):
    for inner in (
        type("Expiring", (InMemorySaver,), {"ttl": 60})(),
        type("Expiring", (InMemorySaver,), {"ttl_config": {"default_ttl": 1}})(),
        type("ShallowSaver", (InMemorySaver,), {})(),
    ):
        with pytest.raises(ValueError, match="delet"):
            SealedSaver(inner, keys=[KEY], anchor=lite.anchor())
