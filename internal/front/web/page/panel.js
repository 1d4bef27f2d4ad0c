// The panel shows one task or agent, and stays on it whatever happens around it.

/** @import {Change, Dossier, Request, Task, Trial} from './types.js' */
/** @import {Subject} from './ui.js' */
/** @import {ComponentChildren} from 'preact' */
import {h} from 'preact';
import {useContext, useLayoutEffect, useRef, useState} from 'preact/hooks';
import {route, useResource} from './api.js';
import {Changes} from './changes.js';
import {Decision} from './decision.js';
import {FailureView} from './needs.js';
import {AgentTerminal, Output} from './terminal.js';
import {Age, Page, StaleNotice, button, dot, el, nameOf, tasksById} from './ui.js';

/** @param {{subject: Subject, close: () => void}} props */
export function Panel({subject, close}) {
  const {view} = useContext(Page);
  const dialog = useRef(/** @type {HTMLDialogElement} */ ({}));
  const [terminal, setTerminal] = useState(Boolean(subject.terminal));
  const [id] = useState(subject.task ?? view.agents.find((a) => a.agentName === subject.agent)?.taskId);
  const task = tasksById(view).get(id ?? '');
  const agent = subject.agent ?? task?.agentName;
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close(); // which gives the focus back
  }, []);

  const tab = (/** @type {string} */ name, /** @type {boolean} */ is) => h('button', {'aria-pressed': terminal === is, onClick: () => setTerminal(is)}, name);
  const onClick = (/** @type {MouseEvent} */ event) => event.target === dialog.current && event.detail < 2 && close();
  return h('dialog', {ref: dialog, 'aria-labelledby': 'panel-title', tabIndex: -1, onCancel: close, onClick},
    h(StaleNotice, null),
    el('div', 'bar wrap head',
      el('div', 'grow',
        h('h2', {id: 'panel-title', tabIndex: -1, autofocus: true}, task ? nameOf(task) : (agent ?? id)),
        task && el('p', 'quiet', dot(task.stage), [task.id, task.stage, agent, task.commit?.slice(0, 7)].filter(Boolean).join(' · '))),
      agent && el('div', 'tabs', tab(id ? 'Task' : 'Changes', false), tab('Terminal', true)),
      h('button', {class: 'link', 'aria-label': 'Close', onClick: close}, '✕')),
    terminal && agent && h(AgentTerminal, {agent}),
    h('div', {class: 'sheet', hidden: terminal},
      id ? h(TaskSheet, {id, wanted: subject.request, task, shown: !terminal}) : agent && !terminal && el('div', 'body', h(WorkSoFar, {agent}))));
}

/**
 * While there is something to decide, this keeps showing the version that it first showed,
 * which is the one that the decision is sent for.
 * @param {{id: string, wanted?: string, task?: Task, shown: boolean}} props
 */
function TaskSheet({id, wanted, task, shown}) {
  const {value: latest, error} = useResource(route('tasks', id), (/** @type {Dossier} */ _) => 1000);
  const kept = useRef(latest);
  const [read, setRead] = useState('');
  if (latest && (!kept.current || kept.current.version === latest.version || (kept.current.requests.length === 0 && !kept.current.parked))) kept.current = latest;
  const dossier = kept.current;
  if (!dossier) return error && el('div', 'body', el('p', 'error', error));

  const request = dossier.requests.find((r) => r.id === wanted) ?? dossier.requests[0];
  const outdated = dossier.version !== latest?.version;
  const isReview = request?.kind === 'done';
  return [
    h('div', {class: 'body', tabIndex: 0},
      request && !isReview && part('Request', el('pre', 'prose', request.says)),
      request && h(Cautions, {request}),
      dossier.failure && part('Why it was parked', h(FailureView, {failure: dossier.failure}), dossier.failure.log && el('small', '', `The whole log is ${dossier.failure.log}`)),
      dossier.lastWords && part('The agent’s last words', el('pre', 'prose', dossier.lastWords)),
      h(Brief, {dossier, task}),
      dossier.summary && part('Summary', el('pre', 'prose', dossier.summary)),
      dossier.worthALook && part('Worth a look', dossier.worthALook.map((remark) => el('p', 'caution', remark.text))),
      dossier.returns.length > 0 && part('Sent back before', dossier.returns.map(({byOwner, reason, at}) =>
        el('div', 'message', el('div', 'bar', el('b', '', byOwner ? 'By you' : 'By the gate or a check'), h(Age, {since: at})), el('pre', 'prose clamp', reason)))),
      isReview && request.commit && part('Gate', h(Gate, {key: request.id, request: request.id, outdated})),
      isReview ? h(WorkToAccept, {key: request.id, request, loaded: () => setRead(request.id)}) : shown && dossier.agentName && h(WorkSoFar, {agent: dossier.agentName})),
    h(Decision, {dossier, request, stage: task?.stage ?? '', outdated, unread: isReview && read !== request.id}),
  ];
}

