// A plan as a graph: a task stands to the right of all that it waits for.

/** @typedef {{task?: Task, after: Vertex[], above: Set<Vertex>, layer: number, x: number, y: number}} Vertex */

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
 * Gives each line that would pass behind a box a lane of its own through that
 * layer: a vertex without a task, which the lines from one vertex share.
 * @param {Vertex[]} all
 */
function lanes(all) {
  /** @type {Vertex[]} */
  const made = [];
  for (const to of all) {
    to.after = to.after.map((from) => {
      while (from.layer < to.layer - 1) {
        const known = made.find((lane) => lane.after[0] === from);
        from = known ?? {after: [from], above: new Set([from, ...from.above]), layer: from.layer + 1, x: 0, y: 0};
        if (!known) made.push(from);
      }
      for (let lane = from; !lane.task; lane = lane.after[0]) {
        for (const later of all) if (later === to || later.above.has(to)) later.above.add(lane);
      }
      return from;
    });
  }
  return made;
}

/**
 * Places vertices in columns, each near those that it waits for, with y at its
 * middle. A tall layer takes several columns.
 * @param {Vertex[]} all
 * @param {number} room the width to fill
 * @param {boolean} dense
 */
function arrange(all, room, dense) {
  const [height, gap, layerGap, least] = dense ? [34, 6, 26, 92] : [46, 10, 48, 160];
  const layers = [...Map.groupBy(all, (v) => v.layer)].sort(([a], [b]) => a - b).map(([, layer]) => layer);
  const mostRows = layers.length > 1 ? 13 : Math.ceil(all.length / Math.max(1, Math.floor(room / 220)));
  const folds = layers.map((layer) => Math.ceil(layer.filter((v) => v.task).length / mostRows));
  const columns = folds.reduce((a, b) => a + b, 0);
  const gaps = (layers.length - 1) * layerGap + (columns - layers.length) * gap;
  const width = Math.floor(Math.min(280, Math.max(least, (room - gaps) / columns)));
  const size = (/** @type {Vertex} */ v) => (v.task ? height : 0) + gap;
  const pull = (/** @type {Vertex} */ v) => v.after.reduce((sum, a) => sum + a.y, 0) / (v.after.length || 1);

  let [left, tallest] = [0, 0];
  layers.forEach((layer, i) => {
    layer.sort((a, b) => pull(a) - pull(b));
    for (let fold = folds[i]; fold > 0; fold--) {
      const column = layer.splice(0, Math.ceil(layer.length / fold));
      let top = -column.reduce((sum, v) => sum + size(v), 0) / 2;
      for (const v of column) [v.x, v.y, top] = [left, top + size(v) / 2, top + size(v)];
      [left, tallest] = [left + width + gap, Math.max(tallest, 2 * top - gap)];
    }
    left += layerGap - gap;
  });
  for (const v of all) v.y += tallest / 2;
  return {width, height, right: left - layerGap, bottom: tallest};
}

/** A large plan gets small boxes. @param {Task[]} tasks @param {number} room */
function graph(tasks, room) {
  const dense = tasks.length > 24;
  const all = vertices(tasks);
  const passing = dense ? [] : lanes(all);
  const {width, height, right, bottom} = arrange([...all, ...passing], room, dense);
  const svg = 'http://www.w3.org/2000/svg';
  const lines = document.createElementNS(svg, 'svg');
  const edges = [...all, ...passing].flatMap((to) => to.after.map((from) => {
    const [start, middle] = [from.x + width, (from.x + width + to.x) / 2];
    const path = lines.appendChild(document.createElementNS(svg, 'path'));
    path.setAttribute('d', `M${start},${from.y} C${middle},${from.y} ${middle},${to.y} ${to.x},${to.y} h${to.task ? 0 : width}`);
    return {from, to, path};
  }));

  /** Fades all that neither leads to a vertex nor follows from it. @param {Vertex} [v] */
  const trace = (v) => {
    const related = (/** @type {Vertex} */ other) => !v || other === v || v.above.has(other) || other.above.has(v);
    all.forEach((other, i) => boxes[i].classList.toggle('faded', !related(other)));
    edges.forEach(({from, to, path}) => path.classList.toggle('faded', !related(from) || !related(to)));
  };
  const boxes = all.map((v, i) => {
    const box = taskBox(tasks[i], dense);
    Object.assign(box.style, {left: `${v.x}px`, top: `${v.y - height / 2}px`, width: `${width}px`, height: `${height}px`});
    box.onmouseenter = box.onfocus = () => trace(v);
    box.onmouseleave = box.onblur = () => trace();
    return box;
  });
  const canvas = el('div', dense ? 'graph dense' : 'graph', lines, ...boxes);
  Object.assign(canvas.style, {width: `${right}px`, height: `${bottom}px`});
  return canvas;
}

/** Returns a task as its plan lists it. @param {Task} task */
function nameOf(task) {
  return task.label ? `${task.label}. ${task.title}` : task.title;
}

/** @param {Task} task @param {boolean} dense */
function taskBox(task, dense) {
  const why = (task.detail ?? '').split('\n')[0];
  const about = [task.id, task.stage, why].filter(Boolean).join(' · ');
  const open = () => (task.agentName ? openDrawer(task.agentName, task.stage === 'working' ? 'screen' : 'diff') : toast(about));
  const box = button(`task ${task.stage}`, open, el('b', '', nameOf(task)), !dense && el('small', '', about));
  return Object.assign(box, {title: `${nameOf(task)}\n${about}`});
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
