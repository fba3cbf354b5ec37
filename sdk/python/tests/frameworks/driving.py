"""What the frameworks' drivers have in common. Their contract is in sdk/scenarios/frameworks/README.md."""

import asyncio
import json
import os
import sys
import time
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

import pyqwest

import sessiond

MODEL = os.environ["MODEL"]
MODEL_URL = os.environ["OPENAI_BASE_URL"]
MAX_MODEL_CALLS = 200

_http = pyqwest.Client()


async def call_tool(name: str, arguments: dict[str, Any]) -> str:
    """The whole body of each tool. It raises if the scenario makes the tool fail."""
    call = {"name": name, "arguments": arguments, "startedMs": time.time_ns() // 1_000_000}
    response = await _http.post(os.environ["TOOLS_URL"], content=json.dumps(call).encode())
    if response.status != 200:
        raise RuntimeError(response.text())
    return response.text()


def drive(
    *,
    durable: Callable[[sessiond.RunningTurn], Awaitable[Any]] | None = None,
    run: Callable[..., Awaitable[str]] | None = None,
    append: Callable[[str, str], Awaitable[None]] | None = None,
    read: Callable[[str], Awaitable[list[str]]] | None = None,
    to_input: Callable[[str], str] = str,
    from_events: Callable[[list[str]], str] = "".join,
    from_answer: Callable[[str], str] = str,
    from_question: Callable[[str], dict[str, Any]] = json.loads,
    to_approval: Callable[[bool], str] = lambda approved: "yes" if approved else "no",
) -> None:
    """Obey the commands on stdin until it ends."""
    replies, sys.stdout = sys.stdout, sys.stderr  # a framework's prints must not get among the replies
    tasks = set()

    def start(work):
        tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(tasks.discard)

    async def plain(turn):
        return await run(turn.session_id, turn.input)

    async def perform(client, command):
        match command["op"]:
            case "work":
                worker = sessiond.Worker(client, command["agent"], lease=command["leaseMs"] / 1000)
                return start(worker.run(durable if command["handler"] == "durable" else plain))
            case "run":
                options = {name: command[name] for name in ("image", "limit") if name in command}
                return await run(command["sessionId"], command["text"], **options)
            case "append":
                await append(command["sessionId"], command["text"])
                return None
            case "read":
                return await read(command["sessionId"])
            case translation:
                return {
                    "toInput": to_input,
                    "fromEvents": from_events,
                    "fromAnswer": from_answer,
                    "fromQuestion": from_question,
                    "toApproval": to_approval,
                }[translation](command["value"])

    async def obey(client, command):
        try:
            reply = {"result": await perform(client, command)}
        except Exception as error:
            traceback.print_exc()
            reply = {"error": {"reason": str(getattr(error, "reason", "")), "message": repr(error)}}
        print(json.dumps({"id": command["id"], **reply}), file=replies, flush=True)

    async def main():
        async with sessiond.Client() as client:
            while line := await asyncio.to_thread(sys.stdin.buffer.readline):
                start(obey(client, json.loads(line)))

    asyncio.run(main())
