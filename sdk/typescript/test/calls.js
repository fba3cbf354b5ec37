// Reads the calls out of a client's requests, so that a test can watch or fail one by name.

import { fromBinary } from "@bufbuild/protobuf";

import { HolderService } from "../dist/gen/aimon/session/v1/holder_pb.js";
import { WorkerService } from "../dist/gen/aimon/session/v1/worker_pb.js";

const ENVELOPE_BYTES = 5;

/** Returns `{ name, request }` for each call that a `fetch` carries. Only a worker's calls have their request. */
export function callsOf(target, { body }) {
  const name = target.split("/").at(-1);
  const method = [WorkerService, HolderService]
    .flatMap((service) => service.methods)
    .find((method) => target.endsWith(`${method.parent.name}/${method.name}`));
  const request = method && fromBinary(method.input, body.subarray(method.methodKind === "unary" ? 0 : ENVELOPE_BYTES));
  return name === "Batch"
    ? request.calls.map(({ request }) => ({ name: HolderService.method[request.case].name, request: request.value }))
    : [{ name, request }];
}

export function carries(name, target, init) {
  return callsOf(target, init).some((call) => call.name === name);
}
