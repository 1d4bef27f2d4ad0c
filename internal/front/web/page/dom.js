// Elements are only ever made here, from text nodes, so nothing that an agent
// wrote is parsed as markup.

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} className
 * @param {(Node | string | false | undefined)[]} children
 */
function el(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} className @param {() => unknown} click @param {(Node | string | false)[]} children */
function button(className, click, ...children) {
  return Object.assign(el('button', className, ...children), {type: 'button', onclick: click});
}

/** What each element that list made was made from. @type {WeakMap<Element, string>} */
const sources = new WeakMap();

/**
 * Makes parent show items. An item that has not changed keeps its element, and
 * with it its focus, its selection and what was typed into it.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw
 */
function list(parent, items, draw) {
  const old = new Map([...parent.children].map((child) => [sources.get(child), child]));
  const wanted = items.map((item) => {
    const source = JSON.stringify(item);
    const element = old.get(source) ?? draw(item);
    old.delete(source);
    sources.set(element, source);
    return element;
  });
  [...parent.children].filter((child) => !wanted.includes(child)).forEach((child) => child.remove());
  wanted.forEach((element, i) => {
    if (parent.children[i] !== element) parent.insertBefore(element, parent.children[i] ?? null);
  });
}

/** @param {number} ms */
function duration(ms) {
  const s = Math.max(0, Math.floor(ms / 1000));
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m`;
  return s < 48 * 3600 ? `${Math.floor(s / 3600)}h` : `${Math.floor(s / 86400)}d`;
}

/** Returns an element that says how long ago something was. @param {string} when */
function age(when) {
  const time = el('time', '', duration(Date.now() - Date.parse(when)));
  return Object.assign(time, {dateTime: when, title: new Date(when).toLocaleString()});
}

function refreshAges() {
  for (const time of document.querySelectorAll('time')) {
    const text = duration(Date.now() - Date.parse(time.dateTime));
    if (time.textContent !== text) time.textContent = text;
  }
}

/** @param {number} n @param {string} noun */
function count(n, noun) {
  return `${n} ${noun}${n === 1 ? '' : 's'}`;
}

/** @param {number} share */
function percent(share) {
  return `${(100 * share).toFixed(2)}%`;
}

let toastTimer = 0;

/** @param {string} text */
function toast(text) {
  const box = Object.assign(byId('toast'), {textContent: text, hidden: false});
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), 3000 + 40 * text.length);
}
