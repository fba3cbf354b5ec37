// The framework's other tools: a shell, an editor and a computer as steps, and the approvals of hosted MCP servers as waits.

import {
  type Computer,
  type ComputerTool,
  type Editor,
  type HostedTool,
  type RunContext,
  RunToolApprovalItem,
  type ShellResult,
  type Tool,
  attachClientToolSearchExecutor,
  getClientToolSearchExecutor,
} from "@openai/agents";

import { toolStep } from "../adapters/agent-steps.js";
import { type Call, asks } from "./calls.js";
import { DurableRun } from "./durable-run.js";
import { copyWith, durableFunction, parseJson, runStep } from "./durable-tools.js";
import type { AnyAgent } from "./intercept.js";

const COMPUTER_ACTIONS = new Set([
  "screenshot",
  "click",
  "doubleClick",
  "scroll",
  "type",
  "wait",
  "move",
  "keypress",
  "drag",
]);

/** Returns a function that gives each tool's durable copy, for one agent in one turn. */
export function durableTools(agent: AnyAgent): (tool: Tool) => Tool {
  // The runner keeps a run's computer by its tool, so a tool has only one copy.
  const copies = new WeakMap<Tool, Tool>();
  const durable = (tool: Tool): Tool => {
    const copy = copies.get(tool) ?? copyOf(tool, agent, durable);
    copies.set(tool, copy).set(copy, copy);
    return copy;
  };
  return durable;
}

function copyOf(tool: Tool, agent: AnyAgent, durable: (tool: Tool) => Tool): Tool {
  switch (tool.type) {
    case "function":
      return durableFunction(tool as Parameters<typeof durableFunction>[0]);
    case "shell": {
      const { shell } = tool;
      if (!shell) {
        return tool; // It is hosted.
      }
      const inDoubt = (stderr: string): ShellResult => ({
        output: [{ stdout: "", stderr, outcome: { type: "exit", exitCode: null } }],
      });
      const run = (action: Parameters<typeof shell.run>[0]): Promise<ShellResult> =>
        step("shell_call", tool.name, () => shell.run(action), inDoubt) as Promise<ShellResult>;
      return copyWith(tool, { shell: { run }, ...approvalOf(tool) });
    }
    case "apply_patch": {
      const inDoubt = (output: string): object => ({ status: "failed", output });
      const edit =
        (method: keyof Editor) =>
        (...args: [never, never]) => {
          const work = async (): Promise<object> => ({ status: "completed", ...(await tool.editor[method](...args)) });
          return step("apply_patch_call", tool.name, work, inDoubt);
        };
      const editor = { createFile: edit("createFile"), updateFile: edit("updateFile"), deleteFile: edit("deleteFile") };
      return copyWith(tool, { editor: editor as Editor, ...approvalOf(tool) });
    }
    case "computer":
      return durableComputer(tool, agent);
    case "hosted_tool":
      return durableHosted(tool, durable);
  }
}

function step(
  type: Call["type"],
  name: string,
  work: () => unknown,
  inDoubt: (text: string) => unknown,
): Promise<unknown> {
  const run = DurableRun.current;
  const step = toolStep(run.number, run.working.get(type)!.callId);
  return runStep(run, { step, repeatable: run.terms.repeatable.has(name) }, work, inDoubt);
}

async function ask(callId: string, name: string, args: unknown): Promise<{ approve: boolean; reason?: string }> {
  const reason = await DurableRun.current.ask(callId, name, args);
  return { approve: reason === undefined, reason };
}

/** An `onApproval` of the author's decides without a wait. */
function approvalOf(tool: {
  name: string;
  needsApproval: (context: RunContext, args: never, callId?: string) => Promise<boolean>;
  onApproval?: unknown;
}): object {
  return tool.onApproval
    ? {}
    : {
        needsApproval(context: RunContext, args: unknown, callId = "") {
          const run = DurableRun.current;
          return run.needsApproval(callId, toolStep(run.number, callId), () =>
            tool.needsApproval(context, args as never, callId),
          );
        },
        onApproval(_: RunContext, { rawItem }: RunToolApprovalItem) {
          return ask(asks(rawItem)!, tool.name, argumentsOf(rawItem as Call));
        },
      };
}

