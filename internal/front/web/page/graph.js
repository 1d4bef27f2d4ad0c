// A plan as a graph that can be zoomed, dragged, and walked with the arrow keys.

/** @import {Task} from './types.js' */
/** @import {Drawing} from './layout.js' */
import {h} from 'preact';
import {useContext, useLayoutEffect, useMemo, useRef, useState} from 'preact/hooks';
import {boxWidth, draw, orderOf} from './layout.js';
import {Page, button, el, nameOf} from './ui.js';

const [margin, tallest] = [16, 540];

/** Returns the task to watch: one that is under way or, failing that, the next. @param {Task[]} tasks */
export function frontOf(tasks) {
  const stages = ['working', 'landing', 'review', 'parked', 'stopped', 'ready'];
  return stages.flatMap((stage) => tasks.find((task) => task.stage === stage) ?? [])[0];
}

/**
 * @param {{tasks: Task[], matches: Set<string>, selected?: string, select: (id?: string) => void}} props
 *   With no task selected, it follows the work.
 */
export function PlanGraph({tasks, matches, selected, select}) {
  const {open} = useContext(Page);
  const frame = useRef(/** @type {HTMLDivElement} */ ({}));
  const [drawing, setDrawing] = useState(/** @type {Drawing | undefined} */ (undefined));
  const [zoom, setZoom] = useState(1);
  const [room, setRoom] = useState(0);
  const [following, setFollowing] = useState(true);
  const [hovered, setHovered] = useState('');
  const shape = JSON.stringify(tasks.map((task) => [task.id, nameOf(task), task.after]));
  const order = useMemo(() => orderOf(tasks), [shape]);
  const boxes = () => /** @type {HTMLElement[]} */ ([...frame.current.querySelectorAll('.task')]);
  const zoomToFit = (/** @type {Drawing} */ {width}) => Math.min(1, (frame.current.clientWidth - 2 * margin) / width);

  // The boxes are measured first, so that each is as tall as its title needs.
  useLayoutEffect(() => {
    const drawn = draw(new Map(boxes().map((box) => [box.dataset.id ?? '', box.offsetHeight])), order.edges);
    if (!drawing) setZoom(zoomToFit(drawn) >= 0.75 ? zoomToFit(drawn) : 0.85);
    setDrawing(drawn);
  }, [shape]);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{borderBoxSize}]) => setRoom(borderBoxSize[0].inlineSize));
    observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);

  const watched = selected ?? (following ? frontOf(tasks)?.id : undefined);
  const pressed = useRef(false); // a box must not move from under a click
  useLayoutEffect(() => {
    const box = drawing?.boxes.get(watched ?? '');
    const {clientWidth, clientHeight} = frame.current;
    if (box && !pressed.current) frame.current.scrollTo(margin + box.x * zoom - clientWidth / 2, margin + box.y * zoom - clientHeight / 2);
  }, [watched, drawing, following, room]);

  // Zooming keeps one point of the frame still.
  const anchor = useRef(/** @type {(() => void) | undefined} */ (undefined));
  useLayoutEffect(() => anchor.current?.(), [zoom]);
  const zoomTo = (/** @type {number} */ wanted, x = frame.current.clientWidth / 2, y = frame.current.clientHeight / 2) => {
    const [next, {scrollLeft, scrollTop}] = [Math.max(0.05, Math.min(2, wanted)), frame.current];
    anchor.current = () => frame.current.scrollTo(((scrollLeft + x - margin) * next) / zoom - x + margin, ((scrollTop + y - margin) * next) / zoom - y + margin);
    setZoom(next);
  };
  const fit = () => drawing && zoomTo(Math.min(zoomToFit(drawing), (frame.current.clientHeight - 2 * margin) / drawing.height));

  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => {
    const zooming = {'+': () => zoomTo(zoom * 1.25), '=': () => zoomTo(zoom * 1.25), '-': () => zoomTo(zoom / 1.25), 0: fit}[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(zooming || event.key.startsWith('Arrow'))) return;
    event.preventDefault();
    zooming?.();
    const next = drawing && neighbour(drawing, /** @type {HTMLElement} */ (event.target).dataset.id ?? '', event.key);
    boxes().find((box) => box.dataset.id === next)?.focus();
  };
  /** @param {WheelEvent} event */
  const onWheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const {left, top} = frame.current.getBoundingClientRect();
    zoomTo(zoom * Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
  };
  /** @param {PointerEvent} event */
  const onPointerDown = (event) => {
    pressed.current = true;
    for (const end of ['pointerup', 'pointercancel']) addEventListener(end, () => (pressed.current = false), {once: true});
    if (/** @type {Element} */ (event.target).closest('.task')) return;
    setFollowing(false);
    select(undefined);
    if (event.pointerType === 'mouse' && event.target !== frame.current) frame.current.setPointerCapture(event.pointerId);
  };
  /** @param {PointerEvent} event */
  const onPointerMove = (event) => frame.current.hasPointerCapture(event.pointerId) && frame.current.scrollBy(-event.movementX, -event.movementY);

  const traced = hovered || selected;
  const isLit = (/** @type {string} */ id) => (traced ? id === traced || order.above.get(traced)?.has(id) || order.above.get(id)?.has(traced) : matches.has(id));
  const tabStop = selected ?? (frontOf(tasks) ?? tasks[0]).id;
  const {width = 0, height = 0} = drawing ?? {};
  const needsTools = zoom !== 1 || width + 2 * margin > room || height + 2 * margin > tallest;

  return el('div', 'graph',
    h('div', {
      ref: frame, class: 'frame', style: {maxHeight: `${tallest}px`},
      role: 'group', 'aria-label': 'Graph of the plan', tabIndex: -1, onKeyDown, onWheel, onPointerDown, onPointerMove,
    },
      h('div', {class: 'paper', style: {width: `${width * zoom + 2 * margin}px`, height: `${height * zoom + 2 * margin}px`}},
        h('div', {class: 'ink', style: {width: `${width}px`, height: `${height}px`, scale: String(zoom), left: `${margin}px`, top: `${margin}px`}},
          h('svg', {'aria-hidden': true}, drawing?.lines.map(({from, to, path}) =>
            h('path', {d: path, class: isLit(from) && isLit(to) ? traced && 'traced' : 'faded'}))),
          tasks.map((task) => {
            const box = drawing?.boxes.get(task.id);
            return h('button', {
              key: task.id, class: isLit(task.id) ? 'task' : 'task faded', 'data-id': task.id, 'data-state': task.stage, title: task.detail,
              'aria-current': task.id === selected, tabIndex: task.id === tabStop ? 0 : -1,
              style: {width: `${boxWidth}px`, left: box && `${box.x - boxWidth / 2}px`, top: box && `${box.y - box.height / 2}px`},
              onClick: () => open({task: task.id}), onFocus: () => select(task.id), onMouseEnter: () => setHovered(task.id), onMouseLeave: () => setHovered(''),
            }, el('b', '', nameOf(task)), el('small', 'cut', aboutTask(task)));
          })))),
    needsTools && el('div', 'tools',
      h('button', {'aria-pressed': following && !selected, title: 'Keep the work that is under way in view', onClick: () => (setFollowing(!following || Boolean(selected)), select(undefined))}, 'Follow'),
      button('', fit, 'Fit'),
      h('button', {'aria-label': 'Zoom out', onClick: () => zoomTo(zoom / 1.25)}, '−'),
      h('button', {'aria-label': 'Zoom in', onClick: () => zoomTo(zoom * 1.25)}, '+')));
}

