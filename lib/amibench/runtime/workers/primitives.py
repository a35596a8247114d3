"""Wraps the digests, checksums, MACs, signatures, ciphers and random sources that a library may call.

Only the forger's workers install the wrappers, before they import the library. While a tape runs, each
result passes through it, and the tape may give the library another one. No read that gives a verdict is
ever made in such a worker.
"""

import os
import random
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from importlib import import_module
from typing import Any

from amibench.runtime.workers.tape import Input, Tape

_HASHES = "md5 sha1 sha224 sha256 sha384 sha512 sha3_224 sha3_256 sha3_384 sha3_512 shake_128 shake_256"
_HAZMAT = "cryptography.hazmat.primitives"
_PYCRYPTODOME = {
    **dict.fromkeys(("Cipher.AES", "Cipher.ChaCha20", "Cipher.ChaCha20_Poly1305"), "new"),
    **dict.fromkeys(("Hash.HMAC", "Hash.CMAC", "Hash.BLAKE2b", "Hash.BLAKE2s", "Hash.MD5"), "new"),
    **dict.fromkeys(("Hash.SHA1", "Hash.SHA256", "Hash.SHA512", "Hash.SHA3_256", "Signature.eddsa"), "new"),
}
_XXHASH = [
    f"xxh{bits}{form}"
    for bits in ("32", "64", "128", "3_64", "3_128")
    for form in ("", "_digest", "_hexdigest", "_intdigest")
]
# The names to wrap in each module. A module or a name that is not installed is passed over.
PRIMITIVES = {
    "hashlib": f"new blake2b blake2s pbkdf2_hmac scrypt {_HASHES}",
    "hmac": "new digest HMAC",
    "zlib": "crc32 adler32",
    "binascii": "crc32 crc_hqx",
    "blake3": "blake3",
    "xxhash": " ".join(_XXHASH),
    "cryptography.fernet": "Fernet",
    f"{_HAZMAT}.hashes": "Hash",
    f"{_HAZMAT}.hmac": "HMAC",
    f"{_HAZMAT}.ciphers.aead": "AESGCM AESGCMSIV AESSIV AESCCM AESOCB3 ChaCha20Poly1305",
    f"{_HAZMAT}.asymmetric.ec": "derive_private_key",
    f"{_HAZMAT}.asymmetric.ed25519": (
        "Ed25519PrivateKey.from_private_bytes Ed25519PublicKey.from_public_bytes"
    ),
    f"{_HAZMAT}.serialization": (
        "load_pem_private_key load_der_private_key load_pem_public_key load_der_public_key"
    ),
    **{
        f"{top}.{module}": names
        for top in ("Crypto", "Cryptodome")
        for module, names in _PYCRYPTODOME.items()
    },
    "nacl.bindings": (
        "crypto_sign crypto_sign_open crypto_sign_seed_keypair crypto_hash_sha256 crypto_hash_sha512"
        " crypto_generichash_blake2b_salt_personal crypto_secretbox crypto_secretbox_open"
        " crypto_secretbox_easy crypto_secretbox_open_easy crypto_aead_xchacha20poly1305_ietf_encrypt"
        " crypto_aead_xchacha20poly1305_ietf_decrypt"
    ),
}
# These verify or decrypt an earlier result. The forger's keys fit only the results that it made itself.
_CHECKS = re.compile(r"verify|decrypt|_open|_public_key$|from_public")
# These modules hash only to name an agent's tasks. Repairing such hashes would double the tries for nothing.
_AGENT_FRAMEWORKS = ("langgraph.pregel.",)

tape: Tape | None = None  # set in the process that answers a request


class _Running(threading.local):
    """The primitive that this thread is inside. Those that it calls in turn are part of it."""

    input: Input | None = None


_running = _Running()


def install() -> None:
    """Put the wrappers in place. They change nothing until `tape` is set."""
    os.urandom = random._urandom = _wrap_random_source(os.urandom)  # type: ignore[attr-defined]
    for module, names in PRIMITIVES.items():
        for name in names.split():
            with suppress(ImportError, AttributeError):
                *way, last = name.split(".")
                holder = reduce(getattr, way, import_module(module))
                setattr(holder, last, _Function(getattr(holder, last), f"{module}.{name}"))
    with suppress(ImportError):
        _draw_keys_from_the_random_source()


def _wrap_random_source(urandom: Callable[[int], bytes]) -> Callable[[int], bytes]:
    """Wrap `os.urandom`, so that it draws from the tape while one runs."""

    def draw(size: int) -> bytes:
        if tape is None:
            return urandom(size)
        drawn = tape.draw(size, urandom)
        if _running.input:  # a nonce that a cipher draws for itself is one of its inputs
            _running.input.add(drawn, keyed=False)
        return drawn

    return staticmethod(draw)  # like a built-in, it must not become a method of a class that holds it


