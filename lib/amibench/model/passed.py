"""Placeholders in the values of `env`. `{env:NAME}` passes a secret from the caller's environment."""

import os
import re
from collections.abc import Iterable

from amibench.model.errors import BadInput

SHORTEST = 8  # a secret is cut out of all that a store serves, so a short one would take other text with it
_SECRET = re.compile(r"\{env:([^{}]*)\}")


def filled(value: str, **known: str) -> str:
    """Fill in the `known` placeholders of a value, such as `{home}`, and then its secrets."""
    for name, text in known.items():
        value = value.replace(f"{{{name}}}", text)
    return _SECRET.sub(lambda found: _read_secret(found[1]), value)


def secrets_in(values: Iterable[str]) -> list[str]:
    """Return the secrets that these values pass. Raise BadInput if one is unset or too short."""
    return [_read_secret(name) for value in values for name in _SECRET.findall(value)]


def spellings(values: Iterable[str]) -> list[str]:
    """Return each form in which a reply may hold a secret: whole, quoted, in hex, or line by line.

    The longest come first, so that cutting out one form cannot leave part of another behind.
    """
    found: set[str] = set()
    for secret in secrets_in(values):
        forms = [secret, repr(secret)[1:-1], os.fsencode(secret).hex(), *secret.splitlines()]
        found.update(form.strip() for form in forms)
    return sorted((form for form in found if len(form) >= SHORTEST), key=len, reverse=True)


def _read_secret(name: str) -> str:
    """Read a secret from an environment variable. Raise BadInput if it is unset or too short."""
    if not (secret := os.environ.get(name, "")):
        raise BadInput(f"${name} is not set, or is empty. In CI, a pull request from a fork gets no secrets")
    if len(secret.strip()) < SHORTEST:
        raise BadInput(f"${name} has fewer than {SHORTEST} characters, too few to keep it out of the results")
    return secret
