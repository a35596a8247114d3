"""Calling uv. It follows the user's own settings for indexes, proxies and working offline."""

import os
import re
import sys
from pathlib import Path

from uv import find_uv_bin

from amibench.model.errors import Unavailable
from amibench.model.paths import cache
from amibench.runtime import kept

LONGEST_REASON = 1500


def uv(*arguments: str | Path, cwd: Path, failure: str) -> str:
    """Run uv, and return its output. If it fails, raise Unavailable with `failure` and uv's reason."""
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    environment["UV_NO_WRAP"] = "1"  # a path broken over two lines would not be recognised below
    if links := environment.get("UV_FIND_LINKS"):  # uv runs in another folder than the user's
        environment["UV_FIND_LINKS"] = ",".join(map(_make_absolute, links.split(",")))
    # --quiet would hide a backend's error, and all that is exported.
    quiet = "--no-progress" if arguments[0] in ("build", "export") else "--quiet"
    done = kept.run([find_uv_bin(), quiet, "--color=never", *arguments], cwd=cwd, env=environment)
    if done.returncode != 0:
        places = [cwd, *(argument for argument in arguments if isinstance(argument, Path))]
        places += map(Path, environment.get("UV_FIND_LINKS", "").split(","))
        said = _clean_error(done.stderr, places) or f"uv ended with status {done.returncode}"
        raise Unavailable(f"{failure}: {said}")
    return done.stdout


def _make_absolute(link: str) -> str:
    """Make a local path absolute. Leave a URL as it is."""
    return link if "://" in link or not link else str(Path(link).absolute())


def _clean_error(said: str, places: list[Path]) -> str:
    """Turn uv's error into one line that is fit to publish.

    It loses every path of this machine, and every index's address, which can hold a password.
    """
    hosts = re.findall(r"://(?:[^\s/]*@)?([\w.-]+)", said)
    said = re.sub(r"[\w+]+://[^\s`)]+", "<url>", said)
    for host in hosts:
        said = re.sub(rf"(?<![\w.-]){re.escape(host)}(?![\w-])", "<host>", said)
    # Known paths are replaced first, since a pattern cannot tell where a path with spaces ends.
    known = {str(place) for place in (*places, cache(), Path(sys.prefix), Path.home()) if place.is_absolute()}
    for place in sorted(known - {"/"}, key=len, reverse=True):
        said = said.replace(place, "/_")
    said = re.sub(r"""(?<![\w./>-])(?:\.\.)?(?:/[^\s/`'",:()]+)+""", _hide_path, said)
    said = re.sub(r"[\s×╰─▶│├]+", " ", said).strip().removeprefix("error: ")  # noqa: RUF001
    half = LONGEST_REASON // 2  # a failed build names its cause last
    return said if len(said) <= LONGEST_REASON else f"{said[:half]} … {said[-half:]}"


def _hide_path(path: re.Match[str]) -> str:
    """Replace a path with `<path>`, but keep the name of a source file or an archive."""
    name = path[0].rpartition("/")[2]
    return f"<path>/{name}" if re.search(r"\.(py|toml|whl|gz|cfg|c|h)$", name) else "<path>"