/** @param {ComponentChildren} title @param {ComponentChildren[]} children */
function part(title, ...children) {
  return el('div', 'part', el('h3', '', title), ...children);
}

/** @param {{request: Request}} props */
function Cautions({request: {question, cautions = []}}) {
  return (question || cautions.length > 0) && el('div', 'part',
    question && [el('p', 'caution', `It waits for you because ${question.reason}.`), question.output && h(Output, {text: question.output})],
    cautions.map((caution) => el('p', 'caution', caution)));
}

/** What a task asks for, and its place in the plan. @param {{dossier: Dossier, task?: Task}} props */
function Brief({dossier, task}) {
  const {view, open} = useContext(Page);
  const all = [...tasksById(view).values()];
  const fact = (/** @type {string} */ name, /** @type {ComponentChildren[]} */ values) => values.length > 0 && [el('dt', '', name), el('dd', '', values)];
  const links = (/** @type {Task[]} */ tasks) => tasks.map((other) => button('link', () => open({task: other.id}), dot(other.stage), nameOf(other)));
  return part('Task', el('pre', dossier.text ? 'prose' : 'prose quiet', dossier.text || 'Its title is all that it says.'),
    el('dl', '',
      fact('Now', task?.detail && ['working', 'waiting', 'held', 'landing'].includes(task.stage) ? [task.detail] : []),
      fact('Runs', dossier.command ? [el('code', '', dossier.command)] : []),
      fact('Files', dossier.files.map((file) => el('code', '', file))),
      fact('Comes after', links(all.filter((other) => task?.after?.includes(other.id)))),
      fact('Leads to', links(all.filter((other) => other.after?.includes(dossier.id))))));
}

/** Runs the gate on a request's work, unless it has a verdict. @param {{request: string, outdated: boolean}} props */
function Gate({request, outdated}) {
  const {value, error} = useResource(route('requests', request, 'gate'), (/** @type {Trial} */ trial) => (trial.running ? 0 : Infinity), 'POST');
  if (!value || value.running) {
    if (outdated) return el('p', 'quiet', 'It had no verdict yet.');
    return error ? el('p', 'error', error) : el('p', 'verdict', dot('working'), 'The gate is running on this commit…');
  }
  const {verdict} = value;
  if (!verdict) return el('p', 'caution', 'There is no gate, so nothing has checked this work.');
  if (verdict.passed) return el('p', 'verdict', dot('landed'), 'The gate passes. ', verdict.note);
  return [
    el('p', 'verdict failing', dot('parked'), 'The gate does not pass. ', el('code', '', verdict.command)),
    verdict.output && h(Output, {text: verdict.output}),
  ];
}

/** @param {{request: Request, loaded: () => void}} props */
function WorkToAccept({request, loaded}) {
  const {value, error} = useResource(route('requests', request.id, 'changes'), (/** @type {Change[]} */ _) => Infinity);
  useLayoutEffect(() => value && loaded(), [value]);
  return part(['Changes ', el('code', 'quiet', request.commit?.slice(0, 7))], value ? h(Changes, {changes: value}) : el('p', error ? 'error' : 'quiet', error ?? 'Loading…'));
}

/** @param {{agent: string}} props */
function WorkSoFar({agent}) {
  const {value, error} = useResource(route('agents', agent, 'changes'), (/** @type {Change[]} */ _) => 3000);
  return part('Changes', value ? h(Changes, {changes: value}) : el('p', 'quiet', error ?? 'Loading…'));
}
