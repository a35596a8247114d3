"""`amibench stores`: the bundled stores and their options."""

import click

from amibench.model.catalog import Option, Store, bundled_stores
from amibench.model.errors import Unavailable
from amibench.storage import servers


def run() -> None:
    """Print each bundled store with its packages and options."""
    for store in bundled_stores().values():
        click.echo(f"{click.style(store.name, bold=True)}: {store.title} ({store.role})")
        click.echo(f"  runs here: {_describe_availability(store)}")
        click.echo(f"  packages: {' '.join(store.packages)}")
        for name, option in store.options.items():
            click.echo(
                f"  {name}: {_describe_values(option)}" + (f"\n      {option.help}" if option.help else "")
            )
        click.echo()


def _describe_availability(store: Store) -> str:
    """Say whether a store can run here: yes, or no and why."""
    try:
        return f"yes, on {store.server} {servers.version(store.server)}" if store.server else "yes"
    except Unavailable as error:
        return f"no, {error}"


def _describe_values(option: Option) -> str:
    """Say which values an option takes."""
    if option.type == "function":
        return "file.py:function"
    if option.type == "graph":
        return "langgraph.json | file.py:name | module:name"
    values = f"{option.min} to {option.max}" if option.type == "integer" else " | ".join(option.choices)
    return values if option.default is None else f"{values} (default {option.default})"
