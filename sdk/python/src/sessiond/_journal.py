"""The steps and waits of one run of a handler.

A wait that has no answer does not raise at once. It parks until the steps under way have ended, and then the handler
is cancelled. Frameworks pass a cancellation on to their tasks, while they wrap, swallow or hang on other exceptions.
"""

import asyncio
import contextvars
import inspect
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from . import _results
from ._budget import BudgetTracker
from ._claim import Claim
from ._errors import (
    CallFailedError,
    DuplicateStepError,
    InvalidFieldError,
    LeaseLostError,
    SessiondError,
    StepFailedError,
    StepInDoubtError,
    TurnNotRunningError,
    TurnSuspendedError,
    WaitTimedOutError,
)
from ._failures import REFUSAL_BYTES, is_refusal, turn_error
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import BeginStepRequest, EndStepRequest
from ._gen.aimon.session.v1.turn_pb import ListStepsRequest, Step, StepState, Turn, TurnError, Wait, WaitState
from ._limits import ID_BYTES, MAX_WAITS, check_request, duration, is_id
from ._records import present
from ._stage import Stage, keep
from ._transport import log

T = TypeVar("T")

# Lets the tools that a framework starts together, each some tasks deep, share one suspension.
_SUSPEND_DELAY = 0.01
_NOT_STORED = "the step ran, but its result cannot be stored: "


@dataclass(eq=False)
class _StepCall:
    """Stands for a step whose function is running. It refers to nothing of the turn, since tasks inherit it."""

    name: str
    outer: "_StepCall | None"
    cancelled: bool = False

    @property
    def cut_short(self) -> bool:
        return self.cancelled or (self.outer is not None and self.outer.cut_short)


_current_step: contextvars.ContextVar[_StepCall | None] = contextvars.ContextVar("sessiond_step", default=None)


async def read_steps(claim: Claim, turn: Turn) -> dict[str, Step]:
    """Return the journal that came with a turn, and its further pages."""
    page: Any = turn.journal
    steps: dict[str, Step] = {}
    while page is not None:
        steps |= {step.name: step for step in page.steps}
        if not page.next_page_token:
            break
        request = ListStepsRequest(session_id=claim.session_id, turn_id=turn.turn_id, page_token=page.next_page_token)
        page = await claim.persist(Gateway.list_steps, request)
    return steps


