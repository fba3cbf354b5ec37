"""The caller's side."""

import functools
import os
import ssl
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, Self, TypedDict, Unpack

import pyqwest
from protobuf.wkt import Duration

from . import _files, _records, _values
from ._errors import HeldError, ImportingError, InvalidFieldError, SessiondError, SessionNotFoundError
from ._events import EventReader
from ._files import BINARY, FileContent
from ._gateways import Gateway, Gateways
from ._gen.aimon.session.v1 import access_pb, holder_pb, record_pb, task_pb, turn_pb
from ._gen.aimon.session.v1.record_pb import File, Order, SessionRecord, TranscriptEntry, Value, View
from ._gen.aimon.session.v1.task_pb import Principal, Task, TaskState
from ._gen.aimon.session.v1.turn_pb import Follow, Grant, OnBusy, Priority, Scope, Step, Turn, TurnState
from ._gen.aimon.session.v1.worker_pb import Agent, ListAgentsRequest
from ._http import Connections, note_pyqwest_started, trusting
from ._limits import as_list, as_timeout, as_timestamp, check_value, checked, duration
from ._records import present
from ._text import well_formed
from ._transport import Transport, pace, random_id

DEFAULT_URL = "http://127.0.0.1:7420"

# A delete first gives the session's holder time to yield.
_DELETE_ALLOWANCE = 30
# A fork copies the whole session, with its files.
_FORK_ALLOWANCE = 120


class ClientOptions(TypedDict, total=False):
    """The keyword arguments of a client. Times are in seconds."""

    token: str | Callable[[], str]
    """An API key, by default $SESSIOND_TOKEN. A function is called on a thread for every request: cache in it."""
    call_timeout: float
    """How long a gateway has to answer before the call is tried again. The default is 15."""
    retry_timeout: float
    """How long after its first failure a call is retried: by default 30, or 3 until a gateway has answered."""
    tls_ca_cert: bytes
    """The PEM certificates to trust, in place of the system's."""
    ssl_context: ssl.SSLContext
    """Your own TLS settings, as for a client certificate."""
    http_client: pyqwest.Client
    """Sends the requests, and stays yours to close. Give it no timeout, since calls park.

    pyqwest does not survive a fork: once a process has made one, such calls in its children raise an error.
    """


class SubmitOptions(TypedDict, total=False):
    """The keyword arguments of a submission."""

    idempotency_key: str
    """Makes the same submission, sent again, the same turn. Without it only the client's own retries are covered."""
    priority: Priority
    on_busy: OnBusy
    max_attempts: int
    """How many times the turn may be started if its workers die. The default is 1, or 3 for a durable handler."""
    labels: dict[str, str]
    """Set on the session. Its other labels stay."""
    owner: str
    """The end user of a session that this creates. A session that has another, or none, raises OwnerMismatchError."""
    title: str
    """For a session that this creates."""
    must_exist: bool
    """Raise SessionNotFoundError instead of creating the session."""
    resumes: str
    """The id of the turn, suspended without waits, that this input answers."""
    not_before: datetime
    """When the turn joins the queue."""
    timeout: float
    """How many seconds the turn may run before it fails with DEADLINE_EXCEEDED. Waiting does not count."""


def has_ended(turn: Turn) -> bool:
    return turn.state > TurnState.RUNNING


def _check_options(options: Mapping[str, object], known: frozenset[str]) -> None:
    if unknown := options.keys() - known:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; the options are {', '.join(sorted(known))}")


def _filter(name: str, value: str | None) -> str:
    """An id that is empty by mistake must not list what belongs to everyone."""
    if value == "":
        raise InvalidFieldError(f"{name} is empty")
    return value or ""


