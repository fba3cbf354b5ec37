"""Pydantic AI's own suite for durable engines, against a real server."""

import json
import uuid
from contextlib import suppress

import pytest
from pydantic_ai.durable_exec.conformance import DurableEngineSuite, EngineRun

import sessiond
from conftest import running
from sessiond.pydantic_ai import SessiondDurability


class Engine:
    """Each run ends with a failure of its handler, so that a retry can recover it from the server's journal."""

    name = "sessiond"

    def __init__(self, client):
        self._client = client
        self._runs = {}

    def durability(self):
        return SessiondDurability()

    async def run(self, agent, prompt):
        return await self._attempt(agent, prompt)

    async def recover(self, run, *, after=None):
        agent, prompt, turn_id = self._runs[run.id]
        if after is None:
            return await self._attempt(agent, prompt, session_id=run.id, retries=turn_id)
        # A journal cannot be cut, so a new chain gets its first steps.
        steps = [step async for step in self._client.list_steps(run.id, turn_id)]
        last = next(index for index, step in enumerate(steps) if step.name == run.units[after - 1])
        session_id = uuid.uuid4().hex

        async def copy(turn):
            for step in steps[: last + 1]:
                with suppress(sessiond.StepFailedError):
                    await turn.step(step.name, repeat, step)

        copied = await self._turn(session_id, copy, prompt, None)
        return await self._attempt(agent, prompt, session_id=session_id, retries=copied)

    async def _attempt(self, agent, prompt, session_id=None, retries=None):
        run = EngineRun(session_id or uuid.uuid4().hex, RuntimeError("the handler did not run"))

        async def work(turn):
            try:
                run.output = (await agent.run(turn.input)).output
            except Exception as error:
                run.output = error

        turn_id = await self._turn(run.id, work, prompt, retries)
        self._runs[run.id] = agent, prompt, turn_id
        async for step in self._client.list_steps(run.id, turn_id):
            assert step.state == sessiond.StepState.ENDED
            (run.units if step.error is None else run.failed).append(step.name)
        # The suite would take an engine that records nothing for one that recovers the same.
        assert sum(name.startswith("model:") for name in run.units) >= 2, run
        assert any(name.startswith("tool:") for name in run.units), run
        return run

    async def _turn(self, session_id, work, prompt, retries):
        @sessiond.durable
        async def handler(turn):
            await work(turn)
            raise sessiond.SessiondError("the worker fails before its commit")

        async with running(self._client, session_id, handler):
            if retries is None:
                turn = await self._client.submit(session_id, session_id, prompt)
            else:
                turn = await self._client.retry(session_id, retries)
            assert (await self._client.wait(session_id, turn.turn_id)).state == sessiond.TurnState.FAILED
        return turn.turn_id


async def repeat(step):
    if step.error is not None:
        raise RuntimeError(step.error.message)
    return json.loads(step.result)


class TestSessiond(DurableEngineSuite):
    @pytest.fixture
    def anyio_backend(self):
        return "asyncio"

    @pytest.fixture
    def engine(self, url, monkeypatch):
        monkeypatch.setenv("PYDANTIC_AI_REQUIRE_CONFORMANCE_EXTRAS", "1")  # fail a case rather than skip it
        return Engine(sessiond.Client(url))
