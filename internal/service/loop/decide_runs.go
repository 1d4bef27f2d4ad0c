package loop

import (
	"cmp"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/merge"
)

// The rules about runs and the queue.

// countStarts has the starts that fail in a row counted, and waits longer after each.
func (d *decision) countStarts() {
	for _, e := range d.Board.Epics {
		epic := e.Epic
		failure, started := d.memory.StartOutcomes[epic.ID]
		if !started {
			continue
		}
		delete(d.memory.StartOutcomes, epic.ID)
		delete(d.memory.StartBackoff, epic.ID)
		if failure != nil {
			d.memory.StartBackoff[epic.ID] = d.now.Add(time.Duration(epic.Run.StartFailures+1) * tick)
		}
		if failure != nil || epic.Run.StartFailures > 0 {
			d.add(CountStart{Epic: epic.ID, Failure: failure})
		}
	}
}

// startTasks fills the free slots with ready tasks, the most urgent first.
func (d *decision) startTasks() {
	starting, startingInAll := d.startsWithoutLane()
	free, taken := cmp.Or(d.Board.MaxLanes, board.MaxLanes)-d.Board.InUse-startingInAll, d.slotsTaken()
	for _, e := range d.Board.Epics {
		epic, run := e.Epic, e.Epic.Run
		if epic.Paused != "" || d.now.Before(d.memory.StartBackoff[epic.ID]) {
			continue
		}
		room := run.Parallel - e.InUse - starting[epic.ID]
		siteLimit, _ := d.config.Slots(run.On != "")
		for _, card := range d.readyCards(epic) {
			if min(room, free, siteLimit-taken[run.On]) <= 0 {
				break
			}
			id := d.providerOf(epic, card)
			start := Start{Epic: epic, Card: card, StandIn: d.standInFor(id, d.config.Failover, d.now)}
			if _, failed := d.Outages[id]; failed && run.On == "" {
				start.Doubted = cmp.Or(provider.Of(start.StandIn, ""), id)
			}
			if (start.StandIn != "" || !d.Outages.Down(id, d.now)) && d.add(start) {
				room, free = room-1, free-1
				taken[run.On]++
			}
		}
	}
}

// startsWithoutLane counts, by epic and in all, the starts under way that the board
// does not count yet.
func (d *decision) startsWithoutLane() (byEpic map[board.ID]int, total int) {
	byEpic = map[board.ID]int{}
	for _, action := range d.memory.Underway {
		start, ok := action.(Start)
		if ok && !slices.ContainsFunc(d.Board.Lanes, func(lane board.LaneFacts) bool { return lane.CardID == start.Card.ID }) {
			byEpic[start.Epic.ID]++
			total++
		}
		if epic, returning := d.isReturning(action); returning {
			byEpic[epic]++
			total++
		}
	}
	return byEpic, total
}

// slotsTaken counts, by site, the agents that take a slot and the conflicts that
// wait for one. New tasks must leave them that, or a resolver's time runs out in line.
func (f Facts) slotsTaken() map[string]int {
	taken, resolving := map[string]int{}, map[string]bool{}
	for _, a := range f.Agents {
		if a.TakesSlot() {
			taken[a.On]++
			resolving[a.Task] = resolving[a.Task] || a.Resolves()
		}
	}
	for _, e := range f.Queue {
		if e.Status == merge.StatusMerging && e.Commit == "" && !resolving[e.Task] {
			taken[""]++
		}
	}
	return taken
}

// readyCards returns the cards of a run that may start, by priority. One whose last
// agent is still being put away waits for that.
func (d *decision) readyCards(epic board.Card) (cards []board.Card) {
	report, _ := d.reportOf(epic)
	for i := range report.Tasks {
		task := &report.Tasks[i]
		lingers := func(a agents.Agent) bool {
			return a.Name == task.Card.WorkedBy && a.Running() && !a.Persistent && !a.Done
		}
		if task.Stage == progress.Ready && d.memory.Underway[task.Card.WorkedBy] == nil && !slices.ContainsFunc(d.Agents, lingers) {
			cards = append(cards, task.Card)
		}
	}
	slices.SortStableFunc(cards, func(a, b board.Card) int { return cmp.Compare(a.Prio, b.Prio) })
	return cards
}

