"""Claude's conversation in a session that the author names, inside one of its turns or outside any."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient

from .._client import Client, shared_client
from .._current import current_turns
from .._running_turn import RunningTurn
from ._conversation import Conversation, check_options
from ._storage import RecordStorage, Storage, TurnStorage
from ._store import DEFAULT_AGENT


@asynccontextmanager
async def open_session(
    session_id: str,
    options: ClaudeAgentOptions | None = None,
    *,
    client: Client | None = None,
    agent: str = DEFAULT_AGENT,
    owner: str = "",
) -> AsyncIterator[ClaudeSDKClient]:
    """Yield a connected client that continues the conversation in that session, or begins it.

    Inside a turn of the session it writes as that turn. Otherwise the session is created if need be, with `agent` and
    `owner`. Leaving the block interrupts Claude. If a write fails, as it does once the session has been deleted,
    no further tool runs, and the block's end raises that error.
    """
    options = options or ClaudeAgentOptions()
    check_options(options)
    storage: Storage
    if (turn := current_turns.get().get(session_id)) is not None:
        storage = TurnStorage(cast(RunningTurn, turn))
    else:
        client = client or shared_client()
        storage = RecordStorage(client, await client.write_record(session_id, agent, owner=owner))
    conversation = Conversation(storage, await storage.messages())
    await conversation.close_deferred_call()
    async with conversation.running(options) as claude:
        yield claude
