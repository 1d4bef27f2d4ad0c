// The footer and the commands for the tasks that a person's session has handed on.

function showTasks(pi: ExtensionAPI) {
  let timer: NodeJS.Timeout | undefined;
  let over = false;
  /** The calls under way that may yet start a task. */
  const starting = new Set<string>();

  /** Draws the footer, and again for as long as there is a task to show. */
  async function refresh(ctx: ExtensionContext) {
    if (over || !ctx.hasUI) return;
    const line = await hookOutput("status-line", ctx);
    if (over) return; // ctx is no longer valid
    ctx.ui.setStatus("overstory", line || undefined);
    clearTimeout(timer);
    if (line !== "" || starting.size > 0) timer = setTimeout(() => void refresh(ctx), 2000).unref();
  }

  /** Has the hook carry out a command, and returns what it says. */
  async function command(prompt: string, ctx: ExtensionContext) {
    const reply = await runHook("user-prompt-submit", ctx, { prompt });
    void refresh(ctx);
    return reply?.stopReason ?? "overstory did not answer";
  }

  pi.on("session_start", (_, ctx) => {
    over = false;
    void refresh(ctx);
  });

  pi.on("tool_execution_start", ({ toolName, toolCallId }, ctx) => {
    if (!/^(task|task_cancel|team_create|team_delete)$/.test(toolName)) return;
    starting.add(toolCallId);
    void refresh(ctx);
  });

  pi.on("tool_execution_end", ({ toolCallId }, ctx) => {
    if (starting.delete(toolCallId)) void refresh(ctx);
  });

  pi.on("session_shutdown", () => {
    over = true;
    clearTimeout(timer);
  });

  pi.registerCommand("tasks", {
    description: "List the tasks that this session has handed on, or with --all every session's",
    handler: async (args, ctx) => ctx.ui.notify(await command(`/tasks ${args}`, ctx), "info"),
  });

  pi.registerCommand("task-kill", {
    description: "Stop a task, and keep its work",
    async handler(args, ctx) {
      let said = await command(`/task-kill ${args}`, ctx);
      const running = args.trim() ? [] : said.split("\n").filter((line) => /^t-\d+ /.test(line));
      if (running.length > 0 && ctx.hasUI) {
        const chosen = await ctx.ui.select("Stop which task?", running);
        if (!chosen) return;
        said = await command(`/task-kill ${chosen.split(" ")[0]}`, ctx);
      }
      ctx.ui.notify(said, "info");
    },
  });
}
