"""What the list of agents shows of a worker."""

import asyncio

import sessiond
from conftest import running


async def listed(client, name):
    return [agent async for agent in client.list_agents(agent=name)]


async def await_slots(client, name, free, running_turns):
    while True:
        workers = [worker for agent in await listed(client, name) for worker in agent.workers]
        if [(worker.free_slots, worker.running_turns) for worker in workers] == [(free, running_turns)]:
            return
        await asyncio.sleep(0.02)


async def test_a_worker_registers_with_its_slots(client, name, sent):
    async def handler(turn):
        return ""

    registrations = sent("register")
    async with running(client, name, handler, concurrency=3):
        await await_slots(client, name, 3, 0)
        assert [request.free_slots for request in registrations] == [3]


async def test_a_worker_is_listed_until_it_has_shut_down(client, name):
    proceed = asyncio.Event()

    async def handler(turn):
        await proceed.wait()

    await client.submit(name, name, "")
    assert [(agent.backlog, agent.worker_count) for agent in await listed(client, name)] == [(1, 0)]
    async with running(client, name, handler, concurrency=3, lease=3, shutdown_grace=60) as worker:
        await await_slots(client, name, 2, 1)
        closing = asyncio.create_task(worker.close())
        await await_slots(client, name, 0, 1)
        proceed.set()
        await closing
    assert await listed(client, name) == []


def test_a_blocking_client_lists_agents(url, name):
    with sessiond.BlockingClient(url) as client:
        client.submit(name, name, "")
        assert name in [agent.name for agent in client.list_agents()]
