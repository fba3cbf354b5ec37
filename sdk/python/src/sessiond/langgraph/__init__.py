"""LangGraph on sessiond: a checkpointer, and a graph as a durable handler. Install it with the extra `langgraph`."""

from importlib.util import find_spec

if find_spec("langgraph") is None:
    raise ImportError("sessiond.langgraph needs the extra `langgraph`: pip install 'sessiond[langgraph]'")

from ._durable import durable_graph
from ._saver import SessiondSaver

__all__ = ["SessiondSaver", "durable_graph"]
