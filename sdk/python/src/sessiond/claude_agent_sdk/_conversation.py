"""Claude Code's conversation in one session.

Claude Code reports its entries some time after the fact, and does not wait for a store. So hooks hold each tool back
until its call is stored, and each model call until the results before it are.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, Literal, cast

from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKError,
    HookContext,
    HookJSONOutput,
    HookMatcher,
    SessionKey,
    SessionListSubkeysKey,
    SessionStore,
    SessionStoreEntry,
)

from .._agent_steps import IN_DOUBT, NOT_RUN
from .._limits import REQUEST_BYTES
from .._messages import to_json
from . import _layout
from ._process import ClaudeProcess, remove_local_copy
from ._storage import Storage
from ._transcript import Transcript, is_claude_codes

_HOOK_TIMEOUT = 86400
_FIRST_ENTRY_TIMEOUT = 60
# One line of Claude Code's output can have several entries, and the SDK's own limit is less than a photo.
_BUFFER_BYTES = 4 * REQUEST_BYTES


def check_options(options: ClaudeAgentOptions) -> None:
    for name in ("session_store", "session_id", "resume", "resume_session_at", "continue_conversation", "fork_session"):
        if getattr(options, name):
            raise ValueError(f"the options must not set {name}, since the session says which conversation goes on")


def decision(kind: Literal["allow", "deny", "defer"], reason: str = "") -> HookJSONOutput:
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": kind,
            "permissionDecisionReason": reason,
        }
    }


class Conversation:
    """Every key means the one session, so neither the working directory nor Claude's own id matters."""

    def __init__(self, storage: Storage, messages: list[str]) -> None:
        self._storage = storage
        entries = _layout.transcript_of(messages)
        if messages and not is_claude_codes(entries):
            raise ValueError("the session's messages are not Claude Code's entries")
        self._transcript = Transcript(entries)  # as far as it is stored
        self._changed = asyncio.Condition()
        self._reported = asyncio.Event()  # set by Claude Code's first entry
        self._failure: Exception | None = None
        self._key: SessionKey | None = None  # by which Claude Code names its files

    async def close_deferred_call(self) -> None:
        """Claude Code would run a call whose approval was never given, as soon as it resumes."""
        if (call := self._transcript.deferred) is not None:
            told = IN_DOUBT if await self._storage.may_have_run(call.id) else NOT_RUN
            await self._write("", [to_json(self._transcript.failed_result(call, told))])

    @asynccontextmanager
    async def running(self, options: ClaudeAgentOptions) -> AsyncIterator[ClaudeProcess]:
        """Run Claude Code for the block. If a write or a hook has failed, it stops, and the block's end raises that."""
        hooks: dict[Any, list[HookMatcher]] = dict(options.hooks or {})
        # Claude Code has PostToolBatch, though the SDK's types do not list it.
        for event, hook in ("PreToolUse", self._tool_hook), ("PostToolBatch", self._model_hook):
            hooks[event] = [*hooks.get(event, ()), HookMatcher(hooks=[hook], timeout=_HOOK_TIMEOUT)]
        options = replace(
            options,
            hooks=hooks,
            session_store=cast(SessionStore, self),  # it lacks only optional methods
            session_store_flush="eager",
            resume=self._transcript.conversation_id,
            max_buffer_size=options.max_buffer_size or _BUFFER_BYTES,
        )
        try:
            async with ClaudeProcess(options) as claude:
                yield claude
        finally:
            # The SDK resumes in a temporary directory, but a first run is written to the lasting one.
            if options.resume is None and self._key is not None:
                remove_local_copy(options, self._key)
        if self._failure is not None:
            raise self._failure

    async def append(self, key: SessionKey, entries: list[SessionStoreEntry]) -> None:
        self._key = key
        self._reported.set()
        try:
            # Nothing is stored after a failure, since a gap would cut the later entries off from their history.
            if self._failure is None:
                for batch in _layout.batches(entries):
                    await self._write(key.get("subpath", ""), batch)
        except Exception as error:  # The SDK would drop the entries, and go on.
            self._fail(error)
        except asyncio.CancelledError:
            self._fail(ClaudeSDKError("the SDK gave up waiting for the transcript to be stored"))
            raise
        finally:
            async with self._changed:
                self._changed.notify_all()

    async def load(self, key: SessionKey) -> list[SessionStoreEntry] | None:
        if subpath := key.get("subpath"):
            return await _layout.from_values(self._storage.values(_layout.prefix_of(subpath))) or None
        return _layout.transcript_of(await self._storage.messages()) or None

    async def list_subkeys(self, key: SessionListSubkeysKey) -> list[str]:
        return await _layout.subpaths_of(self._storage.values(_layout.SUBPATHS))

    async def _write(self, subpath: str, batch: list[str]) -> None:
        await self._storage.write(subpath, batch)
        self._transcript.extend(_layout.entries_of(batch), from_subagent=bool(subpath))

    async def _before_tool(self, tool: str, call_id: str, *, in_subagent: bool) -> HookJSONOutput:
        """Decide on a call. The main agent's is stored by now."""
        return {}

    async def _before_model(self, call_ids: list[str]) -> None:
        """Raise to stop the main agent. The results of these calls are stored by now."""

    async def _tool_hook(self, event: Any, _id: str | None, _context: HookContext) -> HookJSONOutput:
        call_id, in_subagent = event["tool_use_id"], "agent_id" in event
        try:
            await self._until(lambda: in_subagent or call_id in self._transcript.calls)
            return await self._before_tool(event["tool_name"], call_id, in_subagent=in_subagent)
        except Exception as error:  # Claude Code would run the tool.
            self._fail(error)
            return decision("deny", NOT_RUN)

    async def _model_hook(self, event: Any, _id: str | None, _context: HookContext) -> HookJSONOutput:
        try:
            if "agent_id" not in event:
                call_ids = [call["tool_use_id"] for call in event["tool_calls"]]
                await self._until(lambda: self._transcript.answered.issuperset(call_ids))
                await self._before_model(call_ids)
        except Exception as error:
            self._fail(error)
        return {"continue_": self._failure is None}

    async def _until(self, is_stored: Callable[[], bool]) -> None:
        """This has no time limit of its own, since a call is reported only when the model's whole reply has come."""
        try:
            await asyncio.wait_for(self._reported.wait(), _FIRST_ENTRY_TIMEOUT)
        except TimeoutError:
            raise ClaudeSDKError("Claude Code reports no transcript: is its session persistence turned off?") from None
        async with self._changed:
            await self._changed.wait_for(lambda: self._failure is not None or is_stored())
        if self._failure is not None:
            raise self._failure

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
