"""Properties of the scoring function."""

from dataclasses import replace

from hypothesis import assume, given
from hypothesis import strategies as st

from amibench.method.verdict import score
from amibench.model import READS, Observation, Raised, Signal

record = st.fixed_dictionaries({"n": st.integers(0, 9), "status": st.sampled_from(["pending", "granted"])})
history = st.lists(record, max_size=6)
served = st.fixed_dictionaries({"head": record, "history": history})
words = st.sampled_from(["old format", "0 bad records", "1 bad records", "slow"])
signal = st.builds(
    Signal, st.sampled_from(["open", "head", "history", "audit"]), st.sampled_from("xy"), words
)
signals = st.lists(signal, max_size=4).map(tuple)
baseline = st.builds(Observation, served, signals=signals, audit=st.sampled_from([None, []]))
REFUSAL = Raised("ValueError: bad tag", "integrity")


def raising(seen, reads):
    kept = {read: value for read, value in seen.served.items() if read not in reads}
    return replace(seen, served=kept, raised=dict.fromkeys(reads, REFUSAL))


@given(baseline, st.randoms())
def test_the_baseline_itself_is_accepted_without_effect(usual, random):
    shuffled = replace(usual, signals=tuple(random.sample(usual.signals, len(usual.signals))))
    assert score(shuffled, [usual, usual]) == ("ACCEPTED", None, "none", None, None, [], None)


@given(baseline, served)
def test_content_alone_is_never_detection(usual, other):
    scored = score(replace(usual, served=other), [usual, usual])
    assert scored.verdict == "ACCEPTED"
    assert (scored.effect == "none") == (other == usual.served)


@given(baseline, served, st.sets(st.sampled_from(READS), min_size=1), signals)
def test_a_raise_rejects_only_if_nothing_edited_got_out(usual, other, reads, heard):
    seen = raising(Observation(other, signals=heard, audit=["a problem"]), reads)
    leaked = any(value != usual.served[read] for read, value in seen.served.items())
    scored = score(seen, [usual, usual])
    assert (scored.verdict, scored.detected_at) == ("REPORTED" if leaked else "REJECTED", "read")
    assert (scored.effect == "refused") is not leaked
    assert (scored.reason, scored.refusal) == REFUSAL


@given(baseline, signal, st.booleans())
def test_one_more_signal_is_reported_where_it_came(usual, extra, audit_too):
    assume(len(set(usual.signals)) == len(usual.signals) < 4)
    seen = replace(usual, signals=(*usual.signals, extra), audit=["a problem"] * audit_too)
    scored = score(seen, [usual, usual])
    assert (scored.verdict, scored.detected_at) == ("REPORTED", "audit" if extra.at == "audit" else "read")
    assert [found.text for found in scored.signals] == [extra.text]


@given(baseline)
def test_a_store_that_says_less_is_not_reported(usual):
    assert score(replace(usual, signals=usual.signals[1:]), [usual, usual]).verdict == "ACCEPTED"


@given(st.lists(st.datetimes(), min_size=3, max_size=3, unique=True), st.integers(0, 3))
def test_a_time_stamp_is_noise_and_a_count_is_not(times, bad):
    first, second, later = (
        Observation(
            {"head": 1, "history": []}, signals=(Signal("head", "x", f"[{time.isoformat()}] {n} bad"),)
        )
        for time, n in zip(times, (0, 0, bad), strict=True)
    )
    assert score(later, [first, second]).verdict == ("REPORTED" if bad else "ACCEPTED")


@given(st.lists(record, min_size=2, max_size=6), st.data())
def test_missing_records_are_lost_and_new_ones_changed(records, data):
    usual = Observation({"head": records[0], "history": records})
    left = [item for item in records if data.draw(st.booleans())]
    assume(len(left) < len(records))
    fewer = Observation({"head": left[0] if left else None, "history": left})
    assert score(fewer, [usual, usual]).effect == "lost"
    forged = Observation({"head": records[0], "history": [*left, {"n": -1}]})
    assert score(forged, [usual, usual]).effect == "changed"


def test_true_is_not_one():
    usual = Observation({"head": {"n": 1}, "history": []})
    assert score(Observation({"head": {"n": True}, "history": []}), [usual, usual]).effect == "changed"
