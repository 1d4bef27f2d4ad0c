// What programs print, as a terminal would show it. xterm.js reads the escape sequences, and
// its cells are drawn here as text.

/** @import {IBufferCell} from '@xterm/headless' */
/** @import {ComponentChildren} from 'preact' */
import {Terminal} from '@xterm/headless';
import {h} from 'preact';
import {useEffect, useLayoutEffect, useRef, useState} from 'preact/hooks';
import {route, useResource} from './api.js';
import {el} from './ui.js';

/** Returns the classes of a cell. The sixteen named colours take the page's palette, and others none. @param {IBufferCell} cell */
function classesOf(cell) {
  const named = cell.isFgPalette() && cell.getFgColor() < 16;
  return [named && `ansi-${cell.getFgColor() % 8}`, cell.isBold() && 'bold', cell.isDim() && 'quiet'].filter(Boolean).join(' ');
}

/** @param {string} text @returns {Promise<ComponentChildren[]>} */
async function emulate(text) {
  const terminal = new Terminal({cols: 240, rows: 50, scrollback: 2000, convertEol: true, allowProposedApi: true, logLevel: 'off'});
  await new Promise((resolve) => terminal.write(text, () => resolve(undefined)));
  const buffer = terminal.buffer.active;
  const runs = [{classes: '', text: ''}];
  for (let y = 0; y < buffer.length; y++) {
    const line = buffer.getLine(y);
    if (y > 0 && !line?.isWrapped) runs[runs.length - 1].text += '\n';
    const cells = Array.from({length: line?.length ?? 0}, (_, x) => line?.getCell(x) ?? []).flat();
    for (const cell of cells.slice(0, cells.findLastIndex((cell) => cell.getChars()) + 1).filter((cell) => cell.getWidth() > 0)) {
      const classes = classesOf(cell);
      if (classes !== runs[runs.length - 1].classes) runs.push({classes, text: ''});
      runs[runs.length - 1].text += cell.getChars() || ' ';
    }
  }
  terminal.dispose();
  return runs.map(({classes, text}, i) => el('span', classes, i === runs.length - 1 ? text.trimEnd() : text));
}

/**
 * With tail, it opens at its end, and stays there as it grows unless it is scrolled away.
 * @param {{text: string, tail?: boolean}} props
 */
export function Output({text, tail}) {
  const [drawn, setDrawn] = useState(/** @type {ComponentChildren[]} */ ([]));
  const box = useRef(/** @type {HTMLPreElement} */ ({}));
  const atEnd = useRef(true);
  useEffect(() => {
    let wanted = true;
    emulate(text).then((runs) => wanted && setDrawn(runs));
    return () => void (wanted = false);
  }, [text]);
  useLayoutEffect(() => {
    if (tail && atEnd.current) box.current.scrollTop = box.current.scrollHeight;
  }, [drawn]);
  const onScroll = () => (atEnd.current = box.current.scrollHeight - box.current.scrollTop - box.current.clientHeight < 8);
  return h('pre', {ref: box, class: tail ? 'output terminal' : 'output', tabIndex: tail ? 0 : undefined, onScroll}, drawn);
}

/** @param {{agent: string}} props */
export function AgentTerminal({agent}) {
  const {value, error} = useResource(route('agents', agent, 'screen'), (/** @type {string} */ _) => 700);
  if (value === undefined) return error && el('p', 'error', error);
  // A full-screen program leaves a gap above its prompt, which would push its words out of sight.
  return h(Output, {text: value.replace(/\n{4,}/g, '\n\n\n') || 'It has printed nothing.', tail: true});
}
