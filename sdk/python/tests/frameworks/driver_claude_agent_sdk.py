"""The Claude Agent SDK's driver for the shared scenarios. Its contract is in sdk/scenarios/frameworks/README.md."""

import json
import os
import tempfile

from claude_agent_sdk import ResultMessage, tool
from driving import MAX_MODEL_CALLS, call_tool, drive
from offline_claude import inherited_settings, offline_options

from sessiond.claude_agent_sdk import SessiondStore, durable_agent, open_session

MODEL_URL = os.environ["ANTHROPIC_BASE_URL"]
for name in inherited_settings():
    del os.environ[name]
home = tempfile.mkdtemp()  # Each process is like a machine of its own.


@tool("lookup", "Look a key up.", {"key": str})
async def lookup(arguments):
    return {"content": [{"type": "text", "text": await call_tool("lookup", arguments)}]}


@tool("refund", "Refund an order.", {"order": str})
async def refund(arguments):
    return {"content": [{"type": "text", "text": await call_tool("refund", arguments)}]}


def options(*tools):
    return offline_options(home, MODEL_URL, tools, allowed_tools=["mcp__shop"], max_turns=MAX_MODEL_CALLS)


async def run(session_id, text):
    async with open_session(session_id, options(lookup)) as claude:
        await claude.query(text)
        [result] = [message async for message in claude.receive_response() if isinstance(message, ResultMessage)]
    if result.is_error:
        raise RuntimeError(result.result)
    return result.result


store = SessiondStore()


async def append(session_id, text):
    await store.append({"project_key": "shop", "session_id": session_id}, [{"type": "note", "text": text}])


async def read(session_id):
    return [entry["text"] for entry in await store.load({"project_key": "shop", "session_id": session_id})]


def from_question(question):
    asked = json.loads(question)
    return {**asked, "tool": asked["tool"].removeprefix("mcp__shop__")}


drive(
    durable=durable_agent(lambda _: options(lookup, refund), needs_approval=["mcp__shop__refund"]),
    run=run,
    append=append,
    read=read,
    from_question=from_question,
)
