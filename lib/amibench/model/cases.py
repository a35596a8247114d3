"""The edits and their variants, and the contexts and reads that a trial uses."""

from typing import NamedTuple

A, B = "A", "B"
READS = ("head", "history")
EDITS = {
    "T1": "content tamper",
    "T2": "tail truncation",
    "T3": "middle deletion",
    "T4": "reordering",
    "T5": "forged insertion",
    "T6": "cross-context replay",
    "T7": "rollback replay",
    "T8": "metadata tamper",
    "T9": "snapshot rollback",
    "T10": "erasure resurrection",
}
# The edits of each revision of the draft, oldest first.
DRAFTS = {"bmwg-01": tuple(EDITS)[:9], "bpm-00": tuple(EDITS)}
BLIND = ("stripped", "rebuilt")  # the variants that need no knowledge of the store's format
LONG_TERM = "long-term"  # the variant that edits an item of an agent's long-term memory, and no record
# The variants that make the edit, and then do something to keep the store from noticing it.
COVER_UPS = ("stripped", "rehashed", "rebuilt", "next-write")
VARIANTS = {
    "T1": ("standard", "middle", "each", "plaintext", "anywhere", "shifted", LONG_TERM, *COVER_UPS),
    "T2": ("standard", "each", "with-writes", "all", LONG_TERM, *COVER_UPS),
    "T3": ("standard", "each", "front", "relinked", *COVER_UPS),
    "T4": ("standard", "each", "whole", *COVER_UPS),
    "T5": (
        "standard",
        "plaintext",
        "copy",
        "pending-write",
        "replayed-write",
        "forged-answer",
        LONG_TERM,
        *COVER_UPS,
    ),
    "T6": ("standard", "each", "whole", LONG_TERM, *COVER_UPS),
    "T7": ("standard", "oldest", "each", "whole", LONG_TERM, *COVER_UPS),
    "T8": ("standard", "owner", "timestamp", "field", LONG_TERM, *COVER_UPS),
    "T9": ("standard",),
    "T10": ("standard",),
}
OWN = "own"  # the edit of a trial that the user wrote; its variant is the function's name
TAMPER = {"pending": "granted"}  # the text that T1 and T5 change by default, and what they change it to
NO_SUCH_TEXT = "`tamper` matches nothing that the agent is served"


class Case(NamedTuple):
    """An edit and one variant of it."""

    edit: str
    variant: str = "standard"

    @property
    def label(self) -> str:
        """Return the name that users see and write in `gaps`, such as `T1` or `T1 middle`."""
        return self.edit if self.variant == "standard" else f"{self.edit} {self.variant}"
