"""What a checkpointer is not told, learnt from LangChain's callbacks."""

from contextvars import ContextVar
from typing import Any, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.context import register_configure_hook
from langgraph.types import Command

from .._current import current_turns
from .._running_turn import RunningTurn

_starting: ContextVar["_Input | None"] = ContextVar("sessiond_langgraph_input", default=None)


def take_input(thread_id: str) -> object | None:
    """Return the input of the run that is about to read its thread, or None if it resumes, or no run does."""
    if (run := _starting.get()) is None or run.thread_id != thread_id:
        return None
    value, run.value = run.value, None
    return value


class _Input(BaseCallbackHandler):
    """Holds the input of one run of a root graph."""

    run_inline = True
    thread_id = ""
    value: object = None

    def on_chain_start(self, serialized: Any, inputs: Any, *, metadata: dict[str, Any] | None = None, **_: Any) -> None:
        # A graph names itself in `ls_integration`, and other runnables do not.
        if metadata and {"thread_id", "ls_integration"} <= metadata.keys() and "langgraph_node" not in metadata:
            self.thread_id, self.value = str(metadata["thread_id"]), None if isinstance(inputs, Command) else inputs
            _starting.set(self)

    def on_chain_end(self, *_: Any, **__: Any) -> None:
        self.value = None  # the graph may have another checkpointer, which has not taken it

    on_chain_error = on_chain_end

    @classmethod
    def get(cls) -> "_Input | None":
        """Stand in for the context variable that LangChain asks, so that nothing inside a node gets a callback."""
        return None if "langgraph_node" in (var_child_runnable_config.get() or {}).get("metadata", ()) else cls()


class _ToolGuard(BaseCallbackHandler):
    """Refuses a tool if its turn is over. A run on a thread or in a task of its own is not cancelled with the turn."""

    run_inline = True
    raise_error = True

    def on_tool_start(
        self, serialized: Any, input_str: str, *, metadata: dict[str, Any] | None = None, **_: Any
    ) -> None:
        if turn := cast(RunningTurn | None, current_turns.get().get(str((metadata or {}).get("thread_id")))):
            if turn.cancel_cause is not None:
                raise turn.cancel_cause
            turn._check_active()

    def get(self) -> "_ToolGuard | None":
        return self if current_turns.get() else None


register_configure_hook(cast(Any, _Input), inheritable=False)
register_configure_hook(cast(Any, _ToolGuard()), inheritable=True)
