"""How to make an edit well: the strategies, and the layout that is learnt. Start at store.py."""
