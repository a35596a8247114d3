"""How to change one record in a store: `RowEditor`, the learnt layout, and the rows that go with a record."""
