// Pi has no MCP client, so this offers the tools of `overstory mcp` as its own.

interface ToolResult {
  content: { type: "text"; text: string }[];
  isError?: boolean;
}

function connect(cwd: string) {
  const { exe, runtime } = settings();
  const server = spawn(exe, ["mcp", "--runtime", runtime], { cwd, stdio: ["pipe", "pipe", "ignore"] });
  const waiting = new Map<number, (reply: { result?: unknown; error?: { message: string } }) => void>();
  const send = (message: object) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
  let lastId = 0;
  let gone = false;
  const giveUp = () => {
    gone = true;
    for (const settle of waiting.values()) settle({ error: { message: "overstory mcp has exited; call the tool again" } });
  };
  server.on("error", giveUp).on("close", giveUp).stdin.on("error", () => {});
  createInterface({ input: server.stdout }).on("line", (line) => {
    const reply = parsed<{ id: number; result?: unknown }>(line);
    if (reply) waiting.get(reply.id)?.(reply);
  });

  const request = <T,>(method: string, params: object, signal?: AbortSignal) =>
    new Promise<T>((resolve, reject) => {
      const id = ++lastId;
      waiting.set(id, ({ result, error }) => {
        waiting.delete(id);
        error ? reject(new Error(error.message)) : resolve(result as T);
      });
      signal?.addEventListener("abort", () => {
        if (waiting.has(id)) send({ method: "notifications/cancelled", params: { requestId: id } });
        waiting.get(id)?.({ error: { message: "interrupted" } });
      });
      gone ? giveUp() : send({ id, method, params });
    });
  const ready = request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: runtime, version: "1" } })
    .then(() => send({ method: "notifications/initialized" }));
  return {
    isGone: () => gone,
    close: () => server.stdin.end(),
    request: <T,>(method: string, params: object, signal?: AbortSignal) => ready.then(() => request<T>(method, params, signal)),
  };
}

function offerTools(pi: ExtensionAPI) {
  let server: ReturnType<typeof connect> | undefined;
  const connected = (ctx: ExtensionContext) => (server && !server.isGone() ? server : (server = connect(ctx.cwd)));

  pi.on("session_start", async (_, ctx) => {
    type Listed = { tools: { name: string; description: string; inputSchema: never }[] };
    // Without the server, the session carries on with Pi's own tools.
    const { tools } = await connected(ctx).request<Listed>("tools/list", {}).catch(() => ({ tools: [] }));
    for (const { name, description, inputSchema } of tools) {
      pi.registerTool({
        name, label: name, description, parameters: inputSchema, ...renderersOf(name),
        async execute(_id, params, signal, _update, ctx) {
          const { content, isError } = await connected(ctx).request<ToolResult>("tools/call", { name, arguments: params }, signal);
          if (isError) throw new Error(content.map((part) => part.text).join(""));
          return { content, details: {} };
        },
      });
    }
    // An agent may be denied the shell, with which Pi otherwise searches.
    if (settings().agent) pi.setActiveTools([...pi.getActiveTools(), "grep", "find", "ls"]);
  });

  pi.on("session_shutdown", () => {
    server?.close();
    server = undefined;
  });
}
