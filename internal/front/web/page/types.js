// What the server sends.

/**
 * @typedef {{text: string, command: string}} Step
 * @typedef {{why: string, tests?: string[], output?: string, log?: string}} Failure
 * @typedef {{kind: string, subject: string, text: string, detail?: string, command: string, taskName?: string, steps?: Step[],
 *   failure?: Failure, messageId?: string, requestId?: string, agentName?: string, since?: string}} Need
 * @typedef {{agentName: string, parentAgent: string | null, taskId: string, depth: number, startedAt: string}} Agent
 * @typedef {{id: string, label?: string, title: string, stage: string, detail?: string, after?: string[], agentName?: string,
 *   commit?: string}} Task
 * @typedef {{id: string, title: string, plan: string, target: string, state: string, doing: string, tasks: Task[]}} Run
 * @typedef {{stage: string, from: string, to?: string}} Span
 * @typedef {{id: string, from: string, to: string, subject: string, body: string, type: string, read: boolean, createdAt: string}} Message
 * @typedef {{id: number, branchName: string, taskId: string, problem?: string, enqueuedAt: string}} Entry
 * @typedef {{task: string, name: string, kind: string, says: string, returned: number}} Ask
 * @typedef {{project: string, me: string, needs: Need[], asks: Record<string, Ask>, waits: {text: string}[],
 *   starting?: {plan: string, doing: string, since: string}[], runs: Run[], runsInView: string[], tasks: Task[],
 *   agents: Agent[], running: string[], atWork: number,
 *   agentStates: Record<string, string>, doing: Record<string, string>, worktrees: {agentName: string}[],
 *   timeline: Record<string, Span[]>, threads: Message[][], replyTo: Record<string, string>, queue: Entry[], queued: Record<number, string>,
 *   cost: string, costs: {name: string, text: string, share: number}[]}} View
 */

/**
 * @typedef {{id: string, kind: string, says: string, commit?: string, cautions?: string[],
 *   question?: {reason: string, output?: string}}} Request
 * @typedef {{id: string, name: string, version: string, text: string, command?: string, files: string[], agentName?: string,
 *   parked?: string, summary?: string, lastWords?: string, failure?: Failure, worthALook?: Remark[],
 *   returns: {byOwner: boolean, reason: string, at: string}[], requests: Request[]}} Dossier
 * @typedef {{path: string, notes: string[], added: number, removed: number,
 *   hunks: {header: string, old: number, new: number, lines: string[]}[]}} Change
 * @typedef {{running: boolean, verdict?: {passed: boolean, command?: string, output?: string, log?: string, note?: string} | null}} Trial
 * @typedef {{message: string, warning: string}} Outcome
 */

/**
 * @typedef {{kind: string, text: string, steps?: Step[]}} Remark
 * @typedef {Task & {summary?: string, pullUrl?: string, worthALook?: Remark[], failure?: Failure, lastWords?: string}} Recap
 * @typedef {Omit<Run, 'tasks'> & {tasks: Recap[], needs: Need[], otherNeeds?: number, facts: Record<string, string[]>, cost: string,
 *   time: Record<'totalMs' | 'workMs' | 'gatesMs' | 'providersMs' | 'youMs' | 'otherMs', number>}} Report
 */

export {};
