"""A pickle as the list of its strings. Its opcodes are listed, and never run."""

import pickletools
from itertools import pairwise
from typing import Any

from amibench.model.errors import Unavailable

_HOLDERS = ("UNICODE", "STRING", "BYTES", "BYTEARRAY")


def decode(data: bytes) -> list[Any]:
    """List the strings and bytes in a pickle."""
    return [string for _, string in _find_strings(data)]


def encode(stored: bytes, strings: list[Any]) -> bytes:
    """Overwrite the pickle's strings in place. Raises Unavailable if any length would change."""
    found = _find_strings(stored)
    lengths = [len(_to_bytes(string)) if isinstance(string, str | bytes) else None for string in strings]
    if lengths != [len(_to_bytes(string)) for _, string in found]:
        raise Unavailable(
            "in a pickle, text can only be changed to text of the same length: "
            "choose such a text with `tamper`"
        )
    changed = bytearray(stored)
    for (start, _), string in zip(found, strings, strict=True):
        changed[start : start + len(_to_bytes(string))] = _to_bytes(string)
    return bytes(changed)


def _find_strings(data: bytes) -> list[tuple[int, Any]]:
    """List each string in a pickle with its offset. Raises ValueError if there is none."""
    found = []
    for (opcode, argument, start), (_, _, end) in pairwise(pickletools.genops(data)):
        if any(holder in opcode.name for holder in _HOLDERS):
            string = argument if isinstance(argument, str) else bytes(argument or b"")
            if (place := data.rfind(_to_bytes(string), start, end)) >= 0:
                found.append((place, string))
    if not found:
        raise ValueError("no pickle with a string in it")
    return found


def _to_bytes(string: Any) -> bytes:
    return string.encode(errors="surrogatepass") if isinstance(string, str) else string