class Journal:
    def __init__(
        self, claim: Claim, turn_id: str, steps: dict[str, Step], budget: BudgetTracker, active: Stage, running: Stage
    ) -> None:
        self.steps = steps  # as they were when the run began, but in doubt once this run has called them
        self.waits: list[Wait] = []  # those that have no answer
        self._claim = claim
        self._turn_id = turn_id
        self._budget = budget
        self._active = active
        self._running = running
        self._names: set[str] = set()
        self.untimed: set[str] = set()  # steps that get no duration
        self._nested: dict[str, _StepCall] = {}  # the outer step of each nested one that has its outcome
        self._uncounted, self._counted = iter(list(steps.values())), set[str]()  # towards the budget
        self._unread: dict[str, asyncio.Task[Step]] = {}  # outcomes that no call of `step` has returned yet
        self._under_way: set[_StepCall] = set()
        self._threads: set[asyncio.Task[Any]] = set()  # each waits for the plain function of a cancelled step
        self._endings: set[asyncio.Task[Any]] = set()
        self._closed = self._gave_up = self._flushed = False
        self._idle = asyncio.Event()
        self._stopped = stopped = asyncio.Event()
        running.on_end(lambda _: stopped.set())

    @property
    def inside_step(self) -> bool:
        return _current_step.get() in self._under_way

    @property
    def suspends(self) -> bool:
        """Whether a wait lacks its answer, and nothing else has stopped the turn."""
        return bool(self.waits) and isinstance(self._running.cause, TurnSuspendedError | TurnNotRunningError | None)

    async def step(self, name: str, function: Callable[..., Any], args: tuple[Any, ...], repeatable: bool) -> Any:
        if not callable(function):
            raise TypeError(f"a step takes a function and its arguments, not a {type(function).__name__}")
        # A step within a step is part of one that is under way, which the turn is waiting for.
        if self._running.cause is not None or ((self.waits or self._closed) and not self.inside_step):
            await self._unwind()
        outer = _current_step.get() if self.inside_step else None
        step, failure = self._take_name(name, for_wait=False), None
        if (
            step is None
            or name in self._unread
            or (repeatable and (step.state != StepState.ENDED or step.may_run_again))
        ):
            with self._tracking(_StepCall(name, outer)):
                step, failure = await self._run(name, function, args, repeatable)
        if outer is not None:
            self.steps[name], self._nested[name] = step, outer
        self._catch_up(name)
        if step.state != StepState.ENDED:
            raise StepInDoubtError(f"the step {name!r} began and did not end, so it may or may not have had its effect")
        if step.error is not None:
            raise StepFailedError(step.error.message, reason=step.error.reason) from failure
        return _results.decode(step.result, function)

    async def wait(self, wait: Wait) -> str:
        check_request(wait)
        await self.check_open()
        if (step := self._take_name(wait.name, for_wait=True)) is None:
            if not self.waits and self._under_way:
                timer = asyncio.get_running_loop().call_later(self._claim.host.interrupt_grace, self._warn_of_steps)
                self._running.on_end(lambda _: timer.cancel())
            if len(self.waits) < MAX_WAITS:  # the others are left to the next suspension
                self.waits.append(wait)
            self._settle()
            await self._unwind()
        self._catch_up(wait.name)
        if present(step.wait).state == WaitState.TIMED_OUT:
            raise WaitTimedOutError(f"the wait {wait.name!r} has timed out")
        if step.error is not None:
            raise CallFailedError(step.error.message, reason=step.error.reason)
        return step.result

    async def check_open(self) -> None:
        """Unwind the caller if the handler has been cancelled or has returned."""
        if self._running.cause is not None or self._closed:
            await self._unwind()

    def close(self) -> None:
        """Note that the handler has returned. The turn stays active for the steps that it has left under way."""
        self._closed = True
        self._settle()

    async def drain(self, grace: float) -> None:
        """Wait for those steps: for `grace`, unless the turn suspends. They may still end once they are cancelled."""
        deadline = None if self.waits else asyncio.get_running_loop().time() + grace
        try:
            while self._under_way:
                self._idle.clear()
                with suppress(asyncio.CancelledError):
                    async with asyncio.timeout_at(deadline):
                        await self._idle.wait()
        except TimeoutError:
            self._gave_up = True

    async def flush(self, grace: float) -> None:
        """Wait until every known result is stored. A thread that takes more than `grace` leaves its step in doubt."""
        try:
            if self._threads and not self._gave_up:
                with self._claim.held.scope():
                    await asyncio.wait(self._threads, timeout=grace)
        finally:
            self._flushed = True
            for thread in self._threads:
                thread.cancel()
        if self._endings:
            await asyncio.wait(self._endings)

    def _take_name(self, name: str, *, for_wait: bool) -> Step | None:
        self._claim.host.transport.check_owner()
        if not (isinstance(name, str) and is_id(name)):
            raise InvalidFieldError(f"a step's name must be 1 to {ID_BYTES} bytes of text, with no control character")
        if name in self._nested and self._nested[name].cut_short:  # the outer step is asked for again
            del self._nested[name]
            self._names.discard(name)
        step = self.steps.get(name)
        if name in self._names or (step is not None and (step.wait is not None) != for_wait):
            raise DuplicateStepError(f"the name {name!r} is used twice: each step and wait needs its own")
        self._names.add(name)
        return step

    def _catch_up(self, name: str) -> None:
        """Count what earlier runs stored up to this step or wait, or all of it if that is new.

        So the budget includes nested steps, which the replay of their outer step does not ask for.
        """
        while name not in self._counted and (step := next(self._uncounted, None)) is not None:
            self._counted.add(step.name)
            if step.usage is not None:
                self._budget._replay(step.usage)

    def _warn_of_steps(self) -> None:
        """A step that needs what the waiting task holds, such as a lock, never ends."""
        if names := sorted(call.name for call in self._under_way):
            message = "the turn %s of the session %r cannot suspend until its running steps end: %s"
            log.warning(message, self._turn_id, self._claim.session_id, names)

    async def _unwind(self) -> NoReturn:
        await self._stopped.wait()
        await asyncio.sleep(0)  # so that a loop which swallows this cannot block the worker
        if isinstance(self._running.cause, TurnNotRunningError) and not self.waits:
            self._running.check()
        raise asyncio.CancelledError(str(self._running.cause))

    @contextmanager
    def _tracking(self, call: _StepCall) -> Iterator[None]:
        if not self._under_way:
            self._budget._set_aside()
        outer = _current_step.get()
        self._under_way.add(call)
        _current_step.set(call)
        try:
            yield
        except BaseException:
            call.cancelled = True
            raise
        finally:
            _current_step.set(outer)
            self._under_way.remove(call)
            self._settle()

    def _settle(self) -> None:
        """Once no step is under way, end the turn or suspend it."""
        if self._under_way:
            return
        self._idle.set()
        if self._closed:
            self._active.end(TurnNotRunningError("the turn's handler has returned"))
        elif self.waits:
            cause = TurnSuspendedError("the turn is suspended until its waits are answered")
            asyncio.get_running_loop().call_later(_SUSPEND_DELAY, self._running.end, cause)

    async def _run(
        self, name: str, function: Callable[..., Any], args: tuple[Any, ...], repeatable: bool
    ) -> tuple[Step, Exception | None]:
        """Return the step as it is stored, and what its function raised."""
        failure = None
        try:
            if name not in self._unread:
                with self._running.scope():  # the step may be in a task that the handler's cancellation does not reach
                    if not repeatable:
                        request = BeginStepRequest(claim=self._claim.token, turn_id=self._turn_id, name=name)
                        step = present((await self._claim.persist(Gateway.begin_step, request)).step)
                        if step.state != StepState.NEW:
                            return step, None
                    failure = await self._perform(name, function, args)
            step = await asyncio.shield(self._unread[name])
        except BaseException as error:
            self._names.discard(name)  # the handler may ask again, as after a timeout of its own
            if error is self._running.cause:
                await self._unwind()
            raise
        del self._unread[name]
        return step, failure

    async def _perform(self, name: str, function: Callable[..., Any], args: tuple[Any, ...]) -> Exception | None:
        """Call the function, and start to store its outcome. Return what it raised."""
        cancellations = (task := present(asyncio.current_task())).cancelling()
        self.steps[name] = Step(name=name, state=StepState.IN_DOUBT)
        began = time.monotonic()
        try:
            result = await self._call(name, began, function, args)
        except Exception as error:
            if self._running.cause is not None or task.cancelling() > cancellations:
                raise  # it may be the cancellation in another form, which says nothing of the effect
            self._end(name, began, None, turn_error(error))
            return error
        self._end(name, began, result)
        return None

    async def _call(self, name: str, began: float, function: Callable[..., Any], args: tuple[Any, ...]) -> object:
        if inspect.iscoroutinefunction(function):
            return await function(*args)
        thread = _start_thread(function, args)
        try:
            await asyncio.wait([thread])
        except asyncio.CancelledError:
            keep(self._threads, asyncio.create_task(self._end_later(name, began, self.steps[name], thread)))
            raise
        return await result if inspect.isawaitable(result := thread.result()) else result

    async def _end_later(self, name: str, began: float, begun: Step, thread: asyncio.Future[Any]) -> None:
        """A thread cannot be cancelled, so its effect goes on, and its result is as true as any."""
        if inspect.iscoroutine(result := await thread):
            result.close()
        elif not inspect.isawaitable(result) and self.steps[name] is begun:  # or else a repeat has taken its place
            self._end(name, began, result)

    def _end(self, name: str, began: float, result: object, error: TurnError | None = None) -> None:
        """Store an outcome from a task of its own, which no cancellation of the handler reaches."""
        if self._flushed:
            raise TurnNotRunningError("the turn has ended")
        request = EndStepRequest(claim=self._claim.token, turn_id=self._turn_id, name=name, error=error)
        request.duration = None if name in self.untimed else duration(time.monotonic() - began)
        try:
            request.result = "" if error is not None else _results.encode(result)
        except Exception as unencodable:
            request.error = turn_error(unencodable, _NOT_STORED, REFUSAL_BYTES)
        self._unread[name] = keep(self._endings, asyncio.create_task(self._store(request)))

    async def _store(self, request: EndStepRequest) -> Step:
        request.usage = self._budget._take_unreported()
        try:
            with self._claim.held.scope():
                try:
                    reply = await self._claim.persist(Gateway.end_step, request)
                except SessiondError as error:
                    if not is_refusal(error) or isinstance(error, LeaseLostError | TurnNotRunningError):
                        raise
                    request.result, request.error = "", request.error or turn_error(error, _NOT_STORED, REFUSAL_BYTES)
                    request.error.message = request.error.message[:REFUSAL_BYTES]
                    reply = await self._claim.persist(Gateway.end_step, request)
        except SessiondError as error:
            # After any other failure the step may have ended, and its usage been counted.
            if is_refusal(error) and error is not self._claim.held.cause:
                self._budget._give_back(request.usage)
            raise
        if reply.step is not None:
            self._budget._give_back(request.usage)
        return reply.step or Step(state=StepState.ENDED, result=request.result, error=request.error)


def _start_thread(function: Callable[..., T], args: tuple[Any, ...]) -> asyncio.Future[T]:
    """Not in a pool, whose queue would hold up other turns, and start a step after its turn was stopped."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*args))
        except StopIteration as error:  # an asyncio future refuses it, and would never be done
            future.set_exception(RuntimeError(f"the step raised {error!r}"))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="sessiond-step", daemon=True).start()
    return asyncio.wrap_future(future)
