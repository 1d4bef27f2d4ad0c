// What every part of the page uses. Elements are only ever made from text nodes, so nothing
// that an agent wrote is parsed as markup.

/** @import {ComponentChildren} from 'preact' */
/** @import {Step, Task, View} from './types.js' */
import {createContext, h} from 'preact';
import {useContext, useState} from 'preact/hooks';
import {reason} from './api.js';

/** What the panel shows. @typedef {{task?: string, request?: string, agent?: string, terminal?: boolean}} Subject */

export const Page = createContext(/** @type {{view: View, stale?: string, open: (subject: Subject) => void, toast: (text: string) => void}} */ ({}));

/** The server's time, apart from Page so that its ticking redraws only the clocks. */
export const Clock = createContext(0);

/** @param {string} tag @param {string} className @param {ComponentChildren[]} children */
export function el(tag, className, ...children) {
  return h(tag, {class: className || undefined}, ...children);
}

/** @param {string} className @param {() => unknown} onClick @param {ComponentChildren[]} children */
export function button(className, onClick, ...children) {
  return h('button', {type: 'button', class: className || undefined, onClick}, ...children);
}

/**
 * A button that changes the project. It takes no second click of a double click, which may
 * have been aimed at what was there before, and keeps the focus while it is disabled.
 * @param {{class?: string, disabled?: boolean, act: () => unknown, children?: ComponentChildren}} props
 */
export function Action({class: className, disabled, act, children}) {
  const {stale} = useContext(Page);
  const off = disabled || Boolean(stale);
  const onClick = (/** @type {MouseEvent} */ event) => !off && event.detail < 2 && act();
  return h('button', {type: 'button', class: className, 'aria-disabled': off, onClick}, children);
}

/** @param {string} id @param {ComponentChildren} title @param {ComponentChildren[]} children */
export function section(id, title, ...children) {
  return h('section', {id, key: id, tabIndex: -1}, el('h2', '', title), ...children);
}

/** @param {ComponentChildren[]} items @param {string} empty what to say if there are none */
export function rows(items, empty) {
  return items.length > 0 ? el('div', 'rows', items) : el('p', 'empty', empty);
}

/** Returns a dot in a state's colour. @param {string} state */
export function dot(state) {
  return h('i', {class: 'dot', 'data-state': state});
}

/** Returns a task as its plan lists it. @param {Task} task */
export function nameOf(task) {
  return task.label ? `${task.label}. ${task.title}` : task.title;
}

/** @param {View} view */
export function runsInView(view) {
  return view.runsInView.flatMap((id) => view.runs.find((run) => run.id === id) ?? []);
}

/** @param {View} view */
export function tasksById(view) {
  return new Map([...view.runs.flatMap((run) => run.tasks), ...view.tasks].map((task) => [task.id, task]));
}

/** @param {number} n @param {string} noun */
export function count(n, noun) {
  return `${n} ${noun}${n === 1 ? '' : 's'}`;
}

/** @param {number} share */
export function percent(share) {
  return `${(100 * share).toFixed(2)}%`;
}

/** @param {number} ms */
export function duration(ms) {
  const s = Math.max(0, Math.floor(ms / 1000));
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m`;
  return s < 48 * 3600 ? `${Math.floor(s / 3600)}h ${Math.floor((s % 3600) / 60)}m` : `${Math.floor(s / 86400)}d`;
}

/** Says how long ago something was. @param {{since: string}} props */
export function Age({since}) {
  return h('time', {dateTime: since, title: new Date(since).toLocaleString()}, duration(useContext(Clock) - Date.parse(since)));
}

/** Commands to run, each with a button that copies it. @param {{steps: Step[]}} props */
export function Steps({steps}) {
  const {toast} = useContext(Page);
  const copy = (/** @type {string} */ text) => navigator.clipboard.writeText(text).then(() => toast('Copied.'), (error) => toast(reason(error)));
  return steps.map(({text, command}) => el('div', 'step', text && el('span', 'quiet', text),
    isWebAddress(command) ? link(command) : [el('code', '', command), button('link', () => copy(command), 'Copy')]));
}

/** @param {string} text */
function isWebAddress(text) {
  return /^https?:\/\/\S+$/.test(text);
}

/** Links to a pull request, unless its address could do more than open a page. @param {string} address */
export function link(address) {
  return isWebAddress(address) ? h('a', {href: address, target: '_blank', rel: 'noreferrer'}, address) : address;
}

/**
 * Returns words that have not been sent yet, which outlive their field and a reload.
 * @param {string} key
 * @returns {[string, (text: string) => void]}
 */
export function useDraft(key) {
  const [text, setText] = useState(() => draftOf(key));
  return [text, (text) => (sessionStorage.setItem(key, text), setText(text))];
}

/** @param {string} key */
export function draftOf(key) {
  return sessionStorage.getItem(key) ?? '';
}

/** Shows when the page is not live, and why. */
export function StaleNotice() {
  const {stale, view} = useContext(Page);
  const now = useContext(Clock);
  return stale && h('p', {class: 'stale-notice', role: 'alert'},
    el('b', '', view ? `Not live. This is how things stood at ${new Date(now).toLocaleTimeString()}.` : 'Not live.'), ' ', stale);
}