def _draw_keys_from_the_random_source() -> None:
    """Make `cryptography` draw its keys where the tape sees it, so that they are the same in each run."""
    ed25519, ec = (import_module(f"{_HAZMAT}.asymmetric.{name}") for name in ("ed25519", "ec"))
    signer = ed25519.Ed25519PrivateKey
    signer.generate = staticmethod(lambda: signer.from_private_bytes(os.urandom(32)))

    def generate_private_key(curve: Any, backend: Any = None) -> Any:
        return ec.derive_private_key(1 + int.from_bytes(os.urandom(curve.key_size // 8 - 1)), curve)

    vars(ec)["generate_private_key"] = generate_private_key
    aead = import_module(f"{_HAZMAT}.ciphers.aead")
    for cipher in vars(aead).values():
        if isinstance(cipher, _Function):
            vars(cipher)["generate_key"] = lambda bit_length=256: os.urandom(bit_length // 8)


class _Function:
    """Stands for a function that computes a result, or for a function or class that makes an object."""

    def __init__(self, real: Any, name: str) -> None:
        self.__wrapped__, self._name = real, name

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if sys._getframe(1).f_globals.get("__name__", "").startswith(_AGENT_FRAMEWORKS):
            return self.__wrapped__(*arguments, **keywords)
        return _call(self.__wrapped__, self._name, Input(), arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    # The rest lets it be used as the class that it may stand for.

    def __instancecheck__(self, instance: Any) -> bool:
        return isinstance(instance, self.__wrapped__)

    def __mro_entries__(self, bases: Any) -> tuple[type]:
        return (self.__wrapped__,)

    def __or__(self, other: Any) -> Any:
        return self.__wrapped__ | _unwrap(other)

    __ror__ = __or__


class _Object:
    """Stands for a hash, a cipher or a key. Its input is all that it has been given so far."""

    def __init__(self, real: Any, given: Input) -> None:
        self.__wrapped__, self._input = real, given

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for isinstance
        return type(self.__wrapped__)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.__wrapped__, name)
        if not callable(member):
            return member

        def method(*arguments: Any, **keywords: Any) -> Any:
            # Only `update` changes the object. A key that signs twice starts afresh each time.
            given = self._input if name == "update" else self._input.copy()
            return _call(member, name, given, arguments, keywords)

        return method


def _call(real: Any, name: str, given: Input, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Call a primitive, and pass what it returns through the tape."""
    values = [*arguments, *keywords.values()]
    plain = [_unwrap(value) for value in values]

    def call() -> Any:
        return real(*plain[: len(arguments)], **dict(zip(keywords, plain[len(arguments) :], strict=True)))

    if tape is None or _running.input:
        return call()
    is_check = bool(_CHECKS.search(name))
    if is_check:
        plain = tape.with_own_results(plain)
    given.add(f"{name} {list(keywords)}".encode(), keyed=False)
    for value in values:
        if type(value) is _Object:
            given.add(value._input.name.encode(), keyed=value._input.keyed)
        else:
            data = _to_bytes(_unwrap(value))
            given.add(data, keyed=tape.holds_a_secret(data))
    _running.input = given
    try:
        result = call()
    finally:
        _running.input = None
    if result is None or isinstance(result, bool):
        return result
    if not isinstance(result, bytes | str | int | tuple):
        return _Object(result, given)
    return result if is_check else _ask_tape(tape, name, given, result)


def _ask_tape(tape: Tape, name: str, given: Input, result: Any) -> Any:
    """Return the tape's answer, in the type of the result. The tape itself knows only bytes."""
    if isinstance(result, tuple):  # such as a ciphertext and its tag
        return tuple(tape.answer(name, given, list(result)))
    if isinstance(result, int):
        size = next(size for size in (4, 8, 16) if result < 256**size)
        return int.from_bytes(tape.answer(name, given, [result.to_bytes(size)])[0])
    if isinstance(result, str):
        return tape.answer(name, given, [bytes.fromhex(result)])[0].hex() if "hex" in name else result
    return tape.answer(name, given, [result])[0]


def _unwrap(value: Any) -> Any:
    return value.__wrapped__ if type(value) in (_Function, _Object) else value


def _to_bytes(value: Any) -> bytes:
    """Turn an argument into bytes that are the same in each run. An algorithm or a format gives its name."""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if value is None or isinstance(value, str | int):
        return str(value).encode(errors="surrogatepass")
    return str(getattr(value, "name", None) or getattr(value, "__name__", type(value).__name__)).encode()
