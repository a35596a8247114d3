"""Decides which tries each variant makes. The package `method` then makes them and judges the results.

Read `method/__init__.py` first: it defines the words. Then start at tries.py, which maps each variant to a
generator of tries. Each try is made before the next is asked for, so a generator can use earlier results.
It may also raise after its last try, to withhold a verdict that the store has not earned.

- record_edits.py makes `standard`, `each`, `front`, and the other variants that the editor plans.
- replays.py makes `whole`, and the tries of `field` that take several fields from another record.
- value_edits.py makes `field`, `shifted` and `anywhere`, from the fields and values of fields.py.
- long_term.py makes `long-term`.
- tries.py itself makes T9 and T10.

Four more variants are *cover-ups*. Each takes an edit that the store detects, and tries to hide it:

- cover_ups.py makes `rehashed`, with the checksum repair of repair.py, and `next-write`.
- stripped.py makes `stripped`, from the removals of removals.py.
- rebuilt.py makes `rebuilt`, with the forger of forger.py. history.py lists the calls that the forger
  makes, and public.py finds out which hashes and random values it may copy from the store.

unexplained.py withholds credit where the store holds data that we cannot account for. store.py hands all of
this to the method. The package `search` tries longer sequences of edits, and `coverage` maps which stored
fields the store protects.
"""
