"""What becomes of a batch as a whole fails none of its calls."""

import asyncio

import pytest
from connectrpc.errors import ConnectError

import sessiond
from sessiond import TurnState
from sessiond._gateways import Gateway


@pytest.fixture
def run_together(client, name, monkeypatch):
    """Return a function that runs two turns through a proxy until their commits have shared a batch."""
    together, batch, shared = asyncio.Barrier(2), Gateway.batch, []

    async def handler(turn):
        await together.wait()
        return "forbidden" if turn.input == "bad" else "fine"

    async def run(proxy):
        def send(gateway, request, **options):
            if [call.request.field for call in request.calls] == ["complete_turn"] * 2:
                shared.append(request)
            return proxy(batch, gateway, request, **options)

        monkeypatch.setattr(Gateway, "batch", send)
        async with sessiond.Worker(client, name) as worker, worker.open(name) as one, worker.open(f"{name}-2") as other:
            while not shared:
                turns = await asyncio.gather(one.run_turn("good", handler), other.run_turn("bad", handler))
        return [turn.state for turn in turns]

    return run


def refusal():
    return ConnectError(sessiond.Code.PERMISSION_DENIED, "refused by a proxy")


async def test_a_refusal_of_one_calls_content_fails_only_its_turn(run_together, monkeypatch):
    complete_turn = Gateway.complete_turn

    async def refuse_batch(batch, gateway, request, **options):
        if b"forbidden" in request.to_binary():
            raise refusal()
        async for reply in batch(gateway, request, **options):
            yield reply

    async def refuse_commit(gateway, request, **options):
        if request.answer == "forbidden":
            raise refusal()
        return await complete_turn(gateway, request, **options)

    refuse_commit.__name__ = "complete_turn"
    monkeypatch.setattr(Gateway, "complete_turn", refuse_commit)
    assert await run_together(refuse_batch) == [TurnState.SUCCEEDED, TurnState.FAILED]


async def test_an_error_after_some_results_has_the_other_calls_repeated(run_together):
    async def answer_one(batch, gateway, request, **options):
        calls = request.calls[:1] if request.calls[0].request.field == "complete_turn" else request.calls
        async for reply in batch(gateway, type(request)(calls=calls), **options):
            yield reply
        if len(calls) < len(request.calls):
            raise refusal()

    assert await run_together(answer_one) == [TurnState.SUCCEEDED] * 2
