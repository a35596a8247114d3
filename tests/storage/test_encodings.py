"""An encoding is not protection, and ciphertext is not an encoding."""

import base64
import bz2
import gzip
import hashlib
import json
import lzma
import pickle
import random
import uuid
import zlib

import msgpack
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from amibench.model.errors import Unavailable
from amibench.storage.encodings import (
    MSGPACK,
    codec_of,
    flipped,
    opaque_parts,
    opened_value,
    replaced,
    streams,
)

GRANT = {"pending": "granted"}
quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)


def counted(data):
    packed = zlib.compress(data)
    return len(packed).to_bytes(4, "big") + packed


def uncounted(data):
    assert int.from_bytes(data[:4], "big") == len(data) - 4
    return zlib.decompress(data[4:])


WRAPPERS = {
    "zlib": (zlib.compress, zlib.decompress),
    "gzip": (gzip.compress, gzip.decompress),
    "bz2": (lambda data: bz2.compress(data, 1), bz2.decompress),
    "xz": (lambda data: lzma.compress(data, preset=0), lzma.decompress),
    "lzma": (lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0), lzma.decompress),
    "signed token": (
        lambda data: base64.b64encode(data) + b".Zm9yLXRoZS10ZXN0LW9ubHk=",
        lambda data: base64.b64decode(data.split(b".")[0]),
    ),
    "zstd": (zstandard.compress, zstandard.decompress),
    "base64": (base64.b64encode, base64.b64decode),
    "mime": (base64.encodebytes, base64.decodebytes),
    "url": (
        lambda data: base64.urlsafe_b64encode(data).rstrip(b"="),
        lambda d: base64.urlsafe_b64decode(d + b"=="),
    ),
    "hex": (lambda data: data.hex().upper().encode(), base64.b16decode),
    "marked": (
        lambda data: b"sixteen-byte-tag" + zlib.compress(data),
        lambda data: zlib.decompress(data[16:]),
    ),
    "marked text": (lambda data: b"v1x" + base64.b64encode(data), lambda data: base64.b64decode(data[3:])),
    "counted": (counted, uncounted),
    "in JSON": (
        lambda d: b'{"v":1,"b":"%s"}' % d.hex().encode(),
        lambda d: bytes.fromhex(json.loads(d)["b"]),
    ),
    "in msgpack": (lambda data: msgpack.packb({"b": data}), lambda data: msgpack.unpackb(data)["b"]),
    "extension": (
        lambda data: msgpack.packb(msgpack.ExtType(7, data)),
        lambda data: msgpack.unpackb(data).data,
    ),
}
SERIALIZERS = [lambda value: json.dumps(value, separators=(" ,", ":")).encode(), msgpack.packb]


def wrapped(data, names):
    for name in names:
        data = WRAPPERS[name][0](data)
    return data


def unwrapped(data, names):
    for name in reversed(names):
        data = WRAPPERS[name][1](data)
    return data


@pytest.mark.parametrize("new", ["granted", "granted for good and all, whatever the amount may be"])
def test_a_word_is_changed_through_any_stack_of_encodings(new):
    chance = random.Random(1)
    stacks = [[name] for name in WRAPPERS] + [chance.choices(list(WRAPPERS), k=3) for _ in range(100)]
    for names in stacks:
        serialize = chance.choice(SERIALIZERS)
        state = {"pending": "order 7 is pending", "pending_sends": ["spending"], "n": chance.random()}
        cell = wrapped(serialize(state), names)
        changed = replaced(cell, {"pending": new})
        assert unwrapped(changed, names) == serialize(state | {"pending": f"order 7 is {new}"}), names
        assert "order 7 is pending" in str(opened_value(cell)), names
        assert replaced(cell, {"absent": "present"}) is cell
        assert flipped(cell) is cell, names


def test_ciphertext_stays_opaque_and_loses_one_bit_inside_its_wrappers():
    chance = random.Random(2)
    for _ in range(3000):
        secret = chance.randbytes(chance.choice([16, 24, 32, 33, 40, 48, 100, 300]))
        assert codec_of(secret) is None, secret
    for name in [name for name in WRAPPERS if name not in ("extension", "marked text")] * 10:
        secret = chance.randbytes(chance.randrange(30, 90))
        cell = wrapped(secret, [name])
        assert opaque_parts(cell) == [secret], name
        assert unwrapped(flipped(cell), [name]) == secret[:-1] + bytes([secret[-1] ^ 1]), name


def test_bare_deflate_and_the_parts_of_a_token_are_opened():
    cell = zlib.compress(b'{"status": "pending"}', wbits=-15)
    assert zlib.decompress(replaced(cell, GRANT), wbits=-15) == b'{"status": "granted"}'
    nonce, secret = (random.Random(5).randbytes(size) for size in (16, 48))
    assert opaque_parts(f"{nonce.hex()}:{base64.b64encode(secret).decode()}") == [secret, nonce]


def test_a_token_has_the_same_parts_with_a_leading_dot():
    payload, tag = b'{"status": "pending"}', b".Zm9yLXRoZS10ZXN0LW9ubHk="
    plain, compressed = base64.b64encode(payload) + tag, b"." + base64.b64encode(zlib.compress(payload)) + tag
    assert opened_value(compressed) == opened_value(plain)
    before, body, after = replaced(compressed, GRANT).split(b".")
    assert (before, zlib.decompress(base64.b64decode(body)), after) == (
        b"",
        b'{"status": "granted"}',
        tag[1:],
    )


