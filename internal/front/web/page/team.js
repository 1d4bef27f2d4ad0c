// The agents, the merge queue and the spend.

/** @import {Agent, View} from './types.js' */
import {h} from 'preact';
import {useContext} from 'preact/hooks';
import {Age, Page, dot, el, nameOf, percent, rows, section, tasksById} from './ui.js';

/** Returns the agents that run or still have a worktree, each under its parent, and those that run first. @param {View} view */
function team(view) {
  const kept = new Set(view.worktrees.map((tree) => tree.agentName));
  const runs = (/** @type {Agent} */ a) => view.running.includes(a.agentName);
  const present = [...view.agents.filter(runs), ...view.agents.filter((a) => !runs(a) && kept.has(a.agentName))];
  const under = Map.groupBy(present, (a) => present.find((p) => p.agentName === a.parentAgent && p.depth < a.depth));
  /** @param {Agent | undefined} parent @param {number} depth @returns {{agent: Agent, depth: number}[]} */
  const walk = (parent, depth) => (under.get(parent) ?? []).flatMap((agent) => [{agent, depth}, ...walk(agent, depth + 1)]);
  return walk(undefined, 0);
}

export function Agents() {
  const {view, open} = useContext(Page);
  const tasks = tasksById(view);
  return section('agents', 'Agents', rows(team(view).map(({agent: {agentName: name, taskId, startedAt}, depth}) => {
    const [state, doing, task] = [view.agentStates[name], view.doing[name], tasks.get(taskId)];
    return h('button', {key: name, class: 'agent', style: {paddingLeft: `${16 + 14 * depth}px`}, onClick: () => open({agent: name, terminal: true})},
      el('span', 'bar', dot(state), el('b', '', name), el('span', 'quiet grow', state), h(Age, {since: startedAt})),
      task && el('span', 'cut', nameOf(task)),
      doing && doing !== task?.title && el('span', 'cut quiet', doing));
  }), view.runs.length > 0 ? 'No agent is running.' : 'No agent is running. Start some with: overstory run PLAN'));
}

export function Queue() {
  const {view} = useContext(Page);
  const tasks = tasksById(view);
  return section('queue', 'Merge queue', rows(view.queue.map((entry) => {
    const task = tasks.get(entry.taskId);
    return h('div', {key: entry.id, class: 'row', title: entry.problem},
      dot(entry.problem || task?.stage === 'review' ? 'review' : 'landing'), el('span', 'grow cut', task ? nameOf(task) : entry.branchName),
      el('span', 'grow cut quiet', entry.problem || (task?.stage === 'review' ? 'waits for you' : view.queued[entry.id])), h(Age, {since: entry.enqueuedAt}));
  }), 'Nothing waits to land.'));
}

export function Spend() {
  const {view} = useContext(Page);
  return section('spend', 'Spend', rows(view.costs.map((cost) => h('div', {key: cost.name, class: 'row'},
    el('span', 'who cut', cost.name), el('span', 'grow meter', h('i', {style: {width: percent(Math.min(1, cost.share))}})), el('span', 'figure', cost.text),
  )), 'No model has been called.'));
}
