// A diff, file by file.

/** @import {Change} from './types.js' */
import {h} from 'preact';
import {useState} from 'preact/hooks';
import {button, count, el} from './ui.js';

/** How many lines are unfolded at first, and how many more of one file are drawn at a time. */
const batch = 1500;

/** Spells out what would not show, or would reorder the text around it. @param {string} text */
function visible(text) {
  return text.replace(/\r$/, '␍').replace(/(?!\t)[\p{Cc}\p{Bidi_Control}]/gu, (c) => `⟨U+${c.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}⟩`);
}

/** @param {{added: number, removed: number}} size */
function sizeOf({added, removed}) {
  return el('span', 'size', el('span', 'ansi-2', `+${added}`), ' ', el('span', 'ansi-1', `−${removed}`));
}

/** @param {{changes: Change[]}} props */
export function Changes({changes}) {
  if (changes.length === 0) return el('p', 'quiet', 'It changes nothing.');
  const sum = (/** @type {'added' | 'removed'} */ side) => changes.reduce((n, change) => n + change[side], 0);
  let room = batch;
  return [
    el('p', 'quiet', `${count(changes.length, 'file')} `, sizeOf({added: sum('added'), removed: sum('removed')})),
    changes.map((change) => {
      const fits = change.added + change.removed <= room;
      if (fits) room -= change.added + change.removed;
      return h(File, {key: `${change.path} ${change.notes[0]}`, change, fits});
    }),
  ];
}

/** @param {{change: Change, fits: boolean}} props */
function File({change, fits}) {
  const [unfolded, setUnfolded] = useState(fits);
  const [most, setMost] = useState(batch);
  const lines = unfolded ? change.hunks.flatMap(linesOf) : [];
  return h('details', {class: 'file', open: unfolded, onToggle: (/** @type {Event} */ event) => setUnfolded(/** @type {HTMLDetailsElement} */ (event.target).open)},
    el('summary', 'bar wrap', el('code', '', visible(change.path)), change.notes.map((note) => el('span', 'tag plain', visible(note))), el('span', 'end', sizeOf(change))),
    lines.slice(0, most).map(({kind, before, after, text}) =>
      el('div', `line ${kind}`, el('span', 'number', before), el('span', 'number', after), el('code', '', visible(text)))),
    lines.length > most && button('more', () => setMost(most + batch), `Show more of the ${lines.length - most} lines that are left`));
}

/** @param {Change['hunks'][number]} hunk */
function linesOf(hunk) {
  let [before, after] = [hunk.old, hunk.new];
  return [
    {kind: 'hunk', before: '', after: '', text: hunk.header},
    ...hunk.lines.map((text) => ({
      kind: {'+': 'added', '-': 'removed'}[text[0]] ?? '', text, before: text[0] === '+' ? '' : before++, after: text[0] === '-' ? '' : after++,
    })),
  ];
}
