"""LangGraph as a peer. It answers the requests of ../langgraph.go, one JSON object a line."""

import asyncio
import json
import operator
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypedDict

import uvloop
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

Message = dict[str, str]
MAX_LINE_BYTES = 64 << 20
LEAN = os.environ["GRAPH"] == "lean"


class PlainState(TypedDict):
    messages: Annotated[list[Message], operator.add]


class Peer:
    def __init__(self, checkpointer: BaseCheckpointSaver[Any]) -> None:
        self.checkpointer = checkpointer
        # The next reply of each thread. In the config it would be stored with the checkpoint.
        self.replies: dict[str, str] = {}
        builder = StateGraph(PlainState if LEAN else MessagesState)
        builder.add_node("answer", self.answer).add_edge(START, "answer")
        self.graph = builder.compile(checkpointer=checkpointer)

    async def answer(self, state: object, config: RunnableConfig) -> dict[str, list[Message]]:
        reply = self.replies.pop(config["configurable"]["thread_id"])
        return {"messages": [{"role": "assistant", "content": reply}]}

    async def run(self, op: str, thread: str, texts: list[str]) -> list[Any]:
        if op == "setup":
            if isinstance(self.checkpointer, AsyncPostgresSaver):
                await self.checkpointer.setup()
            return []
        config: RunnableConfig = {"configurable": {"thread_id": thread}}
        if op == "read":
            return (await self.graph.aget_state(config)).values["messages"]
        self.replies[thread] = texts.pop()
        roles = ("user", "assistant")
        messages = [{"role": roles[i % 2], "content": text} for i, text in enumerate(texts)]
        state = await self.graph.ainvoke({"messages": messages}, config, durability="exit" if LEAN else None)
        return state["messages"]

    async def respond(self, request: dict[str, Any]) -> None:
        response = {"thread": request["thread"]}
        try:
            messages = await self.run(**request)
            last = "" if not messages else messages[-1]["content"] if LEAN else messages[-1].content
            response |= {"messages": len(messages), "last": last}
        except Exception as error:
            response["error"] = repr(error)
        sys.stdout.write(json.dumps(response) + "\n")
        sys.stdout.flush()


@asynccontextmanager
async def open_checkpointer() -> AsyncIterator[BaseCheckpointSaver[Any]]:
    if "SESSIOND_URL" in os.environ:
        from sessiond.langgraph import SessiondSaver

        yield SessiondSaver()
        return
    pool = AsyncConnectionPool(
        os.environ["DATABASE_URL"],
        max_size=int(os.environ["POOL_SIZE"]),
        kwargs={"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row},
        open=False,
    )
    async with pool:
        yield AsyncPostgresSaver(pool)


async def main() -> None:
    requests = asyncio.StreamReader(limit=MAX_LINE_BYTES)
    protocol = asyncio.StreamReaderProtocol(requests)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
    async with open_checkpointer() as checkpointer, asyncio.TaskGroup() as tasks:
        peer = Peer(checkpointer)
        async for line in requests:
            tasks.create_task(peer.respond(json.loads(line)))


if __name__ == "__main__":
    uvloop.run(main())
