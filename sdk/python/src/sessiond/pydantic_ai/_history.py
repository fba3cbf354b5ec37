"""An agent's history in a session's transcript."""

import asyncio
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import anyio
from pydantic_ai import (
    AgentRunResult,
    CallToolsNode,
    DeferredToolRequests,
    ModelMessage,
    ModelRequest,
    ModelRequestNode,
    ModelResponse,
    RunContext,
    TextPart,
    ToolCallPart,
    ToolDefinition,
    UserError,
    UserPromptNode,
    UserPromptPart,
)
from pydantic_ai.capabilities import (
    AbstractCapability,
    AgentNode,
    CapabilityOrdering,
    ValidatedToolArgs,
    WrapModelRequestHandler,
    WrapRunHandler,
)
from pydantic_ai.models import ModelRequestContext

from .._client import Client, shared_client
from .._errors import SessiondError
from .._records import present
from .._transport import log
from ._messages import Entry, decode, encode, gist, in_order, open_calls, repaired, summary
from ._runs import Run, runs_in, turn_of
from ._transcripts import SessionTranscript, TurnTranscript
from ._unfinished import closing


@dataclass
class SessiondHistory(AbstractCapability[Any]):
    """Gives a run its session's history, and stores its messages as it goes, also if it fails or is stopped.

    Inside a turn of that session it works on the turn's history. If the session is deleted during a run, the run
    raises SessionNotFoundError.

    Args:
        client: Used outside a turn. The default is a `Client()` that the process shares.
        agent: The agent of a session that a run creates.
        owner: The end user of such a session.
        wait: How many seconds a run outside a turn waits for a turn of the session to end.
    """

    session_id: str
    _: KW_ONLY
    client: Client | None = None
    agent: str = "pydantic-ai"
    owner: str = ""
    wait: float = 60

    @classmethod
    def get_serialization_name(cls) -> str | None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    def get_default_conversation_id(self, run_id: str) -> str:
        return self.session_id

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        return _Recorder(self)


