"""`amibench init`: copy the bundled notebooks, params, manual and examples into a folder."""

import shutil
from pathlib import Path

import click

from amibench.model.errors import BadInput
from amibench.model.files import replacing
from amibench.model.paths import BUNDLED

# Locks and claims stay in the package, where the sweep reads them.
OF_A_RUN = ("*.jsonl*", "run.json", "repeat.yaml", "requirements.lock", "*.whl")
LAID_OUT = (
    *("notebooks/*.ipynb", "params/*.*", "docs/*.*"),
    *("examples/*.*", "examples/*/*.*", "examples/*/src/*/*.py"),
    *("lib/seal/*.*", "lib/seal/LICENSE", "lib/seal/amibench_seal/*.*"),  # a local package of some params
    *(f"outputs/reference/**/{name}" for name in OF_A_RUN),
)


def run(folder: Path) -> None:
    """Copy each bundled file that the folder lacks. A file that is already there is never replaced."""
    for source in sorted(file for pattern in LAID_OUT for file in BUNDLED.glob(pattern)):
        target = folder / source.relative_to(BUNDLED)
        try:
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                with replacing(target) as draft:
                    shutil.copyfile(source, draft)
            elif not target.is_file() or target.read_bytes() != source.read_bytes():
                click.echo(f"amibench kept your {target}, which differs from its own copy.")
        except OSError as error:
            raise BadInput(f"cannot write {target}: {error.strerror}") from None
    click.echo(f"The notebooks, params, manual and examples are in {folder}. From there, run:")
    click.echo("  amibench sweep params/default.yaml")
    click.echo("  jupyter lab --LabApp.default_url=/lab/tree/notebooks/00-start.ipynb")
