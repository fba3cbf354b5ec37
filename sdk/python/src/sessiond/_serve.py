"""Running the turns that callers submit to one session."""

import asyncio
import time

from ._errors import SessiondError
from ._execute import execute
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import NextTurnRequest
from ._gen.aimon.session.v1.turn_pb import Turn
from ._hold import Hold
from ._pool import Pool
from ._running_turn import Handler
from ._stage import Stage
from ._transport import log, pace

# The pause after a claim has failed for longer than its retries, or has proved of no use.
FAILURE_PAUSE = 1


async def serve(hold: Hold, pool: Pool, handler: Handler) -> None:
    """Serve a session that has a seat and a slot, until it is retired or has input that finds no slot."""
    turn = None
    try:
        while True:
            try:
                await _run_next(hold, turn, handler)
            finally:
                pool.rest(hold)
            with hold.open.scope():
                turn = await _await_input(hold, pool)
                if not await pool.wake(hold):
                    return
    except SessiondError as error:
        if hold.open.cause is None:
            log.warning("giving up the session %r: %s", hold.session_id, error)
    finally:
        pool.vacate(hold)
        hold.retire()


async def _await_input(hold: Hold, pool: Pool) -> Turn | None:
    """Park until there is input. Its turn is started only while every live session is sure of a slot."""
    transport = hold.host.transport
    while True:
        sent, request = time.monotonic(), NextTurnRequest(claim=hold.claim, wait=transport.park, peek=pool.crowded)
        with hold.observing():
            reply = await transport.persist(Gateway.next_turn, request)
        if reply.turn is not None or reply.input_waiting:
            return reply.turn
        await pace(sent)


async def _run_next(hold: Hold, turn: Turn | None, handler: Handler) -> None:
    """Run a turn that has been started, or else the next, if there is one."""
    nobody = Stage()  # a queued turn has no caller to be cancelled with
    async with hold.working(nobody):
        if turn is None:
            try:
                # Not cancelled by retirement: the gateway could then start the turn after the release.
                with hold.held.scope(), hold.observing():
                    reply = await hold.host.transport.persist(Gateway.next_turn, NextTurnRequest(claim=hold.claim))
            except SessiondError:
                with hold.open.scope():
                    await asyncio.sleep(FAILURE_PAUSE)  # or the session would be claimed again at once
                raise
            turn = reply.turn
        if turn is not None:
            await execute(hold, turn, handler, nobody)
