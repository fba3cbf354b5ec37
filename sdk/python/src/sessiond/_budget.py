"""What one turn or task may spend, and what it has."""

import copy
import threading
import time
from dataclasses import dataclass
from decimal import Decimal

from ._errors import BudgetExceededError
from ._gen.aimon.session.v1 import record_pb
from ._gen.aimon.session.v1.record_pb import Usage
from ._gen.aimon.session.v1.turn_pb import TurnUsage
from ._limits import duration

_MAX_INT32 = 2**31 - 1
_MAX_INT64 = 2**63 - 1


@dataclass(frozen=True)
class Cost:
    """An exact amount of money, in a three-letter currency."""

    amount: Decimal
    currency: str = "USD"

    def __post_init__(self) -> None:
        if not isinstance(self.amount, Decimal) or not self.amount.is_finite() or self.amount.is_signed():
            raise ValueError(f"the amount {self.amount!r} is not an unsigned Decimal, such as Decimal('0.25')")
        if not (len(self.currency) == 3 and self.currency.isascii() and self.currency.isalpha()):
            raise ValueError(f"the currency {self.currency!r} is not a three-letter code such as USD")
        object.__setattr__(self, "currency", self.currency.upper())

    def __str__(self) -> str:
        return f"{self.amount} {self.currency}"


@dataclass(frozen=True, kw_only=True)
class ExecutionBudget:
    """Limits one turn or task. None is no limit, while 0 is spent from the start."""

    max_iterations: int | None = None
    max_tokens: int | None = None
    compaction_token_threshold: int | None = None
    """The size of context at which the agent should compact its transcript. Reaching it ends nothing."""
    max_wall_clock: float | None = None
    """In seconds."""
    max_cost: Cost | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if isinstance(limit, int | float) and limit < 0:
                raise ValueError(f"{name} is negative ({limit})")


def budget_from_proto(stored: record_pb.ExecutionBudget) -> ExecutionBudget:
    wall_clock, amount = stored.max_wall_clock, stored.max_cost_amount
    return ExecutionBudget(
        max_iterations=stored.max_iterations if stored.has_field("max_iterations") else None,
        max_tokens=stored.max_tokens if stored.has_field("max_tokens") else None,
        compaction_token_threshold=(
            stored.compaction_token_threshold if stored.has_field("compaction_token_threshold") else None
        ),
        max_wall_clock=None if wall_clock is None else wall_clock.to_seconds(),
        max_cost=Cost(Decimal(amount), stored.max_cost_currency or "USD") if amount else None,
    )


def budget_to_proto(budget: ExecutionBudget) -> record_pb.ExecutionBudget:
    def narrow(limit: int | None) -> int | None:
        return None if limit is None else min(limit, _MAX_INT32)

    cost = budget.max_cost
    return record_pb.ExecutionBudget(
        max_iterations=narrow(budget.max_iterations),
        max_tokens=narrow(budget.max_tokens),
        compaction_token_threshold=narrow(budget.compaction_token_threshold),
        max_wall_clock=duration(budget.max_wall_clock),
        max_cost_amount="" if cost is None else str(cost.amount),
        max_cost_currency="" if cost is None else cost.currency,
    )


def _sum(first: Usage, second: Usage | TurnUsage) -> Usage:
    def add(*counts: int) -> int:
        return min(sum(max(count, 0) for count in counts), _MAX_INT64)

    return Usage(
        iterations=add(first.iterations, second.iterations),
        prompt_tokens=add(first.prompt_tokens, second.prompt_tokens),
        completion_tokens=add(first.completion_tokens, second.completion_tokens),
        total_tokens=add(
            first.total_tokens, add(second.total_tokens) or add(second.prompt_tokens, second.completion_tokens)
        ),
    )


class BudgetTracker:
    """Counts what one turn or task spends. Call `check` before each iteration: only a turn's wall clock needs none."""

    def __init__(self, budget: ExecutionBudget) -> None:
        self.budget = budget
        self._started = time.monotonic()
        self._usage = self._unreported = self._between_steps = Usage()
        self._lock = threading.Lock()  # a step's plain function records from its thread
        self._cost = None if budget.max_cost is None else Cost(Decimal(0), budget.max_cost.currency)

    @property
    def usage(self) -> Usage:
        """The iterations and tokens recorded so far."""
        return copy.copy(self._usage)

    @property
    def cost(self) -> Cost:
        """The sum of the costs recorded so far."""
        return self._cost or Cost(Decimal(0))

    def record_iteration(self) -> None:
        """Count one round of the agent's loop."""
        self.record(Usage(iterations=1))

    def record_tokens(self, prompt: int, completion: int) -> None:
        """Count the tokens of one call to a model."""
        self.record(Usage(prompt_tokens=prompt, completion_tokens=completion))

    def record(self, usage: Usage) -> None:
        """Add a whole usage, such as a subagent's. Negative counts add nothing."""
        with self._lock:
            self._usage, self._unreported = _sum(self._usage, usage), _sum(self._unreported, usage)

    def record_cost(self, cost: Cost) -> None:
        """Add a cost, in the currency of the limit and of the earlier costs."""
        with self._lock:
            if self._cost is not None and self._cost.currency != cost.currency:
                raise ValueError(f"the cost is in {cost.currency}, but this budget is counted in {self._cost.currency}")
            self._cost = Cost(self.cost.amount + cost.amount, cost.currency)

    def should_compact(self, context_tokens: int) -> bool:
        """Whether a context of that many tokens has reached the compaction threshold."""
        threshold = self.budget.compaction_token_threshold
        return threshold is not None and context_tokens >= threshold

    def check(self) -> None:
        """Raise BudgetExceededError for the first limit reached, of iterations, tokens, cost and wall clock."""
        budget, usage, cost = self.budget, self._usage, self.cost
        for reason, used, limit, unit in (
            ("MAX_ITERATIONS", usage.iterations, budget.max_iterations, "iterations"),
            ("TOKEN_BUDGET_EXCEEDED", usage.total_tokens, budget.max_tokens, "tokens"),
            ("COST_BUDGET_EXCEEDED", cost.amount, budget.max_cost.amount if budget.max_cost else None, cost.currency),
            ("WALL_CLOCK_EXCEEDED", round(time.monotonic() - self._started, 3), budget.max_wall_clock, "seconds"),
        ):
            if limit is not None and used >= limit:
                raise BudgetExceededError(f"budget spent ({reason}): {used} of {limit} {unit}", reason=reason)

    def _replay(self, usage: TurnUsage) -> None:
        """Count what an earlier run has reported, so that the limits hold across runs."""
        with self._lock:
            self._usage = _sum(self._usage, usage)

    def _set_aside(self) -> None:
        """Keep for the commit what was recorded outside steps. Each run records that anew, so no step may replay it."""
        self._between_steps = _sum(self._between_steps, self._take_unreported())

    def _take_rest(self) -> Usage:
        usage, self._between_steps = self._between_steps, Usage()
        return _sum(usage, self._take_unreported())

    def _take_unreported(self) -> Usage:
        with self._lock:
            usage, self._unreported = self._unreported, Usage()
        return usage

    def _give_back(self, usage: Usage) -> None:
        """Have what sessiond has not counted go with the next report."""
        with self._lock:
            self._unreported = _sum(self._unreported, usage)
