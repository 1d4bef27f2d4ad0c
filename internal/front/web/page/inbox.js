// What needs a person, and mail.

/** Unsent words by address, which outlive an element that is drawn again. @type {Map<string, string>} */
const drafts = new Map();

/**
 * Returns a field whose words are posted by Enter, or by the last of the buttons.
 * @param {string} prompt
 * @param {{label: string, said: string, address: string, optional?: boolean}[]} actions
 */
function composer(prompt, ...actions) {
  const key = actions[0].address;
  const field = Object.assign(el('input', ''), {placeholder: prompt, ariaLabel: prompt, value: drafts.get(key) ?? ''});
  field.oninput = () => drafts.set(key, field.value);
  const buttons = actions.map(({label, said, address, optional}, i) => button(i === actions.length - 1 ? 'primary' : '', async () => {
    if (!optional && !field.value.trim()) return field.focus();
    form.disabled = true;
    try {
      toast((await call(address, field.value)).warning || said);
      drafts.delete(key);
      field.value = '';
    } catch (error) {
      toast(reason(error));
    }
    form.disabled = false;
  }, label));
  // Where there is a choice, Enter must not make it.
  field.onkeydown = (event) => void (event.key === 'Enter' && !event.isComposing && buttons.length === 1 && buttons[0].click());
  const form = el('fieldset', '', field, ...buttons);
  return form;
}

/** @param {string} id */
function replyTo(id) {
  return composer('Your reply', {label: 'Reply', said: 'Sent.', address: route('mail', id, 'reply')});
}

/** @param {Need} need */
function needCard(need) {
  const {messageId, requestId, agentName} = need;
  let next;
  if (messageId) {
    next = replyTo(messageId);
  } else if (requestId) {
    next = composer('A comment, or the reason to reject',
      {label: 'Reject', said: 'Rejected.', address: route('requests', requestId, 'reject')},
      {label: 'Accept', said: 'Accepted.', address: route('requests', requestId, 'accept'), optional: true});
  } else {
    const copy = () => navigator.clipboard.writeText(need.command).then(() => toast('Copied.'), (error) => toast(reason(error)));
    next = el('fieldset', '', el('code', '', need.command), button('', copy, 'Copy'));
  }
  const detail = need.detail && !need.text.includes(need.detail) && el('pre', '', need.detail);
  return el('article', `need ${need.kind}`,
    el('div', 'bar', el('span', 'tag', need.kind), el('b', '', need.subject), need.since && age(need.since),
      agentName && button('link', () => openDrawer(agentName, 'screen'), 'Terminal'),
      agentName && button('link', () => openDrawer(agentName, 'diff'), 'Diff')),
    el('p', '', need.text), detail, next);
}

/** The threads that are unfolded, by their first message. @type {Set<string>} */
const unfolded = new Set();

/** @param {Message[]} thread */
function threadRow(thread) {
  const [first, last] = [thread[0], thread[thread.length - 1]];
  const row = el('details', thread.some((m) => !m.read) ? 'unread' : '',
    el('summary', 'row',
      el('span', 'who', `${first.from} → ${first.to}`),
      el('span', 'grow', first.subject),
      thread.length > 1 && el('span', 'tag', String(thread.length)),
      age(last.createdAt)),
    ...thread.map((m) => el('div', 'message', el('div', 'bar', el('b', '', m.from), el('span', 'quiet', m.type), age(m.createdAt)), el('pre', '', m.body))),
    replyTo(last.id));
  row.open = unfolded.has(first.id);
  row.ontoggle = () => (row.open ? unfolded.add(first.id) : unfolded.delete(first.id));
  return row;
}
