"""The streamed turn's worker. Its arguments are a gateway, an agent, a concurrency and the file of the turns' texts."""

import asyncio
import sys
import time
from pathlib import Path

import sessiond

# As in internal/cli/load, whose reader checks every token.
REPLY_BYTES = 1024
TOKENS = 100
TOKEN_GAP = 0.02

url, agent, concurrency, prose_file = sys.argv[1:]
prose = Path(prose_file).read_text()


async def handler(turn: sessiond.RunningTurn) -> str:
    start = prose.index(turn.input) + len(turn.input)
    reply = prose[start : start + REPLY_BYTES]
    began = time.time()
    for n in range(TOKENS):
        token = reply[n * REPLY_BYTES // TOKENS : (n + 1) * REPLY_BYTES // TOKENS]
        if n == 0:
            token = f"{int(began * 1e6)} {token}"
        else:
            await asyncio.sleep(began + n * TOKEN_GAP - time.time())
        await turn.emit(token)
    turn.history.append(sessiond.user_message(turn.input), sessiond.assistant_message(reply))
    return reply


async def main() -> None:
    async with sessiond.Client(url) as client:
        worker = sessiond.Worker(client, agent, concurrency=int(concurrency))
        print("ready", flush=True)
        await worker.run(handler)


asyncio.run(main())
