// Written by overstory. It reports a Pi session to `overstory hook` in Claude
// Code's hook JSON, and carries out the replies.

import { execFile, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import type { AgentEndEvent, ExtensionAPI, ExtensionContext, Theme, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";

interface Settings {
  exe: string;
  runtime: string;
  /** The session is one of overstory's agents, and not a person's own. */
  agent: boolean;
  /** It gets the tools of `overstory mcp`. */
  tools: boolean;
}

/** overstory appends the definition when it writes this file. */
declare function settings(): Settings;

interface Reply {
  continue?: boolean;
  stopReason?: string;
  systemMessage?: string;
  decision?: "block";
  reason?: string;
  notes?: { customType: string; content: string; details: unknown }[];
  hookSpecificOutput?: {
    additionalContext?: string;
    permissionDecision?: "allow" | "deny";
    permissionDecisionReason?: string;
  };
}

const toolNames: Record<string, string> = {
  bash: "Bash", read: "Read", write: "Write", edit: "Edit", grep: "Grep", find: "Glob", ls: "Glob",
  task: "mcp__overstory__task", // by its bare name, the guard would take it for another CLI's
};

/** Describes a call, with its path read the way that Pi's own tools read it. */
function describeTool(name: string, input: Record<string, unknown>) {
  if (typeof input.path === "string") {
    const path = input.path
      .replace(/^@/, "")
      .replace(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ")
      .replace(/^~(?=\/|$)/, homedir);
    input = { ...input, file_path: path };
  }
  if (Array.isArray(input.edits)) {
    input = { ...input, edits: input.edits.map((edit) => ({ old_string: edit?.oldText, new_string: edit?.newText })) };
  }
  return { tool_name: toolNames[name] ?? name, tool_input: input };
}

/** The provider's last response over HTTP. */
interface Response {
  status?: number;
  headers?: Record<string, string>;
}

function classify(error: string, { status }: Response, stopDetails?: { type?: string }): string {
  if (stopDetails?.type === "refusal" || stopDetails?.type === "sensitive") return "refusal"; // only Senpi says so
  const said = `${status ?? ""} ${error}`;
  if (/\b429\b|(rate|usage).?limit/i.test(said)) return "rate_limit";
  if (/\b40[123]\b|\/login|no api key|oauth|authenticat|credit balance/i.test(said)) return "authentication_failed";
  return /\b(40[04]|413|422)\b/.test(said) ? "invalid_request" : "server_error";
}

/** Returns when a subscription's limit ends, in Unix seconds, if that was announced. */
function resetOf(error: string, { headers = {} }: Response): number | undefined {
  const resets = ["primary", "secondary"]
    .filter((window) => Number(headers[`x-codex-${window}-used-percent`]) >= 100)
    .map((window) => headers[`x-codex-${window}-reset-at`]);
  if (headers["anthropic-ratelimit-unified-status"] === "rejected") resets.push(headers["anthropic-ratelimit-unified-reset"]);
  const minutes = /try again in ~(\d+) min/i.exec(error)?.[1];
  return Math.floor(Math.max(0, ...resets.map(Number)) || (minutes ? Date.now() / 1000 + 60 * Number(minutes) : 0)) || undefined;
}

/** Resolves to what a hook prints, or to undefined if it fails. */
function hookOutput(event: string, ctx: ExtensionContext, fields: object = {}): Promise<string | undefined> {
  const { exe, runtime } = settings();
  const input = {
    session_id: ctx.sessionManager.getSessionId(),
    transcript_path: ctx.sessionManager.getSessionFile(),
    cwd: ctx.cwd,
    model: ctx.model?.id,
    ...fields,
  };
  return new Promise((resolve) => {
    const child = execFile(exe, ["hook", event, "--runtime", runtime], { timeout: 120_000 }, (error, stdout) => {
      resolve(error ? undefined : stdout.trim());
    });
    child.stdin?.on("error", () => {}); // the callback reports a hook that died
    child.stdin?.end(JSON.stringify(input));
  });
}

/** Resolves to undefined if the hook fails. */
async function runHook(event: string, ctx: ExtensionContext, fields: object): Promise<Reply | undefined> {
  const output = await hookOutput(event, ctx, fields);
  return output === undefined ? undefined : parsed<Reply>(output || "{}");
}

function parsed<T>(json: string): T | undefined {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Opens a socket, in a folder that only this user can enter, for lines of text. */
function openInbox(receive: (line: string) => void) {
  const folder = mkdtempSync(join(process.env.XDG_RUNTIME_DIR ?? tmpdir(), "overstory-"));
  const path = join(folder, "inbox");
  const server = createServer((input) => createInterface({ input }).on("line", receive).on("error", () => {}));
  server.listen(path).unref();
  return {
    path,
    close() {
      server.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export default function (pi: ExtensionAPI) {
  const { agent } = settings();
  if (!agent && process.env.OVERSTORY_EXE) return; // the agent's own copy reports this session

  let inbox: ReturnType<typeof openInbox> | undefined;
  let halted = false;
  let continued = false;
  /** A turn has begun, and no stop hook has let it end yet. */
  let unsettled = false;
  /** The last turn failed, and no prompt has come since. */
  let failed = false;
  let response: Response = {};

  async function hook(event: string, ctx: ExtensionContext, fields: object = {}) {
    const reply = await runHook(event, ctx, { endpoint: inbox?.path, ...fields });
    for (const note of reply?.notes ?? []) pi.sendMessage({ ...note, display: true }, { triggerTurn: false });
    if (reply?.systemMessage) ctx.ui.notify(reply.systemMessage, "info");
    if (reply?.continue === false) {
      halted = true;
      ctx.ui.notify(reply.stopReason ?? "Stopped by overstory", "warning");
      if (!ctx.isIdle()) ctx.abort();
    }
    return reply;
  }

  /** Hands the model a reply's context with its next request. */
  function tell(reply: Reply | undefined, ctx: ExtensionContext) {
    const content = reply?.hookSpecificOutput?.additionalContext;
    if (!content) return;
    pi.sendMessage({ customType: "overstory", content, display: false }, { deliverAs: ctx.isIdle() ? "nextTurn" : "steer" });
  }

  pi.on("session_start", async (event, ctx) => {
    inbox ??= openInbox((line) => pi.sendUserMessage(line, { deliverAs: "steer" }));
    const resumed = ctx.sessionManager.getEntries().some((entry) => entry.type === "message");
    const source = event.reason === "new" ? "clear" : resumed ? "resume" : "startup";
    tell(await hook("session-start", ctx, { source }), ctx);
  });

  pi.on("input", async (event, ctx) => {
    halted = continued = failed = false;
    tell(await hook("user-prompt-submit", ctx, { prompt: event.text, source: event.source }), ctx);
    return { action: halted ? "handled" : "continue" };
  });

  pi.on("tool_call", async (event, ctx) => {
    const reply = await hook("pre-tool-use", ctx, describeTool(event.toolName, { ...event.input }));
    const { permissionDecision, permissionDecisionReason } = reply?.hookSpecificOutput ?? {};
    tell(reply, ctx);
    return {
      block: agent ? permissionDecision !== "allow" : permissionDecision === "deny",
      reason: permissionDecisionReason ?? "the overstory guard failed, so the call is refused",
    };
  });

  pi.on("tool_result", async (event, ctx) => {
    const tool_response = event.content.map((part) => (part.type === "text" ? part.text : "")).join("");
    const fields = { ...describeTool(event.toolName, event.input), tool_response };
    tell(await hook(event.isError ? "post-tool-use-failure" : "post-tool-use", ctx, fields), ctx);
  });

  pi.on("agent_start", async (_, ctx) => {
    unsettled = true;
    if (!agent || !failed) return;
    failed = false; // Pi is trying again by itself
    tell(await hook("user-prompt-submit", ctx, { source: "extension" }), ctx);
  });

  pi.on("turn_start", () => {
    response = {};
  });

  pi.on("after_provider_response", (event) => {
    response = event;
  });

  pi.on("agent_end", async (event, ctx) => {
    unsettled = await prolong(event, ctx).catch(() => false);
  });

  /** Reports the end of a turn, and starts another if the hook asks for it. */
  async function prolong(event: AgentEndEvent, ctx: ExtensionContext): Promise<boolean> {
    const last = event.messages.findLast((message) => message.role === "assistant");
    if (halted || !last || last.stopReason === "aborted") return false;
    if (last.stopReason === "error") {
      const message = last.errorMessage ?? "";
      const error = classify(message, response, Reflect.get(last, "stopDetails"));
      failed = true;
      await hook("stop-failure", ctx, { error, last_assistant_message: message, resets_at: resetOf(message, response) });
      return false;
    }
    const text = last.content.map((part) => (part.type === "text" ? part.text : "")).join("");
    const reply = await hook("stop", ctx, { stop_hook_active: continued, last_assistant_message: text });
    if (reply?.decision === "block") {
      continued = true;
      const message = { customType: "overstory", content: reply.reason ?? "", display: false };
      pi.sendMessage(message, { triggerTurn: true, deliverAs: "followUp" });
    }
    return reply?.decision === "block";
  }

  // Pi would call the model for half an hour after a turn, to keep its cache warm.
  pi.on("cache_warming_decision", (_, ctx) => (agent && ctx.isIdle() ? { action: "stop" } : undefined));

  pi.on("session_before_compact", async (_, ctx) => {
    await hook("pre-compact", ctx);
  });

  pi.on("session_compact", async (_, ctx) => {
    tell(await hook("session-start", ctx, { source: "compact" }), ctx);
  });

  pi.on("session_shutdown", async (event, ctx) => {
    // pi -p would exit as soon as the model is quiet, without hearing the stop hook.
    if (!ctx.hasUI && ctx.isIdle()) while (unsettled) await pause(20);
    inbox?.close();
    inbox = undefined;
    if (event.reason !== "reload") await hook("session-end", ctx);
  });

  drawNotes(pi);
  if (!agent) showTasks(pi);
  if (settings().tools) offerTools(pi); // last, so that they outlast the wait above
}
