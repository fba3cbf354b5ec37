"""The caller's side, for code without an event loop."""

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from . import _background
from ._client import Client, ClientOptions

P = ParamSpec("P")
T = TypeVar("T")


def _run(coroutine: Coroutine[Any, Any, T]) -> T:
    future = _background.submit(coroutine)
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C


def _blocking(
    method: Callable[Concatenate[Client, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["BlockingClient", P], T]:
    @functools.wraps(method)
    def call(self: "BlockingClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _run(method(self._client, *args, **kwargs))

    return call


def _iterating(
    method: Callable[Concatenate[Client, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate["BlockingClient", P], Iterator[T]]:
    @functools.wraps(method)
    def iterate(self: "BlockingClient", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        items = method(self._client, *args, **kwargs)  # closed by the background loop once it is dropped

        async def following() -> T | None:
            return await anext(items, None)

        while (item := _run(following())) is not None:
            yield item

    return iterate


class BlockingClient:
    """`Client`, with methods that block and plain iterators. Threads may share one."""

    def __init__(self, url: str = "", **options: Unpack[ClientOptions]) -> None:
        self._client = Client(url, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = _blocking(Client.close)
    submit = _blocking(Client.submit)
    submit_and_wait = _blocking(Client.submit_and_wait)
    retry = _blocking(Client.retry)
    wait = _blocking(Client.wait)
    get_turn = _blocking(Client.get_turn)
    list_turns = _iterating(Client.list_turns)
    list_tenant_turns = _iterating(Client.list_tenant_turns)
    list_steps = _iterating(Client.list_steps)
    answer = _blocking(Client.answer)
    list_grants = _iterating(Client.list_grants)
    revoke_grant = _blocking(Client.revoke_grant)
    interrupt = _blocking(Client.interrupt)
    interrupt_all = _blocking(Client.interrupt_all)
    reopen = _blocking(Client.reopen)
    events = _iterating(Client.events)
    create_events_token = _blocking(Client.create_events_token)
    create_user_token = _blocking(Client.create_user_token)
    get_identity = _blocking(Client.get_identity)
    create_record = _blocking(Client.create_record)
    update_record = _blocking(Client.update_record)
    write_record = _blocking(Client.write_record)
    fork_record = _blocking(Client.fork_record)
    get_record = _blocking(Client.get_record)
    read_transcript = _blocking(Client.read_transcript)
    list_records = _iterating(Client.list_records)
    list_records_page = _blocking(Client.list_records_page)
    get_status = _blocking(Client.get_status)
    request_yield = _blocking(Client.request_yield)
    delete_record = _blocking(Client.delete_record)
    delete_owner = _blocking(Client.delete_owner)
    get_value = _blocking(Client.get_value)
    list_values = _iterating(Client.list_values)
    put_file = _blocking(Client.put_file)
    get_file = _blocking(Client.get_file)
    stream_file = _iterating(Client.stream_file)
    list_files = _iterating(Client.list_files)
    delete_file = _blocking(Client.delete_file)
    list_agents = _iterating(Client.list_agents)
    get_task = _blocking(Client.get_task)
    list_tasks = _iterating(Client.list_tasks)
    kill_task = _blocking(Client.kill_task)
    delete_task = _blocking(Client.delete_task)
