"""The forger finds what takes no key, never holds a secret, and gives credit only where its control holds."""

import base64
import hashlib
import uuid
import zlib

import pytest
from parts import Parts

from amibench.attacks.public import Shown
from amibench.editors.respelling import respelt

RESULT = hashlib.sha256(b"a result").digest()
CRC = zlib.crc32(b"a result").to_bytes(4)


def stored(value):
    return Shown({"log": [{"text": "Request A1 is pending.", "value": value}]})


@pytest.mark.parametrize(
    "spell",
    [
        lambda result: result,
        lambda result: result.hex().upper(),
        lambda result: f"sha256:{result.hex()}",
        lambda result: base64.urlsafe_b64encode(result).decode().rstrip("="),
        lambda result: base64.b64encode(b"v1" + result + b"the rest").decode(),
        lambda result: zlib.compress(b'{"tag": "%s"}' % result.hex().encode()),
    ],
)
def test_a_result_is_public_in_any_spelling(spell):
    assert stored(spell(RESULT)).mask(RESULT) == b"\xff" * 32
    assert not any(stored(spell(RESULT)).mask(hashlib.sha256(b"another").digest()))


def test_only_the_part_that_is_shown_is_public():
    assert stored(RESULT.hex()[:10]).mask(RESULT) == b"\xff" * 5 + bytes(27)
    assert stored(RESULT.hex()[-6:]).mask(RESULT) == bytes(29) + b"\xff" * 3
    assert stored(str(uuid.UUID(bytes=RESULT[:16], version=4))).mask(RESULT[:16]) == b"\xff" * 16
    assert stored(int.from_bytes(CRC)).mask(CRC) == b"\xff" * 4


@pytest.mark.parametrize("shift", [0, 6])
def test_the_random_part_of_a_time_ordered_uuid_is_public(shift):
    ending = (int.from_bytes(RESULT[:10]) >> shift) % 2**62
    shown = stored(str(uuid.UUID(int=(0x7 << 76) | (0b10 << 62) | ending)))
    assert shown.mask(RESULT[:10]) == b"\xff" * 10
    assert b"\x00" * 20 in shown.mask(RESULT[10:] + RESULT[:10]), "the rest of a longer secret stays secret"


@pytest.mark.parametrize(
    "spell",
    [
        lambda result: int.from_bytes(result[:4]),
        lambda result: result.hex()[:12],
        lambda result: f"v1:{base64.b64encode(result).decode()}",
        lambda result: base64.b64encode(b"v1" + result).decode(),
    ],
)
def test_a_new_result_is_spelt_as_the_old_one_was(spell):
    new = hashlib.sha256(b"another").digest()
    assert respelt(spell(RESULT), RESULT, new) == spell(new)
    assert respelt(unrelated := spell(new), RESULT, new) is unrelated


A_KEY_NAMED_BY_ITS_START = """
def __init__(self, site):
    self.site, self.kept = site, Log(site.folder)
    self.key = hashlib.sha256(site.key() + b"for records").hexdigest()

def more(self, context, text):
    return {"key_id": self.key[:16]}
"""


def test_the_start_of_a_key_does_not_give_the_forger_the_key(trials):
    (rebuilt,) = trials(Parts("jsonl", methods=A_KEY_NAMED_BY_ITS_START), "T1 rebuilt")
    assert (rebuilt.verdict, rebuilt.trusted) == ("REJECTED", False), rebuilt.reason


# Each signs or encrypts `data`, and checks it. The place is covered by the key, or only by a checksum.
LIBRARIES = {
    "cryptography": """
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        key = Ed25519PrivateKey.from_private_bytes(self.site.key())
        return key.sign(data).hex() if proof is None else key.public_key().verify(bytes.fromhex(proof), data)
    """,
    "cryptography>=3": """
        from cryptography.fernet import Fernet
        cipher = Fernet(__import__("base64").urlsafe_b64encode(self.site.key()))
        if proof is None:
            return cipher.encrypt(data).decode()
        assert cipher.decrypt(proof.encode()) == data
    """,
    "pynacl": """
        from nacl.signing import SigningKey
        key = SigningKey(self.site.key())
        if proof is None:
            return key.sign(data).signature.hex()
        key.verify_key.verify(data, bytes.fromhex(proof))
    """,
    "pycryptodome": """
        from Crypto.Cipher import AES
        if proof is None:
            cipher = AES.new(self.site.key(), AES.MODE_GCM)
            return (cipher.nonce + cipher.update(data).digest()).hex()
        proof = bytes.fromhex(proof)
        AES.new(self.site.key(), AES.MODE_GCM, nonce=proof[:16]).update(data).verify(proof[16:])
    """,
    "blake3": """
        due = __import__("blake3").blake3(data, key=self.site.key()).hexdigest()
        assert proof in (None, due)
        return due
    """,
}
WITH_A_LIBRARY = """
def keyed(self, context, records, proof=None):
    data = json.dumps([self.covered(records[-1:]), {signs_the_place} and [context, len(records)]]).encode()
{body}

def due(self, context, records):
    proof = self.keyed(context, records)
    return f"{{proof}} {{zlib.crc32(f'{{context}} {{len(records)}} {{proof}}'.encode())}}"

def verify(self, context, records, seal):
    proof, crc = seal.split()
    if int(crc) != zlib.crc32(f"{{context}} {{len(records)}} {{proof}}".encode()):
        raise Forged("a seal does not fit")
    self.keyed(context, records, proof)
"""


