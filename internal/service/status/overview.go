package status

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/mail"
)

// Overview is a Snapshot with the history that the dashboard and the page add.
type Overview struct {
	Snapshot
	// Tasks are those outside Runs that are open, or whose agent still has its
	// worktree.
	Tasks    []progress.TaskReport `json:"tasks"`
	Timeline map[string][]Span     `json:"timeline"` // by task
	Threads  [][]mail.Message      `json:"threads"`  // the liveliest first, each in order
}

// Span is a stretch of a task's life.
type Span struct {
	Stage progress.Stage `json:"stage"` // Waiting, Working, Landing or Gating
	From  time.Time      `json:"from"`
	To    time.Time      `json:"to,omitzero"` // zero while it lasts
}

// Gating is the part of Landing in which the gate runs. Only a Span is in it.
const Gating progress.Stage = "gate"

// How far back an Overview looks.
const (
	recentMail   = 200
	recentEvents = 10000
)

// Overview returns the project as it is now. Unlike Snapshot it reads the whole
// board, so it is for views that stay open.
func (v *View) Overview(ctx context.Context, who access.Caller) (o Overview, err error) {
	if o.Snapshot, err = v.Snapshot(ctx, who.Address()); err != nil {
		return o, err
	}
	cards, err := v.Board.List(ctx, board.Filter{Kind: board.KindSubtask})
	if err != nil {
		return o, err
	}
	events, err := v.Events.List(ctx, event.Filter{Limit: recentEvents, Kinds: []event.Kind{
		event.Spawn, event.SessionEnd, event.Done, event.Gating, event.Returned, event.Landed, event.Parked,
	}})
	if err != nil {
		return o, err
	}
	messages, err := v.Mail.List(ctx, mail.Filter{Limit: recentMail})
	o.Tasks, o.Threads = o.looseTasks(cards), threads(messages)
	o.Timeline = o.timeline(events)
	return o, err
}

func (s Snapshot) looseTasks(cards []board.Card) []progress.TaskReport {
	inRun := map[board.ID]bool{}
	for _, r := range s.Runs {
		for _, task := range r.Tasks {
			inRun[task.Card.ID] = true
		}
	}
	tasks := []progress.TaskReport{}
	for _, card := range cards {
		a := s.Agent(card.WorkedBy)
		if inRun[card.ID] || !card.Confirmed() || card.Status.Finished() && (a.Name == "" || a.Cleared) {
			continue
		}
		tasks = append(tasks, progress.TaskReportOf(card, a, s.Queue))
	}
	return tasks
}

// timeline returns the spans of each task in view.
func (o Overview) timeline(events []event.Event) map[string][]Span {
	byTask := map[string][]event.Event{}
	for _, e := range events {
		byTask[e.Task] = append(byTask[e.Task], e)
	}
	timeline := map[string][]Span{}
	for _, task := range o.Tasks {
		timeline[task.ID] = spans(task, task.Card.CreatedAt, byTask[task.ID])
	}
	for _, r := range o.Runs {
		for _, task := range r.Tasks {
			timeline[task.ID] = spans(task, r.Epic.Run.ApprovedAt, byTask[task.ID])
		}
	}
	return timeline
}

// spans replays the events of a task that could have begun at start.
func spans(task progress.TaskReport, start time.Time, events []event.Event) []Span {
	all := []Span{}
	var stage progress.Stage
	enter := func(next progress.Stage, at time.Time) {
		if next == stage {
			return
		}
		if stage != "" {
			all[len(all)-1].To = at
		}
		stage = next
		if next != "" {
			all = append(all, Span{Stage: next, From: at})
		}
	}
	if len(events) == 0 && (task.Stage == progress.Waiting || task.Stage == progress.Ready) || len(events) > 0 && start.Before(events[0].At) {
		enter(progress.Waiting, start)
	}
	for _, e := range events {
		switch e.Kind {
		case event.Spawn, event.Returned:
			enter(progress.Working, e.At)
		case event.Done:
			enter(progress.Landing, e.At)
		case event.Gating:
			enter(Gating, e.At)
		case event.SessionEnd:
			if stage == progress.Working {
				enter("", e.At)
			}
		default:
			enter("", e.At)
		}
	}
	if task.Card.Status.Finished() {
		enter("", task.Since)
	}
	return all
}

// threads groups messages, which come newest first.
func threads(messages []mail.Message) [][]mail.Message {
	all, place := [][]mail.Message{}, map[string]int{}
	for _, m := range messages {
		id := cmp.Or(m.ThreadID, m.ID)
		if _, known := place[id]; !known {
			all, place[id] = append(all, nil), len(all)
		}
		all[place[id]] = slices.Insert(all[place[id]], 0, m)
	}
	return all
}

// Looks is for ranging over. It yields at once, then after each change and at
// each tick, until ctx ends. However much changes, the loop's body gets no more
// than a fifth of the time, so that the machine is left to the agents.
func (v *View) Looks(ctx context.Context, tick time.Duration) func(yield func() bool) {
	return func(yield func() bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		changes, ticks := v.Changes(ctx), time.Tick(tick)
		for start := time.Now(); ctx.Err() == nil && yield(); start = time.Now() {
			time.Sleep(min(4*time.Since(start), time.Second))
			select {
			case <-ctx.Done():
			case <-changes:
			case <-ticks:
			}
		}
	}
}
