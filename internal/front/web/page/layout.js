// Where the boxes and lines of a plan go. A task stands to the right of all that it waits for.

/** @import {Task} from './types.js' */
import {Graph, layout} from '@dagrejs/dagre';

export const boxWidth = 224;
const [columnGap, rowGap] = [48, 10];

/**
 * @typedef {{above: Map<string, Set<string>>, edges: {from: string, to: string}[]}} Order
 * @typedef {{x: number, y: number, height: number}} Box its centre, and its height
 * @typedef {{width: number, height: number, boxes: Map<string, Box>, lines: {from: string, to: string, path: string}[]}} Drawing
 */

/**
 * Returns all that each task waits for, however indirectly, and the edges that no others
 * imply: a last task that waits for a hundred needs a line only from the ends of the chains.
 * @param {Task[]} tasks
 * @returns {Order}
 */
export function orderOf(tasks) {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  /** @type {Order} */
  const {above, edges} = {above: new Map(), edges: []};
  /** @param {string} id @returns {Set<string>} */
  const visit = (id) => {
    let all = above.get(id);
    if (all) return all;
    const direct = (byId.get(id)?.after ?? []).filter((other) => byId.has(other));
    all = new Set(direct.flatMap((other) => [...visit(other)]));
    for (const from of direct) {
      if (!all.has(from)) edges.push({from, to: id});
      all.add(from);
    }
    above.set(id, all);
    return all;
  };
  for (const task of tasks) visit(task.id);
  return {above, edges};
}

/**
 * Lays out boxes of these heights. Those that no line touches fill a grid below the rest.
 * @param {Map<string, number>} heights by task
 * @param {Order['edges']} edges
 * @returns {Drawing}
 */
export function draw(heights, edges) {
  const linked = new Set(edges.flatMap(({from, to}) => [from, to]));
  const graph = new Graph();
  // Laid out backwards, each task goes in the first column that it could start in, and a
  // column keeps to the plan's order where no lines cross for it.
  graph.setGraph({rankdir: 'RL', ranker: 'longest-path', ranksep: columnGap, nodesep: rowGap, edgesep: rowGap});
  for (const [id, height] of [...heights].reverse()) if (linked.has(id)) graph.setNode(id, {width: boxWidth, height});
  for (const {from, to} of edges.toReversed()) graph.setEdge(to, from, {});
  if (linked.size > 0) layout(graph);

  /** @type {Drawing['boxes']} */
  const boxes = new Map([...linked].map((id) => [id, graph.node(id)]));
  const lines = edges.map(({from, to}) => ({from, to, path: pathOf(graph.node(from), graph.edge(to, from).points.toReversed(), graph.node(to))}));
  let {width = 0, height = 0} = graph.graph();

  const loose = [...heights].filter(([id]) => !linked.has(id));
  const columns = Math.max(4, Math.round(width / (boxWidth + columnGap)), Math.round(Math.sqrt(loose.length / 3)));
  const pitch = boxWidth + (linked.size > 0 ? columnGap : rowGap);
  for (let first = 0; first < loose.length; first += columns) {
    const [row, top] = [loose.slice(first, first + columns), height && height + rowGap];
    row.forEach(([id, tall], column) => {
      boxes.set(id, {x: column * pitch + boxWidth / 2, y: top + tall / 2, height: tall});
      [width, height] = [Math.max(width, column * pitch + boxWidth), Math.max(height, top + tall)];
    });
  }
  return {width, height, boxes, lines};
}

/**
 * Returns a line that runs level through each column, in the lane that the layout has kept
 * free there, and bends only between columns. So it passes behind no box.
 * @param {Box} from
 * @param {{x: number, y: number}[]} points between its ends, they alternate between gaps and columns
 * @param {Box} to
 */
function pathOf(from, points, to) {
  const lanes = points.slice(1, -1).filter((_, i) => i % 2 === 1);
  let [x, y] = [from.x + boxWidth / 2, from.y];
  let path = `M${x},${y}`;
  for (const stop of [...lanes, to]) {
    const left = stop.x - boxWidth / 2;
    path += ` C${(x + left) / 2},${y} ${(x + left) / 2},${stop.y} ${left},${stop.y}${stop === to ? '' : ` h${boxWidth}`}`;
    [x, y] = [left + boxWidth, stop.y];
  }
  return path;
}
