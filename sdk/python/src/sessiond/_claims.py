"""The claims that a worker knows of. Its heartbeats have sessiond release any other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from ._errors import SessiondError, TooLargeError
from ._failures import is_refusal
from ._gen.aimon.session.v1.holder_pb import WorkerClaim
from ._gen.aimon.session.v1.worker_pb import HeartbeatRequest, Hint, HintKind
from ._limits import MAX_CLAIMS

# So many unanswered claims are repeated after the gateway has checked them, since a stalled call may win late.
_KEPT_UNANSWERED = 64
_MAX_UNANSWERED = 10_000


class KnownClaim(Protocol):
    id: int
    number: int
    token: str
    session_id: str
    worker: str  # the lease that it is under, or "" while that is in doubt
    running: bool  # it has a running turn or a finished result, and so is worth a Reclaim

    def hear(self, hint: Hint) -> None: ...
    def lose(self, cause: SessiondError) -> None: ...


class Claims:
    """The background reads this without a lock, so a claim enters its next collection before it leaves the last."""

    def __init__(self, heartbeat_soon: Callable[[], object]) -> None:
        self.held: dict[int, KnownClaim] = {}
        self.asked: set[int] = set()
        self.unanswered: list[int] = []
        self._heartbeat_soon = heartbeat_soon
        self._last_number = 0
        self._by_session: dict[str, KnownClaim] = {}
        self._checks_due = self._checks_done = 0

    @property
    def full(self) -> bool:
        return len(self.held) + len(self.asked) >= MAX_CLAIMS

    @contextmanager
    def asking(self, worker: str) -> Iterator[WorkerClaim]:
        """Number a claim call. The block makes the call, and adds the claim that it brings."""
        if self.full:
            raise TooLargeError(f"this worker has reached its limit of {MAX_CLAIMS} sessions")
        self.asked.add(number := self._last_number + 1)
        self._last_number = number
        try:
            yield WorkerClaim(worker=worker, number=number)
        except BaseException as error:
            if not is_refusal(error):
                self.hand_back(number)
            raise
        finally:
            self.asked.discard(number)

    def hand_back(self, number: int) -> None:
        """Have a heartbeat release the claim with that number, and queue again any turn that it has started."""
        self.unanswered.append(number)
        del self.unanswered[_MAX_UNANSWERED:]
        self.asked.discard(number)
        self.check_all()

    def check_all(self, *, soon: bool = True) -> None:
        self._checks_due += 1
        if soon:
            self._heartbeat_soon()

    def add(self, claim: KnownClaim) -> None:
        self.held[claim.id] = self._by_session[claim.session_id] = claim

    def remove(self, claim: KnownClaim) -> None:
        self.held.pop(claim.id, None)
        if self._by_session.get(claim.session_id) is claim:
            del self._by_session[claim.session_id]

    def hear(self, hint: Hint) -> None:
        by_id = hint.kind in (HintKind.YIELD, HintKind.LOST)
        if claim := self.held.get(hint.claim_id) if by_id else self._by_session.get(hint.session_id):
            claim.hear(hint)
        elif hint.kind != HintKind.LOST:
            # The hint may have overtaken its claim's reply. A check repeats it, and a commit tells of input anyway.
            self.check_all(soon=hint.kind != HintKind.INPUT_WAITING)

    @contextmanager
    def reporting(self) -> Iterator[HeartbeatRequest]:
        """Yield a heartbeat for the block to send. If that fails, the next checks what this one would have."""
        due, last, asked, held = self._checks_due, self._last_number, self.asked.copy(), self.held.copy()
        asked -= {claim.number for claim in held.values()}  # listed twice, a claim could pass the limit
        request = HeartbeatRequest(last_claim_number=last, claims=[*asked, *held])
        request.running_session_ids.extend({claim.session_id for claim in held.values() if claim.running})
        request.unanswered_claims.extend(self.unanswered.copy())
        request.check_all = due > self._checks_done
        yield request
        self._checks_done = due

    def checked(self, request: HeartbeatRequest) -> None:
        """Forget the older unanswered claims of a heartbeat whose check has finished."""
        del self.unanswered[: max(len(request.unanswered_claims) - _KEPT_UNANSWERED, 0)]
