"""Marks the notebook that runs two whole gates as slow, so that `make test` stays quick."""

import pytest


def pytest_itemcollected(item: pytest.Item) -> None:
    if item.path.name == "11-your-agent.ipynb":
        item.add_marker(pytest.mark.slow)
