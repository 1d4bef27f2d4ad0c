// The drawer shows one agent's terminal or diff, and keeps it fresh while open.

/** @type {{agent: string, what: 'screen' | 'diff', text?: string} | undefined} */
let shown;

/** @param {string} agent @param {'screen' | 'diff'} what */
async function openDrawer(agent, what) {
  const drawer = /** @type {HTMLDialogElement} */ (byId('drawer'));
  const mine = (shown = {agent, what});
  byId('drawer-title').textContent = agent;
  byId('drawer-text').replaceChildren();
  for (const tab of /** @type {const} */ (['screen', 'diff'])) {
    Object.assign(byId(`show-${tab}`), {ariaPressed: String(tab === what), onclick: () => openDrawer(agent, tab)});
  }
  byId('close').onclick = () => drawer.close();
  drawer.onclick = (event) => event.target === drawer && drawer.close();
  if (!drawer.open) drawer.showModal();

  while (drawer.open && shown === mine) {
    const text = document.hidden ? shown.text : await call(route('agents', agent, what)).catch(reason);
    if (shown === mine && text !== shown.text) {
      shown.text = text;
      byId('drawer-text').replaceChildren(...(what === 'diff' ? diffLines(text) : [text || 'It has printed nothing.']));
    }
    await new Promise((resolve) => setTimeout(resolve, what === 'diff' ? 3000 : 700));
  }
}

/** @param {string} patch */
function diffLines(patch) {
  if (!patch) return ['It has changed nothing yet.'];
  const most = 5000;
  const lines = patch.trimEnd().split('\n');
  let inHeader = false;
  const drawn = lines.slice(0, most).map((line) => {
    inHeader = line.startsWith('diff ') || (inHeader && !line.startsWith('@@'));
    const kind = inHeader ? (line.startsWith('diff ') ? 'file' : 'meta') : {'+': 'added', '-': 'removed', '@': 'hunk'}[line[0]];
    return el('div', kind ?? '', line || ' ');
  });
  if (lines.length > most) drawn.push(el('div', 'meta', `${lines.length - most} more lines: see them with overstory diff`));
  return drawn;
}
