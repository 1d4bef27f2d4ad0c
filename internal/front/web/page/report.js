// The report of a run: what needs a decision, what became of each task, and where the time went.

/** @import {Recap, Report} from './types.js' */
import {h} from 'preact';
import {useContext, useState} from 'preact/hooks';
import {route, useResource} from './api.js';
import {Needs} from './needs.js';
import {Search, isFound} from './plan.js';
import {Page, Steps, button, count, dot, duration, el, link, nameOf, rows, section} from './ui.js';

/** @param {{run?: string}} props */
export function ReportPage({run = ''}) {
  const {view} = useContext(Page);
  const {value: report, error} = useResource(`${route('report')}?run=${encodeURIComponent(run)}`, (/** @type {Report} */ _) => 3000);
  const [search, setSearch] = useState('');
  if (!report) return el('div', 'lead', el('h1', '', 'Report'), el('p', 'quiet', error ?? 'Loading…'));

  const found = report.tasks.filter((task) => isFound(task, search));
  const standsOut = (/** @type {Recap} */ task) => task.stage === 'parked' || Boolean(task.worthALook);
  const recaps = (/** @type {Recap[]} */ tasks) => tasks.map((task) => h(TaskRecap, {key: task.id, task, facts: report.facts[task.id]}));
  const others = view.runs.filter((other) => other.id !== report.id);
  return [
    el('div', 'lead',
      el('h1', '', `Report of ${report.plan || report.title}`),
      el('p', 'quiet', [`→ ${report.target}`, duration(report.time.totalMs), report.cost && `${report.cost} spent`].filter(Boolean).join(' · ')),
      el('ul', 'activity',
        el('li', '', dot(report.state), report.doing),
        error && el('li', 'error', `This could not be brought up to date: ${error}`),
        Boolean(report.otherNeeds) && el('li', '', dot('review'), h('a', {href: '#'}, `Outside this run, there is also ${count(report.otherNeeds ?? 0, 'thing')} for you`)),
        others.length > 0 && el('li', 'bar wrap quiet', 'Other runs:', others.map((other) => h('a', {href: `#report/${other.id}`}, other.plan || other.title))))),
    h(Needs, {needs: report.needs}),
    report.tasks.some(standsOut) && section('remarks', 'Worth a look', rows(recaps(report.tasks.filter(standsOut)), '')),
    section('recaps', [report.tasks.some(standsOut) ? 'The other tasks' : 'Tasks', report.tasks.length > 20 && h(Search, {search, setSearch})],
      rows(recaps(found.filter((task) => !standsOut(task))), search ? 'No other task matches.' : 'There are none.')),
    h(Time, {time: report.time}),
  ];
}

/** @param {{task: Recap, facts: string[]}} props */
function TaskRecap({task, facts}) {
  const {open} = useContext(Page);
  return el('article', 'recap',
    el('div', 'bar wrap',
      button('link title', () => open({task: task.id}), dot(task.stage), nameOf(task)),
      el('span', 'quiet', `${task.id} · ${task.stage} `, task.commit && el('code', '', task.commit.slice(0, 7))),
      el('span', 'end quiet', facts.join(' · '))),
    task.pullUrl && el('p', '', link(task.pullUrl)),
    task.summary && el('pre', 'prose', task.summary),
    task.stage !== 'landed' && task.detail && el('p', 'quiet', task.detail.split('\n')[0]),
    task.lastWords && el('pre', 'prose', el('span', 'quiet', 'Its agent’s last words: '), task.lastWords),
    task.worthALook?.map((remark) => [el('p', 'caution', remark.text), h(Steps, {steps: remark.steps ?? []})]));
}

/** @param {{time: Report['time']}} props */
function Time({time}) {
  const parts = [
    {state: 'working', name: 'work', ms: time.workMs}, {state: 'gate', name: 'gates', ms: time.gatesMs},
    {state: 'provider', name: 'providers', ms: time.providersMs}, {state: 'review', name: 'you', ms: time.youMs}, {state: 'waiting', name: 'other', ms: time.otherMs},
  ];
  return section('time',
    ['Where the time went', el('span', 'legend', parts.map(({state, name, ms}) => el('span', '', dot(state), `${name} ${duration(ms)}`)))],
    el('div', 'shares', parts.map(({state, ms}) => ms > 0 && h('i', {'data-state': state, style: {flexGrow: String(ms)}}))));
}
