"""LangGraph as a peer. It answers the requests of ../langgraph.go, one JSON object a line."""

import asyncio
import json
import operator
import os
import sys
from typing import Annotated, Any, TypedDict

import uvloop
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

Message = dict[str, str]
MAX_LINE_BYTES = 64 << 20


class State(TypedDict):
    messages: Annotated[list[Message], operator.add]


class Peer:
    def __init__(self, checkpointer: AsyncPostgresSaver) -> None:
        self.checkpointer = checkpointer
        # The next reply of each thread. In the config it would be stored with the checkpoint.
        self.replies: dict[str, str] = {}
        builder = StateGraph(State).add_node("answer", self.answer).add_edge(START, "answer")
        self.graph = builder.compile(checkpointer=checkpointer)

    async def answer(self, state: State, config: RunnableConfig) -> State:
        reply = self.replies.pop(config["configurable"]["thread_id"])
        return {"messages": [{"role": "assistant", "content": reply}]}

    async def run(self, op: str, thread: str, texts: list[str]) -> list[Message]:
        if op == "setup":
            await self.checkpointer.setup()
            return []
        config: RunnableConfig = {"configurable": {"thread_id": thread}}
        if op == "read":
            return (await self.graph.aget_state(config)).values["messages"]
        self.replies[thread] = texts.pop()
        roles = ("user", "assistant")
        messages = [{"role": roles[i % 2], "content": text} for i, text in enumerate(texts)]
        state = await self.graph.ainvoke({"messages": messages}, config, durability="exit")
        return state["messages"]

    async def respond(self, request: dict[str, Any]) -> None:
        response = {"thread": request["thread"]}
        try:
            messages = await self.run(**request)
            last = messages[-1]["content"] if messages else ""
            response |= {"messages": len(messages), "last": last}
        except Exception as error:
            response["error"] = repr(error)
        sys.stdout.write(json.dumps(response) + "\n")
        sys.stdout.flush()


async def main() -> None:
    requests = asyncio.StreamReader(limit=MAX_LINE_BYTES)
    protocol = asyncio.StreamReaderProtocol(requests)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
    pool = AsyncConnectionPool(
        os.environ["DATABASE_URL"],
        max_size=int(os.environ["POOL_SIZE"]),
        kwargs={"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row},
        open=False,
    )
    async with pool, asyncio.TaskGroup() as tasks:
        peer = Peer(AsyncPostgresSaver(pool))
        async for line in requests:
            tasks.create_task(peer.respond(json.loads(line)))


if __name__ == "__main__":
    uvloop.run(main())
