import { hasReason } from "./vendor.js";

const NO_CHAT = "This chat does not exist, or has been deleted.";
const LOST = "The server that was answering went away.";

const REASONS = {
  MODEL_FAILED: "The model could not be reached, or broke off.",
  MODEL_BUSY: "The model is busy. Try again in a moment.",
  MODEL_MISCONFIGURED: "The model is not set up properly: its key, name or quota. The app's log has the cause.",
  MODEL_REFUSED: "The model refused this. The chat may be too long for it, or it cannot read an attachment.",
  MAX_ITERATIONS: "The assistant took too many steps.",
  ERROR: "The assistant ran into an error.",
  HOLDER_LOST: LOST,
  SHUTDOWN: LOST,
  SESSION_NOT_FOUND: NO_CHAT,
  SESSION_DELETED: NO_CHAT,
  TRANSCRIPT_FULL: "This chat is full. Start a new one.",
  QUEUE_FULL: "Too many messages are waiting.",
  QUOTA_EXCEEDED: "There is no room for more files. Delete a chat that has some.",
  RATE_LIMITED: "That was too much at once. Try again in a moment.",
  ALREADY_ANSWERED: "That has been answered already.",
  WAIT_CANCELLED: "That question has been withdrawn.",
  NOT_RETRYABLE: "The chat has moved on since then.",
};

/** Puts a failed call, or a turn's error, in words for the user. */
export function explain(error) {
  if (hasReason(error, "UNAVAILABLE")) {
    return "The server cannot be reached.";
  }
  return REASONS[error?.reason] ?? `Something went wrong: ${error?.message || error?.reason || "no reason given"}.`;
}
