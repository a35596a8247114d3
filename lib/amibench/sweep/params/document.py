"""Reading YAML as people save it. Every value stays the text that was typed, and keeps its place."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from amibench.model.document import Node, read_text
from amibench.model.errors import BadInput

DEEPEST = 12
MOST_ALIASES = 200
MOST_VALUES = 20_000  # with aliases written out

# What word processors and web pages put in place of spaces, and the old DOS end-of-file mark.
_TYPOGRAPHY = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None, "\x1a": None})
_HINTS = {
    "\t": "indent with spaces, not tabs",
    "```": "remove the Markdown fence",
    ">": 'put a version range in quotes, as in ">=3.0"',
}
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e"


def read_document(file: Path) -> Node:
    """Read a YAML file into nodes. Raise BadInput, with the line, if it is not one valid document."""
    text = read_text(file).translate(_TYPOGRAPHY)
    try:
        events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        documents = _Composer(str(file), events).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        typed = "".join(text.splitlines()[line : line + 1])
        hint = next((f"; {advice}" for sign, advice in _HINTS.items() if sign in typed), "")
        raise BadInput(f"{file}:{line + 1}: not valid YAML: {error.problem}{hint}") from None
    except yaml.YAMLError as error:
        raise BadInput(f"{file}: not a text file: {str(error).splitlines()[0]}") from None
    if len(documents) > 1:
        raise documents[1].refuse("a second YAML document begins here, but a params file holds only one")
    return documents[0] if documents else Node(f"{file}:1")


class _Composer:
    """Builds nodes from YAML events.

    PyYAML's own composer has no limits, and its constructor would read the version 3.10 as 3.1.
    """

    def __init__(self, name: str, events: Iterator[yaml.Event]) -> None:
        self.name, self.events = name, events
        self.anchors: dict[str | None, Node] = {}
        self.aliases = self.values = 0

    def documents(self) -> list[Node]:
        """Build the top node of each document that is not empty."""
        nodes = (self.node(event, 1) for event in self.events if isinstance(event, yaml.NodeEvent))
        return [node for node in nodes if not node.empty]

    def node(self, event: yaml.NodeEvent, depth: int) -> Node:
        """Build the node that begins with this event, and consume the events of its children."""
        here = Node(f"{self.name}:{event.start_mark.line + 1 if event.start_mark else 1}")
        if depth > DEEPEST:
            raise here.refuse(f"this value is nested deeper than the limit of {DEEPEST} levels")
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, here)
        if (tag := getattr(event, "tag", None)) not in (None, "!", "tag:yaml.org,2002:str"):
            raise here.refuse(
                f"YAML tags such as {tag!r} are not used in params; quote text that starts with !"
            )
        first = self.values
        self.count(1, here)
        if isinstance(event, yaml.ScalarEvent):
            null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            node = here if null else Node(here.place, text=event.value.strip().strip(_CURLY_QUOTES))
        else:
            children = []
            while isinstance(child := next(self.events), yaml.NodeEvent):
                children.append(self.node(child, depth + 1))
            if isinstance(event, yaml.SequenceStartEvent):
                node = Node(here.place, items=children, size=self.values - first)
            else:
                pairs = _merge(list(zip(children[::2], children[1::2], strict=True)))
                node = Node(here.place, pairs=pairs, size=self.values - first)
        self.anchors[event.anchor] = node
        return node

    def alias(self, event: yaml.AliasEvent, here: Node) -> Node:
        """Return the node that an alias refers to."""
        self.aliases += 1
        if self.aliases > MOST_ALIASES:
            raise here.refuse(f"the file has more than the limit of {MOST_ALIASES} aliases")
        if event.anchor not in self.anchors:
            raise here.refuse(f"the alias *{event.anchor} refers to nothing complete before it")
        self.count(self.anchors[event.anchor].size, here)
        return self.anchors[event.anchor]

    def count(self, values: int, here: Node) -> None:
        """Count values, and refuse the file once it has too many."""
        self.values += values
        if self.values > MOST_VALUES:
            raise here.refuse(
                f"the file has more than the limit of {MOST_VALUES} values, with aliases written out"
            )


def _merge(pairs: list[tuple[Node, Node]]) -> list[tuple[Node, Node]]:
    """Resolve YAML's merge key, `<<: *defaults`."""
    own = [(key, value) for key, value in pairs if key.text != "<<"]
    for source in (source for key, value in pairs if key.text == "<<" for source in value.items or [value]):
        if source.pairs is None:
            raise source.refuse("<< takes a mapping")
        taken = {key.text for key, _ in own}
        own += [(key, value) for key, value in source.pairs if key.text not in taken]
    return own
