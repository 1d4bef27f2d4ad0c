// The agents, the queue, the spend and the timeline.

/** @param {Agent} agent */
function isRunning(agent) {
  return agent.pid !== null;
}

/** Returns the agents that run or still have a worktree, each under its parent. @param {View} view */
function team(view) {
  const present = view.agents.filter((a) => isRunning(a) || view.worktrees.some((tree) => tree.agentName === a.agentName));
  const under = Map.groupBy(present, (a) => present.find((p) => p.agentName === a.parentAgent && p.depth < a.depth));
  /** @param {Agent | undefined} parent @param {number} depth @returns {Parameters<typeof agentRow>[0][]} */
  const walk = (parent, depth) => (under.get(parent) ?? []).flatMap((a) => [
    {
      name: a.agentName, depth, state: a.state, task: a.taskId, doing: view.doing[a.agentName], since: a.startedAt,
      word: a.phase === 'busy' || a.state === 'stalled' || (a.state === 'completed' && a.phase !== 'stopped') ? a.state : a.phase,
    },
    ...walk(a, depth + 1),
  ]);
  return walk(undefined, 0);
}

/** @param {{name: string, depth: number, state: string, word: string, task: string, doing: string, since: string}} a */
function agentRow(a) {
  const name = el('b', 'who', el('i', `${a.state} ${a.word}`), a.name);
  name.style.paddingLeft = `${a.depth * 14}px`;
  return button('row', () => openDrawer(a.name, a.state === 'completed' ? 'diff' : 'screen'),
    name, el('span', 'word', a.word), el('span', 'quiet id', a.task), el('span', 'grow', a.doing), age(a.since));
}

/** @param {Entry} entry */
function entryRow(entry) {
  const row = el('div', 'row',
    el('b', 'who', el('i', entry.problem ? 'stalled' : 'landing'), entry.branchName),
    el('span', 'word', entry.status), el('span', 'grow', entry.problem || entry.title), age(entry.enqueuedAt));
  return Object.assign(row, {title: entry.problem ?? entry.branchName});
}

/** @param {Cost} cost */
function costRow(cost) {
  const bar = el('i', 'landed');
  bar.style.width = percent(Math.min(1, cost.share));
  return el('div', 'row', el('span', 'who', cost.name), el('span', 'grow track', bar), el('span', 'figure', cost.text));
}

/** Draws each task's spans on one scale, which ends now or when the last did. @param {View} view */
function drawTimeline(view) {
  const now = Date.now();
  const lanes = [...view.runs.flatMap((run) => run.tasks), ...view.tasks]
    .map((task) => ({task, spans: view.timeline[task.id].map((s) => ({stage: s.stage, from: Date.parse(s.from), to: s.to ? Date.parse(s.to) : now}))}))
    .filter(({spans}) => spans.some((s) => s.stage !== 'waiting'));
  const start = Math.min(...lanes.map(({spans}) => spans[0].from));
  const whole = Math.max(...lanes.flatMap(({spans}) => spans.map((s) => s.to))) - start || 1;

  const timeline = byId('timeline');
  list(timeline, lanes.map(({task}) => nameOf(task)), (name) =>
    el('div', 'row lane', el('span', 'who', name), el('span', 'grow track'), el('span', 'figure')));
  lanes.forEach(({spans}, i) => {
    const [, track, figure] = timeline.children[i].children;
    list(/** @type {HTMLElement} */ (track), spans.map((s) => [s.stage, s.from]), ([stage]) => el('i', String(stage)));
    spans.forEach((s, n) => {
      const bar = /** @type {HTMLElement} */ (track.children[n]);
      Object.assign(bar.style, {left: percent((s.from - start) / whole), width: percent((s.to - s.from) / whole)});
      bar.title = `${s.stage} for ${duration(s.to - s.from)}`;
    });
    figure.textContent = duration(spans.reduce((sum, s) => sum + (s.stage === 'waiting' ? 0 : s.to - s.from), 0));
  });
}
