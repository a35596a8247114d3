"""The search: short sequences of steps that need no key, and what each gains unnoticed.

A *move* is one such step. A *hole* is a sequence of moves that gains the attacker something while the store
stays silent. Start reading at run.py.
"""
