"""What the tests of the OpenAI Agents SDK's adapter share."""

import multiprocessing
from types import SimpleNamespace

from agents import OpenAIResponsesCompactionSession, Runner, function_tool

# The framework takes seconds to import, so processes are forked from one that has it.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["pytest", "agents.testing", "sessiond.openai_agents"])


def said(text):
    return {"role": "user", "content": text}


def outline(items):
    def gist(item):
        content = item.get("content") or item.get("output") or item.get("name") or item["type"]
        return content if isinstance(content, str) else content[0].get("text", item["type"])

    return [gist(item) for item in items]


@function_tool
def double(number: int) -> str:
    return str(2 * number)


async def run_plainly(agent, text, session, **options):
    return await Runner.run(agent, text, session=session, **options)


async def run_streamed(agent, text, session, **options):
    result = Runner.run_streamed(agent, text, session=session, **options)
    async for _ in result.stream_events():
        pass
    return result


async def summarize(*, input, **_):
    return SimpleNamespace(output=[said(f"summary of {len(input)}")], usage=None)


def compacting(session, compact=summarize, *, due=lambda _: True):
    """Wrap a session in the framework's compaction, with `compact` in place of OpenAI's API."""
    openai = SimpleNamespace(responses=SimpleNamespace(compact=compact))
    return OpenAIResponsesCompactionSession(
        session.session_id, session, client=openai, compaction_mode="input", should_trigger_compaction=due
    )