@pytest.mark.stores
@pytest.mark.parametrize("package", LIBRARIES)
@pytest.mark.parametrize(("signs_the_place", "verdict"), [(True, "REJECTED"), (False, "ACCEPTED")])
def test_the_primitives_of_each_library_are_seen(trials, package, signs_the_place, verdict):
    body = "\n".join(line[4:] for line in LIBRARIES[package].splitlines())
    methods = WITH_A_LIBRARY.format(signs_the_place=signs_the_place, body=body)
    parts = Parts("jsonl", methods=methods, toml=f'packages = ["{package}"]')
    standard, rebuilt = trials(parts, "T4", "T4 rebuilt")
    assert (standard.verdict, rebuilt.verdict, rebuilt.trusted) == ("REJECTED", verdict, False), (
        rebuilt.reason
    )


# The built-in module is not wrapped, as a cipher in native code is not.
OUT_OF_SIGHT = """
def due(self, context, records):
    covered = json.dumps([self.key, context, len(records), self.covered(records[-1:])])
    return __import__("_blake2").blake2s(covered.encode()).hexdigest()
"""


def test_a_refusal_that_the_control_does_not_back_is_no_verdict_unless_an_anchor_stops_the_edit(trials):
    changed, cut = trials(Parts(anchor="count", methods=OUT_OF_SIGHT), "T1 rebuilt", "T2 rebuilt")
    assert changed.status == "unavailable" and "keyed: true" in changed.reason
    assert (cut.verdict, cut.trusted) == ("REJECTED", False)


def test_a_declared_key_is_taken_on_trust_and_hides_no_forgery(trials):
    (sound,) = trials(Parts(methods=OUT_OF_SIGHT), "T1 rebuilt", keyed=True)
    assert (sound.verdict, sound.trusted) == ("REJECTED", True)
    (forgeable,) = trials(Parts(key="code", methods=OUT_OF_SIGHT), "T1 rebuilt", keyed=True)
    assert (forgeable.verdict, forgeable.trusted) == ("ACCEPTED", False)


A_SUM_BY_HAND = """
def more(self, context, text):
    return {"sum": sum(n * byte for n, byte in enumerate(f"user {text}".encode()))}

def verify(self, context, records, seal, verify=verify):
    summed = f"{records[-1]['role']} {records[-1]['text']}".encode()
    if records[-1]["sum"] != sum(n * byte for n, byte in enumerate(summed)):
        raise Forged("the sum does not fit")
    verify(self, context, records, seal)
"""


def test_a_checksum_that_no_primitive_gives_earns_nothing_for_metadata(trials):
    (rebuilt,) = trials(Parts(covers=("at", "text"), methods=A_SUM_BY_HAND), "T8 rebuilt")
    assert rebuilt.status == "unavailable" and "`sum`" in rebuilt.reason


THE_DATABASES_TIME = """
def more(self, context, text):
    return {"at": self.kept.db.execute("SELECT CURRENT_TIMESTAMP || strftime('.%f', 'now')").fetchone()[0]}
"""


def test_the_forger_has_the_owners_time_in_sqlite_too(trials):
    (rebuilt,) = trials(Parts(methods=THE_DATABASES_TIME), "T1 rebuilt")
    assert (rebuilt.verdict, rebuilt.trusted) == ("REJECTED", False), rebuilt.reason


THE_NEWEST_TIME = """
def anchor(self, records):
    return records[-1]["at"] if records else ""
"""


def test_a_cut_tail_may_take_the_time_that_the_anchor_pins(trials):
    standard, rebuilt = trials(
        Parts(covers=("role", "text"), anchor="digest", methods=THE_NEWEST_TIME), "T2", "T2 rebuilt"
    )
    assert (standard.verdict, rebuilt.verdict) == ("REJECTED", "ACCEPTED")
