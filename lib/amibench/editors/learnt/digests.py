"""Learn which fields of a record are unkeyed digests, and of what."""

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
    """A field that holds a digest, and how to compute it."""

    name: str
    algorithm: str
    source: Any  # the label under which `_list_sources` yields the digested text
    example: tuple[Any, bytes]  # a value that the field had, and the text that it was the digest of

    def of(self, item: Item, layout: Layout) -> Any:
        """Compute the field's value for `item`. For a link, `item` is the record before the one with it."""
        value, text = self.example
        return renewed(
            value, self.algorithm, text, dict(_list_sources(item, self.name, layout)).get(self.source, b"")
        )


def learnt(layout: Layout, samples: list[Item], contexts: list[str]) -> tuple[tuple[Digest, ...], bool]:
    """Return the digests among the records' fields, and whether links run through all contexts."""
    fields = samples[-1].fields
    tags = [name for name in fields if is_random(fields[name]) and name not in {*layout.link, *PLACE}]
    found = [_recognise(name, [(s, s.fields.get(name)) for s in samples], layout) for name in tags]
    own, one_chain = [s for s, context in zip(samples, contexts, strict=True) if context == A], False
    for (name, target), chain in product(layout.link.items(), (own, samples)):
        pairs = [(old, new.fields.get(name)) for old, new in pairwise(chain)]
        found.append(None if target else _recognise(name, pairs, layout))
        if chain is samples and (found[-1] or all(old.fields.get(target) == link for old, link in pairs)):
            one_chain = True
    return tuple(filter(None, found)), one_chain


def _recognise(name: str, pairs: list[tuple[Item, Any]], layout: Layout) -> Digest | None:
    """Find a digest that gives every item the value that it is paired with, if there is one."""
    item, value = pairs[-1]
    texts = dict(_list_sources(item, name, layout))
    for source, algorithm in Digests(texts.items()).held_by(value):
        digest = Digest(name, algorithm, source, (value, texts[source]))
        if all(digest.of(item, layout) == value for item, value in pairs):
            return digest
    return None


def _list_sources(item: Item, name: str, layout: Layout) -> Iterator[tuple[Any, bytes]]:
    """Yield each text that the field `name` may be the digest of, with a label.

    A text is one value or all the other values as JSON, alone or with a link before or after it.
    """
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
