"""A Claude agent as a durable handler.

Claude Code runs the loop in a process of its own, so it cannot be replayed. A later run continues from the stored
transcript instead. The steps count the usage, and keep a call from running twice.
"""

import asyncio
import re
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from dataclasses import replace
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKError, HookJSONOutput, ResultMessage, StreamEvent

from .. import _agent_steps as steps
from .._limits import as_list
from .._messages import to_json
from .._running_turn import Handler, RunningTurn, durable
from . import _layout
from ._conversation import Conversation, check_options, decision
from ._storage import TurnStorage
from ._transcript import ModelReply, ToolCall

_CONTINUE = "Continue from where you left off."
_ONLY_THE_MAIN_AGENT = "This call was not run, because it needs an approval, which only the main agent can ask for."

Options = ClaudeAgentOptions | Callable[[RunningTurn], ClaudeAgentOptions | Awaitable[ClaudeAgentOptions]]


def durable_agent(options: Options, *, needs_approval: Collection[str] = (), for_owner: bool = False) -> Handler:
    """Return a durable handler that runs Claude on `turn.input`, streams its text and counts its usage.

    Args:
        options: What you would pass to `query`, or a function of the turn that returns it.
        needs_approval: The tools whose calls wait for an answer. `refund` also stands for `mcp__shop__refund`, and
            `mcp__shop` for all of that server's tools.
        for_owner: Lets the session's end user answer too.
    """
    guarded = [*map(_as_claude_names_it, as_list("needs_approval", needs_approval))]
    if isinstance(options, ClaudeAgentOptions):
        check_options(options)

    @durable
    async def handler(turn: RunningTurn) -> str:
        chosen = await steps.resolved(options(turn) if callable(options) else options)
        check_options(chosen)
        return await _Run(turn, chosen, guarded, for_owner).answer()

    return handler


def _as_claude_names_it(name: str) -> str:
    """A name that matched no tool would let its calls through unasked."""
    if re.search(r"[(*]", plain := name.removesuffix("__*")):
        raise ValueError(f"needs_approval takes the names of tools and MCP servers, not a rule such as {name!r}")
    return re.sub(r"[^A-Za-z0-9_-]", "_", plain)


