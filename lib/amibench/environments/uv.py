"""Calling uv. It follows the user's own settings for indexes, proxies and working offline."""

import os
import re
from pathlib import Path

from uv import find_uv_bin

from amibench.errors import Unavailable
from amibench.workers import kept


def uv(*arguments: str | Path, cwd: Path, failure: str) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    done = kept.run([find_uv_bin(), "--quiet", "--color=never", *arguments], cwd=cwd, env=environment)
    if done.returncode != 0:
        # An index's address can hold a password.
        said = re.sub(r"\w+://[^\s`)]+", "<url>", done.stderr.replace(str(cwd), "."))
        said = re.sub(r"[\s×╰─▶│├]+", " ", said).strip()  # noqa: RUF001
        raise Unavailable(f"{failure}: {said[:1500]}")
    return done.stdout
