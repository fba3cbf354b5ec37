"""Programs that fork, for test_fork.py. Each runs in an interpreter of its own: forking.py PROGRAM NAME"""

import asyncio
import atexit
import gc
import multiprocessing
import os
import socket
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

import pyqwest
import pytest

import sessiond
from sessiond import TurnState

FORK = multiprocessing.get_context("fork")


def exit_status(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def in_child(work):
    """Run it in a child that then exits in the ordinary way, with all its finalizers."""
    if (pid := os.fork()) == 0:
        work()
        gc.collect()
        sys.exit()
    assert exit_status(pid) == 0


def in_processes(work, count=1):
    processes = [FORK.Process(target=work) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * count


def client_by_host_name():
    return sessiond.BlockingClient(os.environ["SESSIOND_URL"].replace("127.0.0.1", "localhost"))


def clients(name):
    blocking, client = sessiond.BlockingClient(retry_timeout=0), sessiond.Client(retry_timeout=0)

    def call():
        turn = blocking.submit(name, name, "")
        asyncio.run(client.interrupt(name, turn.turn_id))
        with sessiond.BlockingClient() as new:
            assert [event.turn.state for event in new.events(name, turn_id=turn.turn_id)] == [TurnState.INTERRUPTED]

    def child():
        call()
        in_child(call)
        blocking.close()
        asyncio.run(client.close())

    in_child(call)
    call()
    in_child(child)
    in_processes(call)
    call()


def during_calls(name):
    client, stop = sessiond.BlockingClient(retry_timeout=0), threading.Event()
    parked = client.submit(name, name, "")

    def keep_calling():
        while not stop.is_set():
            assert client.get_turn(name, parked.turn_id).turn_id == parked.turn_id

    def call():
        assert client.submit(name, name, str(os.getpid())).input == str(os.getpid())

    with ThreadPoolExecutor(4) as threads:
        waiting = threads.submit(client.wait, name, parked.turn_id)
        callers = [threads.submit(keep_calling) for _ in range(3)]
        try:
            for _ in range(20):
                if (pid := os.fork()) == 0:
                    status = 1
                    try:
                        call()
                        status = 0
                    finally:
                        os._exit(status)
                assert exit_status(pid) == 0
        finally:
            stop.set()
            client.interrupt(name, parked.turn_id)
        assert waiting.result().state == TurnState.INTERRUPTED
        for caller in callers:
            caller.result()


def during_a_lookup(name):
    """The lock stands for libc's, which a lookup holds too briefly for a test to hit."""
    lock, looking, forking, look_up = threading.Lock(), threading.Event(), threading.Event(), socket.getaddrinfo

    def look_up_slowly(*arguments, **options):
        with lock:
            looking.set()
            forking.wait()
            time.sleep(0.05)
        return look_up(*arguments, **options)

    def child():
        assert not lock.locked()
        client.submit(name, name, "")

    socket.getaddrinfo = look_up_slowly
    os.register_at_fork(before=forking.set)
    client = client_by_host_name()
    caller = threading.Thread(target=client.submit, args=(name, name, ""))
    caller.start()
    looking.wait()
    in_processes(child)
    caller.join()


def open_stream(name):
    client = sessiond.BlockingClient()
    turns = [client.submit(name, name, "").turn_id for _ in range(2)]
    client.interrupt(name, turns[0])
    events = client.events(name)
    assert next(events).turn_id == turns[0]

    def read_on():
        client.interrupt(name, turns[1])
        assert next(events).turn_id == turns[1]

    in_child(read_on)
    read_on()


def sockets():
    def target(descriptor):
        return os.path.realpath(f"/proc/self/fd/{descriptor}").rpartition("socket:[")[2].rstrip("]")

    with open("/proc/net/tcp") as table:
        return {line.split()[9] for line in table} & set(map(target, os.listdir("/proc/self/fd")))


def connections(name):
    def child():
        assert not sockets()

    with sessiond.BlockingClient() as client:
        client.submit(name, name, "")
        held = sockets()
        assert held
        in_child(child)
        client.submit(name, name, "")
        assert sockets() == held


def worker(name):
    """One worker serves the parent, which holds a session throughout, and its children."""

    @asynccontextmanager
    async def connect(_):
        yield os.getpid()

    client = sessiond.Client()
    worker = sessiond.Worker(client, name, new_runtime=connect)

    async def handler(turn):
        await turn.emit("event")
        assert turn.runtime == os.getpid()
        return (await client.get_status(turn.session_id)).holder

    async def child():
        run = asyncio.create_task(worker.run(handler))
        turn = await client.submit_and_wait(f"{name}-child", name, "")
        assert turn.answer.endswith(f":{os.getpid()}")
        worker.stop()
        await run
        await client.close()

    async def parent():
        async with worker, worker.open(name) as live:
            before = await live.run_turn("", handler)
            in_processes(lambda: asyncio.run(child()))
            assert (await live.run_turn("", handler)).answer == before.answer

    asyncio.run(parent())


def handler_forks(name):
    client, caller = sessiond.Client(), sessiond.BlockingClient()
    worker = sessiond.Worker(client, name)

    async def handler(turn):
        def child():
            assert caller.get_turn(name, turn.id).state == TurnState.RUNNING
            for use in (lambda: turn.emit("child"), turn.checkpoint, lambda: turn.start_task(None, name="child")):
                with pytest.raises(sessiond.LeaseLostError, match="forked"):
                    asyncio.run(use())
            asyncio.run(worker.close())

        await turn.emit("before")
        turn.history.append("1")
        in_processes(child)
        for status, leave in ((0, lambda: "child"), (3, lambda: sys.exit(3))):
            if (pid := os.fork()) == 0:
                return leave()
            assert exit_status(pid) == status
        await turn.emit("after")
        return "parent"

    async def main():
        async with worker.begin_turn(name, "") as begun:
            begun.answer = await handler(begun)
        run = asyncio.create_task(worker.run(handler))
        for turn in (begun.result, await client.submit_and_wait(name, name, "")):
            assert (turn.state, turn.attempt) == (TurnState.SUCCEEDED, 1)
            events = [event.data async for event in client.events(name, turn_id=turn.turn_id)]
            assert events == ["", "before", "after", "parent"]
        assert len(await client.read_transcript(name)) == 2
        worker.stop()
        await run

    asyncio.run(main())


def adapter(name):
    from agents import Agent, Runner
    from agents.testing import ScriptedModel, assistant_message

    from sessiond.openai_agents import SessiondSession

    def run():
        agent = Agent(name="a", model=ScriptedModel([[assistant_message("Hi.")]]))
        session = SessiondSession(f"{name}-{os.getpid()}")
        before = len(transcript(session))
        Runner.run_sync(agent, "Hello", session=session)
        assert len(transcript(session)) == before + 2

    def transcript(session):
        with suppress(sessiond.SessionNotFoundError):
            return sessiond.BlockingClient().read_transcript(session.session_id)
        return []

    def child():
        run()
        assert asyncio.get_event_loop() is not parents_loop

    # `run_sync` reuses a loop after it has shut that loop's generators down.
    warnings.filterwarnings("ignore", "asynchronous generator .* was scheduled after")
    run()
    parents_loop = asyncio.get_event_loop()
    in_processes(child, 3)
    run()
    parents_loop.close()

    def use_the_parents_turn():
        with pytest.raises(sessiond.LeaseLostError, match="forked"):
            asyncio.run(SessiondSession(name).add_items([{"role": "user", "content": "lost"}]))

    async def fork_in_a_turn():
        async with sessiond.Worker(sessiond.Client(), name) as worker, worker.begin_turn(name, ""):
            in_processes(use_the_parents_turn)

    asyncio.run(fork_in_a_turn())


def own_http_client(name):
    client = sessiond.BlockingClient(http_client=pyqwest.Client(pyqwest.HTTPTransport()))

    def child():
        with pytest.raises(sessiond.SessiondError, match="pyqwest does not survive a fork"):
            client.get_record(name)
        sessiond.BlockingClient().get_record(name)

    client.submit(name, name, "")
    in_processes(child)


def call_at_exit(name):
    atexit.register(client_by_host_name().submit, name, name, "")


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
