"""LangGraph's driver for the scenarios in sdk/scenarios/frameworks."""

from driving import MAX_MODEL_CALLS, MODEL, MODEL_URL, call_tool, drive
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.base import empty_checkpoint

from sessiond.langgraph import SessiondSaver, durable_graph


async def lookup(key: str) -> str:
    """Look a key up."""
    return await call_tool("lookup", {"key": key})


async def refund(order: str) -> str:
    """Refund an order."""
    return await call_tool("refund", {"order": order})


model = ChatOpenAI(model=MODEL, base_url=MODEL_URL, max_retries=0, stream_usage=True)
limits = {"recursion_limit": 3 * MAX_MODEL_CALLS}
saver = SessiondSaver()
plain = create_agent(model, [lookup], checkpointer=saver)
approving = create_agent(model, [lookup, refund], middleware=[HumanInTheLoopMiddleware({"refund": True})])


def thread(session_id):
    return {"configurable": {"thread_id": session_id, "checkpoint_ns": ""}}


async def run(session_id, text, image=None):
    content = [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": image}}] if image else text
    state = await plain.ainvoke({"messages": [{"role": "user", "content": content}]}, thread(session_id) | limits)
    return state["messages"][-1].text


async def append(session_id, text):
    """Two runs of one thread fork it, so each text is a checkpoint. Its padding is stored as pieces that they share."""
    checkpoint = empty_checkpoint() | {"channel_values": {"padded": " " * 2000 + text}}
    await saver.aput(thread(session_id), checkpoint, {}, {"padded": 1})


async def read(session_id):
    saved = [each async for each in saver.alist(thread(session_id))]
    return [each.checkpoint["channel_values"]["padded"].strip() for each in reversed(saved)]


drive(durable=durable_graph(approving, config=limits), run=run, append=append, read=read)
