"""The Claude Agent SDK on sessiond: a store for its sessions, and an agent as a durable handler."""

try:
    import claude_agent_sdk  # noqa: F401
except ImportError as error:
    raise ImportError("sessiond.claude_agent_sdk needs the extra: pip install 'sessiond[claude-agent-sdk]'") from error

from ._durable import durable_agent
from ._session import open_session
from ._store import SessiondStore

__all__ = ["SessiondStore", "durable_agent", "open_session"]
