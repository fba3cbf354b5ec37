"""The OpenAI Agents SDK on sessiond: a session for its runs, and an agent as a durable handler."""

from importlib.util import find_spec

if find_spec("agents") is None:
    raise ImportError("sessiond.openai_agents needs its extra: pip install 'sessiond[openai-agents]'")

from . import _runner
from ._durable import durable_agent
from ._session import SessiondSession

__all__ = ["SessiondSession", "durable_agent"]

_runner.install()
