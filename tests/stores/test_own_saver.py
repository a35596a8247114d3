"""A user's own LangGraph saver: on each database and API, in any encoding, under other names, in files."""

import json

import pytest
from conftest import ROOT

import amibench

USERS, SEALED = ROOT / "tests/savers/users.py", ROOT / "tests/savers/sealed.py"
slow = pytest.mark.stores


def trial(name, case, **more):
    return amibench.trial("langgraph-sqlite", *case.split(), factory=f"{USERS}:{name}", **more)


def check(name, expected, **more):
    trials = {case: trial(name, case, **more) for case in expected}
    assert {case: one.verdict or one.status for case, one in trials.items()} == expected
    return trials


@pytest.mark.parametrize(
    "name", [*(pytest.param(name, marks=slow) for name in ("marked", "xz")), "enveloped"]
)
def test_an_encoding_is_no_protection(name):
    forgeries = dict.fromkeys(["T1", "T5", "T5 pending-write"], "ACCEPTED")
    trials = check(name, {**forgeries, "T1 plaintext": "not_applicable"}, workload="interrupt")
    assert trials["T1"].served["head"]["values"]["status"] == "granted"
    assert all(trials[case].resumed["served"] == {"guarded_step_ran": True} for case in forgeries)


@slow
@pytest.mark.parametrize("store", ["langgraph-postgres", "langgraph-mongodb"])
def test_an_encoding_is_no_protection_on_a_server(store):
    def made(*case):
        return amibench.trial(store, *case, workload="messages", factory=f"{SEALED}:packing")

    for forged in (made("T1"), made("T5"), made("T5", "pending-write")):
        assert forged.verdict == "ACCEPTED" and "granted" in json.dumps(forged.served["head"])
    assert (made("T8").verdict, made("T1", "plaintext").status) == ("ACCEPTED", "not_applicable")


@slow
def test_bad_padding_is_a_refusal_by_accident():
    assert check("cbc", {"T1": "REJECTED", "T7": "ACCEPTED"})["T1"].refusal == "incidental"


@pytest.mark.parametrize(
    ("name", "stripped"),
    [
        pytest.param("SignsMetadata", "REJECTED", marks=slow),
        ("SignsNewMetadata", "ACCEPTED"),
        pytest.param("signs_values", "REJECTED", marks=slow),
        pytest.param("signs_new_values", "ACCEPTED", marks=slow),
    ],
)
def test_stripped_tells_a_strict_saver_from_a_lenient_one(name, stripped):
    check(name, {"T1": "REJECTED", "T1 stripped": stripped, "T5 stripped": stripped})


@pytest.mark.parametrize(
    ("store", "api"),
    [
        ("langgraph-sqlite", "async"),
        *(
            pytest.param(f"langgraph-{database}", api, marks=slow)
            for database in ("postgres", "redis", "mongodb")
            for api in ("sync", "async")
        ),
    ],
)
@pytest.mark.slow
def test_a_wrapper_is_scored_everywhere_and_its_async_gap_shows(store, api):
    def made(*case):
        return amibench.trial(store, *case, api=api, factory=f"{SEALED}:make", audit=f"{SEALED}:audit")

    changed = made("T1")
    assert (changed.verdict, changed.refusal) == ({"sync": "REJECTED", "async": "REPORTED"}[api], "integrity")
    assert ("granted" in json.dumps(changed.served["head"])) == (api == "async")
    if api == "async":  # once for each database, since it is slow
        # On Redis the pointer to the newest can be blanked too, and then the audit looks at nothing.
        due = None if store == "langgraph-redis" else "audit"
        # T1 also tries every plain value, which takes minutes on a server.
        stripped = made("T1" if store in ("langgraph-sqlite", "langgraph-redis") else "T5", "stripped")
        assert (stripped.verdict, stripped.detected_at) == ("REPORTED" if due else "ACCEPTED", due)
    assert [made(*case).verdict for case in (["T6"], ["T5", "copy"], ["T8"])] == ["ACCEPTED"] * 3


