"""The OpenAI Agents SDK in the shared scenarios."""

from agents import Agent, ModelSettings, OpenAIChatCompletionsModel, Runner, function_tool
from driving import MAX_MODEL_CALLS, MODEL, MODEL_URL, call_tool, drive
from openai import AsyncOpenAI

from sessiond.openai_agents import SessiondSession, durable_agent


@function_tool
async def lookup(key: str) -> str:
    return await call_tool("lookup", {"key": key})


@function_tool(needs_approval=True)
async def refund(order: str) -> str:
    return await call_tool("refund", {"order": order})


model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=MODEL_URL, max_retries=0))
agent = Agent(name="support", model=model, model_settings=ModelSettings(include_usage=True), tools=[lookup])


async def run(session_id, text, image=None, limit=None):
    content = [{"type": "input_text", "text": text}, {"type": "input_image", "image_url": image, "detail": "auto"}]
    question = text if image is None else [{"role": "user", "content": content}]
    session = SessiondSession(session_id, session_settings={"limit": limit})
    return (await Runner.run(agent, question, session=session, max_turns=MAX_MODEL_CALLS)).final_output


async def append(session_id, text):
    await SessiondSession(session_id).add_items([{"role": "user", "content": text}])


async def read(session_id):
    return [item["content"] for item in await SessiondSession(session_id).get_items()]


durable = durable_agent(agent.clone(tools=[lookup, refund]), max_turns=MAX_MODEL_CALLS)
drive(durable=durable, run=run, append=append, read=read)
