"""Processes that write one session, for test_pydantic_ai_history.py: pydantic_writers.py URL PROGRAM SESSION"""

import asyncio
import multiprocessing
import os
import signal
import sys
from itertools import count

from pydantic_ai import Agent, ModelMessagesTypeAdapter
from pydantic_ai.capabilities import ProcessHistory
from pydantic_models import Script, call

import sessiond
from sessiond.pydantic_ai import SessiondHistory

URL, PROGRAM, SESSION = sys.argv[1:]


async def echo(text: str) -> str:
    return text


async def ask(client, session_id, text, *capabilities):
    agent = Agent(Script([call("echo", text=text)], f"{text}!"), tools=[echo])
    await agent.run(text, capabilities=[SessiondHistory(session_id, client=client), *capabilities])


def start(work, *args):
    async def main():
        async with sessiond.Client(URL) as client:
            await work(client, *args)

    process = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(main()))
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode


def together():
    """Three processes ask four questions each."""
    ready = multiprocessing.Barrier(3)

    async def work(client, writer):
        ready.wait()
        for number in range(4):
            await ask(client, SESSION, f"{writer}{number}")

    assert [*map(exit_code, [start(work, writer) for writer in "abc"])] == [0, 0, 0]


def killed():
    """A run trims the history of SESSION-n, and dies after n writes. Print the first n that it survives."""

    async def work(client, writes):
        await ask(client, f"{SESSION}-{writes}", "old")
        write, done = client.write_record, count(1)

        async def write_and_die(*args, **options):
            record = await write(*args, **options)
            if next(done) == writes:
                os.kill(os.getpid(), signal.SIGKILL)
            return record

        client.write_record = write_and_die
        trim = ProcessHistory(lambda messages: messages[4:] if len(messages) > 4 else messages)
        await ask(client, f"{SESSION}-{writes}", "new", trim)

    writes = 1
    while (code := exit_code(start(work, writes))) != 0:
        assert code == -signal.SIGKILL
        writes += 1
    print(writes)


# The framework builds its schemas on first use, which each child would repeat.
warm_up = asyncio.run(Agent(Script([call("echo", text="")], "."), tools=[echo]).run("."))
ModelMessagesTypeAdapter.validate_json(warm_up.all_messages_json())
globals()[PROGRAM]()
