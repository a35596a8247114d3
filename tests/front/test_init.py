"""What `amibench init` copies."""

from conftest import ROOT

from amibench.cli import init
from amibench.model.files import source_files


def test_every_example_is_copied_with_all_its_code(tmp_path):
    init.run(tmp_path)
    code = [file.relative_to(ROOT) for file in source_files(ROOT / "examples") if file.suffix == ".py"]
    assert code
    assert [file for file in code if not (tmp_path / file).is_file()] == []
