// A run's tasks: a graph if they are few, with a list beside it if they are many, and the
// list first on a narrow screen.

/** @import {Run, Task} from './types.js' */
import {h} from 'preact';
import {useContext, useEffect, useLayoutEffect, useRef, useState} from 'preact/hooks';
import {walkRows} from './focus.js';
import {PlanGraph, aboutTask, frontOf} from './graph.js';
import {Page, dot, el, nameOf, percent} from './ui.js';

const stages = ['parked', 'review', 'stopped', 'working', 'landing', 'ready', 'waiting', 'held', 'landed', 'skipped', 'cancelled'];
const fewTasks = 20;

function useNarrow() {
  const [query] = useState(() => matchMedia('(max-width: 760px)'));
  const [narrow, setNarrow] = useState(query.matches);
  useEffect(() => {
    query.onchange = () => setNarrow(query.matches);
    return () => void (query.onchange = null);
  }, []);
  return narrow;
}

/** Reports whether a task has each word of a search. A number is a whole label or id. @param {Task} task @param {string} search */
export function isFound(task, search) {
  const text = `${nameOf(task)} ${aboutTask(task)}`.toLowerCase();
  return search.toLowerCase().split(/\s+/).every((word) =>
    (/^(t-)?\d+$/.test(word) ? word === task.id || nameOf(task).split(/\D+/).includes(word) : text.includes(word)));
}

/** @param {{run: Run}} props */
export function Plan({run}) {
  const {tasks} = run;
  const [search, setSearch] = useState('');
  const [filter, setFilter] = useState('');
  const [chosen, select] = useState(/** @type {string | undefined} */ (undefined));
  const [narrow, many] = [useNarrow(), tasks.length > fewTasks];
  const selected = tasks.find((task) => task.id === chosen)?.id;
  const byStage = Map.groupBy(tasks, (task) => task.stage);
  const found = tasks.filter((task) => (!filter || task.stage === filter) && isFound(task, search));
  const landed = byStage.get('landed')?.length ?? 0;

  return h('section', {class: many ? 'plan many' : 'plan', tabIndex: -1},
    el('h2', '', run.plan || run.title, el('span', 'quiet', run.target && `→ ${run.target} · `, `${landed} of ${tasks.length} landed`),
      el('span', 'filters', stages.map((stage) => (byStage.has(stage) || stage === filter) && h('button', {
        key: stage, 'aria-pressed': stage === filter, onClick: () => (setFilter(stage === filter ? '' : stage), select(undefined)),
      }, dot(stage), `${byStage.get(stage)?.length ?? 0} ${stage}`)))),
    h('div', {class: 'meter', role: 'progressbar', 'aria-label': 'Landed', 'aria-valuenow': landed, 'aria-valuemax': tasks.length},
      h('i', {style: {width: percent(landed / tasks.length)}})),
    el('div', 'views',
      (many || narrow) && el('div', 'list',
        many && h(Search, {search, setSearch: (text) => (setSearch(text), select(undefined))}),
        h(TaskList, {tasks: found, selected, select, besideGraph: !narrow})),
      (many || !narrow) && h(PlanGraph, {tasks, matches: new Set(found.map((task) => task.id)), selected, select})));
}

/** @param {{search: string, setSearch: (text: string) => void}} props */
export function Search({search, setSearch}) {
  return h('input', {
    type: 'search', value: search, placeholder: 'Search by title, label, id or agent', 'aria-label': 'Search the tasks',
    onInput: (/** @type {Event} */ event) => setSearch(/** @type {HTMLInputElement} */ (event.target).value),
  });
}

/**
 * Beside the graph, a first click shows a task there, and a second opens it.
 * @param {{tasks: Task[], selected?: string, select: (id: string) => void, besideGraph: boolean}} props
 */
function TaskList({tasks, selected, select, besideGraph}) {
  const {open} = useContext(Page);
  const list = useRef(/** @type {HTMLDivElement} */ ({}));
  const onlySelects = useRef(false);
  const current = (tasks.find((task) => task.id === selected) ?? frontOf(tasks) ?? tasks[0])?.id;

  useLayoutEffect(() => {
    const row = /** @type {HTMLElement | null} */ (list.current.querySelector('[tabindex="0"]'));
    if (row && !list.current.contains(document.activeElement)) list.current.scrollTop = row.offsetTop - list.current.clientHeight / 4;
  }, [selected, tasks.length]);

  return h('div', {ref: list, class: 'rows', tabIndex: -1, onKeyDown: walkRows},
    tasks.length === 0 && el('p', 'empty', 'No task matches.'),
    tasks.map((task) => h('button', {
      key: task.id, class: 'item', 'aria-current': task.id === selected, tabIndex: task.id === current ? 0 : -1,
      onPointerDown: () => (onlySelects.current = besideGraph && task.id !== selected),
      onFocus: () => select(task.id),
      onClick: (/** @type {MouseEvent} */ event) => (onlySelects.current && event.detail > 0 ? select(task.id) : open({task: task.id})),
    }, dot(task.stage), el('span', 'grow', el('span', '', nameOf(task)), el('small', '', aboutTask(task))), task.id === selected && el('span', 'quiet', 'Open ›'))));
}
