"""What a checkpointer is not told, learnt from LangChain's callbacks for the runs inside a turn of their thread."""

from typing import Any, cast
from weakref import WeakKeyDictionary

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook
from langgraph.types import Command

from .._current import current_turns
from .._running_turn import RunningTurn

_inputs: WeakKeyDictionary[RunningTurn, object] = WeakKeyDictionary()


def take_input(turn: RunningTurn) -> object | None:
    """Return the input of the run that is about to read its thread, or None if it resumes, or no run does."""
    return _inputs.pop(turn, None)


class _Watcher(BaseCallbackHandler):
    run_inline = True
    raise_error = True

    def on_chain_start(self, serialized: Any, inputs: Any, *, metadata: dict[str, Any] | None = None, **_: Any) -> None:
        if metadata and "langgraph_node" not in metadata and (turn := _turn_of(metadata)):
            _inputs[turn] = None if isinstance(inputs, Command) else inputs

    def on_tool_start(
        self, serialized: Any, input_str: str, *, metadata: dict[str, Any] | None = None, **_: Any
    ) -> None:
        """Refuse the tool if the turn is over. A run on a thread or in a task of its own is not cancelled with it."""
        if metadata and (turn := _turn_of(metadata)):
            if turn.cancel_cause is not None:
                raise turn.cancel_cause
            turn._check_active()

    def get(self) -> "_Watcher | None":
        """Stand in for the context variable that LangChain asks, so that runs outside a turn get no callback."""
        return self if current_turns.get() else None


def _turn_of(metadata: dict[str, Any]) -> RunningTurn | None:
    return cast(RunningTurn | None, current_turns.get().get(str(metadata.get("thread_id"))))


register_configure_hook(cast(Any, _Watcher()), inheritable=True)
