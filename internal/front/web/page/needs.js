// What needs the person. A card here decides nothing about a task: cards move as others come
// and go, so that is left to the panel, which stays on the task that it was opened for.

/** @import {Failure, Need, View} from './types.js' */
import {h} from 'preact';
import {useContext, useRef, useState} from 'preact/hooks';
import {Reply} from './mail.js';
import {Output} from './terminal.js';
import {Age, Page, Steps, button, count, draftOf, el, nameOf, tasksById} from './ui.js';

const shownAtFirst = 4;

/** @param {Need} need */
function keyOf(need) {
  return [need.kind, need.subject, need.messageId, need.requestId].join(' ');
}

/** Returns what the panel shows to decide a need, if it can. @param {Need} need @param {View} view */
export function decisionOf(need, view) {
  if (need.requestId) return {task: view.asks[need.requestId]?.task ?? need.subject, request: need.requestId};
  return need.kind === 'parked' ? {task: need.subject} : undefined;
}

/** @param {{needs: Need[]}} props */
export function Needs({needs}) {
  const {view} = useContext(Page);
  const [all, setAll] = useState(false);
  const [dismissed, setDismissed] = useState(/** @type {string[]} */ ([]));
  const before = useRef(/** @type {Need[]} */ ([]));

  // A question stays where it is, although its asker has gone, until it is answered or dismissed.
  const current = new Set(needs.map(keyOf));
  const cards = needs.slice();
  before.current.forEach((need, place) => {
    if (!current.has(keyOf(need)) && !dismissed.includes(keyOf(need)) && isOwedAReply(need, view)) cards.splice(place, 0, need);
  });
  before.current = cards;

  const shown = cards.filter((need, i) => all || i < shownAtFirst || (need.messageId && draftOf(need.messageId)));
  const hidden = cards.length - shown.length;
  return shown.length > 0 && h('div', {id: 'needs', tabIndex: -1},
    shown.map((need) => h(NeedCard, {key: keyOf(need), need, lapsed: !current.has(keyOf(need)), dismiss: () => setDismissed([...dismissed, keyOf(need)])})),
    hidden > 0 && button('more', () => setAll(true), `Show ${hidden} more`));
}

/** @param {Need} need @param {View} view */
function isOwedAReply({messageId, kind}, view) {
  const thread = view.threads.find((messages) => messages.some((m) => m.id === messageId));
  return messageId && (draftOf(messageId) || (kind === 'question' && thread?.at(-1)?.id === messageId));
}

/** @param {{need: Need, lapsed: boolean, dismiss: () => void}} props */
function NeedCard({need, lapsed, dismiss}) {
  const {view, open} = useContext(Page);
  const {messageId, agentName} = need;
  const ask = view.asks[need.requestId ?? ''];
  const [name, decision] = [ask?.name ?? need.taskName, decisionOf(need, view)];
  const askersTask = messageId && tasksById(view).get(view.agents.find((a) => a.agentName === agentName)?.taskId ?? '');
  const isReview = ask?.kind === 'done';

  /** @type {import('preact').ComponentChildren} */
  let body = [el('p', '', need.text), need.detail && !need.text.includes(need.detail) && el('pre', 'prose quiet', need.detail)];
  if (ask) body = [el('p', 'clamp', ask.says)];
  if (need.failure) body = [h(FailureView, {failure: need.failure})];

  return h('article', {class: 'need', 'data-state': lapsed ? 'lapsed' : need.kind},
    el('div', 'bar wrap',
      el('span', 'tag', isReview ? 'review' : need.kind), el('h3', '', name ?? need.subject), name && el('span', 'quiet', need.subject),
      !name && askersTask && el('span', 'quiet', `on ${nameOf(askersTask)}`),
      ask?.returned > 0 && el('span', 'tag plain', `came back after ${count(ask.returned, 'return')}`),
      need.since && h(Age, {since: need.since})),
    body,
    lapsed && el('p', 'quiet', `${need.subject} no longer waits for this. You can still reply.`),
    messageId ? h(Reply, {message: messageId, to: view.replyTo[messageId] ?? need.subject})
      : !decision && h(Steps, {steps: need.steps ?? [{text: '', command: need.command}]}),
    el('div', 'bar actions',
      agentName && button('link', () => open({agent: agentName, terminal: true}), 'Terminal'),
      lapsed && button('link', dismiss, 'Dismiss'),
      decision && button('primary', () => open(decision), isReview ? 'Review' : ask ? 'Decide' : 'Retry or skip')));
}

/** Says why a task was given up, with the lines that say most. @param {{failure: Failure}} props */
export function FailureView({failure}) {
  const tests = failure.tests ?? [];
  return [
    tests.length > 0 ? el('b', 'failing', `Failing: ${tests.join(', ')}`) : el('p', '', failure.why),
    failure.output && h(Output, {text: failure.output}),
    tests.length > 0 && el('small', '', failure.why),
  ];
}
