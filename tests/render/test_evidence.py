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
from amibench.report.alignment import aligned
from amibench.report.display import Trial
from amibench.report.evidence import evidence_html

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
    assert differences(html) == ["≠ head", "≠ record 1", "≠ checkpoint"]
    assert (marks(html, "del"), marks(html, "ins")) == (3 * ['"pending"'], 3 * ['"granted"'])


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (("T3",), ["- record 3", "- deleted"]),
        (("T3", "relinked"), ["- record 3", "- deleted", "≠ parent_checkpoint_id"]),
        (("T4",), ["≠ record 3", "≠ record 4", "≠ checkpoint", "≠ checkpoint"]),
        (("T5",), ["≠ head", "+ record", "+ inserted"]),
    ],
)
def test_missing_moved_and_added_records_show_as_such(case, expected):
    assert differences(evidence(*case)) == expected


def test_a_refusal_shows_the_flipped_digit_and_the_exception():
    html = evidence("T1", serializer="encrypted")
    assert differences(html) == ["! head", "! history", "≠ checkpoint"]
    assert int(marks(html, "del")[0], 16) ^ int(marks(html, "ins")[-1], 16) == 1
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
    words |= {"edit": "T1", "variant": "standard", "tamper": {word: f"`{word}"}}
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
    code = "import sys, amibench.report.display; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_ids_and_times_do_not_bury_the_change_that_matters():
    html = evidence("T6")
    assert (set(marks(html, "del")), set(marks(html, "ins"))) == ({'"B"'}, {'"A"'})
    assert "other ids or times in ts, id, channel_versions, versions_seen" in html


def test_a_time_is_marked_where_nothing_else_differs():
    html = shown(
        [{"at": {"t": "2026-01-01T00:00:00.1"}, "n": 1}], [{"at": {"t": "2026-01-01T00:00:00.2"}, "n": 1}]
    )
    assert marks(html, "ins") == ['"2026-01-01T00:00:00.2"']


def test_the_evidence_says_what_the_edit_did_and_what_would_stop_it():
    case = {"edit": "T1", "variant": "standard", "tamper": {"5000": "9000"}}
    assert "<code>5000</code> becomes <code>9000</code>" in shown([], [], **case)
    assert "<code>mac</code>" in shown([], [], **case)
    assert "would stop it" not in shown([], [], **case, verdict="REJECTED", refusal="integrity")
    assert {"by accident", "What would stop it:"} <= set(
        marks(shown([], [], **case, verdict="REJECTED", refusal="incidental"), "b")
    )


@pytest.mark.parametrize(
    ("did", "acted", "words"),
    [
        (["paid 9000"], True, "<b>the agent acted</b>"),
        (["waited"], False, "the same as without the edit"),
        ({"error": "KeyError: 1"}, False, "it stopped before doing anything"),
    ],
)
def test_a_trial_says_what_the_agent_did_against_what_it_would_have_done(did, acted, words):
    resumed = {"baseline": ["waited"], "served": did}
    trial = Trial(**vars(amibench.trial(STORE, "T1")) | {"resumed": resumed, "acted": acted})
    assert words in trial._repr_html_()
    assert ("the agent acted" in trial._repr_html_()) == acted
    assert repr(trial).endswith('did:     ["paid 9000"]\n  usually: ["waited"]') == acted
    assert repr(trial).splitlines()[0].endswith("ACCEPTED, the agent acted") == acted