/** @param {Task} task */
export function aboutTask(task) {
  return [task.id, task.stage, task.agentName].filter(Boolean).join(' · ');
}

/**
 * Returns the task that an arrow key leads to: along a line to the left or right, and within
 * the column up or down.
 * @param {Drawing} drawing @param {string} id @param {string} key
 */
function neighbour({boxes, lines}, id, key) {
  const here = boxes.get(id);
  if (!here) return undefined;
  const inLine = (/** @type {number} */ dx, /** @type {number} */ dy) => [...boxes]
    .filter(([, box]) => Math.sign(Math.round(box.x - here.x)) === dx && (dx !== 0 || Math.sign(box.y - here.y) === dy)).map(([other]) => other);
  const along = (/** @type {string[]} */ ends, /** @type {number} */ dx) => (ends.length > 0 ? ends : inLine(dx, 0));
  const choices = {
    ArrowLeft: along(lines.filter((line) => line.to === id).map((line) => line.from), -1),
    ArrowRight: along(lines.filter((line) => line.from === id).map((line) => line.to), 1),
    ArrowUp: inLine(0, -1),
    ArrowDown: inLine(0, 1),
  }[key];
  const distance = (/** @type {string} */ other) => Math.hypot((boxes.get(other)?.x ?? 0) - here.x, (boxes.get(other)?.y ?? 0) - here.y);
  return choices?.sort((a, b) => distance(a) - distance(b))[0];
}
