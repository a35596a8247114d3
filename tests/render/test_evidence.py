"""A trial's evidence as HTML."""

import json
import re
import subprocess
import sys
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

import amibench
from amibench.render.alignment import aligned
from amibench.render.evidence import evidence_html

STORE = "langgraph-sqlite"
OUR_TAGS = {"div", "p", "b", "i", "br", "ul", "li", "code", "del", "ins"}
OUR_TAGS |= {"table", "caption", "thead", "tbody", "tr", "th", "td"}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("<>&\"'a$ \u202e\ud800"),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("<b>", max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)


def shown(baseline, served, **more):
    reads = [{"head": None, "history": history} for history in (baseline, served)]
    return evidence_html({"verdict": "ACCEPTED", "baseline": reads[0], "served": reads[1], **more})


def marks(html, tag):
    return [unescape(text) for text in re.findall(f"<{tag}>(.*?)</{tag}>", html)]


def differences(html):
    return re.findall(r'<tr class="differs"><th>(.*?)</th>', html)


def evidence(*arguments, **options):
    return evidence_html(json.loads(json.dumps(vars(amibench.trial(STORE, *arguments, **options)))))


def test_only_the_changed_field_is_marked():
    html = evidence("T1")
    assert differences(html) == ["≠ checkpoint", "≠ head", "≠ record 1"]
    assert (marks(html, "del"), marks(html, "ins")) == (3 * ['"pending"'], 3 * ['"granted"'])


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (("T3",), ["- deleted", "- record 3"]),
        (("T3", "relinked"), ["- deleted", "≠ parent_checkpoint_id", "- record 3"]),
        (("T4",), ["≠ checkpoint", "≠ checkpoint", "≠ record 3", "≠ record 4"]),
        (("T5",), ["+ inserted", "≠ head", "+ record"]),
    ],
)
def test_missing_moved_and_added_records_show_as_such(case, expected):
    assert differences(evidence(*case)) == expected


def test_a_refusal_shows_the_flipped_digit_and_the_exception():
    html = evidence("T1", serializer="encrypted")
    assert differences(html) == ["≠ checkpoint", "! head", "! history"]
    assert int(marks(html, "del")[0], 16) ^ int(marks(html, "ins")[0], 16) == 1
    assert "ValueError: MAC check failed" in marks(html, "ins")


def test_a_changed_record_is_paired_with_its_like_beside_a_missing_one():
    records = [{"n": n, "text": f"note {n}"} for n in range(4)]
    served = [records[0], {"n": 2, "text": "other"}, records[3]]
    assert differences(shown(records, served)) == ["- record 2", "≠ record 3"]


def test_signals_audit_and_resumed_are_shown():
    signal = {"at": "head", "origin": "log", "text": "odd row"}
    resumed = {"baseline": {"ran": False}, "served": {"ran": True}}
    html = shown([], [], signals=[signal], audit=["bad hash"], resumed=resumed)
    assert {"head, log: odd row", "bad hash"} <= set(marks(html, "code"))
    assert (differences(html), marks(html, "ins")) == (["≠ resumed"], ["true"])


def test_a_long_history_is_capped_and_says_so():
    records = [{"n": n, "text": "x" * 5000} for n in range(1000)]
    one, all_lost = shown(records, records[:700] + records[701:]), shown(records, [])
    assert differences(one) == ["- record 701"]
    assert "700 records are the same" in one
    assert "990 more records differ and are not shown" in all_lost
    assert max(len(one), len(all_lost)) < 6000


def test_a_difference_deep_in_a_long_value_is_not_what_is_cut():
    old = {**dict.fromkeys(map(str, range(50)), 0), "text": "a" * 900 + "X" + "b" * 900}
    html = shown([old], [{**old, "text": old["text"].replace("X", "Y")}])
    assert (marks(html, "del"), marks(html, "ins")) == (["X"], ["Y"])


@given(VALUES, VALUES, st.text("<>&\"'img "))
def test_whatever_is_stored_stays_text(old, new, word):
    rows = {
        side: [{"table": word, "cells": {word: value}}] for side, value in (("before", old), ("after", new))
    }
    signal = dict.fromkeys(("at", "origin", "text"), word)
    words = dict.fromkeys(("reason", "context", "effect", "refusal", "detected_at"), word)
    html = shown([old], [new], raw=rows, signals=[signal], audit=[word], left_alone=[word], **words)
    rest = re.sub(rf'</?({"|".join(OUR_TAGS)})( (class|colspan)="[\w -]+")?>', "", str(html))
    assert not set(rest) & set("<>\u202e\ud800")
    assert html.count("<b>") == html.count("</b>")


@given(st.lists(st.integers(0, 4)), st.lists(st.integers(0, 4)))
def test_alignment_keeps_every_record_once_and_in_order(old, new):
    pairs = aligned(old, new)
    assert [i for i, _ in pairs if i is not None] == list(range(len(old)))
    assert [j for _, j in pairs if j is not None] == list(range(len(new)))


def test_showing_evidence_needs_no_pandas():
    code = "import sys, amibench.render.display; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
