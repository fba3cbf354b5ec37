"""A client whose Claude Code does not outlive it. Left alone, it goes on with its turn when its input closes."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, cast

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, ClaudeSDKError, Message, ResultMessage, SessionKey

_INTERRUPT_TIMEOUT = 3
# `read` fails if its pipe closes with no line in it, as it does when this process dies.
_WATCHDOG = 'read line || { kill "$1" && sleep 10; }'


class ClaudeProcess(ClaudeSDKClient):
    is_answering = False
    _watchdog: asyncio.subprocess.Process | None = None

    async def query(self, prompt: str | AsyncIterable[dict[str, Any]], session_id: str = "default") -> None:
        self.is_answering = True
        await super().query(prompt, session_id)

    def receive_messages(self) -> AsyncIterator[Message]:
        return self._noting_results(super().receive_messages())

    def receive_response(self) -> AsyncIterator[Message]:
        return self._noting_results(super().receive_response())

    async def __aenter__(self) -> Self:
        await self.connect()
        try:
            if os.name == "posix":
                self._watchdog = await self._start_watchdog()
        except BaseException:
            await self.disconnect()
            raise
        return self

    async def disconnect(self) -> None:
        try:
            if self.is_answering:
                await self._stop_answering()
        finally:
            try:
                if (watchdog := self._watchdog) is not None:
                    self._watchdog = None
                    await watchdog.communicate(b"\n")
            finally:
                await super().disconnect()

    async def _noting_results(self, messages: AsyncIterator[Message]) -> AsyncIterator[Message]:
        async for message in messages:
            if isinstance(message, ResultMessage):
                self.is_answering = False
            yield message

    async def _stop_answering(self) -> None:
        """The result comes after the last entries, so once it is read they are stored."""
        with suppress(Exception):  # Claude Code may be gone, and closing ends it in any case.
            async with asyncio.timeout(_INTERRUPT_TIMEOUT), asyncio.TaskGroup() as tasks:
                tasks.create_task(self.interrupt())  # its reply may be behind messages that nobody has read
                async for _ in self.receive_response():
                    pass

    async def _start_watchdog(self) -> asyncio.subprocess.Process:
        try:  # The SDK has no public way to its child.
            child = cast(Any, self)._transport._process._process
            child_input = child.stdin.get_extra_info("pipe") or child.stdin.get_extra_info("socket")
            pid, descriptor = child.pid, child_input.fileno()
        except AttributeError as error:
            raise ClaudeSDKError("sessiond cannot find Claude Code's process in this version of the SDK") from error
        # It keeps Claude Code's input open as its own output, so that no hook fails and lets a model call through
        # before the signal has its effect. Its own session spares it a Ctrl-C, after which a worker still drains.
        return await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _WATCHDOG, "sessiond-watchdog", str(pid)),
            stdin=asyncio.subprocess.PIPE,
            stdout=descriptor,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )


def remove_local_copy(options: ClaudeAgentOptions, key: SessionKey) -> None:
    """Remove the files that Claude Code has kept of a conversation. No deletion of the session would reach them."""
    home = options.env.get("CLAUDE_CONFIG_DIR") or os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"
    project = Path(home, "projects", key["project_key"])
    (project / f"{key['session_id']}.jsonl").unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(project / key["session_id"])