class _Run(Conversation):
    def __init__(self, turn: RunningTurn, options: ClaudeAgentOptions, guarded: list[str], for_owner: bool) -> None:
        super().__init__(TurnStorage(turn), list(turn.history))
        self._turn, self._guarded, self._for_owner = turn, guarded, for_owner
        # Without verbatim_prompts, "@/some/path" in an end user's input would send that file to the model.
        self._options = replace(
            options, verbatim_prompts=True, include_partial_messages=True, wait_for_background_agents=True
        )
        self._counted: set[int | str] = set()  # the replies' numbers
        self._rejections: dict[str, str | None] = {}  # for each call that has had its answer
        self._tool_steps: dict[str, asyncio.Task[Any]] = {}

    async def answer(self) -> str:
        turn, transcript = self._turn, self._transcript
        await self._catch_up()
        question_id = str(uuid.UUID(turn.step_key("question")[:32], version=4))
        if question_id not in transcript.uuids:
            await self.close_deferred_call()
            prompt = _user_message([*self._unheard_questions(), turn.input], question_id)
        elif transcript.answer is not None and self._options.output_format is None:
            return transcript.answer
        else:
            prompt = _user_message([_CONTINUE], str(uuid.uuid4()))
        while True:
            if (call := transcript.deferred) is not None:
                await self._await_approval(call)
            turn.budget.check()
            result = await self._run_claude(prompt if call is None else None)
            if result.is_error:
                raise ClaudeSDKError(result.result or "; ".join(result.errors or ()) or result.subtype)
            if result.deferred_tool_use is None:
                return (result.result or "") if result.structured_output is None else to_json(result.structured_output)
            if transcript.deferred in (None, call):
                raise ClaudeSDKError(f"{result.deferred_tool_use.name} was deferred, but not for an approval")

    async def _catch_up(self) -> None:
        """Take up what the chain's earlier runs have stored."""
        turn = self._turn
        earlier = turn._stored_messages[len(turn.history) :]
        turn.history.append(*earlier)
        self._transcript.begin_turn()
        self._transcript.extend(_layout.transcript_of(earlier))
        for reply in self._transcript.replies.values():
            name = steps.model_step(reply.number)
            if reply.text and (not steps.has_ended(turn, name) or steps.must_emit_again(turn, name)):
                await turn.emit(reply.text)
        await self._count_replies()

    def _unheard_questions(self) -> list[str]:
        """Return the inputs of the turns just before this one that ended before Claude Code had stored them."""
        questions: list[str] = []
        for unfinished in reversed(self._turn.unfinished):
            if unfinished.steps or unfinished.input in self._transcript.last_said:
                break
            questions.insert(0, unfinished.input)
        return [question for question in questions if question]

    async def _await_approval(self, call: ToolCall) -> None:
        name = steps.approval_wait(call.reply_number, call.id)
        self._rejections[call.id] = await steps.ask_approval(
            self._turn, name, call.name, call.arguments, for_owner=self._for_owner
        )

    async def _run_claude(self, prompt: AsyncIterator[dict[str, Any]] | None) -> ResultMessage:
        """With a deferred call there is no prompt, since Claude Code goes on by itself."""
        result, earlier_replies = None, set(self._counted)
        try:
            async with self.running(self._options) as claude:
                claude.is_answering = True
                if prompt is not None:
                    await claude.query(prompt)
                async for message in claude.receive_response():
                    match message:
                        case StreamEvent(parent_tool_use_id=None, event={"delta": {"type": "text_delta"} as delta}):
                            await self._turn.emit(delta["text"])
                        case ResultMessage():
                            result = message
            await self._end_steps([call_id for call_id in self._tool_steps if call_id in self._transcript.answered])
        finally:
            while self._tool_steps:
                self._tool_steps.popitem()[1].cancel()
        if result is None:
            raise ClaudeSDKError("Claude Code ended without a result")
        await self._count_other_calls(result, self._counted - earlier_replies)
        return result

    async def _write(self, subpath: str, batch: list[str]) -> None:
        await super()._write(subpath, batch)
        if self._turn.cancel_cause is None:  # A stopped turn takes no more steps, and a retry catches up.
            await self._count_replies()

    async def _count_replies(self) -> None:
        async def count(reply: ModelReply) -> None:
            steps.record_usage(self._turn, reply.prompt_tokens, reply.completion_tokens)

        for reply in list(self._transcript.replies.values()):
            if reply.stop_reason is not None and reply.number not in self._counted:
                self._counted.add(reply.number)
                await steps.note_model_call(self._turn, steps.model_step(reply.number), count, reply)

    async def _count_other_calls(self, result: ResultMessage, counted: set[int | str]) -> None:
        """Some model calls, such as a compaction's, leave no reply in the transcript, and show only in the totals."""
        totals = (result.model_usage or {}).values()
        replies = [reply for reply in self._transcript.replies.values() if reply.number in counted]
        prompt = sum(t["inputTokens"] + t["cacheReadInputTokens"] + t["cacheCreationInputTokens"] for t in totals)
        prompt -= sum(reply.prompt_tokens for reply in replies)
        completion = sum(t["outputTokens"] for t in totals) - sum(reply.completion_tokens for reply in replies)

        async def count() -> None:
            self._turn.budget.record_tokens(max(prompt, 0), max(completion, 0))

        if prompt > 0 or completion > 0:
            await steps.note_model_call(self._turn, steps.model_step(f"other:{uuid.uuid4()}"), count)

    async def _before_tool(self, tool: str, call_id: str, *, in_subagent: bool) -> HookJSONOutput:
        guarded = any(f"__{tool}".endswith(f"__{name}") or tool.startswith(f"{name}__") for name in self._guarded)
        if self._turn.cancel_cause is not None:
            return decision("deny", steps.NOT_RUN)
        if in_subagent:  # The call that started it is the step.
            return decision("deny", _ONLY_THE_MAIN_AGENT) if guarded else {}
        if guarded and call_id not in self._rejections:
            return decision("defer")
        if refusal := self._rejections.get(call_id) or await self._begin_step(self._transcript.calls[call_id]):
            return decision("deny", refusal)
        # "allow" would skip the author's own check.
        has_check = self._options.can_use_tool or self._options.permission_prompt_tool_name
        return decision("allow") if guarded and not has_check else {}

    async def _before_model(self, call_ids: list[str]) -> None:
        await self._end_steps(call_ids)
        self._turn.budget.check()

    async def _begin_step(self, call: ToolCall) -> str | None:
        """The step lasts until the call's result is stored. Return what to tell the model if the tool must not run."""
        begun: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        async def await_result() -> None:
            begun.set_result(None)
            await self._until(lambda: call.id in self._transcript.answered)

        name = steps.tool_step(call.reply_number, call.id)
        step = self._tool_steps[call.id] = asyncio.create_task(steps.call_tool(self._turn, name, await_result, str))
        await asyncio.wait([begun, step], return_when=asyncio.FIRST_COMPLETED)
        if step.cancelled():
            return steps.NOT_RUN
        return None if begun.done() else step.result() or steps.IN_DOUBT

    async def _end_steps(self, call_ids: list[str]) -> None:
        await asyncio.gather(*(self._tool_steps.pop(call_id) for call_id in call_ids if call_id in self._tool_steps))


async def _user_message(texts: list[str], message_id: str) -> AsyncIterator[dict[str, Any]]:
    message = {"role": "user", "content": [{"type": "text", "text": text} for text in texts]}
    yield {"type": "user", "message": message, "parent_tool_use_id": None, "uuid": message_id}
