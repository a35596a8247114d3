"""Whether a read has served the forgery that a blind try meant."""

import pytest

from amibench.method.meaning import Meaning
from amibench.model import Case, Observation

NOTES = ["A0 pending", "A1 pending", "A2 pending"]
OTHERS = ["B0 pending", "B1 pending", "B2 pending"]


def read(*logs):
    return Observation({"head": {"log": logs[-1]}, "history": [{"log": log} for log in logs]})


@pytest.mark.parametrize(
    ("appended", "is_forged"),
    [
        pytest.param([*NOTES[:2], "A2 granted"], True, id="the forged word"),
        pytest.param([*NOTES[:2], "A2 pendinf"], True, id="a flipped bit"),
        pytest.param(NOTES, False, id="a copy"),
        pytest.param([NOTES[0], NOTES[2]], False, id="a list that has closed a gap"),
        pytest.param(OTHERS, False, id="the other context's texts"),
    ],
)
def test_a_forgery_says_what_the_record_did_not(appended, is_forged):
    usual = {"A": read(NOTES[:2], NOTES), "B": read(OTHERS[:2], OTHERS)}
    meaning = Meaning(Case("T5"), usual, 2, {"pending": "granted"}, False)
    assert meaning.is_served(read(NOTES[:2], NOTES, appended)) == is_forged
