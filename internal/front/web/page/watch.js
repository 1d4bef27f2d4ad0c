// Follows the server, and draws what it sends.

/** @param {View} view */
function draw(view) {
  const n = view.needs.length;
  const running = view.agents.filter(isRunning).length;
  document.title = `${n ? `(${n}) ` : ''}${view.project} · overstory`;
  byId('project').textContent = view.project;
  byId('headline').textContent = n ? `${count(n, 'thing')} ${n === 1 ? 'needs' : 'need'} you` : 'Nothing needs you';
  byId('summary').textContent = [...view.waits.map((wait) => wait.text), `${count(running, 'agent')} running`, view.queue.length && `${view.queue.length} waiting to land`, view.cost && `${view.cost} spent`]
    .filter(Boolean).join(' · ');
  list(byId('needs'), view.needs, needCard);
  list(byId('agents'), team(view), agentRow);
  list(byId('mail'), view.threads, threadRow);
  list(byId('queue'), view.queue, entryRow);
  list(byId('spend'), view.costs, costRow);
  drawPlans(view);
  drawTimeline(view);
}

function follow() {
  /** @type {View | undefined} */
  let view;
  /** @param {string} text */
  const link = (text) => Object.assign(byId('link'), {textContent: text, className: text === 'live' ? 'live' : 'lost'});

  const events = new EventSource(route('events'));
  events.addEventListener('view', (event) => {
    link('live');
    draw((view = /** @type {View} */ (JSON.parse(event.data))));
  });
  events.addEventListener('failure', (event) => link(JSON.parse(event.data)));
  events.onerror = () => link(events.readyState === EventSource.CLOSED ? 'this address has expired: open the new one' : 'not connected');
  addEventListener('resize', () => view && drawPlans(view));
  setInterval(() => {
    if (!view || document.hidden || events.readyState !== EventSource.OPEN) return;
    refreshAges();
    drawTimeline(view);
  }, 1000);
}

follow();
