"""One turn of an agent whose tool needs approval, as a process: SESSION INPUT [RESUMED_TURN]."""

import asyncio
import os
import sys

from agents import Agent, Runner, RunState, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

import sessiond
from sessiond.openai_agents import SessiondSession


@function_tool(needs_approval=True)
def refund(order: int) -> str:
    return f"refunded {order} in process {os.getpid()}"


async def handle(turn, agent):
    run_input = turn.input
    if turn.resumes:
        run_input = await RunState.from_string(agent, turn.state)
        decide = run_input.approve if turn.input == "yes" else run_input.reject
        for request in run_input.get_interruptions():
            decide(request)
    result = await Runner.run(agent, run_input, session=SessiondSession(turn.session_id))
    turn.state = result.to_state().to_string() if result.interruptions else ""
    if result.interruptions:
        turn.suspend()
        return f"Allow {result.interruptions[0].name}?"
    return result.final_output


async def take_turn(client, session_id, text, resumes=""):
    output = assistant_message("Done.") if resumes else function_call("refund", {"order": 7}, call_id="c1")
    agent = Agent(name="support", model=ScriptedModel([[output]]), tools=[refund])
    async with sessiond.Worker(client, "support") as worker, worker.open(session_id) as live:
        return await live.run_turn(text, lambda turn: handle(turn, agent), resumes=resumes)


if __name__ == "__main__":
    asyncio.run(take_turn(sessiond.Client(), *sys.argv[1:]))
