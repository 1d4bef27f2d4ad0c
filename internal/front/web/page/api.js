// What the server sends, and how to call it. The scripts of this folder share one
// scope, and are served joined in the order of their names.

/**
 * @typedef {{kind: string, subject: string, text: string, detail?: string, command: string,
 *   messageId?: string, requestId?: string, agentName?: string, since?: string}} Need
 * @typedef {{agentName: string, parentAgent: string | null, taskId: string,
 *   depth: number, pid: number | null, state: string, phase: string, startedAt: string}} Agent
 * @typedef {{id: string, label?: string, title: string, stage: string, detail?: string, after?: string[],
 *   agentName?: string}} Task
 * @typedef {{id: string, title: string, plan: string, target: string, paused: boolean, tasks: Task[]}} Run
 * @typedef {{stage: string, from: string, to?: string}} Span
 * @typedef {{id: string, from: string, to: string, subject: string, body: string, type: string,
 *   read: boolean, createdAt: string}} Message
 * @typedef {{id: number, branchName: string, title?: string, status: string, problem?: string, enqueuedAt: string}} Entry
 * @typedef {{name: string, text: string, share: number}} Cost
 * @typedef {{project: string, needs: Need[], waits: {text: string}[], agents: Agent[], worktrees: {agentName: string}[],
 *   doing: Record<string, string>, runs: Run[], tasks: Task[], timeline: Record<string, Span[]>,
 *   threads: Message[][], queue: Entry[], cost: string, costs: Cost[]}} View
 */

/** Returns the address of a route, with the page's own token. @param {string[]} parts */
function route(...parts) {
  return `/api/${parts.map(encodeURIComponent).join('/')}${location.search}`;
}

/**
 * Gets an address, or posts text to it, and throws the server's reason if it refuses.
 * @param {string} address
 * @param {string} [text]
 */
async function call(address, text) {
  const response = await fetch(address, text === undefined ? {} : {method: 'POST', body: JSON.stringify({text})});
  if (response.headers.get('Content-Type') !== 'application/json') throw new Error(await response.text());
  const value = await response.json();
  if (!response.ok) throw new Error(value.error.message);
  return value;
}

/** @param {unknown} error */
function reason(error) {
  return error instanceof Error ? error.message : String(error);
}
