"""What stands in braces in a value of `env`. `{env:NAME}` is a secret from the caller's environment."""

import os
import re
from collections.abc import Iterable

from amibench.model.errors import BadInput

SHORTEST = 8  # a secret is cut out of all that a store serves, so a short one would take other text with it
_SECRET = re.compile(r"\{env:([^{}]*)\}")


def filled(value: str, **known: str) -> str:
    for name, text in known.items():
        value = value.replace(f"{{{name}}}", text)
    return _SECRET.sub(lambda found: _secret(found[1]), value)


def secrets_in(values: Iterable[str]) -> list[str]:
    return [_secret(name) for value in values for name in _SECRET.findall(value)]


def spellings(values: Iterable[str]) -> list[str]:
    """The secrets as a reply may hold them: whole, quoted, in hex, or line by line."""
    forms = ([one, repr(one)[1:-1], os.fsencode(one).hex(), *one.splitlines()] for one in secrets_in(values))
    found = {form.strip() for of_one in forms for form in of_one}
    return sorted((form for form in found if len(form) >= SHORTEST), key=len, reverse=True)


def _secret(name: str) -> str:
    if not (secret := os.environ.get(name, "")):
        raise BadInput(f"${name} is not set, or is empty. In CI, a pull request from a fork gets no secrets")
    if len(secret.strip()) < SHORTEST:
        raise BadInput(f"${name} has fewer than {SHORTEST} characters, too few to keep it out of the results")
    return secret
