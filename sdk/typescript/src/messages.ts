import { type JsonValue, type Message, createRegistry, toJson as toJsonAs } from "@bufbuild/protobuf";

import { invalid } from "./check.js";
import { file_aimon_session_v1_access } from "./gen/aimon/session/v1/access_pb.js";
import { file_aimon_session_v1_record } from "./gen/aimon/session/v1/record_pb.js";
import { file_aimon_session_v1_task } from "./gen/aimon/session/v1/task_pb.js";
import { type Turn, TurnState, file_aimon_session_v1_turn } from "./gen/aimon/session/v1/turn_pb.js";

const schemas = createRegistry(
  file_aimon_session_v1_access,
  file_aimon_session_v1_record,
  file_aimon_session_v1_task,
  file_aimon_session_v1_turn,
);

/** Returns a turn, event, record or other reply as curl would show it. `JSON.stringify` refuses their bigints. */
export function toJson(reply: Message): JsonValue {
  const schema = schemas.getMessage(reply.$typeName);
  if (!schema) {
    throw invalid("the value is not one of sessiond's replies");
  }
  return toJsonAs(schema, reply);
}

export function hasEnded(turn: Turn): boolean {
  return turn.state > TurnState.RUNNING;
}

/** Returns a user's message of one text block, in the form that the CLI shows. A message may be any JSON text. */
export function userMessage(text: string): string {
  return textMessage("USER", text);
}

/** {@link userMessage} for the assistant's role. */
export function assistantMessage(text: string): string {
  return textMessage("ASSISTANT", text);
}

function textMessage(role: string, text: string): string {
  return JSON.stringify({ role, content: [{ type: "text", text }] });
}
