"""Which memory block stands for which context. The driver and the editor both need to know."""


def block_id(context: str) -> str:
    """Return the id of a context's block, in the form of a version 4 UUID, which Letta demands."""
    return f"block-00000000-0000-4000-8000-{context.encode().hex():0>12}"