function argumentsOf(call: Call): unknown {
  const { actions, action, operation } = call as Record<string, unknown>;
  return actions ?? action ?? operation;
}

function durableHosted(tool: HostedTool, durable: (tool: Tool) => Tool): HostedTool {
  const search = getClientToolSearchExecutor(tool);
  if (search) {
    return attachClientToolSearchExecutor(copyWith(tool, {}), async (args) =>
      [(await search(args)) ?? []].flat().map(durable),
    );
  }
  if (tool.providerData?.type !== "mcp" || tool.providerData.on_approval) {
    return tool;
  }
  const on_approval = (_: RunContext, item: RunToolApprovalItem): ReturnType<typeof ask> => {
    const { id, providerData } = item.rawItem;
    const request = providerData as { id?: string; name: string; arguments: string };
    return ask(request.id ?? id!, request.name, parseJson(request.arguments));
  };
  return copyWith(tool, { providerData: { ...tool.providerData, on_approval } });
}

function durableComputer(tool: ComputerTool, agent: AnyAgent): ComputerTool {
  const source = tool.computer;
  const provider =
    typeof source === "function" ? { create: source } : "screenshot" in source ? { create: () => source } : source;
  const originals = new WeakMap<Computer, Computer>();
  const decisions = new WeakMap<Call, Promise<boolean>>();

  // The runner asks about each action of a call, and then looks for a decision in the context.
  async function decide(context: RunContext, call: Call): Promise<boolean> {
    const run = DurableRun.current;
    const actions = [argumentsOf(call)].flat() as Parameters<ComputerTool["needsApproval"]>[1][];
    const needed = async (): Promise<boolean> =>
      (await Promise.all(actions.map((action) => tool.needsApproval(context, action, call.callId)))).includes(true);
    if (!(await run.needsApproval(call.callId, toolStep(run.number, `${call.callId}:1`), needed))) {
      return false;
    }
    const { approve, reason } = await ask(call.callId, tool.name, argumentsOf(call));
    if (!approve) {
      context.rejectTool(new RunToolApprovalItem(call, agent, tool.name), { message: reason });
    }
    return !approve;
  }

  return copyWith(tool, {
    computer: {
      async create(args) {
        const original = await provider.create(args);
        const computer = withActionSteps(original, tool.name);
        originals.set(computer, original);
        return computer;
      },
      dispose: (args) =>
        "dispose" in provider ? provider.dispose?.({ ...args, computer: originals.get(args.computer)! }) : undefined,
    },
    needsApproval(context, _, callId = "") {
      const call = DurableRun.current.calls.get(callId)!;
      decisions.set(call, decisions.get(call) ?? decide(context, call));
      return decisions.get(call)!;
    },
  });
}

/** Each action is a step. One that is in doubt is left out, and the screenshot after it shows the model what happened. */
function withActionSteps(computer: Computer, name: string): Computer {
  const counts = new WeakMap<Call, number>();
  return new Proxy(computer, {
    get(target, key: string) {
      const value: unknown = Reflect.get(target, key);
      if (typeof value !== "function" || !COMPUTER_ACTIONS.has(key)) {
        return typeof value === "function" ? (value.bind(target) as unknown) : value;
      }
      return (...args: unknown[]) => {
        const run = DurableRun.current;
        const call = run.working.get("computer_call")!;
        counts.set(call, (counts.get(call) ?? 0) + 1);
        const step = toolStep(run.number, `${call.callId}:${counts.get(call)}`);
        const repeatable = key === "screenshot" || run.terms.repeatable.has(name);
        return runStep(
          run,
          { step, repeatable },
          () => value.apply(target, args),
          () => {},
        );
      };
    },
  });
}
