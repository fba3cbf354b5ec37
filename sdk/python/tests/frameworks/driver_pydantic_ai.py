"""Pydantic AI's driver for the shared scenarios."""

from driving import MAX_MODEL_CALLS, MODEL, MODEL_URL, call_tool, drive
from openai import AsyncOpenAI
from pydantic_ai import Agent, BinaryContent, ModelMessagesTypeAdapter, ModelResponse, TextPart, Tool, UsageLimits
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import sessiond
from sessiond.pydantic_ai import SessiondHistory, durable_agent


async def lookup(key: str) -> str:
    return await call_tool("lookup", {"key": key})


async def refund(order: str) -> str:
    return await call_tool("refund", {"order": order})


model = OpenAIChatModel(MODEL, provider=OpenAIProvider(openai_client=AsyncOpenAI(base_url=MODEL_URL, max_retries=0)))
limits = UsageLimits(request_limit=MAX_MODEL_CALLS)
support = Agent(model, tools=[lookup, Tool(refund, requires_approval=True)])
plain = Agent(model, tools=[lookup])


async def acknowledge(messages, info):
    return ModelResponse([TextPart("Noted.")])


# The capability writes only what a run says.
scribe = Agent(FunctionModel(acknowledge))


async def run(session_id, text, image=None, limit=None):
    capabilities = [SessiondHistory(session_id)]
    if limit is not None:
        capabilities.append(ProcessHistory(lambda messages: messages[-limit:]))
    prompt = text if image is None else [text, BinaryContent.from_data_uri(image)]
    return (await plain.run(prompt, capabilities=capabilities, usage_limits=limits)).output


async def append(session_id, text):
    await scribe.run(text, capabilities=[SessiondHistory(session_id)])


async def read(session_id):
    async with sessiond.Client() as client:
        texts = ",".join(entry.message for entry in await client.read_transcript(session_id))
    messages = ModelMessagesTypeAdapter.validate_json(f"[{texts}]")
    return [part.content for message in messages for part in message.parts if part.part_kind == "user-prompt"]


drive(durable=durable_agent(support, usage_limits=limits), run=run, append=append, read=read)
