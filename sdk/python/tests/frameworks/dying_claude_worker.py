"""A worker that is killed inside its tool. Its arguments are the agent, a home directory and the model's URL."""

import asyncio
import os
import signal
import sys

from claude_agent_sdk import tool
from offline_claude import offline_options

import sessiond
from sessiond.claude_agent_sdk import durable_agent


@tool("refund", "Refund an order.", {"key": str})
async def refund(_arguments):
    os.kill(os.getpid(), signal.SIGKILL)


async def main(agent, home, model_url):
    async with sessiond.Client() as client:
        handler = durable_agent(offline_options(home, model_url, [refund]), needs_approval=["refund"])
        await sessiond.Worker(client, agent, lease=4).run(handler)


asyncio.run(main(*sys.argv[1:]))
