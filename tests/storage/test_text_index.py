"""The index answers as a plain search does."""

from hypothesis import given, settings
from hypothesis import strategies as st

from amibench.storage.text_index import TextIndex

LETTERS = st.text("ab", max_size=12)


@settings(derandomize=True, deadline=None)
@given(texts=st.lists(LETTERS, min_size=1, max_size=4), part=LETTERS)
def test_a_part_is_found_just_where_a_plain_search_finds_it(texts, part):
    assert (part in TextIndex(texts, 3)) == any(part in text for text in texts)
