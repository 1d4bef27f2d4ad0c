// The foot of the panel, where a task is accepted, rejected, retried or skipped.

/** @import {Dossier, Request} from './types.js' */
import {h} from 'preact';
import {useContext, useLayoutEffect, useRef, useState} from 'preact/hooks';
import {post, reason, route} from './api.js';
import {decisionOf} from './needs.js';
import {Action, Page, el, useDraft} from './ui.js';

/** @typedef {{label: string, address: string, primary?: boolean, needsText?: boolean, needsReading?: boolean}} Choice */

/**
 * Returns what can be done with a task, and what follows from it.
 * @param {Dossier} dossier @param {Request | undefined} request @param {string} stage
 * @returns {{choices: Choice[], prompt?: string, effect?: string}}
 */
function choicesFor({id, command, agentName, parked}, request, stage) {
  if (request) {
    const isWork = request.kind === 'done';
    const parks = isWork && Boolean(command);
    return {
      prompt: 'A comment, or the reason to reject',
      effect: parks ? 'A command would only do the same again, so rejecting parks this task. Its work is kept.'
        : isWork ? `Rejecting sends it back to ${agentName} with your reason.` : '',
      choices: [
        {label: parks ? 'Reject and park' : 'Reject', address: route('requests', request.id, 'reject'), needsText: true},
        {label: request.commit ? `Accept ${request.commit.slice(0, 7)}` : 'Accept', address: route('requests', request.id, 'accept'), primary: true, needsReading: true},
      ],
    };
  }
  const retry = {label: 'Retry', address: route('tasks', id, 'retry'), primary: true};
  const skip = {label: 'Skip', address: route('tasks', id, 'skip')};
  const prompt = command ? undefined : 'A note for the next try, such as what to do differently';
  if (parked || stage === 'stopped') return {choices: [skip, retry], prompt, effect: command && 'Retrying runs the command again. To change it, edit the plan first.'};
  if (stage === 'skipped') return {choices: [retry], prompt};
  return {choices: ['waiting', 'ready', 'held'].includes(stage) ? [skip] : []};
}

/** @param {{dossier: Dossier, request?: Request, stage: string, outdated: boolean, unread: boolean}} props */
export function Decision({dossier, request, stage, outdated, unread}) {
  const {open} = useContext(Page);
  const [text, setText] = useDraft(`task ${dossier.id}`);
  const [state, setState] = useState(/** @type {{busy?: boolean, error?: string, done?: string}} */ ({}));
  const field = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  const {choices, prompt, effect} = choicesFor(dossier, request, stage);

  /** @param {Choice} choice */
  async function choose({address, needsText}) {
    if (needsText && !text.trim()) {
      setState({error: 'Say why, so that the next try is better.'});
      return field.current?.focus();
    }
    setState({busy: true});
    try {
      const {message, warning} = await post(address, {text, seen: dossier.version, detach: true});
      setText('');
      setState({done: `${message} ${warning}`});
    } catch (error) {
      setState({error: reason(error)});
    }
  }

  if (state.done) return h(Done, {text: state.done, dossier, request});
  const superseded = outdated && !state.busy;
  return choices.length > 0 && el('footer', '',
    superseded && h('p', {class: 'caution', role: 'alert'}, 'This task has changed since you opened it. ',
      h(Action, {act: () => open({task: dossier.id})}, 'Show it as it is now')),
    state.error && h('p', {class: 'error', role: 'alert'}, state.error),
    el('div', 'composer',
      prompt && h('textarea', {
        ref: field, value: text, rows: text.split('\n').length, placeholder: prompt, 'aria-label': prompt, onInput: () => setText(field.current?.value ?? ''),
      }),
      el('div', 'bar', choices.map((choice) => h(Action, {
        key: choice.address, class: choice.primary ? 'primary' : undefined, disabled: state.busy || outdated || (unread && choice.needsReading), act: () => choose(choice),
      }, choice.label)))),
    effect && el('p', 'quiet', effect));
}

/**
 * Says what was done, and offers the next decision. The words take the focus, so that a key
 * which is held down presses nothing more.
 * @param {{text: string, dossier: Dossier, request?: Request}} props
 */
function Done({text, dossier, request}) {
  const {view, open} = useContext(Page);
  const words = useRef(/** @type {HTMLElement} */ ({}));
  useLayoutEffect(() => words.current.focus(), []);
  const next = view.needs.find((need) => decisionOf(need, view) && (request ? need.requestId !== request.id : need.subject !== dossier.id));
  return el('footer', 'bar wrap',
    h('p', {ref: words, class: 'done grow', role: 'status', tabIndex: -1}, text),
    next && h(Action, {act: () => open(decisionOf(next, view) ?? {})}, `Next: ${view.asks[next.requestId ?? '']?.name ?? next.taskName ?? next.subject}`));
}
