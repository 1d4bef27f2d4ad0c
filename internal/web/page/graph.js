// A plan as a graph: a task stands to the right of all that it waits for.

/** @typedef {{task: Task, after: Vertex[], above: Set<Vertex>, layer: number, x: number, y: number}} Vertex */

/**
 * Links tasks, and drops each edge that others imply: a last task that waits for
 * a hundred needs a line only from the ends of the chains.
 * @param {Task[]} tasks
 */
function vertices(tasks) {
  const tasksById = new Map(tasks.map((task) => [task.id, task]));
  /** @type {Map<Task, Vertex>} */
  const made = new Map();
  /** @param {Task} task @returns {Vertex} */
  const vertex = (task) => {
    let v = made.get(task);
    if (v) return v;
    made.set(task, (v = {task, after: [], above: new Set(), layer: 0, x: 0, y: 0}));
    const direct = (task.after ?? []).flatMap((id) => tasksById.get(id) ?? []).map(vertex);
    const implied = new Set(direct.flatMap((d) => [...d.above]));
    v.after = direct.filter((d) => !implied.has(d));
    v.above = new Set([...implied, ...direct]);
    v.layer = Math.max(-1, ...direct.map((d) => d.layer)) + 1;
    return v;
  };
  return tasks.map(vertex);
}

/**
 * Places vertices in columns, each near those that it waits for. A tall layer
 * takes several columns, and a large plan gets small boxes.
 * @param {Vertex[]} all
 * @param {number} room the width to fill
 */
function arrange(all, room) {
  const dense = all.length > 24;
  const [height, rowGap, columnGap, mostRows] = dense ? [24, 6, 26, 13] : [46, 10, 44, 6];
  const layers = [...Map.groupBy(all, (v) => v.layer)].sort(([a], [b]) => a - b).map(([, layer]) => layer);
  const linked = layers.length > 1;
  const folds = layers.map((layer) => Math.ceil(layer.length / (linked ? mostRows : Math.ceil(layer.length / Math.max(1, Math.floor(room / 220))))));
  const rows = layers.map((layer, i) => Math.ceil(layer.length / folds[i]));
  const columns = folds.reduce((a, b) => a + b, 0);
  const gaps = (layers.length - 1) * columnGap + (columns - layers.length) * rowGap;
  const width = Math.floor(Math.min(260, Math.max(dense ? 92 : 160, (room - gaps) / columns)));
  const pitch = height + rowGap;
  const tallest = Math.max(...rows);

  let left = 0;
  layers.forEach((layer, i) => {
    const pull = (/** @type {Vertex} */ v) => v.after.reduce((sum, a) => sum + a.y, 0) / (v.after.length || 1);
    layer.sort((a, b) => pull(a) - pull(b));
    layer.forEach((v, n) => {
      v.x = left + Math.floor(n / rows[i]) * (width + rowGap);
      v.y = ((tallest - rows[i]) / 2 + (n % rows[i])) * pitch;
    });
    left += folds[i] * (width + rowGap) - rowGap + columnGap;
  });
  return {dense, width, height, right: left - columnGap, bottom: tallest * pitch - rowGap};
}

/** @param {Task[]} tasks @param {number} room */
function graph(tasks, room) {
  const all = vertices(tasks);
  const {dense, width, height, right, bottom} = arrange(all, room);
  const svg = 'http://www.w3.org/2000/svg';
  const lines = document.createElementNS(svg, 'svg');
  const edges = all.flatMap((to) => to.after.map((from) => {
    const [x1, y1, x2, y2] = [from.x + width, from.y + height / 2, to.x, to.y + height / 2];
    const path = lines.appendChild(document.createElementNS(svg, 'path'));
    path.setAttribute('d', `M${x1},${y1} C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`);
    return {from, to, path};
  }));

  /** Fades all that neither leads to a vertex nor follows from it. @param {Vertex} [v] */
  const trace = (v) => {
    const related = (/** @type {Vertex} */ other) => !v || other === v || v.above.has(other) || other.above.has(v);
    all.forEach((other, i) => boxes[i].classList.toggle('faded', !related(other)));
    edges.forEach(({from, to, path}) => path.classList.toggle('faded', !related(from) || !related(to)));
  };
  const boxes = all.map((v) => {
    const box = taskBox(v.task, dense);
    Object.assign(box.style, {left: `${v.x}px`, top: `${v.y}px`, width: `${width}px`, height: `${height}px`});
    box.onmouseenter = box.onfocus = () => trace(v);
    box.onmouseleave = box.onblur = () => trace();
    return box;
  });
  const canvas = el('div', dense ? 'graph dense' : 'graph', lines, ...boxes);
  Object.assign(canvas.style, {width: `${right}px`, height: `${bottom}px`});
  return canvas;
}

/** @param {Task} task @param {boolean} dense */
function taskBox(task, dense) {
  const why = (task.detail ?? '').split('\n')[0];
  const about = [task.id, task.stage, why].filter(Boolean).join(' · ');
  const open = () => (task.agentName ? openDrawer(task.agentName, task.stage === 'working' ? 'screen' : 'diff') : toast(about));
  const box = button(`task ${task.stage}`, open, el('b', '', task.title), !dense && el('small', '', about));
  return Object.assign(box, {title: `${task.title}\n${about}`});
}

/** Draws each run, and then the tasks that belong to none. @param {View} view */
function drawPlans(view) {
  const others = {id: '', title: 'Tasks', plan: '', target: '', paused: false, tasks: view.tasks};
  const runs = [...view.runs, others].filter((run) => run.tasks.length > 0);
  const plans = byId('plans');
  list(plans, runs.map((run) => run.id), () => el('section', '', el('h2', ''), el('div', 'progress'), el('div', 'scroll')));

  runs.forEach((run, i) => {
    const [heading, progress, scroll] = /** @type {HTMLElement[]} */ ([...plans.children[i].children]);
    const stages = ['landed', 'landing', 'review', 'working', 'parked', 'stopped', 'held', 'ready', 'waiting']
      .map((stage) => ({stage, n: run.tasks.filter((task) => task.stage === stage).length}))
      .filter(({n}) => n > 0);
    heading.replaceChildren(
      run.plan || run.title,
      el('span', 'quiet', run.target && `→ ${run.target}`, run.paused && ' · paused'),
      el('span', 'legend', ...stages.flatMap(({stage, n}) => [el('i', stage), `${n} ${stage}`])));
    progress.replaceChildren(...stages.map(({stage, n}) => {
      const part = el('i', stage);
      part.style.flexGrow = String(n);
      return part;
    }));

    const first = scroll.children.length === 0;
    list(scroll, [{tasks: run.tasks, room: heading.clientWidth - 34}], ({tasks, room}) => graph(tasks, room));
    const front = /** @type {HTMLElement | null} */ (scroll.querySelector('.task:not(.landed)'));
    if (first && front) scroll.scrollLeft = front.offsetLeft - scroll.clientWidth / 3;
  });
}
