"""The code that measures the attested op-log of Atelya Attest."""
