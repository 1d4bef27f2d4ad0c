// Where each task's time went, on one axis.

import {h} from 'preact';
import {useContext} from 'preact/hooks';
import {Clock, Page, dot, duration, el, nameOf, percent, rows, runsInView, section} from './ui.js';

/** What the legend calls each stage. Any other, such as parked, is a wait for the person too. */
const stages = {working: 'work', landing: 'queue', gate: 'gate', review: 'you', provider: 'provider'};

/** Returns a few round times of day between two times. @param {number} start @param {number} end */
function ticks(start, end) {
  const seconds = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
  const step = 1000 * (seconds.find((s) => (end - start) / s < 5000) ?? 86400 * Math.ceil((end - start) / 5 / 864e5));
  const offset = new Date(start).getTimezoneOffset() * 60000;
  /** @type {Intl.DateTimeFormatOptions} */
  const format = step >= 864e5 ? {month: 'short', day: 'numeric'} : {hourCycle: 'h23', timeStyle: step < 60000 ? 'medium' : 'short'};
  const all = [];
  for (let at = Math.ceil((start - offset) / step) * step + offset; at <= end; at += step) all.push({at, text: new Date(at).toLocaleString([], format)});
  return all;
}

/** Lists the tasks that are under way, and then the rest, the latest first. */
export function Timeline() {
  const {view} = useContext(Page);
  const now = useContext(Clock);
  const lanes = [...runsInView(view).flatMap((run) => run.tasks), ...view.tasks].flatMap((task) => {
    const spans = (view.timeline[task.id] ?? []).filter((span) => span.stage !== 'waiting')
      .map((span) => ({stage: span.stage, from: Date.parse(span.from), to: span.to ? Date.parse(span.to) : now}));
    return spans.length > 0 ? {task, spans, from: spans[0].from, to: spans[spans.length - 1].to} : [];
  }).sort((a, b) => b.to - a.to);
  const start = Math.min(...lanes.map((lane) => lane.from));
  const whole = Math.max(1000, (lanes[0]?.to ?? 0) - start);

  return section('timeline',
    ['Timeline', el('span', 'legend', Object.entries(stages).map(([stage, name]) => el('span', '', dot(stage), name)))],
    lanes.length > 0 && el('div', 'row axis', el('span', 'who'),
      el('span', 'grow track', ticks(start, start + whole).map(({at, text}) => h('span', {style: {left: percent((at - start) / whole)}}, text))), el('span', 'figure')),
    rows(lanes.map(({task, spans}) => h('div', {key: task.id, class: 'row lane'},
      h('span', {class: 'who cut', title: nameOf(task)}, nameOf(task)),
      el('span', 'grow track', spans.map(({stage, from, to}) => h('i', {
        'data-state': stage in stages ? stage : 'review', title: `${stage} for ${duration(to - from)}`,
        style: {left: percent((from - start) / whole), width: percent((to - from) / whole)},
      }))),
      el('span', 'figure', duration(spans.reduce((sum, span) => sum + span.to - span.from, 0))),
    )), 'No task has begun.'));
}