class _Recorder(AbstractCapability[Any]):
    """Appends each message as the run made it. What history processors have changed is one compaction at the end."""

    def __init__(self, options: SessiondHistory) -> None:
        self._options = options
        self._turn = turn_of(options.session_id)
        self._transcript: TurnTranscript | SessionTranscript
        self._entries: list[Entry] = []  # as they were read
        self._live: list[ModelMessage] = []  # the run's own list, which the framework changes
        self._seen: dict[int, ModelMessage] = {}  # by `id`, which stays theirs while they are kept here
        self._unstored: list[Entry] = []
        self._upcoming: ModelRequest | None = None  # a request that the framework has yet to add to its list
        self._resends = False  # whether the run's first request is the last one that is stored
        self._started: set[str] = set()  # the calls of the last response whose tools have started
        self._first_notes: dict[str, Any] = {}
        self._write: asyncio.Task[None] | None = None  # the latest

    def get_ordering(self) -> CapabilityOrdering:
        return self._options.get_ordering()

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        await self._read(ctx)
        try:
            result = await handler()
            await self._finish(ctx, result)
        except BaseException:
            try:
                with anyio.CancelScope(shield=True):
                    await self._keep_unfinished(ctx)
            except SessiondError as error:  # the run's own error is the one to raise
                log.debug("cannot store the end of a run in the session %r: %s", self._options.session_id, error)
            raise
        return result

    async def before_node_run(self, ctx: RunContext[Any], *, node: "AgentNode[Any]") -> "AgentNode[Any]":
        if isinstance(node, UserPromptNode):
            return await self._begin(ctx, node)
        if self._live is not ctx.messages:  # the first node has made the list, from copies of what was read
            self._live = ctx.messages
            self._mark_seen()
        if isinstance(node, ModelRequestNode) and self._resends:
            self._resends, self._seen[id(node.request)] = False, node.request
        elif isinstance(node, ModelRequestNode):
            self._upcoming = node.request
        elif isinstance(node, CallToolsNode) and node.model_response.tool_calls:
            self._started.clear()
            await self._store(ctx)
        return node

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: WrapModelRequestHandler
    ) -> ModelResponse:
        self._collect(ctx)  # before a processor can replace them
        return await handler(request_context)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._mark_seen()  # what the processors have made is no original
        return request_context

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        await self._store(ctx)  # only now has the framework written all into the request
        return request_context

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: ValidatedToolArgs
    ) -> ValidatedToolArgs:
        await self._store(ctx)
        if self._turn is not None:
            await self._turn._journal.check_open()  # the run may be in a task that the turn's end does not cancel
        self._started.add(call.tool_call_id)
        return args

    async def _read(self, ctx: RunContext[Any]) -> None:
        options = self._options
        others: list[AbstractCapability[Any]] = []
        present(ctx.root_capability).apply(others.append)
        if sum(isinstance(other, _Recorder) for other in others) > 1:
            raise UserError("a run takes one SessiondHistory, and durable_agent adds its own")
        if self._turn is not None:
            self._transcript = TurnTranscript(self._turn)
        else:
            client = options.client or shared_client()
            self._transcript = SessionTranscript(client, options.session_id, options.agent, options.wait)
            await self._transcript.read(options.owner)
        self._entries = in_order(self._transcript.texts, self._transcript.summary_count)
        if ctx.messages and self._entries:
            raise UserError(f"the session {options.session_id!r} has a history: run without `message_history`")
        if ctx.messages:
            self._entries = [Entry(message) for message in ctx.messages]
            self._unstored = list(self._entries)
        ctx.messages[:] = repaired(self._entries, close_last=False)

    async def _begin(self, ctx: RunContext[Any], node: UserPromptNode[Any, Any]) -> "AgentNode[Any]":
        """Close the open calls, unless the run brings their results."""
        if isinstance(self._transcript, TurnTranscript):
            turn = self._transcript.turn
            self._first_notes = {"run": turn.step_key(runs_in(turn).unique("history"))[:16]}
            if node.user_prompt is not None and self._resume(self._transcript, node):
                node = replace(node, user_prompt=None)
            if node.deferred_tool_results is None and (results := await closing(turn, self._entries)):
                self._entries.append(Entry(results))
                self._unstored.append(Entry(results))
        if node.deferred_tool_results is None:
            ctx.messages[:] = repaired(self._entries)
            self._resends = node.user_prompt is None and any(isinstance(m, ModelRequest) for m in ctx.messages[-1:])
        return node

    def _resume(self, transcript: TurnTranscript, node: UserPromptNode[Any, Any]) -> bool:
        """Go on from what an earlier attempt of a handler that is not durable has stored, if it had this question."""
        if transcript.turn._turn.base is not None:
            return False
        own = decode(transcript.texts[transcript.summary_count :])
        first = next((entry for entry in own if entry.notes.get("run") == self._first_notes["run"]), None)
        assert node.user_prompt is not None
        [question] = gist(encode(ModelRequest([UserPromptPart(node.user_prompt)])))[-1]
        if first is None or question not in gist(encode(first.message))[-1]:
            return False
        # An answer, whole or not, is made again, and so is what the handler did after it.
        marks = {entry.message.run_id for entry in own if entry.notes.get("run") == first.notes["run"]}
        keep = max(index for index, entry in enumerate(own) if entry.message.run_id in marks and not _is_answer(entry))
        transcript.truncate(transcript.summary_count + keep + 1)
        self._entries = in_order(transcript.texts, transcript.summary_count)
        return True

    def _durable_run(self, ctx: RunContext[Any]) -> Run | None:
        return None if self._turn is None else runs_in(self._turn).by_id.get(ctx.run_id)

    def _mark_seen(self) -> None:
        self._seen.update((id(message), message) for message in self._live)

    def _collect(self, ctx: RunContext[Any]) -> None:
        """Take note of the messages that the run has added."""
        live, start = self._live, len(self._live)
        while start > 0 and id(live[start - 1]) not in self._seen:
            start -= 1
        if start == 0 and self._seen:  # a hook has replaced them all, so at most a response is new
            start = len(live) - (bool(live) and isinstance(live[-1], ModelResponse))
        for message in live[start:]:
            self._add(ctx, message)
        self._mark_seen()

    def _add(self, ctx: RunContext[Any], message: ModelMessage) -> None:
        notes, self._first_notes = self._first_notes, {}
        if isinstance(message, ModelResponse) and message.tool_calls and (run := self._durable_run(ctx)):
            notes["model"] = run.number(ctx.run_step)
        if message is self._upcoming:
            self._upcoming = None
        self._unstored.append(Entry(message, notes))

    async def _store(self, ctx: RunContext[Any]) -> None:
        """Writes keep their order, outlast a cancellation of the run, and stop at the first that fails."""
        self._collect(ctx)
        entries, self._unstored = self._unstored, []
        texts = [encode(entry.message, entry.notes) for entry in entries if entry.message.parts or entry.notes]
        earlier = self._write

        async def write() -> None:
            if earlier is not None:
                await earlier
            await self._transcript.append(texts)

        if texts:
            self._write = asyncio.create_task(write())
        if self._write is not None:
            await asyncio.shield(self._write)

    async def _keep_unfinished(self, ctx: RunContext[Any]) -> None:
        self._collect(ctx)
        if self._upcoming is not None:
            self._add(ctx, self._upcoming)
        if (run := self._durable_run(ctx)) is None:
            calls = open_calls([Entry(message) for message in self._live])[1]
            self._note_not_run(ctx, [call for call in calls if call.tool_call_id not in self._started])
        elif isinstance(self._transcript, TurnTranscript) and self._transcript.is_behind:
            return  # what is stored goes further
        elif run.text and not (self._live and isinstance(self._live[-1], ModelResponse) and self._live[-1].parts):
            self._add(ctx, ModelResponse([TextPart("".join(run.text))], state="interrupted", run_id=ctx.run_id))
        await self._store(ctx)

    def _note_not_run(self, ctx: RunContext[Any], calls: list[ToolCallPart]) -> None:
        """Without this note, whoever closes these calls must take them to be in doubt."""
        if calls:
            ids = [call.tool_call_id for call in calls]
            self._unstored.append(Entry(ModelRequest([], run_id=ctx.run_id), {"notRun": ids}))

    async def _finish(self, ctx: RunContext[Any], result: AgentRunResult[Any]) -> None:
        self._collect(ctx)
        if isinstance(result.output, DeferredToolRequests):
            self._note_not_run(ctx, result.output.approvals)
        await self._store(ctx)
        transcript = self._transcript
        final = repaired([Entry(message) for message in result.all_messages()], close_last=False)
        stored = repaired(in_order(transcript.texts, transcript.summary_count), close_last=False)
        if final and [gist(encode(message)) for message in final] != [gist(encode(message)) for message in stored]:
            await transcript.compact(*summary(transcript.texts, transcript.summary_count, final))


def _is_answer(entry: Entry) -> bool:
    message = entry.message
    return isinstance(message, ModelResponse) and (not message.tool_calls or message.state == "interrupted")
