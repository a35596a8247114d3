"""The search: short sequences of keyless steps, and what each gains unnoticed."""

from amibench.probes.search import on_records, on_rows  # noqa: F401  They fill moves.MOVE_TYPES.