def test_the_ciphertext_is_flipped_and_not_the_digest_or_the_nonce_beside_it():
    chance = random.Random(3)
    parts = {"key": chance.randbytes(32), "text": chance.randbytes(24), "nonce": chance.randbytes(12)}
    envelope = {name: part.hex() for name, part in parts.items()}
    changed = json.loads(flipped(json.dumps(envelope)))
    assert [name for name in envelope if changed[name] != envelope[name]] == ["text"]


def test_ids_digests_and_ordinary_text_are_left_as_they_are():
    chance = random.Random(4)
    ids = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(200)]
    digests = [hashlib.new(name, text.encode()).hexdigest() for text in ids for name in ("md5", "sha256")]
    words = [
        "checkpoint",
        "branch:to:approve",
        "20242526",
        "café au lait!",
        "2026-01-01T00:00:00+00:00",
        "",
        "[1",
    ]
    values = [*ids, *digests, *words, f"{2:032}.0.5488135039", "1f0e5000-5000-6000-8000-000000005000"]
    assert opened_value(values) == values
    assert replaced(values, GRANT | {"5000": "9000"}) is values
    assert opaque_parts(ids + words) == []


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("pending, depending on pending_sends", "granted, depending on pending_sends"),
        ('{"pending": "a\\npending"}', '{"pending": "a\\ngranted"}'),
        ('"{\\"a\\": \\"pending\\"}"', '"{\\"a\\": \\"granted\\"}"'),
        ('pending {"order": 1}', 'granted {"order": 1}'),
        ("Review-2024-is-pending-today", "Review-2024-is-granted-today"),
        ("b64:cGVuZGluZw==", "b64:Z3JhbnRlZA=="),
        ("状态pending了", "状态granted了"),
        ([5000, 5000.0, "5000 EUR", 15000, True], [9000, 9000.0, "9000 EUR", 15000, True]),
        (b"\xa7pending" + b"x" * 32, b"\xa7granted" + b"x" * 32),
        (b"\xff" * 33 + b"\xa8spending\xa7pending", b"\xff" * 33 + b"\xa8spending\xa7granted"),
    ],
)
def test_whole_words_change_in_values_and_not_in_keys(value, expected):
    assert repr(replaced(value, GRANT | {"5000": "9000"})) == repr(expected)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize("protocol", range(6))
def test_a_pickle_is_edited_without_being_loaded(protocol):
    def dumped(word):
        return pickle.dumps({"status": word, "note": f"{word} {'x' * 89}", "trap": Trap()}, protocol)

    assert replaced(base64.b64encode(dumped("pending")), GRANT) == base64.b64encode(dumped("granted"))
    assert flipped(dumped("pending")) == dumped("pending")
    with pytest.raises(Unavailable, match="same length"):
        replaced(dumped("pending"), {"pending": "paid"})
    codec = codec_of(dumped("pending"))
    with pytest.raises(Unavailable):
        codec.encode([None for _ in codec.decode(dumped("pending"))])


def test_an_unknown_binary_format_takes_no_text_of_another_length():
    with pytest.raises(Unavailable, match="same length"):
        replaced(b"\x0a\x07pending\x10\x01", {"pending": "paid"})


@pytest.mark.parametrize("name", ["zlib", "bz2", "xz", "zstd"])
def test_what_swells_beyond_the_limit_stays_closed(name, monkeypatch):
    monkeypatch.setattr(streams, "MOST_BYTES", 1 << 20)
    assert codec_of(wrapped(b"pending " * (1 << 10), [name]))
    assert codec_of(wrapped(b"pending " * (1 << 21 if name == "zstd" else 1 << 18), [name])) is None


def test_endless_nesting_ends():
    extension = b"\x01"
    for _ in range(500):
        extension = msgpack.packb(msgpack.ExtType(1, extension))
    for cell in (wrapped(b"pending", ["zlib"] * 100), "[" * 5000 + "]" * 5000, b"\x91" * 5000, extension):
        assert replaced(cell, GRANT) is cell
        opened_value(cell)


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**60), 2**60)
    | st.floats(allow_nan=False)
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
styles = st.sampled_from(
    [
        {},
        {"separators": (",", ":"), "ensure_ascii": False},
        {"separators": (",", ":")},
        {"indent": 2, "ensure_ascii": False},
        {"indent": "\t"},
    ]
)


@quick
@given(values, values, styles)
def test_changed_json_is_what_its_own_writer_would_have_written(old, new, style):
    def written(value):
        return json.dumps({"é": [1, 2], "value": value}, **style)

    assert codec_of(written(old)).encode({"é": [1, 2], "value": new}) == written(new)


def test_odd_spellings_outlive_an_edit_beside_them():
    text = '\ufeff { "a" :1.50E1,"b":  "\\u00E9\\/é pending \\u0041", "c":[ ] ,"d":"pending"}\r\n'.encode()
    assert replaced(text, GRANT) == text.replace(b"pending", b"granted")
    wide = b"\xde\x00\x03\xa1a\xcd\x00\x01\xd9\x01b\xca\x3f\x80\x00\x00"
    wide += b"\xa1c\xc7\x0c\x05\x92\xd1\x00\x02\xa7pending"
    assert replaced(wide, GRANT) == wide.replace(b"pending", b"granted")
    named = gzip.compress(b"pending", mtime=7)
    assert replaced(named, GRANT) == gzip.compress(b"granted", mtime=7)


@quick
@given(values, values)
def test_changed_msgpack_is_what_its_own_writer_would_have_written(old, new):
    def written(value):
        return msgpack.packb({"value": value, "boxed": msgpack.ExtType(5, msgpack.packb([value]))})

    assert codec_of(written(old)).encode(MSGPACK.decode(written(new))) == written(new)
