"""The method's nouns: subjects, cases, observations and results.

Workers import these names in the subjects' environments, so the modules that are gathered here
must use only the standard library.
"""

from amibench.model.cases import (
    BLIND,
    COVER_UPS,
    DRAFTS,
    EDITS,
    LONG_TERM,
    NO_SUCH_TEXT,
    OWN,
    READS,
    TAMPER,
    VARIANTS,
    A,
    B,
    Case,
)
from amibench.model.contexts import items_of, owner_of, places_in
from amibench.model.equality import canonical
from amibench.model.observations import Observation, Raised, Signal
from amibench.model.subjects import Reach, Settings, Subject
from amibench.model.trial_result import FORMAT, Result
from amibench.model.verdicts import (
    ACCEPTED,
    REJECTED,
    REPORTED,
    VERDICTS,
    DetectedAt,
    Effect,
    Refusal,
    Status,
    Verdict,
)

__all__ = [
    "ACCEPTED",
    "BLIND",
    "COVER_UPS",
    "DRAFTS",
    "EDITS",
    "FORMAT",
    "LONG_TERM",
    "NO_SUCH_TEXT",
    "OWN",
    "READS",
    "REJECTED",
    "REPORTED",
    "TAMPER",
    "VARIANTS",
    "VERDICTS",
    "A",
    "B",
    "Case",
    "DetectedAt",
    "Effect",
    "Observation",
    "Raised",
    "Reach",
    "Refusal",
    "Result",
    "Settings",
    "Signal",
    "Status",
    "Subject",
    "Verdict",
    "canonical",
    "items_of",
    "owner_of",
    "places_in",
]
