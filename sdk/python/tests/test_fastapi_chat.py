"""The example, as two replicas, through the calls that its page makes."""

import json
import os
import sys
from itertools import islice
from urllib.request import Request, urlopen

import pytest

from conftest import ROOT, listening


@pytest.fixture(scope="module")
def replicas(url):
    command = [sys.executable, "-m", "uvicorn", "--app-dir", ROOT / "examples/fastapi-chat", "app:app", "--port", "0"]
    pattern, env = r"running on (http://\S+)", os.environ | {"SESSIOND_URL": url}
    with listening(command, pattern, env=env) as (_, one), listening(command, pattern, env=env) as (_, other):
        yield one, other


def call(url, body=None):
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(url, data, {"Content-Type": "application/json"})) as response:
        return json.loads(response.read() or "null")


def follow(url, cursor=""):
    with urlopen(Request(f"{url}/events", headers={"Last-Event-ID": cursor})) as response:
        fields = {}
        for line in response:
            field, _, value = line.decode().rstrip("\n").partition(": ")
            fields[field] = value
            if line == b"\n" and "data" in fields:
                yield fields | json.loads(fields.pop("data"))


def test_an_answer_survives_a_reload_on_the_other_replica(replicas, name):
    one, other = (f"{replica}/chats/{name}" for replica in replicas)
    assert call(one) == {"messages": [], "pending": {}}
    turn = call(f"{one}/turns", {"text": "<b>hi", "key": "k"})["turnId"]
    assert call(f"{other}/turns", {"text": "<b>hi", "key": "k"})["turnId"] == turn
    seen = list(islice(follow(f"{one}/turns/{turn}"), 3))

    assert call(other) == {"messages": [], "pending": {turn: "<b>hi"}}
    *streamed, result = follow(f"{other}/turns/{turn}")
    assert (result["state"], result["text"]) == ("SUCCEEDED", "".join(event["text"] for event in streamed))
    assert result["text"].startswith("This is reply 1,")
    assert seen + list(follow(f"{other}/turns/{turn}", seen[-1]["id"])) == [*streamed, result]
    messages = [{"role": "user", "text": "<b>hi"}, {"role": "assistant", "text": result["text"]}]
    assert call(one) == {"messages": messages, "pending": {}}


def test_stop_on_either_replica_keeps_the_partial_answer(replicas, name):
    chats, expected = [f"{replica}/chats/{name}" for replica in replicas], []
    for number, chat in enumerate(chats, 1):
        turn = call(f"{chats[0]}/turns", {"text": "go"})["turnId"]
        events = follow(f"{chats[0]}/turns/{turn}")
        seen = list(islice(events, 5))
        call(f"{chat}/turns/{turn}/stop", {})
        *streamed, result = *seen, *events
        assert (result["state"], result["text"]) == ("INTERRUPTED", "".join(event["text"] for event in streamed))
        assert result["text"].startswith(f"This is reply {number},")
        expected += ["go", result["text"]]
    assert [message["text"] for message in call(chats[1])["messages"]] == expected
