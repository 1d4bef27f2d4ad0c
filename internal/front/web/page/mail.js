// Threads of mail, and replies.

/** @import {Message} from './types.js' */
import {h} from 'preact';
import {useContext, useRef, useState} from 'preact/hooks';
import {post, reason, route} from './api.js';
import {Action, Age, Page, el, rows, section, useDraft} from './ui.js';

/** The sender of the program's own mail, who reads none. */
const program = 'overstory';

/**
 * A reply to a message. Its draft goes by the thread, if there is one, which may grow meanwhile.
 * @param {{message: string, to: string, thread?: string}} props
 */
export function Reply({message, to, thread}) {
  const {toast, stale} = useContext(Page);
  const [text, setText] = useDraft(thread ?? message);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState('');
  const field = useRef(/** @type {HTMLTextAreaElement | null} */ (null));

  async function send() {
    if (busy || stale) return;
    if (!text.trim()) return field.current?.focus();
    setBusy(true);
    try {
      const {message: said, warning} = await post(route('mail', message, 'reply'), {text});
      markRead(message);
      toast(`${said} ${warning}`);
      setText('');
      setError('');
      field.current?.focus();
    } catch (error) {
      setError(reason(error));
    }
    setBusy(false);
  }

  const label = to === program ? 'Mark as answered' : `Reply to ${to}`;
  return el('div', 'composer',
    h('textarea', {
      ref: field, value: text, rows: text.split('\n').length, readOnly: busy, placeholder: 'Your reply. Ctrl-Enter sends it.', 'aria-label': label,
      onInput: () => setText(field.current?.value ?? ''),
      onKeyDown: (/** @type {KeyboardEvent} */ event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && send(),
    }),
    h(Action, {class: 'primary', disabled: busy, act: send}, label),
    error && h('p', {class: 'error', role: 'alert'}, error));
}

/** The server leaves another's mail as it is. If this fails, the message only stays unread. @param {string} id */
function markRead(id) {
  post(route('mail', id, 'read'), {}).catch(() => {});
}

export function Mail() {
  const {view} = useContext(Page);
  return section('mail', 'Mail', rows(view.threads.map((thread) => h(Thread, {key: thread[0].id, thread})), 'No mail.'));
}

/** @param {{thread: Message[]}} props */
function Thread({thread}) {
  const {view} = useContext(Page);
  const [unfolded, setUnfolded] = useState(false);
  const [first, last] = [thread[0], thread[thread.length - 1]];
  const unread = thread.slice(thread.findLastIndex((m) => m.from === view.me) + 1).filter((m) => m.to === view.me && !m.read);
  const who = (/** @type {string} */ address) => (address === view.me ? 'you' : address);
  const onToggle = (/** @type {Event} */ event) => {
    setUnfolded(/** @type {HTMLDetailsElement} */ (event.target).open);
    for (const m of unread) markRead(m.id);
  };
  return h('details', {class: unread.length > 0 ? 'unread' : undefined, onToggle},
    el('summary', 'row',
      el('span', 'quiet', `${who(first.from)} → ${who(first.to)}`), el('span', 'grow cut', first.subject),
      thread.length > 1 && el('span', 'tag plain', thread.length), h(Age, {since: last.createdAt})),
    unfolded && [
      thread.map((m) => el('div', 'message', el('div', 'bar', el('b', '', `${who(m.from)} → ${who(m.to)}`), h(Age, {since: m.createdAt})), el('pre', 'prose', m.body))),
      view.replyTo[last.id] !== program && h(Reply, {message: last.id, to: view.replyTo[last.id], thread: first.id}),
    ]);
}
