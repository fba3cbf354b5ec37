"""Names for the calls of one run of a graph, which are the same when it is run again."""

import hashlib
import json
from collections import Counter
from threading import Lock
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import ensure_config

_NAMESPACE = "langgraph_checkpoint_ns"


class Places(BaseCallbackHandler):
    """A call is known by its task. A graph resumes from a checkpoint and runs tasks at once, so no count will do."""

    run_inline = True

    def __init__(self) -> None:
        self.last_calls: dict[str, tuple[object, str]] = {}  # by kind: what the last tool call was, and its place
        # A task's id is random in a subgraph that has no checkpoints, and its step and path are not.
        self._tasks: dict[str, object] = {}
        self._counts: Counter[str] = Counter()
        self._claimed: set[str] = set()
        self._lock = Lock()

    def on_chain_start(self, serialized: Any, inputs: Any, *, metadata: dict[str, Any] | None = None, **_: Any) -> None:
        if metadata and _NAMESPACE in metadata:
            place = [metadata.get(f"langgraph_{field}") for field in ("node", "step", "path")]
            self._tasks.setdefault(metadata[_NAMESPACE].rpartition("|")[2], place)

    def of(self, call: object) -> str:
        """Name a kind of call in the running task, as in `tools.1f3a9c0d42b7`."""
        metadata = ensure_config().get("metadata", {})
        path = [self._tasks.get(part, part) for part in metadata.get(_NAMESPACE, "").split("|")]
        text = json.dumps([path, call], skipkeys=True, default=_plain)
        return f"{metadata.get('langgraph_node', '')[:40]}.{hashlib.sha256(text.encode()).hexdigest()[:12]}"

    def take(self, kind: str) -> str:
        """Name the next call of a kind."""
        with self._lock:
            name = self.peek(kind)
            self._counts[kind] += 1
            return name

    def claim(self, place: str) -> bool:
        """Whether no other call of this run has claimed the place."""
        with self._lock:
            free = place not in self._claimed
            self._claimed.add(place)
            return free

    def peek(self, kind: str) -> str:
        return f"{kind}.{self._counts[kind] + 1}" if self._counts[kind] else kind


def signature(tool: str, arguments: object) -> str:
    """Name a tool call that lacks an id, as when a node passes on only the arguments that its model gave."""
    text = json.dumps(arguments, skipkeys=True, default=_plain)
    return f"{tool}.{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def _plain(value: object) -> str:
    """An address in memory is another in the next process."""
    return type(value).__name__ if " at 0x" in (text := repr(value)) else text
