"""Lets each of the saver's methods be written once for both its plain and its async form.

A method is a generator that yields coroutines, each with the loop that has to run it. So the code between them, such as
the serializer, runs where the method was called.
"""

import asyncio
from collections.abc import Coroutine, Generator
from typing import Any, TypeVar, cast

T = TypeVar("T")

Calls = Generator[tuple[asyncio.AbstractEventLoop, Coroutine[Any, Any, Any]], Any, T]


def call(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> Calls[T]:
    return cast(T, (yield loop, work))


async def run_async(calls: Calls[T]) -> T:
    result = None
    while True:
        try:
            loop, work = calls.send(result)
        except StopIteration as end:
            return cast(T, end.value)
        result = await on_loop(loop, work)


def run_blocking(calls: Calls[T]) -> T:
    result = None
    while True:
        try:
            loop, work = calls.send(result)
        except StopIteration as end:
            return cast(T, end.value)
        result = block_on(loop, work)


async def on_loop(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    return await (work if runs_here(loop) else asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop)))


def block_on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    if runs_here(loop):
        work.close()
        raise RuntimeError(
            "a blocking call would stop the event loop that its turn needs: await the async method, "
            "such as `ainvoke`, or use asyncio.to_thread"
        )
    return asyncio.run_coroutine_threadsafe(work, loop).result()


def runs_here(loop: asyncio.AbstractEventLoop) -> bool:
    try:
        return asyncio.get_running_loop() is loop
    except RuntimeError:
        return False
