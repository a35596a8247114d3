"""The search: short sequences of keyless steps, and what each gains unnoticed. Start at run.py."""
