"""What the LangGraph tests build their graphs from."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.graph import START, MessagesState, StateGraph

USAGE = {"input_tokens": 10, "output_tokens": 3, "total_tokens": 13}


class Script:
    """Gives its replies in order, and refuses a history as an API does. A reply may be an error or a function."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.prompts = []
        self.model = ScriptedModel(script=self)

    def reply(self, messages):
        waiting = set()
        for message in messages:
            if message.type == "tool":
                waiting.remove(message.tool_call_id)
            else:
                assert not waiting, f"the calls {waiting} lack results"
                waiting = {call["id"] for call in getattr(message, "tool_calls", ())}
        assert not waiting, f"the calls {waiting} lack results"
        self.prompts.append(outline(messages))
        reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        reply = reply(messages) if callable(reply) else reply
        return {"content": reply} if isinstance(reply, str) else {"content": "", "tool_calls": reply}


class ScriptedModel(BaseChatModel):
    script: Any
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        message = AIMessage(**self.script.reply(messages), usage_metadata=USAGE)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _stream(self, messages, stop=None, run_manager=None, **_):
        reply = self.script.reply(messages)
        yield ChatGenerationChunk(message=AIMessageChunk(reply["content"][:2]))
        reply["content"] = reply["content"][2:]
        yield ChatGenerationChunk(message=AIMessageChunk(**reply, usage_metadata=USAGE))


def call(tool, order):
    return {"name": tool, "args": {"order": order}, "id": f"call-{order}"}


def outline(messages):
    return [" ".join(each["id"] for each in getattr(message, "tool_calls", ())) or message.text for message in messages]


def thread(session_id):
    return {"configurable": {"thread_id": session_id}}


def says(text):
    return {"messages": [{"role": "user", "content": text}]}


def sequence(*nodes, state=MessagesState, **options):
    builder = StateGraph(state).add_sequence([(f"node{index}", node) for index, node in enumerate(nodes)])
    return builder.add_edge(START, "node0").compile(**options)


def parallel(*nodes, state=MessagesState, **options):
    builder = StateGraph(state)
    for index, node in enumerate(nodes):
        builder.add_node(f"node{index}", node).add_edge(START, f"node{index}")
    return builder.compile(**options)


def echo(state):
    return {"messages": [AIMessage(state["messages"][-1].text.upper())]}
