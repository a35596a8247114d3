"""The learnt editor against editors that were written from a store's format."""

import shutil
from pathlib import Path

import pytest

from amibench.model.catalog import store_of
from amibench.sweep.params.plan import one_subject

WRITTEN = Path(__file__).with_name("written")  # of the bundled stores that the learnt editor edits
NOTES = Path(__file__).resolve().parents[2] / "examples" / "notes"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.stores)


def with_the_other_editor(kind, aside):
    """A copy of the folder, with the written editor for the learnt one, or the learnt for the written."""
    shutil.copytree(kind.folder, aside, ignore=shutil.ignore_patterns("editor.py"))
    if kind.bundled:
        shutil.copy(kind.lock, aside / "lock.txt")
    if (written := WRITTEN / f"{kind.folder.name}.py").exists():
        shutil.copy(written, aside / "editor.py")
        described = (aside / "store.toml").read_text().split("\n\n")
        (aside / "store.toml").write_text("\n\n".join(part for part in described if "[layout]" not in part))
    return aside


@pytest.mark.parametrize(
    ("store", "options"),
    [
        ("acrf-memory-guard", ""),
        ("atelya-attest", ""),
        (str(NOTES), "checksum: sha256"),
        slow(str(NOTES), "checksum: none"),
        slow("atelya-attest", "chain: keyed, anchor: anchored"),
        slow("continuum", ""),
        slow("continuum", "attestation: signed"),
        slow("llamaindex", ""),
        slow("openai-agents", ""),
        slow("openai-agents", "serializer: encrypted"),
    ],
    ids=lambda value: Path(value).name,
)
def test_both_give_the_same_verdicts(measure, store, options, tmp_path):
    other = with_the_other_editor(store_of(one_subject({}, {"store": store})[1]), tmp_path / "other")
    ours, theirs = (
        measure(f"variants: standard\nsubjects: [{{store: '{one}', {options}}}]").results
        for one in (store, other)
    )
    assert len(ours) == 10
    for one, two in zip(ours, theirs, strict=True):
        assert one["verdict"] or (one["edit"], one["status"]) == ("T10", "not_applicable"), one["reason"]
        assert (two["verdict"], two["detected_at"]) == (one["verdict"], one["detected_at"]), two
        assert two["effect"] == one["effect"] or one["edit"] == "T8"  # its field is the editor's choice
