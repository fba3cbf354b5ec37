"""LangGraph's own suite for checkpointers, run from its package."""

import pytest
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.conformance.capabilities import Capability

import sessiond
from sessiond.langgraph import SessiondSaver


@pytest.mark.parametrize("capability", [each.value for each in Capability])
async def test_capability(serve, capability):
    # A server of its own, since some cases read every session.
    with serve() as (_, address):

        @checkpointer_test(name="SessiondSaver")
        async def saver():
            async with sessiond.Client(f"http://{address}") as client:
                yield SessiondSaver(client)

        result = (await validate(saver, capabilities={capability})).results[capability]
    assert (result.detected, result.failures, result.tests_skipped) == (True, [], 0)
    assert result.tests_passed > 0
    print(f"{result.tests_passed} cases passed")
