"""Plays an OpenAI-compatible endpoint inside the process, so that the chat runs with no model."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import Any

import httpx2

SECONDS_PER_WORD = 0.04

MENU = """\
I am a stand-in for a model, and know only these words:

| Say | To see |
|---|---|
| **tour** | A long answer, with time to reload, steer or stop |
| **dice** | A tool |
| **email** | A tool that needs your approval |
| **fail** | A failure, and Retry |

You can also attach a file. Set `OPENAI_API_KEY` for real answers."""

TOUR = """\
## While I write this

This answer belongs to no request and to no process, so it is hard to lose. Try to:

1. **Reload the page**, or open it in a second tab. Both carry on from the same word.
2. **Type something and press Steer.** I read it as soon as this reply ends, within the same turn.
3. **Press Queue** instead, and it waits for a turn of its own.
4. **Press Stop.** What I wrote stays, and what never ran goes back into the box.
5. **Kill the replica** that runs me, and another one takes over.

## How it works

Each call to a model or a tool is a *step*, whose result sessiond stores:

```python
reply = await turn.step("model-1", call_model, repeatable=True)
if await turn.ask("approve", "Send this email?", for_owner=True) == "yes":
    await turn.step("send", send_email)
```

> After a crash the handler runs from the top, and the steps that have ended return their results.

| Part | Job |
|---|---|
| The page | Follows the chat, with a token that reaches only yours |
| The app | Signs you in, and runs the agent |
| sessiond | Keeps the messages, turns and files |

When I am done, you can edit your message or have me answer it again. Either makes a copy, and keeps this chat."""

EMAIL = {"to": "team@example.com", "subject": "Lunch on Friday", "body": "Shall we meet at noon?"}

failed: set[int] = set()  # the requests that have failed once, so that a retry succeeds


def respond(request: httpx2.Request) -> httpx2.Response:
    return httpx2.Response(200, headers={"Content-Type": "text/event-stream"}, content=stream(request.content))


async def stream(request: bytes) -> AsyncIterator[bytes]:
    last = json.loads(request)["messages"][-1]
    said = last["content"]
    if not isinstance(said, str):
        said = "\n".join(part.get("text", "") for part in said)
    words, call, breaks = set(re.findall(r"\w+", said.lower())), None, False

    if last["role"] == "tool":
        text = f"The tool says: {said}"
    elif names := re.findall(r"^\[Attached: (.*)\]$", said, re.MULTILINE):
        text = f"I received {', '.join(f'`{name}`' for name in names)}. A real model would read text and images."
    elif "tour" in words:
        text = TOUR
    elif "dice" in words:
        text, call = "Let me roll two.", {"name": "roll_dice", "arguments": json.dumps({"count": 2})}
    elif "email" in words:
        text, call = "Here is a draft.", {"name": "send_email", "arguments": json.dumps(EMAIL)}
    elif "fail" in words:
        failed.symmetric_difference_update({hash(request)})
        breaks = hash(request) in failed
        text = "I will break off in the middle of this" if breaks else "This time it worked."
    else:
        text = f"You said “{' '.join(said.split())[:80]}”. {MENU}"

    for word in re.findall(r"\S+\s*", text):
        await asyncio.sleep(SECONDS_PER_WORD)
        yield chunk({"content": word})
    if call:
        yield chunk({"tool_calls": [{"index": 0, "id": "call", "type": "function", "function": call}]})
    if not breaks:
        yield chunk({}, "tool_calls" if call else "stop")


def chunk(delta: dict[str, Any], finish_reason: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()
