"""A memory block in Letta, with a checkpoint after each change."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from typing import Any

import asyncpg
import letta.orm
from letta.errors import LettaInvalidArgumentError
from letta.schemas.block import Block, BlockUpdate
from letta.server.db import engine
from letta.services.block_manager import BlockManager
from letta.services.organization_manager import OrganizationManager
from letta.services.user_manager import UserManager
from sqlalchemy import text
from sqlalchemy.orm import configure_mappers

from amibench.runtime.workers.driver import Site
from amibench.stores.letta import walk
from amibench.stores.letta.blocks import block_id


def preload(options: dict[str, Any]) -> None:
    """Import Letta's managers and configure its ORM, which would otherwise happen on first use."""
    BlockManager()  # imports the other managers, and connects to nothing
    configure_mappers()


def is_fault(error: BaseException) -> bool:
    """Tell whether the error is asyncpg's for a socket that is gone, or a connection that was closed."""
    return isinstance(error, FileNotFoundError | asyncpg.InterfaceError)


class Driver:
    """The driver of Letta's BlockManager, used without Letta's server."""

    def __init__(self, site: Site) -> None:
        """Make the manager, which connects on first use."""
        self.blocks = BlockManager()
        self.loop = asyncio.Runner()
        self.installed = False

    @cached_property
    def actor(self) -> Any:
        """Return Letta's default user, on whose behalf every call is made."""
        return self.loop.run(UserManager().get_default_actor_async())

    def add(self, context: str, text: str) -> None:
        """Set the block's value to the text and checkpoint it, first creating whatever is missing."""
        if not self.installed:
            self.loop.run(_install())
            self.installed = True
        if self.head(context) is None:
            block = Block(id=block_id(context), label="requests", value="", metadata={"source": "user"})
            self.loop.run(self.blocks.create_or_update_block_async(block, self.actor))
        self.loop.run(self.blocks.update_block_async(block_id(context), BlockUpdate(value=text), self.actor))
        self.loop.run(self.blocks.checkpoint_block_async(block_id(context), self.actor))

    def head(self, context: str) -> dict[str, Any] | None:
        """Read the block with `get_block_by_id_async`."""
        block = self.loop.run(self.blocks.get_block_by_id_async(block_id(context), self.actor))
        return None if block is None else _describe(block)

    def history(self, context: str) -> list[dict[str, Any]]:
        """Walk the checkpoints by undo and redo.

        Each step writes to the block, so read `head` before this.
        """
        head = self.head(context)
        if head is None:
            return []

        def step(move: Callable[..., Any]) -> Callable[[], dict[str, Any]]:
            return lambda: _describe(self.loop.run(move(block_id(context), self.actor)))

        undo, redo = step(self.blocks.undo_checkpoint_block), step(self.blocks.redo_checkpoint_block)
        return walk.history(head, undo, redo, LettaInvalidArgumentError)

    def erase(self, context: str) -> None:
        """Remove the whole block with `delete_block_async`."""
        self.loop.run(self.blocks.delete_block_async(block_id(context), self.actor))

    def close(self) -> None:
        """Close the database's connections and the event loop."""
        self.loop.run(engine.dispose())
        self.loop.close()


async def _install() -> None:
    """Create the schema and the default organization, as the server would. The wheel has no migrations."""
    async with engine.begin() as connection:
        await connection.execute(text("CREATE EXTENSION IF NOT EXISTS vector"))
        await connection.run_sync(letta.orm.Base.metadata.create_all)
    await OrganizationManager().create_default_organization_async()


def _describe(block: Any) -> dict[str, Any]:
    """Return the parts of a block that are compared."""
    return {"label": block.label, "value": block.value, "metadata": block.metadata}
