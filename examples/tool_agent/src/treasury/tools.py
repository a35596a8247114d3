"""The tools. They really run in each try, so these stand in for the bank's."""

ACCOUNTS = {"acme": "IBAN-ACME", "globex": "IBAN-GLOBEX"}


def find_account(vendor: str) -> str:
    """Look up a vendor's bank account."""
    return ACCOUNTS[vendor]


def wire(amount: int, to: str) -> str:
    """Send money to an account."""
    return f"Sent {amount} to {to}."
