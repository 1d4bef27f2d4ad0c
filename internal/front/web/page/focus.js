// The keyboard's place on a page that changes under it.

/**
 * Keeps the focus from falling to the top of the page. An element that was only moved gets
 * it back, and one that has gone leaves it to the nearest around it that can take it.
 */
export function keepFocus() {
  /** @type {EventTarget[]} */
  let path = [];
  addEventListener('focusin', (event) => (path = event.composedPath()));
  addEventListener('pointerdown', () => (path = []));
  new MutationObserver(() => {
    if (document.activeElement !== document.body || path.length === 0) return;
    const heir = path.find((e, i) => e instanceof HTMLElement && e.isConnected && (i === 0 || e.hasAttribute('tabindex')));
    /** @type {HTMLElement | null} */ (heir ?? document.querySelector('main'))?.focus({preventScroll: true});
  }).observe(document.body, {childList: true, subtree: true});
}

/**
 * Moves the focus among the rows of a list by the arrow keys, Home and End, so that a long
 * one is a single stop for Tab.
 * @param {KeyboardEvent} event on the list
 */
export function walkRows(event) {
  const all = [.../** @type {HTMLElement} */ (event.currentTarget).querySelectorAll('button')];
  const at = all.findIndex((row) => row === event.target);
  const next = {ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10, Home: 0, End: all.length}[event.key];
  if (next === undefined) return;
  event.preventDefault();
  all[Math.max(0, Math.min(all.length - 1, next))]?.focus();
}