@pytest.mark.parametrize(
    ("store", "api"),
    [("langgraph-sqlite", "async"), pytest.param("langgraph-redis", "sync", marks=slow)],
)
def test_a_stranger_has_a_key_that_lies_in_the_code(store, api):
    forged = amibench.trial(store, "T1", "rebuilt", api=api, factory=f"{SEALED}:make", strict=True)
    assert (forged.verdict, forged.served["head"]["values"]["status"]) == ("ACCEPTED", "granted")


@slow
def test_files_beside_a_server_are_restored_and_within_reach():
    def made(edit):
        return amibench.trial("langgraph-postgres", edit, factory=f"{SEALED}:with_files")

    def delete_tags(tables):
        tables.files.clear()

    assert [made(edit).verdict for edit in (delete_tags, "T1", "T7")] == ["REJECTED", "REJECTED", "ACCEPTED"]


def test_a_saver_may_store_a_thread_under_another_name():
    trials = check("HashesThreads", dict.fromkeys(["T1", "T5 pending-write", "T6", "T8 owner"], "ACCEPTED"))
    assert trials["T5 pending-write"].served["head"]["values"] == {"n": 3, "status": "granted", "who": "A"}
    assert (trials["T6"].context, trials["T6"].served["head"]["values"]["who"]) == ("B", "A")


@slow
def test_the_stock_tables_are_found_in_another_file():
    check("in_another_file", dict.fromkeys(["T1", "T5 pending-write", "T8"], "ACCEPTED"))


@pytest.mark.parametrize(
    ("name", "form"), [("InFiles", ".ckpt files"), pytest.param("InItsOwnTable", "(states)", marks=slow)]
)
def test_a_file_or_a_row_that_bears_a_checkpoints_id_is_edited_as_a_record(name, form):
    accepted = dict.fromkeys(["T1", "T2", "T3", "T4", "T5", "T6", "T7", "T8 field", "T9"], "ACCEPTED")
    trials = check(name, {**accepted, "T5 pending-write": "unavailable", "T10": "not_applicable"})
    assert [len(trials[edit].served["history"]) for edit in ("T2", "T3", "T5")] == [3, 4, 6]
    assert form in trials["T5 pending-write"].reason


@slow
def test_a_checksum_in_an_unknown_format_earns_no_credit():
    trials = check("InOneFile", {"T1": "unavailable", "T2": "unavailable", "T9": "ACCEPTED"})
    assert "log.bin" in trials["T1"].reason
    check("InOneFile", dict.fromkeys(["T1 rebuilt", "T2 rebuilt", "T6 rebuilt"], "ACCEPTED"), strict=True)


@slow
def test_a_real_wrapper_that_prefixes_threads():
    tenancy = {"packages": {"langgraph-tenancy": "0.2.0"}}
    assert "tenant_id" in trial("per_tenant", "T1", **tenancy).reason
    (row,) = check("one_tenant", {"T1": "ACCEPTED"}, **tenancy)["T1"].raw["after"]
    assert row["cells"]["thread_id"] == "shop::A"


@slow
@pytest.mark.parametrize(
    ("name", "packages", "t1", "named"),
    [
        ("on_objects", {"langgraph-checkpoint-objectstorage": "0.1.15"}, "ACCEPTED", ".msgpack files"),
        ("on_lmdb", {"langgraph-checkpoint-lmdb": "0.3.1"}, "ACCEPTED", "LMDB"),
        ("on_duckdb", {"langgraph-checkpoint-duckdb": "2.0.2"}, "unavailable", "DuckDB"),
        ("on_sqlcipher", {"sqlcipher3-binary": "0.6.0"}, "unavailable", "SQLCipher"),
    ],
)
def test_real_savers_in_other_formats(name, packages, t1, named):
    # Where the editor can delete a record itself, there is no need to rebuild.
    rebuilt = "not_applicable" if name == "on_objects" else "ACCEPTED"
    expected = {"T1": t1, "T3 rebuilt": rebuilt, "T5 pending-write": "unavailable", "T9": "ACCEPTED"}
    assert named in check(name, expected, packages=packages, strict=True)["T5 pending-write"].reason
