"""History and durable execution for Pydantic AI. Install it with the extra `pydantic-ai`."""

from importlib.util import find_spec

if find_spec("pydantic_ai") is None:
    raise ImportError("sessiond.pydantic_ai needs the extra `pydantic-ai`: pip install 'sessiond[pydantic-ai]'")

from ._agent import durable_agent
from ._durability import SessiondDurability
from ._history import SessiondHistory

__all__ = ["SessiondDurability", "SessiondHistory", "durable_agent"]
