import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { Code } from "@connectrpc/connect";

import { randomId } from "../connection.js";
import { SessiondError, isRefusal } from "../errors.js";
import { type ClaimNextResponse, HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import type { Turn } from "../gen/aimon/session/v1/turn_pb.js";
import { pace, sleep } from "../retry.js";
import type { Host } from "./host.js";
import type { Lease } from "./lease.js";
import { LiveSession } from "./live-session.js";
import type { Pool } from "./pool.js";
import type { Handler } from "./running-turn.js";

const { claimNext, nextTurn } = HolderService.method;

// The pause after a claim has failed for longer than its retries.
const CLAIM_FAILURE_PAUSE_MS = 1000;
const MISCONFIGURATIONS = [Code.InvalidArgument, Code.Unauthenticated, Code.PermissionDenied, Code.Unimplemented];

/** Claims sessions that have input for as long as the worker accepts them, and serves each. */
export async function claimSessions<Runtime>(host: Host, pool: Pool, handler: Handler<Runtime>): Promise<void> {
  const { connection, settings } = host;
  const { signal } = host.accepting;
  let requestId = randomId();
  const claim = (signal: AbortSignal, waitMs = 0): Promise<ClaimNextResponse> => {
    const request = {
      agent: settings.agent,
      holder: settings.holder,
      lease: durationFromMs(settings.leaseMs),
      requestId,
    };
    return host.call(claimNext, request, { signal, waitMs });
  };

  for (let first = true; !signal.aborted; first = false) {
    // A parked claim must not keep a slot from the live sessions. But when slots are scarce, one quick claim does, or
    // their backlog would starve all other sessions. The first claim is quick too, so as to learn that the URL is right.
    const hasSlot = first || !pool.hasFreeSlot;
    if (hasSlot && !(await pool.awaitSlot(signal))) {
      return;
    }
    const sent = performance.now();
    let reply: ClaimNextResponse;
    try {
      reply = await claim(signal, hasSlot ? 0 : connection.callTimeoutMs);
    } catch (error) {
      if (hasSlot) {
        pool.freeSlot();
      }
      if (signal.aborted) {
        return host.undoClaim(claim);
      }
      if (!connection.reached || (error instanceof SessiondError && MISCONFIGURATIONS.includes(error.code))) {
        throw error;
      }
      if (isRefusal(error)) {
        requestId = randomId(); // It is kept after any other failure, which may have hidden a claim.
      }
      host.warn("cannot claim sessions; still trying", { error });
      await sleep(CLAIM_FAILURE_PAUSE_MS, signal);
      continue;
    }

    requestId = randomId();
    if (reply.claim && (hasSlot || (await pool.trySlot(signal)))) {
      void serve(new LiveSession<Runtime>(host, reply, sent, true), pool, handler);
    } else if (reply.claim) {
      await host.release(reply.claim); // The slots filled while the claim was parked.
    } else if (hasSlot) {
      pool.freeSlot();
    } else {
      await pace(sent, signal);
    }
  }
}

/** Runs the turns that callers submit, until the session is retired or has input that finds no slot. It starts with a slot. */
async function serve<Runtime>(session: LiveSession<Runtime>, pool: Pool, handler: Handler<Runtime>): Promise<void> {
  const { lease } = session;
  pool.admit(lease);
  try {
    let started: Turn | undefined;
    do {
      try {
        await session.work(async () => {
          const turn = started ?? (await startNext(lease));
          return turn && session.execute(turn, handler);
        });
      } finally {
        pool.rest(lease);
      }
      started = await awaitInput(lease, pool);
    } while (await pool.wake(lease, lease.open.signal));
  } catch (error) {
    if (!lease.open.ended) {
      lease.host.warn("giving up the session", { session: lease.sessionId, error });
    }
  } finally {
    pool.vacate(lease);
    lease.retire();
  }
}

async function startNext(lease: Lease): Promise<Turn | undefined> {
  try {
    // Not cancelled by retirement: the gateway could then start the turn after the release.
    return (await lease.call(nextTurn, {})).turn;
  } catch (error) {
    await sleep(CLAIM_FAILURE_PAUSE_MS, lease.open.signal); // or the session would be claimed again at once
    throw error;
  }
}

/** Parks until the session has input. It starts and returns the turn only while every live session is sure of a slot. */
async function awaitInput(lease: Lease, pool: Pool): Promise<Turn | undefined> {
  const { signal } = lease.open;
  for (;;) {
    const sent = performance.now();
    const reply = await lease.call(
      nextTurn,
      { peek: pool.crowded },
      { signal, waitMs: lease.host.connection.callTimeoutMs },
    );
    if (reply.turn || reply.inputWaiting) {
      return reply.turn;
    }
    await pace(sent, signal);
  }
}
