"""What both halves know: which memory block stands for which context."""


def block_id(context: str) -> str:
    """Letta wants the form of a version 4 UUID."""
    return f"block-00000000-0000-4000-8000-{context.encode().hex():0>12}"
