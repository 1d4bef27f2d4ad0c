package status

import (
	"cmp"
	"context"
	"slices"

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
	Tasks    []progress.TaskReport      `json:"tasks"`
	Timeline map[string][]progress.Span `json:"timeline"` // by task
	Threads  [][]mail.Message           `json:"threads"`  // the liveliest first, each in order
}

// How far back an Overview looks.
const (
	recentMail   = 200
	recentEvents = 20000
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
	events, err := v.Events.List(ctx, event.Filter{Limit: recentEvents, Kinds: progress.TimelineKinds()})
	if err != nil {
		return o, err
	}
	messages, err := v.Mail.List(ctx, mail.Filter{Limit: recentMail})
	o.Tasks, o.Threads = o.looseTasks(cards), threads(messages)
	o.Timeline = o.timeline(events)
	return o, err
}

// TasksInView returns all its tasks: first those of RunsInView, and last those of a run
// that later work has superseded.
func (o Overview) TasksInView() (tasks []progress.TaskReport) {
	for _, r := range o.RunsInView() {
		tasks = append(tasks, r.Tasks...)
	}
	tasks = append(tasks, o.Tasks...)
	for _, r := range o.SupersededRuns() {
		tasks = append(tasks, r.Tasks...)
	}
	return tasks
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
func (o Overview) timeline(events []event.Event) map[string][]progress.Span {
	history, timeline := progress.HistoryOf(events), map[string][]progress.Span{}
	for _, task := range o.Tasks {
		timeline[task.ID] = history.Spans(task, task.Card.CreatedAt, false)
	}
	for _, r := range o.Runs {
		for _, task := range r.Tasks {
			timeline[task.ID] = history.Spans(task, r.Epic.Run.ApprovedAt, r.Epic.Run.Review)
		}
	}
	return timeline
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
