"""All that the adapter needs of LangGraph's private names."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.types import RESUME, TASKS
from langgraph.constants import START

try:
    from langgraph._internal._constants import CONFIG_KEY_SCRATCHPAD, CONFIG_KEY_SEND
    from langgraph.checkpoint.serde.types import _TranscriptWrite as TranscriptWrite
except ImportError as error:
    raise ImportError(f"sessiond.langgraph does not know this version of LangGraph: {error}") from error

__all__ = ["ToolCounters", "TranscriptWrite", "has_tasks"]


def has_tasks(saved: CheckpointTuple) -> bool:
    """Whether the run that made a checkpoint had more to do."""
    values = saved.checkpoint["channel_values"]
    triggered = any(name == START or name.startswith("branch:") for name in values)
    return triggered or bool(saved.pending_writes or values.get(TASKS))


class ToolCounters:
    """Numbers one tool call's interrupts and subgraphs apart from those of its task.

    LangGraph knows them by their order in the task. A tool that is replayed takes no number, so the next one would get
    its answers, and go on from its subgraph's checkpoint.
    """

    def __init__(self, config: RunnableConfig, base: int, *, first_call: bool) -> None:
        self.answers: list[Any] = []  # to the tool's own interrupts, in order
        self._config = config
        self._base = base
        self._asked = 0
        self._task = config.get("configurable", {}).get(CONFIG_KEY_SCRATCHPAD)
        # A subgraph that has a memory of its own needs the number that LangGraph would have given it.
        self._first = [self._task.subgraph_counter()] if first_call and self._task else []

    @property
    def lacks_answer(self) -> bool:
        """Whether the tool itself has interrupted its last run, and not a graph that it runs."""
        return self._asked > len(self.answers)

    def start(self) -> RunnableConfig:
        """Return the config for one run of the tool."""
        self._asked = 0
        if self._task is None:
            return self._config
        scratchpad = dataclasses.replace(
            self._task,
            resume=list(self.answers),
            interrupt_counter=self._count_interrupt,
            subgraph_counter=itertools.chain(self._first, itertools.count(self._base)).__next__,
        )
        own = {CONFIG_KEY_SCRATCHPAD: scratchpad, CONFIG_KEY_SEND: self._send}
        return {**self._config, "configurable": self._config["configurable"] | own}

    def _count_interrupt(self) -> int:
        self._asked += 1
        return self._asked - 1

    def _send(self, writes: Sequence[tuple[str, Any]]) -> None:
        self._config["configurable"][CONFIG_KEY_SEND]([write for write in writes if write[0] != RESUME])
