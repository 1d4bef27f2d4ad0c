// The page: a header, the overview or the report, and the panel of one task or agent.

/** @import {View} from './types.js' */
/** @import {Subject} from './ui.js' */
import {h, render} from 'preact';
import {useContext, useEffect, useMemo, useState} from 'preact/hooks';
import {useProject} from './api.js';
import {keepFocus} from './focus.js';
import {Mail} from './mail.js';
import {Needs} from './needs.js';
import {Panel} from './panel.js';
import {Plan} from './plan.js';
import {ReportPage} from './report.js';
import {Agents, Queue, Spend} from './team.js';
import {Timeline} from './timeline.js';
import {Age, Clock, Page, StaleNotice, count, dot, el, runsInView} from './ui.js';

function App() {
  const {view, now, stale} = useProject();
  const [opened, setOpened] = useState(/** @type {Subject & {key: number} | undefined} */ (undefined));
  const [notice, setNotice] = useState({text: ''});
  const [place, setPlace] = useState(location.hash);

  useEffect(() => addEventListener('hashchange', () => setPlace(location.hash)), []);
  useEffect(() => {
    const timer = setTimeout(() => notice.text && setNotice({text: ''}), 4000 + 40 * notice.text.length);
    return () => clearTimeout(timer);
  }, [notice]);
  useEffect(() => {
    const mark = stale ? '(not live) ' : view?.needs.length ? `(${view.needs.length}) ` : '';
    document.title = `${mark}${view ? `${view.project} · ` : ''}overstory`;
  }, [view, stale]);

  const page = useMemo(() => ({
    view: /** @type {View} */ (view), stale,
    open: (/** @type {Subject} */ subject) => setOpened({...subject, key: performance.now()}),
    toast: (/** @type {string} */ text) => setNotice({text}),
  }), [view, stale]);
  const content = useMemo(() => {
    const [, report, run] = place.match(/^(#report)(?:\/(.+))?$/) ?? [];
    return [
      h(Header, {onReport: Boolean(report)}),
      view && h('main', {class: stale ? 'stale' : undefined, tabIndex: -1}, report ? h(ReportPage, {run}) : h(Overview, null)),
      opened && h(Panel, {key: opened.key, subject: opened, close: () => setOpened(undefined)}),
    ];
  }, [page, place, opened]);

  return h(Clock.Provider, {value: now}, h(Page.Provider, {value: page}, content), h('div', {id: 'toast', role: 'status'}, notice.text));
}

/** @param {{onReport: boolean}} props */
function Header({onReport}) {
  const {view, stale} = useContext(Page);
  const tab = (/** @type {string} */ href, /** @type {string} */ name, /** @type {boolean} */ current) =>
    h('a', {href, 'aria-current': current ? 'page' : undefined}, name);
  return el('header', '',
    el('div', 'bar',
      h('svg', {viewBox: '0 0 16 16', 'aria-hidden': true}, h('path', {d: 'M8 1l4 6h-2l4 6H9v2H7v-2H2l4-6H4z'})),
      el('b', 'brand', 'overstory'), el('span', 'project', view?.project),
      el('nav', '', tab('#', 'Overview', !onReport), tab('#report', 'Report', onReport)),
      h('span', {id: 'link'}, dot(stale ? 'dead' : view ? 'landed' : 'waiting'), stale ? 'not live' : view ? 'live' : 'connecting')),
    h(StaleNotice, null));
}

function Overview() {
  const {view} = useContext(Page);
  const loose = {id: '', title: 'Tasks outside a run', plan: '', target: '', state: '', doing: '', tasks: view.tasks};
  return [
    h(Lead, null),
    el('div', 'top', h(Needs, {needs: view.needs}), h(Agents, null)),
    [...runsInView(view), loose].map((run) => run.tasks.length > 0 && h(Plan, {key: run.id, run})),
    el('div', 'columns', h(Timeline, null), el('div', 'stack', h(Queue, null), h(Mail, null), h(Spend, null))),
  ];
}

/** Says whether anything needs the person, and what each run is doing. */
function Lead() {
  const {view, stale} = useContext(Page);
  const [runs, starting, n] = [runsInView(view), view.starting ?? [], view.needs.length];
  let headline = n ? `${count(n, 'thing')} ${n === 1 ? 'needs' : 'need'} you` : 'Nothing needs you';
  if (stale) {
    headline = 'This page is out of date';
  } else if (n + starting.length + view.atWork === 0 && runs.length > 0 && runs.every((run) => run.state === 'finished')) {
    headline = `${runs[0].plan || runs[0].title} has finished`;
  }
  return el('div', 'lead',
    h('h1', {'aria-live': 'polite'}, headline),
    el('p', 'quiet', [view.atWork && `${count(view.atWork, 'agent')} running`, view.cost && `${view.cost} spent`].filter(Boolean).join(' · ')),
    el('ul', 'activity',
      starting.map((run) => el('li', '', dot('running'), el('b', '', run.plan), ` ${run.doing} · `, h(Age, {since: run.since}))),
      runs.map((run) => el('li', '', dot(run.state), el('b', '', run.plan || run.title), ` ${run.doing}`,
        run.state !== 'running' && [' · ', h('a', {href: `#report/${run.id}`}, 'Read the report')])),
      view.waits.map((wait) => el('li', '', dot('provider'), wait.text))));
}

keepFocus();
render(h(App, null), document.body);
