// How Pi draws our notes, and the results of the tools for tasks and language servers.

/** A line in parts, each with its colour. */
type Line = [color: Parameters<Theme["fg"]>[0], text: string][];

interface Outcome {
  task_id: string;
  name: string;
  status: string;
  output?: string;
  branch?: string;
  cost?: string;
}

/** Returns a component that wraps lines, and shows only the first few unless it is expanded. */
function block(lines: Line[], theme: Theme, expanded: boolean, margin = 0) {
  const most = 8;
  if (!expanded && lines.length > most + 1) lines = [...lines.slice(0, most), [["muted", `… ${lines.length - most} more lines`]]];
  // What agents and servers say is text, whatever codes it holds.
  const paint = ([color, text]: Line[number]) => theme.fg(color, text.replace(/\p{Cc}/gu, " "));
  return new Text(lines.map((line) => line.map(paint).join("")).join("\n"), margin, 0);
}

function outcomeLines({ task_id, name, status, output, branch, cost }: Outcome): Line[] {
  const marks: Record<string, Line[number]> = {
    completed: ["success", "✓"], failed: ["error", "✗"], cancelled: ["muted", "-"], waiting: ["warning", "?"],
  };
  const facts = [task_id, cost, branch].filter(Boolean).join(" · ");
  const said = output?.trim() ? output.trim().split("\n") : [];
  return [
    [marks[status] ?? ["accent", "●"], ["text", ` ${name} ${status}`], ["muted", ` · ${facts}`]],
    ...said.map((line): Line => [["toolOutput", `  ${line}`]]),
  ];
}

/** Reads FILE:LINE:CHARACTER, and what may follow: a kind and a text. */
function findingLine(finding: string): Line {
  const [, place, kind, text] = /^(.+?:\d+:\d+)(?:: ([a-z ]+): (.*))?$/.exec(finding) ?? [];
  if (!place) return [["toolOutput", finding]];
  if (!kind) return [["accent", place]];
  const color = kind === "error" || kind === "warning" ? kind : "muted";
  return [["accent", place], [color, `  ${kind}  `], ["toolOutput", text]];
}

function drawNotes(pi: ExtensionAPI) {
  const draw = <T,>(type: string, linesOf: (details: T, text: string) => Line[]) =>
    pi.registerMessageRenderer<T>(type, ({ details, content }, { expanded }, theme) =>
      details ? block(linesOf(details, String(content)), theme, expanded, 1) : undefined,
    );
  draw<Outcome>("overstory:task", outcomeLines);
  draw<{ findings: string[] }>("overstory:diagnostics", ({ findings }, text) => [
    [["error", "✗"], ["text", ` ${text}`]],
    ...findings.map((finding): Line => [["text", "  "], ...findingLine(finding)]),
  ]);
  draw<{ from: string; to: string }>("omo-fallback-architect:notice", ({ from, to }) => [
    [["warning", "Fallback "], ["muted", from], ["text", ` → ${to}`]],
    [["muted", "It carries on with the work, and consults the architect on the hard parts."]],
  ]);
}

/** Returns the renderers of one of our tools, if it has any. */
function renderersOf(tool: string): Pick<ToolDefinition, "renderCall" | "renderResult"> {
  const ofCode = tool.startsWith("lsp_");
  if (!ofCode && !["task", "task_output", "task_cancel"].includes(tool)) return {};
  return {
    renderCall(input, theme) {
      const { filePath, line, query, newName, category, subagent_type, description, name, task_id } = input as Record<string, unknown>;
      const about = [[filePath, line].filter(Boolean).join(":"), query, newName, category, subagent_type, name ?? task_id, description];
      return block([[["toolTitle", tool], ["accent", ` ${about.filter(Boolean).join(" ")}`]]], theme, true);
    },
    renderResult({ content }, { expanded }, theme) {
      const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
      const answer = parsed<Outcome | Outcome[] | { error: { message: string } }>(text);
      if (typeof answer !== "object" || !answer) return block(text.split("\n").map(findingLine), theme, expanded);
      return block("error" in answer ? [[["error", answer.error.message]]] : [answer].flat().flatMap(outcomeLines), theme, expanded);
    },
  };
}
