"""The Python driver of the shared scenarios. Its contract is in sdk/scenarios/README.md."""

import asyncio
import json
import sys
import traceback
from collections import defaultdict
from contextlib import aclosing, nullcontext, suppress
from datetime import datetime

from opentelemetry import context, propagate, trace

import sessiond

SUBMIT_OPTIONS = {
    "idempotencyKey": "idempotency_key",
    "maxAttempts": "max_attempts",
    "labels": "labels",
    "mustExist": "must_exist",
    "resumes": "resumes",
}
WORKER_TIMES = {
    "leaseMs": "lease",
    "idleReleaseMs": "idle_release",
    "shutdownGraceMs": "shutdown_grace",
    "interruptGraceMs": "interrupt_grace",
    "taskHeartbeatMs": "task_heartbeat",
}


def seconds(command, field):
    return command[field] / 1000 if field in command else None


def enum(kind, prefix, name):
    return kind[name.removeprefix(prefix)] if name else None


def write(**line):
    print(json.dumps(line, default=lambda message: json.loads(message.to_json())), flush=True)


class Driver:
    def __init__(self):
        self.client = sessiond.Client()
        self.worker = None
        self.durable = False
        self.gates = defaultdict(asyncio.Event)

    async def answer(self, command):
        try:
            write(id=command["id"], result=await self.perform(command))
        except sessiond.SessiondError as error:
            write(id=command["id"], error={"reason": error.reason, "message": str(error)})
        except Exception as error:
            traceback.print_exc()
            write(id=command["id"], error={"reason": "", "message": repr(error)})

    async def perform(self, command):
        client, session_id = self.client, command.get("sessionId")
        match command["op"]:
            case "submit":
                return await self.submit(command)
            case "wait":
                return await client.wait(
                    session_id, command["turnId"], follow=enum(sessiond.Follow, "FOLLOW_", command.get("follow"))
                )
            case "retry":
                return await client.retry(session_id, command["turnId"])
            case "answer":
                remember = enum(sessiond.Scope, "SCOPE_", command.get("remember"))
                return await client.answer(
                    session_id, command["turnId"], command["name"], command["answer"], remember=remember
                )
            case "listSteps":
                return [step async for step in client.list_steps(session_id, command["turnId"])]
            case "listGrants":
                return [
                    g async for g in client.list_grants(session_id=session_id or "", agent=command.get("agent", ""))
                ]
            case "revokeGrant":
                await client.revoke_grant(command["grant"], session_id=session_id or "", agent=command.get("agent", ""))
            case "interruptAll":
                return (await client.interrupt_all(session_id))[1]
            case "events":
                return await self.read_events(command)
            case "interrupt":
                return await client.interrupt(session_id, command.get("turnId", ""))
            case "readTranscript":
                return await client.read_transcript(session_id, last=command.get("last", 0))
            case "listRecords":
                return [r async for r in client.list_records(agent=command["agent"], labels=command.get("labels"))]
            case "deleteRecord":
                await client.delete_record(session_id)
            case "newWorker":
                self.durable = command.get("durable", False)
                self.worker = sessiond.Worker(
                    client,
                    command["agent"],
                    concurrency=command.get("concurrency"),
                    budget=sessiond.ExecutionBudget(
                        max_tokens=command.get("maxTokens"), max_wall_clock=seconds(command, "maxWallClockMs")
                    ),
                    new_runtime=lambda runtime_id: nullcontext(runtime_id.discriminator),
                    discriminator=lambda record: record.labels.get("region", ""),
                    **{name: command[field] / 1000 for field, name in WORKER_TIMES.items() if field in command},
                )
            case "run":
                await self.worker.run(self.worker.durable(self.handle) if self.durable else self.handle)
            case "close":
                await self.worker.close()
            case "runTurn":
                return await self.run_turn(command)
            case "open":
                self.gates[command["gate"]].set()
            case op:
                raise ValueError(f"unknown op {op}")
        return None

    async def submit(self, command):
        options = {name: command[field] for field, name in SUBMIT_OPTIONS.items() if field in command}
        if command.get("rejectIfBusy"):
            options["on_busy"] = sessiond.OnBusy.REJECT
        if "onBusy" in command:
            options["on_busy"] = enum(sessiond.OnBusy, "ON_BUSY_", command["onBusy"])
        if "notBefore" in command:
            options["not_before"] = datetime.fromisoformat(command["notBefore"])
        if "timeoutMs" in command:
            options["timeout"] = seconds(command, "timeoutMs")
        context.attach(propagate.extract(command))  # for this command's task alone
        submit = self.client.submit_and_wait if command.get("wait") else self.client.submit
        return await submit(command["sessionId"], command["agent"], command["input"], **options)

    async def read_events(self, command):
        read = []
        stream = self.client.events(
            command["sessionId"],
            turn_id=command["turnId"],
            cursor=command.get("cursor", ""),
            follow=enum(sessiond.Follow, "FOLLOW_", command.get("follow")),
        )
        async with aclosing(stream):
            async for event in stream:
                write(note="event", event=event)
                read.append(event)
                if len(read) == command.get("limit"):
                    break
        return read

    async def run_turn(self, command):
        turn = None
        try:
            async with self.worker.begin_turn(
                command["sessionId"],
                command["input"],
                idempotency_key=command.get("idempotencyKey", ""),
                wait=command.get("waitMs", 0) / 1000,
                durable=self.durable,
            ) as turn:
                await self.handle(turn)
        except sessiond.TurnEndedError as replay:
            return replay.turn
        except Exception:
            if turn is None or turn.result is None:
                raise
        return turn.result

    async def handle(self, turn):
        span = trace.get_current_span().get_span_context()
        write(
            note="started",
            turnId=turn.id,
            attempt=turn.attempt,
            resumes=turn.resumes,
            input=turn.input,
            unfinished=turn.unfinished,
            history=list(turn.history),
            state=turn.state,
            labels=turn.record.labels,
            runtime=turn.runtime,
            traceId=trace.format_trace_id(span.trace_id) if span.is_valid else "",
        )
        steps, values = None, {}
        with suppress(ValueError):
            steps = json.loads(turn.input)
        if not isinstance(steps, list):
            turn.answer = turn.input
            return
        for step in steps:
            try:
                await self.take(step, turn, values)
            except asyncio.CancelledError:
                if step.get("keepChanges"):
                    return
                raise

    async def take(self, step, turn, values):
        match step["do"]:
            case "answer":
                turn.answer = step["text"]
            case "emit":
                await turn.emit(step["text"])
            case "append":
                turn.history.append(step["text"])
            case "truncate":
                turn.history.truncate(step["keep"])
            case "replace":
                turn.history.replace(step["keep"], *step["messages"])
            case "compact":
                turn.compact(step["through"], step["messages"])
            case "extendValue":
                turn.set_value(step["key"], (await turn.get_value(step["key"]) or b"") + step["text"].encode())
            case "putValue":
                await turn.put_values({step["key"]: step["text"].encode()})
            case "setState":
                turn.state = step["text"]
            case "checkpoint":
                await turn.checkpoint()
            case "suspend":
                turn.suspend()
            case "spend":
                turn.budget.record_iteration()
                turn.budget.record_tokens(step["tokens"], 0)
                turn.budget.check()
            case "fail":
                raise RuntimeError(step["text"])
            case "pause":
                await self.pause(step["gate"], turn)
            case "startTask":

                async def run(task):
                    task.budget.record_tokens(step.get("tokens", 0), 0)
                    await self.pause(step["gate"], task)

                await turn.start_task(run, name=step["text"], lost_input=step.get("lostInput", False))
            case "parallel":
                await asyncio.gather(*(self.take(each, turn, values) for each in step["steps"]))
            case "appendResult":
                turn.history.append(json.dumps(values[step["name"]], ensure_ascii=False, separators=(",", ":")))
            case "answerResult":
                turn.answer = values[step["name"]]
            case "failUnless":
                if not self.gates[step["gate"]].is_set():
                    raise RuntimeError(f"the gate {step['gate']} is closed")
            case "hang":
                await self.hang(step["gate"], turn)
            case _:
                await self.note_result(step, turn, values)

    async def note_result(self, step, turn, values):
        try:
            values[step["name"]] = value = await self.evaluate(step, turn, values)
        except sessiond.SessiondError as error:
            if turn.cancel_cause is not None:
                raise
            write(note="result", name=step["name"], error=error.reason)
            if not step.get("catch"):
                raise
        else:
            write(note="result", name=step["name"], value=value)

    async def evaluate(self, step, turn, values):
        async def effect():
            write(note="effect", name=step["name"], sessionId=turn.session_id)
            for nested in step.get("steps", []):
                await self.take(nested, turn, values)
            return step.get("text", "")

        match step["do"]:
            case "step":
                return await turn.step(step["name"], effect, repeatable=step.get("repeatable", False))
            case "ask":
                options = {"timeout": seconds(step, "timeoutMs"), "grant": step.get("grant", "")}
                return await turn.ask(step["name"], step.get("text", ""), **options)
            case "call":
                return await turn.call(step["name"], step["agent"], step.get("text", ""))
            case "sleep":
                return await turn.sleep(step["name"], seconds(step, "ms"))
            case "waitAll":
                return await asyncio.gather(*(self.evaluate(each, turn, values) for each in step["steps"]))
            case "takeInput":
                return await turn.take_input(step["name"])
            case unknown:
                raise ValueError(f"unknown step {unknown}")

    async def hang(self, gate, turn):
        write(note="paused", gate=gate)
        while not self.gates[gate].is_set():
            with suppress(asyncio.CancelledError):
                await self.gates[gate].wait()
        wrote = False
        for attempt in (lambda: turn.emit("woke"), turn.checkpoint):
            with suppress(sessiond.SessiondError):
                await attempt()
                wrote = True
        write(note="woke", wrote=wrote)

    async def pause(self, gate, turn_or_task):
        write(note="paused", gate=gate)
        try:
            await self.gates[gate].wait()
        except asyncio.CancelledError:
            if cause := turn_or_task.cancel_cause:
                write(note="cancelled", gate=gate, cause=cause.reason)
            raise


async def main():
    driver, commands = Driver(), set()
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        commands.add(asyncio.create_task(driver.answer(json.loads(line))))


if __name__ == "__main__":
    asyncio.run(main())