class Client:
    """Calls one sessiond deployment, retrying through restarts. A retry never repeats an effect.

    `url` lists one gateway or several, with commas between. The default is $SESSIOND_URL, or else
    http://127.0.0.1:7420. Making a client connects to nothing, and a forked child makes connections of its own.
    """

    def __init__(self, url: str = "", **options: Unpack[ClientOptions]) -> None:
        _check_options(options, ClientOptions.__optional_keys__)
        if (call_timeout := options.get("call_timeout", 15)) <= 0:
            raise ValueError("call_timeout is not positive")
        if len(given := [name for name in ("tls_ca_cert", "ssl_context", "http_client") if options.get(name)]) > 1:
            raise ValueError(f"{given[0]} does not apply to your own {given[1]}")
        pem = options.get("tls_ca_cert")
        self._connections = Connections(options.get("ssl_context") if pem is None else trusting(pem))
        http_client = options.get("http_client") or pyqwest.Client(self._connections)
        if "http_client" in given:
            note_pyqwest_started()
        self._transport = Transport(
            Gateways(url.strip() or os.environ.get("SESSIOND_URL", "").strip() or DEFAULT_URL, http_client),
            options.get("token", os.environ.get("SESSIOND_TOKEN", "")),
            call_timeout,
            options.get("retry_timeout"),
            on_pyqwest="http_client" in given,
        )

    async def close(self) -> None:
        """Drop the client's connections. Close its workers first."""
        self._transport.gateways.closed = True
        await self._connections.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def submit(self, session_id: str, agent: str, input: str, **options: Unpack[SubmitOptions]) -> Turn:
        """Queue a turn. From then on it reaches exactly one final state, whatever becomes of this process.

        With an owner or a user token, an empty `session_id` starts a new session, whose id is in the turn.
        """
        return await self._submit(session_id, options, agent=agent, input=well_formed(input))

    async def submit_and_wait(
        self, session_id: str, agent: str, input: str, *, follow: Follow | None = None, **options: Unpack[SubmitOptions]
    ) -> Turn:
        """`submit` and then `wait`, in one round trip if the turn is short. Cancelling this stops no turn."""
        turn = await self._submit(session_id, options, agent=agent, input=well_formed(input), wait=self._transport.park)
        if has_ended(turn) and not (follow and (turn.state == TurnState.SUSPENDED or turn.continued_by or turn.joined)):
            return turn
        return await self.wait(turn.session_id, turn.turn_id, follow=follow)

    async def retry(self, session_id: str, turn_id: str, *, idempotency_key: str = "") -> Turn:
        """Run a turn that did not succeed again, with its input and its steps. It must be the last that started."""
        return await self._submit(session_id, {"idempotency_key": idempotency_key}, retries=turn_id)

    async def _submit(self, session_id: str, options: SubmitOptions, **fields: Any) -> Turn:
        _check_options(options, SubmitOptions.__optional_keys__)
        fields |= {**options, "timeout": as_timeout(options.get("timeout"))}
        fields["not_before"] = as_timestamp("not_before", options.get("not_before"))
        fields["title"] = well_formed(options.get("title", ""))
        request = turn_pb.SubmitRequest(session_id=session_id, **fields)
        request.idempotency_key = request.idempotency_key or random_id()
        return present((await self._transport.call(Gateway.submit, request)).turn)

    async def wait(self, session_id: str, turn_id: str, *, follow: Follow | None = None) -> Turn:
        """Return the turn once it has ended. A failed turn raises nothing: read `state` and `error`.

        With `follow`, return the last turn of its chain, or else the first that has a question for a person.
        """
        request = turn_pb.GetTurnRequest(
            session_id=session_id, turn_id=turn_id, wait=self._transport.park, follow=follow
        )
        while True:
            sent = time.monotonic()
            turn = present((reply := await self._transport.call(Gateway.get_turn, request)).turn)
            if reply.followed if follow else has_ended(turn):
                return turn
            request.turn_id = turn.turn_id
            await pace(sent)

    async def get_turn(self, session_id: str, turn_id: str) -> Turn:
        """Return the turn as it is now."""
        request = turn_pb.GetTurnRequest(session_id=session_id, turn_id=turn_id)
        return present((await self._transport.call(Gateway.get_turn, request)).turn)

    async def list_turns(self, session_id: str, *, state: TurnState | None = None) -> AsyncGenerator[Turn, None]:
        """Yield the session's turns, oldest first."""
        request = turn_pb.ListTurnsRequest(session_id=_filter("session_id", session_id or ""), state=state)
        async for page in self._transport.pages(Gateway.list_turns, request):
            for turn in page.turns:
                yield turn

    async def list_tenant_turns(
        self,
        *,
        state: TurnState | None = None,
        agent: str = "",
        owner: str | None = None,
        waiting: bool = False,
        since: datetime | None = None,
        until: datetime | None = None,
        brief: bool = False,
    ) -> AsyncGenerator[Turn, None]:
        """Yield the turns of all sessions, newest first, each with its session's agent and owner.

        `waiting` selects those with an open wait. `brief` leaves out input, answer, error, partial output and waits.
        """
        request = turn_pb.ListTurnsRequest(
            state=state,
            agent=agent,
            owner=_filter("owner", owner),
            waiting=waiting,
            since=as_timestamp("since", since),
            until=as_timestamp("until", until),
            brief=brief,
        )
        async for page in self._transport.pages(Gateway.list_turns, request):
            for turn in page.turns:
                yield turn

    async def list_steps(self, session_id: str, turn_id: str) -> AsyncGenerator[Step, None]:
        """Yield the steps and the ended waits of a turn's chain. A step's `result` is JSON text."""
        request = turn_pb.ListStepsRequest(session_id=session_id, turn_id=turn_id)
        async for page in self._transport.pages(Gateway.list_steps, request):
            for step in page.steps:
                yield step

    async def answer(
        self,
        session_id: str,
        turn_id: str,
        name: str,
        answer: str,
        *,
        remember: Scope | None = None,
        on_behalf_of: str = "",
    ) -> Turn | None:
        """Answer a wait of a suspended turn. Return the turn that resumes it, or None while other waits are open.

        A repeat is harmless, and any other answer raises AlreadyAnsweredError or WaitCancelledError.
        `remember` also answers later waits that have this one's grant. `on_behalf_of` names the person who answered.
        """
        request = turn_pb.AnswerRequest(session_id=session_id, turn_id=turn_id, name=name, remember=remember)
        request.answer, request.on_behalf_of = well_formed(answer), on_behalf_of
        return (await self._transport.call(Gateway.answer, request)).turn

    async def list_grants(self, *, session_id: str = "", agent: str = "") -> AsyncGenerator[Grant, None]:
        """Yield the remembered answers of a session or of an agent."""
        request = turn_pb.ListGrantsRequest(session_id=session_id, agent=agent)
        async for page in self._transport.pages(Gateway.list_grants, request):
            for grant in page.grants:
                yield grant

    async def revoke_grant(self, grant: str, *, session_id: str = "", agent: str = "") -> None:
        """Forget a remembered answer of a session or of an agent. One that does not exist is no error."""
        request = turn_pb.RevokeGrantRequest(session_id=session_id, agent=agent, grant=grant)
        await self._transport.call(Gateway.revoke_grant, request)

    async def interrupt(self, session_id: str, turn_id: str = "") -> Turn | None:
        """Stop a turn's chain: end a queued turn, cancel waits, or ask a worker to stop, without waiting for that.

        No `turn_id` means the chain that is running or waiting now. If there is none, the result is None.
        """
        request, window = turn_pb.InterruptRequest(session_id=session_id, turn_id=turn_id), None
        if not turn_id:
            # Resolved once, so that a retry cannot hit the turn that runs next.
            status = await self.get_status(session_id)
            if (current := status.running_turn or status.waiting_turn) is not None:
                request.turn_id = current.turn_id
            elif status.queue_depth:
                window = 0  # one of them may resume a chain. With no turn to name, the call is made only once.
            else:
                return None
        return (await self._transport.call(Gateway.interrupt, request, window=window)).turn

    async def interrupt_all(self, session_id: str) -> tuple[Turn | None, list[Turn]]:
        """Do as `interrupt` does, and end the queued turns. Return what that returns, and those with their input."""
        request = turn_pb.InterruptRequest(session_id=session_id, queued=True, request_id=random_id())
        reply = await self._transport.call(Gateway.interrupt, request)
        return reply.turn, list(reply.turns)

    async def reopen(self, session_id: str, turn_id: str) -> Turn:
        """Take back the answers that a queued turn would resume with, or raise NotReopenableError if it has started.

        That turn ends SUSPENDED without running, and is returned with the same questions open again.
        """
        request = turn_pb.InterruptRequest(session_id=session_id, turn_id=turn_id, reopen=True)
        return present((await self._transport.call(Gateway.interrupt, request)).turn)

    def events(
        self, session_id: str, *, turn_id: str = "", cursor: str = "", follow: Follow | None = None
    ) -> AsyncGenerator[turn_pb.EventsResponse, None]:
        """Yield a session's events in order, each once, resuming after a disconnect on any gateway.

        `turn_id` selects one turn, and ends with its result. `cursor` is that of the last event already seen.
        `follow` goes on as far as `wait` would. To resume such a stream, pass the last event's `turn_id` too.
        """
        request = turn_pb.EventsRequest(session_id=session_id, turn_id=turn_id, cursor=cursor, follow=follow)
        return EventReader(self._transport, request).read()

    async def create_events_token(self, session_id: str, *, ttl: float = 600) -> tuple[str, datetime]:
        """Return a token that can only read one session's events, for a browser, and when it expires."""
        request = turn_pb.CreateEventsTokenRequest(session_id=session_id, ttl=Duration.from_seconds(ttl))
        reply = await self._transport.call(Gateway.create_events_token, request)
        return reply.token, present(reply.expires_at).to_datetime()

    async def create_user_token(self, owner: str, agents: Iterable[str], *, ttl: float = 3600) -> tuple[str, datetime]:
        """Return a token for a browser or a phone, which reaches one owner's sessions, and when it expires."""
        request = access_pb.CreateUserTokenRequest(
            owner=owner, agents=as_list("agents", agents), ttl=Duration.from_seconds(ttl)
        )
        reply = await self._transport.call(Gateway.create_user_token, request)
        return reply.token, present(reply.expires_at).to_datetime()

    async def get_identity(self) -> access_pb.GetIdentityResponse:
        """Return the tenant, roles, agents and owner of the client's token."""
        return await self._transport.call(Gateway.get_identity, access_pb.GetIdentityRequest())

    async def create_record(
        self,
        session_id: str,
        agent: str,
        *,
        owner: str = "",
        title: str = "",
        labels: Mapping[str, str] | None = None,
        idempotency_key: str = "",
    ) -> SessionRecord:
        """Create a session before its first turn, so that it can have files. The arguments are as in `submit`."""
        request = record_pb.CreateRecordRequest(
            session_id=session_id,
            agent=agent,
            owner=owner,
            title=well_formed(title),
            labels=dict(labels or {}),
            idempotency_key=idempotency_key or random_id(),
        )
        return present((await self._transport.call(Gateway.create_record, request)).record)

    async def update_record(
        self,
        session_id: str,
        *,
        title: str | None = None,
        labels: Mapping[str, str] | None = None,
        remove_labels: Iterable[str] = (),
    ) -> SessionRecord:
        """Rename a session, or set and remove labels. This disturbs no turn, and leaves its place in lists as it is."""
        request = record_pb.UpdateRecordRequest(
            session_id=session_id,
            title=title and well_formed(title),
            labels=dict(labels or {}),
            remove_labels=as_list("remove_labels", remove_labels),
        )
        return present((await self._transport.call(Gateway.update_record, request)).record)

    async def write_record(
        self,
        session_id: str,
        agent: str,
        *,
        messages: Iterable[str] = (),
        keep: int | None = None,
        compaction: tuple[int, Iterable[str]] | None = None,
        values: Mapping[str, bytes] | None = None,
        remove: Iterable[str] = (),
        owner: str = "",
        if_version: int | None = None,
        if_generation: int | None = None,
        write_id: str | None = None,
        wait: float = 60,
    ) -> SessionRecord:
        """Change a session between turns, all or none, and create it if need be. This needs a worker's token.

        It keeps the first `keep` messages, adds `messages`, and then puts a summary in place of the first so many, if
        `compaction` has that count and the summary. `agent` is for a session that has none. A holder is asked to
        yield, and after `wait` seconds this raises HeldError. A session that has changed since `if_version` raises
        VersionMismatchError, and one that has been deleted since `if_generation` SessionNotFoundError.
        The server knows a repeat by its `write_id`, which is random unless you give one, or "" for none.
        """
        for key, value in (values := dict(values or {})).items():
            check_value(key, value)
        request = holder_pb.WriteRecordRequest(
            session_id=session_id,
            agent=agent,
            owner=owner,
            if_generation=if_generation,
            if_version=if_version,
            write_id=random_id() if write_id is None else write_id,
            keep=keep,
            messages=checked(messages),
            values=values,
            remove=as_list("remove", remove),
        )
        if compaction is not None:
            request.compaction = holder_pb.Compaction(through_seq=compaction[0], messages=checked(compaction[1]))
        deadline = time.monotonic() + wait
        while True:
            sent = time.monotonic()
            try:
                return present((await self._transport.call(Gateway.write_record, request)).record)
            except HeldError:
                if request.wait is not None:
                    await pace(sent)
                if (left := deadline - time.monotonic()) <= 0:
                    raise
                # Only now, since a tenant's calls that may park are limited.
                request.wait = duration(min(left, self._transport.call_timeout))

    async def fork_record(
        self,
        session_id: str,
        *,
        new_session_id: str = "",
        through_seq: int | None = None,
        view: View | None = None,
        title: str | None = None,
        idempotency_key: str = "",
    ) -> SessionRecord:
        """Copy a session with its files, and return the copy's record. Either can then be deleted.

        `through_seq` copies only so many leading messages of `view`, and then neither the state nor the values.
        """
        request = record_pb.ForkRecordRequest(
            session_id=session_id,
            new_session_id=new_session_id,
            through_seq=through_seq,
            view=view,
            title=title and well_formed(title),
            idempotency_key=idempotency_key or random_id(),
        )
        return present((await self._transport.call(Gateway.fork_record, request, allowance=_FORK_ALLOWANCE)).record)

    async def get_record(self, session_id: str) -> SessionRecord:
        """Return what is durable about a session, apart from its messages."""
        return await _records.get_record(self._transport, session_id)

    async def read_transcript(
        self, session_id: str, *, last: int = 0, from_seq: int = 0, view: View | None = None
    ) -> list[TranscriptEntry]:
        """Return the messages as of one moment: all, the `last` so many, or those from a position (the first is 1).

        They are the model's context. `View.ALL` gives every original message instead, and no summary.
        """
        request = record_pb.ReadTranscriptRequest(session_id=session_id, last=last, from_seq=from_seq, view=view)
        entries, _ = await _records.read_transcript(self._transport, request)
        return entries

    async def list_records(
        self,
        *,
        agent: str = "",
        labels: Mapping[str, str] | None = None,
        owner: str | None = None,
        order: Order | None = None,
    ) -> AsyncGenerator[SessionRecord, None]:
        """Yield records with their `activity`, but no system prompt or state: by id, or with `Order.RECENT` by time."""
        request = record_pb.ListRecordsRequest(
            agent=agent, labels=dict(labels or {}), owner=_filter("owner", owner), order=order
        )
        async for page in self._transport.pages(Gateway.list_records, request):
            for record in page.records:
                yield record

    async def list_records_page(
        self,
        *,
        agent: str = "",
        labels: Mapping[str, str] | None = None,
        owner: str | None = None,
        order: Order | None = None,
        page_size: int = 0,
        page_token: str = "",
    ) -> tuple[list[SessionRecord], str]:
        """Return one page of `list_records`, and the next one's token. Only an empty token says that it is the last."""
        request = record_pb.ListRecordsRequest(
            agent=agent,
            labels=dict(labels or {}),
            owner=_filter("owner", owner),
            order=order,
            page_size=page_size,
            page_token=page_token,
        )
        page = await self._transport.call(Gateway.list_records, request)
        return list(page.records), page.next_page_token

    async def get_status(self, session_id: str) -> record_pb.GetStatusResponse:
        """Say who holds a session and what it is doing. It may be stale on arrival, so decide nothing by it."""
        return await self._transport.call(Gateway.get_status, record_pb.GetStatusRequest(session_id=session_id))

    async def request_yield(self, session_id: str, *, force: bool = False) -> None:
        """Ask the present holder to finish its turn and give the session up. `force` takes it away at once."""
        # The fence is resolved once, so that a retry spares the next holder.
        fence = (await self.get_status(session_id)).fence
        request = record_pb.RequestYieldRequest(session_id=session_id, force=force, if_fence=fence)
        await self._transport.call(Gateway.request_yield, request)

    async def delete_record(self, session_id: str) -> None:
        """Erase a session with its turns, events and tasks. One that does not exist is no error."""
        request, window = record_pb.DeleteRecordRequest(session_id=session_id), None
        try:
            # The generation is resolved once, so that a retry spares a new session with the same id.
            request.if_generation = (await self.get_record(session_id)).generation
        except SessiondError as error:
            if error.reason not in (SessionNotFoundError.reason, ImportingError.reason, "UNKNOWN_FORMAT"):
                raise
            window = 0  # with no generation to name, the call is made only once
        await self._transport.call(Gateway.delete_record, request, window=window, allowance=_DELETE_ALLOWANCE)

    async def delete_owner(self, owner: str) -> int:
        """Erase all an owner's sessions. Return how many, not counting those of a call whose reply was lost."""
        request, deleted = record_pb.DeleteOwnerRequest(owner=owner), 0
        while True:
            sent = time.monotonic()
            reply = await self._transport.call(Gateway.delete_owner, request, allowance=_DELETE_ALLOWANCE)
            deleted += reply.deleted
            if reply.done:
                return deleted
            await pace(sent)

    async def get_value(self, session_id: str, key: str) -> bytes | None:
        """Return a value that a worker has stored with the session, or None."""
        return await _values.get(self._transport.call, session_id, key)

    def list_values(
        self, session_id: str, *, prefix: str = "", after: str = "", reverse: bool = False
    ) -> AsyncGenerator[Value, None]:
        """Yield a session's values in the order of their keys, or its reverse, from the one that follows `after`."""
        request = record_pb.ListValuesRequest(session_id=session_id, prefix=prefix, after=after, reverse=reverse)
        return _values.stored(self._transport.call, request)

    async def put_file(self, session_id: str, name: str, content: FileContent, *, content_type: str = BINARY) -> File:
        """Attach up to 32 MiB to a session that exists, in place of any file of that name.

        A path or a stream is read into memory first, so that a retry can send it again.
        """
        return await _files.put(self._transport, session_id, name, content, content_type)

    async def get_file(self, session_id: str, name: str, *, offset: int = 0, length: int | None = None) -> bytes:
        """Return a file's content, or at most `length` bytes of it from `offset`, or raise MissingFileError."""
        return await _files.get(self._transport, session_id, name, offset, length)

    def stream_file(
        self, session_id: str, name: str, *, offset: int = 0, length: int | None = None
    ) -> AsyncGenerator[bytes, None]:
        """Yield what `get_file` returns, in pieces. If the file is replaced, this may raise VersionMismatchError."""
        return _files.stream(self._transport, session_id, name, offset, length)

    async def list_files(self, session_id: str) -> AsyncGenerator[File, None]:
        """Yield the name, type, size and hash of each of a session's files, in the order of their names."""
        async for page in self._transport.pages(Gateway.list_files, record_pb.ListFilesRequest(session_id=session_id)):
            for file in page.files:
                yield file

    async def delete_file(self, session_id: str, name: str) -> None:
        """Erase a file. One that does not exist is no error."""
        await self._transport.call(Gateway.delete_file, record_pb.DeleteFileRequest(session_id=session_id, name=name))

    async def list_agents(self, *, agent: str = "") -> AsyncGenerator[Agent, None]:
        """Yield the agents that have a worker or a backlog, by name. With `agent` it yields at most that one."""
        async for page in self._transport.pages(Gateway.list_agents, ListAgentsRequest(agent=agent)):
            for listed in page.agents:
                yield listed

    async def get_task(self, task_id: str) -> Task:
        """Return a background task."""
        return present((await self._transport.call(Gateway.get_task, task_pb.GetTaskRequest(task_id=task_id))).task)

    async def list_tasks(
        self,
        *,
        session_id: str = "",
        state: TaskState | None = None,
        owner: Principal | None = None,
        context_id: str = "",
    ) -> AsyncGenerator[Task, None]:
        """Yield the background tasks that match every filter given."""
        request = task_pb.ListTasksRequest(session_id=session_id, state=state, owner=owner, context_id=context_id)
        async for page in self._transport.pages(Gateway.list_tasks, request):
            for task in page.tasks:
                yield task

    async def kill_task(self, task_id: str) -> Task:
        """End a task as killed. Its worker cancels it at the next heartbeat."""
        request = task_pb.TransitionTaskRequest(task_id=task_id, state=TaskState.KILLED)
        return present((await self._transport.call(Gateway.transition_task, request)).task)

    async def delete_task(self, task_id: str) -> None:
        """Forget a task, and so stop it if it still runs. One that does not exist is no error."""
        await self._transport.call(Gateway.delete_task, task_pb.DeleteTaskRequest(task_id=task_id))


def shared_client() -> Client:
    """Return the process's client for $SESSIOND_URL and $SESSIOND_TOKEN, which is an adapter's default."""
    return _client_for(os.getenv("SESSIOND_URL", ""), os.getenv("SESSIOND_TOKEN", ""))


@functools.lru_cache(maxsize=1)
def _client_for(url: str, token: str) -> Client:
    return Client(url, token=token)
