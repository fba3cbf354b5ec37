"""What a handler works with."""

import asyncio
import copy
import functools
import hashlib
import math
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, ParamSpec, TypeVar, TypeVarTuple, overload

from . import _files, _values
from ._budget import BudgetTracker, ExecutionBudget, budget_from_proto, budget_to_proto
from ._claim import Claim
from ._draft import Draft
from ._emitter import EventQueue
from ._errors import SessiondError, TurnNotRunningError, WaitTimedOutError
from ._execution import Execution, TaskFunc
from ._files import BINARY, FileContent
from ._gateways import Gateway
from ._gen.aimon.session.v1 import holder_pb, record_pb
from ._gen.aimon.session.v1.record_pb import File, SessionRecord, Value
from ._gen.aimon.session.v1.task_pb import Principal
from ._gen.aimon.session.v1.turn_pb import Call, Step, StepState, Turn, UnfinishedTurn, Wait
from ._journal import Journal
from ._limits import as_list, as_timeout, check_value
from ._records import present
from ._replica import Write
from ._stage import Stage
from ._text import well_formed
from ._transport import Method, Request

P = ParamSpec("P")
T = TypeVar("T")
Args = TypeVarTuple("Args")

Handler = Callable[["RunningTurn"], Awaitable[str | None]]
"""Runs one turn and returns its answer. Returning commits the turn's changes, and raising drops them."""


