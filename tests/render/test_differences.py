"""Two lists are compared item by item, even where one item has come, gone or moved."""

import pytest

from amibench.report.differences import differences


@pytest.mark.parametrize(
    ("new", "told"),
    [
        ([1, 3, 4, 9], ["paid[3] is 9, not 5", "paid lacks 2"]),
        ([5, 1, 2, 3, 4], ["paid has 5 in another place"]),
        ([1, 2, 3, 4, 5, 5], ["paid gains 5"]),
    ],
)
def test_one_missing_or_moved_item_does_not_make_the_rest_look_changed(new, told):
    assert list(differences(new, [1, 2, 3, 4, 5], "paid")) == told