func (f Facts) reportOf(epic board.Card) (r progress.Report, going bool) {
	if i := slices.IndexFunc(f.Runs, func(r progress.Report) bool { return r.Epic.ID == epic.ID }); i >= 0 {
		return f.Runs[i], true
	}
	return r, false
}

// providerOf returns the provider that a card of a run would get.
func (d *decision) providerOf(epic, card board.Card) provider.ID {
	if card.Job.Command != "" {
		return runtime.Shell
	}
	role := cmp.Or(card.Job.Role, agents.Builder)
	return provider.Of(cmp.Or(card.Job.Runtime, epic.Run.Runtime, d.config.RuntimeOf(role)), cmp.Or(card.Job.Model, epic.Run.Model, d.config.Models[role]))
}

// landWork hands the queue what lands by itself. A new entry gets a landing of its
// own, since an earlier one may be held up by a resolver. One that needs a repair of
// the repository only goes along with others.
func (d *decision) landWork() {
	var handedOver, fresh []int64
	for _, action := range d.memory.Underway {
		if land, ok := action.(Land); ok {
			handedOver = append(handedOver, land.Entries...)
		}
	}
	d.memory.Landable = nil
	for _, e := range d.jobs().Automatic() {
		if lane, open := d.laneOfEntry(e); e.Request != "" && (!open || !lane.Landing && lane.Intent == "") {
			continue
		}
		d.memory.Landable = append(d.memory.Landable, e.ID)
		if !e.NeedsRepair && !slices.Contains(handedOver, e.ID) && !d.now.Before(d.memory.LandRetry[e.ID]) {
			fresh = append(fresh, e.ID)
		}
	}
	if len(fresh) > 0 {
		d.add(Land{Entries: fresh})
	}
}

// laneOfEntry returns the attempt whose done request an entry answers.
func (f Facts) laneOfEntry(e merge.Entry) (board.LaneFacts, bool) {
	if i := slices.IndexFunc(f.Board.Lanes, func(lane board.LaneFacts) bool { return lane.Request == e.Request }); i >= 0 && e.Request != "" {
		return f.Board.Lanes[i], true
	}
	return board.LaneFacts{}, false
}

// unstickRuns deals with the runs in which everything waits for a red target or a repair.
func (d *decision) unstickRuns() {
	for _, r := range d.Runs {
		if r.Stuck(d.Queue) {
			d.add(Unstick{Run: r.ID})
		}
	}
}

// tryReviewedWork runs the gate once on the work that waits for the owner, so that
// its verdict is there when they come to look.
func (d *decision) tryReviewedWork() {
	for _, e := range d.Queue {
		if lane, open := d.laneOfEntry(e); open && !lane.Landing && !d.memory.Tried[e.Request] {
			d.memory.Tried[e.Request] = d.add(Try{Entry: e})
		}
	}
}

// tickPlans ticks a plan again whenever more of it is done. Whoever landed that may
// have been killed before they could.
func (d *decision) tickPlans() {
	for _, e := range d.Board.Epics {
		epic := e.Epic
		if _, known := d.memory.Ticked[epic.ID]; !known {
			d.memory.Ticked[epic.ID] = epic.Progress.Done // of an old run, whose file may have moved on
			if epic.Going() {
				d.memory.Ticked[epic.ID] = -1
			}
		}
		if epic.IsPlan() && d.memory.Ticked[epic.ID] != epic.Progress.Done {
			d.add(Tick{Epic: epic})
		}
	}
}

// finishRuns has the last ticks committed of a run that it has seen come to its end.
func (d *decision) finishRuns() {
	for _, e := range d.Board.Epics {
		epic := e.Epic
		switch r, going := d.reportOf(epic); {
		case going && !r.Over():
			d.memory.Going[epic.ID] = true
		case !d.memory.Going[epic.ID]:
		case !d.config.Run.CommitTicks || epic.Paused != "" || !epic.IsPlan() || d.add(Finish{Epic: epic}):
			delete(d.memory.Going, epic.ID)
		}
	}
}