def durable(handler: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """Declare that every effect of a handler is in a step, so that it may wait, and may run again from the top.

    Each run sees its chain's first input, and the history, state and system prompt as they were then.
    """

    @functools.wraps(handler)
    async def declared(*args: P.args, **kwargs: P.kwargs) -> T:
        return await handler(*args, **kwargs)

    vars(declared)["_sessiond_durable"] = True  # which `functools.wraps` passes on to further decorators
    return declared


def is_durable(handler: Handler) -> bool:
    while isinstance(handler, functools.partial):
        handler = handler.func
    return hasattr(handler, "_sessiond_durable")


def record_for(turn: Turn, stored: SessionRecord) -> SessionRecord:
    """Return a copy of the record with the turn's labels, which the holder's copy may lack, or have later ones of."""
    record = copy.deepcopy(stored)
    record.labels.clear()
    record.labels.update(turn.labels)
    return record


class RunningTurn(Draft):
    """One attempt at a turn. The methods that reach sessiond retry until the turn is cancelled."""

    def __init__(
        self, claim: Claim, turn: Turn, steps: dict[str, Step], active: Stage, running: Stage, runtime: Any
    ) -> None:
        record = claim.stored.record
        super().__init__(claim.stored.messages, record, turn.base)
        override = record.budget_override
        self.session_id = claim.session_id
        self.owner = record.owner
        """The session's end user, if it has one."""
        self.id = turn.turn_id
        self.input = turn.input
        self.attempt = turn.attempt
        """Counts the starts of this turn, from 1. Unless it is durable, its history has their checkpoints."""
        self.resumes = turn.resumes
        """The id of the suspended turn that this one answers, if any."""
        self.unfinished: list[UnfinishedTurn] = list(turn.unfinished)
        """The turns that have not succeeded since the last that did. A step's `result` there is JSON text."""
        self.budget = BudgetTracker(claim.host.budget if override is None else budget_from_proto(override))
        self.runtime = runtime
        """What the worker's `new_runtime` made, or None. It is borrowed: do not close it."""
        self.answer = ""
        """The answer of a `begin_turn` block, or of a handler that returns None."""
        self.result: Turn | None = None
        """The turn as it ended, once it is committed."""

        self._claim = claim
        self._turn = turn
        self._loop = asyncio.get_running_loop()  # for the adapters whose frameworks call them on threads
        self._active = active
        self._running = running
        self._events = EventQueue(claim.host.emitter, claim, self.id)
        self._write_lock = asyncio.Lock()
        self._suspended = self._abandoned = False
        self._journal = Journal(claim, self.id, steps, self.budget, active, running)
        self._taken: set[str] = set()  # the ids of the steering turns that this run has seen
        self._used: dict[str, None] = {}  # and of those that the handler has

    @property
    def record(self) -> SessionRecord:
        """The session's record as last stored, with the labels that this turn was submitted under."""
        return record_for(self._turn, self._claim.stored.record)

    @property
    def cancel_cause(self) -> SessiondError | None:
        """Why the worker cancelled the turn, if it did. A handler that never awaits does not see this change.

        It is a TurnInterruptedError, TurnSuspendedError, ShutdownError, LeaseLostError or LeaseUnconfirmedError.
        """
        cause = self._running.cause
        return None if isinstance(cause, TurnNotRunningError) else cause

    def answered(self, name: str) -> Wait | None:
        """Return the chain's wait of that name, which says who answered it and when, or None if it has not ended."""
        if (step := self._journal.steps.get(name)) is None or step.wait is None:
            return None
        wait = copy.copy(step.wait)
        wait.name, wait.answer, wait.error = name, step.result, step.error
        return wait

    @overload
    async def step(
        self, name: str, function: Callable[[*Args], Awaitable[T]], *args: *Args, repeatable: bool = False
    ) -> T: ...
    @overload
    async def step(self, name: str, function: Callable[[*Args], T], *args: *Args, repeatable: bool = False) -> T: ...
    async def step(self, name: str, function: Callable[[*Args], Any], *args: *Args, repeatable: bool = False) -> Any:
        """Call a function once in this turn's chain, and give every run its stored result. A plain one gets a thread.

        The result is stored as JSON, and comes back as the type that the function is annotated to return.
        Raises StepFailedError if the function raised. If it was cancelled or its worker died, a later run calls it
        again only if it is `repeatable`, and otherwise gets StepInDoubtError.
        """
        return await self._journal.step(name, function, args, repeatable)

    def step_key(self, name: str) -> str:
        """Return an idempotency key for a step's effect, which is the same in every run of the chain."""
        chain = self._turn.chain_id or self.id
        return hashlib.sha256(f"{self.session_id}\0{chain}\0{name}".encode()).hexdigest()

    async def ask(
        self, name: str, question: str, *, timeout: float | None = None, for_owner: bool = False, grant: str = ""
    ) -> str:
        """Return the answer that `Client.answer` gives, or raise WaitTimedOutError.

        Until there is one the turn is suspended: the handler is cancelled, and later runs again from the top.
        `for_owner` shows the question to the session's end user. An answer remembered for `grant` is used at once.
        """
        question, limit = well_formed(question), as_timeout(timeout)
        return await self._wait(Wait(name=name, question=question, timeout=limit, for_owner=for_owner, grant=grant))

    async def call(
        self, name: str, agent: str, input: str, *, timeout: float | None = None, max_attempts: int = 0
    ) -> str:
        """Return a sub-agent's answer, or raise CallFailedError or WaitTimedOutError. It suspends as `ask` does."""
        call = Call(agent=agent, input=well_formed(input), max_attempts=max_attempts)
        return await self._wait(Wait(name=name, call=call, timeout=as_timeout(timeout)))

    async def sleep(self, name: str, seconds: float) -> None:
        """Suspend for so long, as `ask` does."""
        with suppress(WaitTimedOutError):
            await self._wait(Wait(name=name, timeout=as_timeout(seconds or 0)))

    async def take_input(self, name: str = "") -> list[str]:
        """Return the new inputs that were submitted with `OnBusy.STEER`. Their turns then end as this one does.

        In a durable handler this is a step, and needs a name.
        """
        self._check_outside_step("take input")
        stored = None if self._turn.base is None else self._journal.steps.get(name)
        # Outside the step, whose error would be stored.
        reserved = [] if stored is not None and stored.state == StepState.ENDED else await self._reserve_input()

        async def take() -> list[dict[str, str]]:
            new = [turn for turn in reserved if turn.turn_id not in self._taken]
            self._taken.update(turn.turn_id for turn in new)
            return [{"turnId": turn.turn_id, "input": turn.input} for turn in new]

        taken = await (take() if self._turn.base is None else self.step(name, take, repeatable=True))
        await self._journal.check_open()  # input that comes too late for the handler runs by itself
        new = {each["turnId"]: each["input"] for each in taken if each["turnId"] not in self._used}
        self._taken.update(new)
        self._used |= dict.fromkeys(new)
        return list(new.values())

    def suspend(self) -> None:
        """End the turn as suspended. Ask the question in the answer, and keep what the next turn needs in `state`."""
        if self._turn.base is not None:
            raise RuntimeError("a durable handler suspends with `ask`, `call` or `sleep`")
        self._suspended = True

    async def emit(self, event: str) -> None:
        """Send readers up to 4 MiB of text. Events go out in order and in batches, all before the turn's result.

        This waits only while several megabytes do. If sessiond refuses a batch, later calls raise that error
        and the turn fails with it, so that no reader misses events unawares. But if sessiond has lost earlier
        events, the worker logs a warning, drops the rest and commits as usual.
        If the text ends with the first half of a surrogate pair, that half goes out with the next event.
        """
        await asyncio.sleep(0)  # lets a cancellation reach a handler that only emits
        self._check_active()
        while not self._events.try_emit(event):
            with self._active.scope():
                await self._events.progress()

    async def checkpoint(self) -> None:
        """Store the changes to the history, state and system prompt now. They stay, whatever becomes of the turn.

        If this is cancelled they may or may not be stored. Either way the commit stores each message once.
        A compaction and what `set_value` has set wait for the commit.
        """
        async with self._writing():
            with self._storing() as edit:
                if not edit.is_empty:
                    await self._claim.stored.store(edit, self.id)

    async def get_title(self) -> str:
        """Return the session's title as it is now. A rename does not reach the worker, so `record` may lag."""
        reply = await self._call(Gateway.get_record, record_pb.GetRecordRequest(session_id=self.session_id))
        return present(reply.record).title

    async def set_title(self, title: str) -> None:
        """Rename the session now, whatever becomes of the turn."""
        request = record_pb.UpdateRecordRequest(session_id=self.session_id, title=well_formed(title))
        async with self._writing():  # or the reply to an earlier write could bring the old title back
            reply = await self._call(Gateway.update_record, request)
            self._claim.stored.record.title = present(reply.record).title

    def set_value(self, key: str, value: bytes) -> None:
        """Store up to 4 MiB under a key, with the commit, or in a durable handler the one that ends its chain.

        A step cannot do this, since a later run does not call it: return the value from the step, and then set it.
        """
        check_value(key, value)
        self._change_value(key, value)

    def remove_value(self, key: str) -> None:
        """Remove a value, as `set_value` stores one. One that does not exist is no error."""
        check_value(key, b"")
        self._change_value(key, None)

    async def put_values(self, values: Mapping[str, bytes], *, remove: Iterable[str] = ()) -> None:
        """Store and remove values now, all or none. They stay, whatever becomes of the turn.

        They take the place of what the turn has set for those keys. Inside a step such a key is refused.
        """
        values, remove = dict(values), as_list("remove", remove)
        for key, value in values.items():
            check_value(key, value)
        # What the commit would have done to these keys is overtaken, but not what is set while this is under way.
        overtaken = {key: self._values[key] for key in (*values, *remove) if key in self._values}
        if overtaken:
            self._check_outside_step("put a key that the handler has set or removed")
        await self._write(lambda _: (Gateway.put_values, holder_pb.PutValuesRequest(values=values, remove=remove)))
        for key, change in overtaken.items():
            if self._values.get(key) is change:
                del self._values[key]

    async def get_value(self, key: str) -> bytes | None:
        """Return a value as this turn has left it, or None."""
        if key in self._values:
            return self._values[key].value
        return await _values.get(self._call, self.session_id, key)

    def list_values(self, *, prefix: str = "", after: str = "", reverse: bool = False) -> AsyncGenerator[Value, None]:
        """Do as `Client.list_values` does, with the changes that this turn has made so far."""
        request = record_pb.ListValuesRequest(session_id=self.session_id, prefix=prefix, after=after, reverse=reverse)
        return _values.merged(self._call, request, self._changed_values())

    async def put_file(self, name: str, content: FileContent, *, content_type: str = BINARY) -> File:
        """Do as `Client.put_file` does. The file stays, whatever becomes of the turn."""
        with self._while_active():
            return await _files.put(self._claim.host.transport, self.session_id, name, content, content_type, math.inf)

    async def get_file(self, name: str, *, offset: int = 0, length: int | None = None) -> bytes:
        """Do as `Client.get_file` does."""
        with self._while_active():
            return await _files.get(self._claim.host.transport, self.session_id, name, offset, length, math.inf)

    async def list_files(self) -> list[File]:
        """Return the session's files, in the order of their names."""
        request = record_pb.ListFilesRequest(session_id=self.session_id)
        with self._while_active():
            pages = self._claim.host.transport.pages(Gateway.list_files, request, window=math.inf)
            return [file async for page in pages for file in page.files]

    async def delete_file(self, name: str) -> None:
        """Erase a file now. One that does not exist is no error."""
        await self._call(Gateway.delete_file, record_pb.DeleteFileRequest(session_id=self.session_id, name=name))

    async def set_budget_override(self, budget: ExecutionBudget | None) -> None:
        """Store the budget of the session's later turns, on any worker. None restores the worker's default."""
        override = None if budget is None else budget_to_proto(budget)
        request = holder_pb.SetTotalsAndBudgetOverrideRequest(budget_override=override)
        await self._write(lambda _: (Gateway.set_totals_and_budget_override, request))

    async def increment_compaction_failures(self) -> int:
        """Count a failed compaction, at once and durably, and return how many there were since the last reset."""
        request = holder_pb.IncrementCompactionFailuresRequest()
        return (await self._write(lambda _: (Gateway.increment_compaction_failures, request))).compaction_failure_count

    async def reset_compaction_failures(self) -> None:
        """Set that count to zero, at once and durably."""
        await self._write(lambda _: (Gateway.reset_compaction_failures, holder_pb.ResetCompactionFailuresRequest()))

    async def start_task(
        self,
        run: TaskFunc,
        *,
        name: str,
        description: str = "",
        owner: Principal | None = None,
        context_id: str = "",
        lost_input: str | bool = False,
    ) -> Execution:
        """Register a background task, run it and send its heartbeats. It outlives the turn, but not the worker.

        If the worker dies, `lost_input` is submitted to the session, once. True stands for a text that names the task.
        """
        self._check_active()
        execution = Execution(self._claim.host, self.session_id, self.budget.budget, self.runtime)
        return await execution._start(run, name, description, owner, context_id, lost_input)

    async def _reserve_input(self) -> list[Turn]:
        request = holder_pb.TakeInputRequest(claim=self._claim.token, turn_id=self.id)
        try:
            with self._running.scope():
                return list((await self._claim.persist(Gateway.take_input, request)).turns)
        except SessiondError:
            await self._journal.check_open()
            raise

    async def _wait(self, wait: Wait) -> str:
        if self._turn.base is None:
            raise RuntimeError("only a durable handler can wait: declare it with @sessiond.durable")
        self._check_outside_step("wait")
        return await self._journal.wait(wait)

    def _change_value(self, key: str, value: bytes | None) -> None:
        self._check_active()
        self._check_outside_step("set or remove a value")
        super()._change_value(key, value)

    def _check_outside_step(self, action: str) -> None:
        if self._journal.inside_step:
            raise RuntimeError(f"a step cannot {action}, since a later run does not call it: do that outside the step")

    def _check_active(self) -> None:
        self._claim.host.transport.check_owner()
        self._active.check()

    @contextmanager
    def _while_active(self) -> Iterator[None]:
        self._check_active()
        with self._active.scope():
            yield

    async def _call(self, method: Method[Request, T], request: Request) -> T:
        with self._while_active():
            return await self._claim.host.transport.persist(method, request)

    async def _write(self, build: Callable[[SessionRecord], Write]) -> SessionRecord:
        async with self._writing():
            return await self._claim.stored.write(build)

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[None]:
        with self._while_active():
            async with self._write_lock:
                yield
