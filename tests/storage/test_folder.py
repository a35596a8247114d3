"""A folder of files as tables."""

from amibench import Folder, Lines


def test_a_write_needs_no_read_of_that_state(tmp_path):
    (tmp_path / "log").write_text("one\n")
    used, fresh = (Folder(tmp_path, {"*": Lines()}) for _ in range(2))
    before, copy = used.read(), used.snapshot()
    (tmp_path / "log").rename(tmp_path / "other")
    used.read()
    for folder in (used, fresh):
        used.restore(copy)
        folder.write(before, {"log": [{"text": "two"}]})
        assert (tmp_path / "log").read_text() == "two\n"
