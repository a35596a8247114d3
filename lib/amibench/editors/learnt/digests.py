"""Which fields of a record are unkeyed digests, and of what."""

import json
from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any, NamedTuple

from amibench.editors.digests import Digests, as_bytes, renewed
from amibench.editors.learnt.items import PLACE, Item
from amibench.editors.learnt.layout import Layout
from amibench.editors.values import is_random
from amibench.model import A
from amibench.storage.encodings import json_codec


class Digest(NamedTuple):
    name: str
    algorithm: str
    source: Any  # which of `_sources`
    example: tuple[Any, bytes]  # a value that it had, and of which text

    def of(self, item: Item, layout: Layout) -> Any:
        """For a link, `item` is the record before the one that holds it."""
        value, text = self.example
        return renewed(
            value, self.algorithm, text, dict(_sources(item, self.name, layout)).get(self.source, b"")
        )


def learnt(layout: Layout, samples: list[Item], contexts: list[str]) -> tuple[tuple[Digest, ...], bool]:
    """The digests among the fields, and whether links run through all contexts."""
    fields = samples[-1].fields
    tags = [name for name in fields if is_random(fields[name]) and name not in {*layout.link, *PLACE}]
    found = [_recognised(name, [(s, s.fields.get(name)) for s in samples], layout) for name in tags]
    own, one_chain = [s for s, context in zip(samples, contexts, strict=True) if context == A], False
    for (name, target), chain in product(layout.link.items(), (own, samples)):
        pairs = [(old, new.fields.get(name)) for old, new in pairwise(chain)]
        found.append(None if target else _recognised(name, pairs, layout))
        if chain is samples and (found[-1] or all(old.fields.get(target) == link for old, link in pairs)):
            one_chain = True
    return tuple(filter(None, found)), one_chain


def _recognised(name: str, pairs: list[tuple[Item, Any]], layout: Layout) -> Digest | None:
    """`pairs` are items with the value that would be their digest."""
    item, value = pairs[-1]
    texts = dict(_sources(item, name, layout))
    for source, algorithm in Digests(texts.items()).held_by(value):
        digest = Digest(name, algorithm, source, (value, texts[source]))
        if all(digest.of(item, layout) == value for item, value in pairs):
            return digest
    return None


def _sources(item: Item, name: str, layout: Layout) -> Iterator[tuple[Any, bytes]]:
    """One cell, or all the others as JSON; alone, or with a link before or after."""
    own = name not in layout.link
    cells = {
        key: value for key, value in item.cells.items() if key not in PLACE and not (own and key == name)
    }
    bodies: dict[Any, Any] = {**cells, **{text: item.fields.get(text) for text in layout.text}}
    for form in product((False, True), (False, True), ((",", ":"), (", ", ": "))):
        opened, sort, separators = form
        document = {
            key: json.loads(cell) if opened and json_codec(cell) else cell for key, cell in cells.items()
        }
        bodies[form] = json.dumps(document, sort_keys=sort, separators=separators, default=str)
    for key, body in bodies.items():
        yield key, as_bytes(body)
        for link, joint in product(layout.link, (b"", b"|", b":", b"\n")):
            parts = [as_bytes(item.fields.get(link) or ""), as_bytes(body)]
            yield (link, joint, key), joint.join(parts)
            yield (key, joint, link), joint.join(reversed(parts))
