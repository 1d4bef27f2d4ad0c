package runs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Decision is a task that the owner has retried or skipped, and what follows from that.
type Decision struct {
	Task  tasks.Task     `json:"task"`
	Stage progress.Stage `json:"stage"` // where it stands now
	// Held are the tasks that come after it, and cannot start while it is skipped.
	Held []string `json:"held,omitempty"`
	// Said is all of that in sentences, with the commands that the owner may want next.
	Said []string `json:"said"`
}

// String returns what is to be said of the decision, a sentence on each line.
func (d Decision) String() string { return strings.Join(d.Said, "\n") }

// standing is a task with all that bears on a decision.
type standing struct {
	card  board.Card
	stage progress.Stage
	why   string
	last  agents.Agent    // its latest agent, if that is still on it
	run   progress.Report // zero if it is in none
}

func (s *Service) standingOf(ctx context.Context, ref string) (t standing, err error) {
	if t.card, err = s.Board.Card(ctx, ref); err != nil {
		return t, err
	}
	if t.card.Kind != board.KindSubtask {
		return t, fault.New(fault.Invalid, "%s is a whole %s", t.card.ID, t.card.Kind).Hint("name one of its tasks, from: overstory board %s", t.card.ID)
	}
	last, known, err := fault.Found(s.Agents.Get(ctx, t.card.WorkedBy))
	if err != nil {
		return t, err
	}
	if known && last.Task == t.card.TaskID() {
		t.last = last
	}
	t.stage, t.why = progress.StageOf(t.card, t.last)
	epic, err := s.Board.RunOf(ctx, t.card)
	if err != nil || epic.Run == nil {
		return t, err
	}
	t.run, err = s.Progress.Report(ctx, epic.ID.String())
	if i := slices.IndexFunc(t.run.Tasks, func(task progress.TaskReport) bool { return task.Card.ID == t.card.ID }); i >= 0 {
		t.stage, t.why = t.run.Tasks[i].Stage, t.run.Tasks[i].Detail
	}
	return t, err
}

// needStage refuses to do what to a task that is in none of the stages.
func (t standing) needStage(what string, stages ...progress.Stage) error {
	if slices.Contains(stages, t.stage) {
		return nil
	}
	id := proc.Quote(t.card.TaskID())
	is := map[progress.Stage]string{progress.Landed: "has landed", progress.Review: "waits for a decision", progress.Working: "is being worked on"}
	next := map[progress.Stage]string{
		progress.Landed:    "take it back with: overstory revert " + id,
		progress.Cancelled: "bring it back with: overstory task restore " + id + " --reason TEXT",
		progress.Working:   "stop it first with: overstory stop " + id,
		progress.Skipped:   "bring it back with: overstory retry " + id,
	}
	return fault.New(fault.Invalid, "cannot %s %s, which %s", what, t.card.Tag(), cmp.Or(is[t.stage], "is "+string(t.stage))).
		Hint("%s", cmp.Or(next[t.stage], "see why with: overstory inspect "+id)).About(t.card.TaskID())
}

// decision begins with what was done to the task.
func (t standing) decision(done string) Decision {
	return Decision{Task: tasks.Of(t.card), Stage: t.stage, Said: []string{done + " " + t.card.Tag() + ": " + text.Summary(t.card.Title)}}
}

// goOn returns the command that gets the task's run going again.
func (t standing) goOn() string {
	if t.run.Plan == "" {
		return "overstory board approve " + t.run.ID
	}
	return proc.Quote("overstory", "run", t.run.Plan, "--resume")
}
