package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
)

// Inspection is one agent or one task in detail.
type Inspection struct {
	At    time.Time     `json:"at"`
	Agent *agents.Agent `json:"session"` // of a task, the latest on it
	Task  *Diagnosis    `json:"task"`    // of an agent, the one that it was given
	Needs []Need        `json:"needs"`

	Events []event.Event   `json:"events"`
	Tools  []event.ToolUse `json:"toolStats"`
	Spend  spend.Total     `json:"tokenUsage"`
	Output string          `json:"tmuxOutput"` // the agent's pane, or what was kept of it

	OfTask bool `json:"-"`
}

// Diagnosis says why a task is where it is.
type Diagnosis struct {
	TaskReport
	Why      string       `json:"why"`
	Next     string       `json:"next,omitempty"` // the command that moves it on, if it takes one
	Attempts []board.Hold `json:"attempts"`
	Landing  *merge.Entry `json:"landing"` // its latest entry in the queue
}

// Inspection looks at the agent that f names, or else at its task or its run.
// It takes the last so many lines of the agent's output.
func (p *Project) Inspection(ctx context.Context, f event.Filter, lines int) (in Inspection, err error) {
	s, err := p.Snapshot(ctx, p.Caller.Address())
	if err != nil {
		return in, err
	}
	in = Inspection{At: s.At, OfTask: f.Agent == ""}
	a, spent := s.Agent(f.Agent), spend.Filter{Agent: f.Agent, Run: f.Run}
	if !in.OfTask && a.Name == "" {
		return in, nobody(f.Agent)
	}
	ref := cmp.Or(a.Task, f.Task, f.Run)
	card, known, err := found(p.Board.Card(ctx, ref))
	if known {
		in.Task, err = p.diagnose(ctx, s, card)
	}
	if err != nil {
		return in, err
	}
	if f.Task != "" {
		a, spent.Tasks = s.Agent(card.WorkedBy), []string{f.Task}
	}
	if a.Name != "" {
		in.Agent, in.Output = &a, p.lastOutput(ctx, a, lines)
	}
	in.Needs = slices.DeleteFunc(s.Needs, func(n Need) bool {
		return n.Subject != ref && (a.Name == "" || n.Subject != a.Name && n.Agent != a.Name)
	})
	var errs [3]error
	in.Events, errs[0] = p.Events.List(ctx, f)
	in.Tools, errs[1] = p.Events.Tools(ctx, f)
	in.Spend, errs[2] = p.Spend.Total(ctx, spent)
	return in, errors.Join(errs[:]...)
}

// lastOutput returns the end of an agent's pane, or of what was kept of it.
func (p *Project) lastOutput(ctx context.Context, a agents.Agent, lines int) string {
	if lines == 0 {
		return ""
	}
	if a.Running() && a.Command == "" { // a command's output is kept as it comes
		if screen, err := p.sites.For(a).Screen(ctx, a, true); err == nil {
			return proc.LastLines(screen, lines)
		}
	}
	return pane.LastOutput(p.Layout.Agent(a.Name), lines)
}

func (p *Project) diagnose(ctx context.Context, s Snapshot, card board.Card) (*Diagnosis, error) {
	detail, err := p.Board.Detail(ctx, card.ID.String())
	if err != nil {
		return nil, err
	}
	d := &Diagnosis{Attempts: append([]board.Hold{}, detail.Holds...)}
	d.TaskReport = TaskReport{ID: TaskID(card), Title: card.Title, Agent: card.WorkedBy, Since: card.MovedAt, Card: card}
	d.Stage, d.Detail = stageOf(card, s.Agent(card.WorkedBy))
	var run RunReport
	for _, r := range s.Runs {
		if i := slices.IndexFunc(r.Tasks, func(t TaskReport) bool { return t.ID == d.ID }); i >= 0 {
			run, d.TaskReport = r, r.Tasks[i]
		}
	}
	if card.Lane != nil && card.Lane.Branch != "" {
		entries, err := p.Queue.List(ctx, merge.Filter{Branch: card.Lane.Branch})
		if err != nil {
			return nil, err
		}
		if d.Commit = card.Lane.LandedSHA; len(entries) > 0 {
			d.Landing = &entries[len(entries)-1]
		}
	}
	blockers, err := p.Board.Cards(ctx, card.BlockedBy)
	blockers = slices.DeleteFunc(blockers, func(c board.Card) bool { return c.Status.Finished() })
	switch {
	case card.Progress != nil:
		if d.Why = "only the tasks under it are worked on"; card.Status == board.StatusDoing {
			d.Stage = Working
		}
		d.Next = commandLine("task", "list", "--parent", d.ID)
	case d.Stage == Waiting || d.Stage == Ready || d.Stage == Held:
		d.whyNotStarted(run, blockers, safefile.Held(p.LoopLock()))
	default:
		d.whyNotLanded(s.Agent(card.WorkedBy), run)
	}
	return d, err
}

func (d *Diagnosis) whyNotStarted(run RunReport, blockers []board.Card, loopRuns bool) {
	var waits []string
	for _, c := range blockers {
		waits = append(waits, fmt.Sprintf("%s (%s)", TaskID(c), standing(c)))
	}
	switch {
	case !d.Card.Confirmed():
		d.Why, d.Next = "it is only a proposal, which nobody has confirmed", commandLine("task", "confirm", d.ID)
	case d.Stage == Held:
		d.Why = "it is held back " + d.Detail
	case len(waits) > 0:
		d.Why, d.Next = "it waits for "+strings.Join(waits, ", "), commandLine("inspect", TaskID(blockers[0]))
	case run.ID == "":
		d.Stage, d.Why, d.Next = Ready, "it is in no run, so nothing starts it", commandLine("sling", d.ID)
	case run.Paused:
		d.Why, d.Next = strings.TrimSuffix("its run is paused: "+run.Reason, ": "), goOn(run)
	case d.Stage == Waiting:
		d.Why = "it waits " + d.Detail
	case !loopRuns:
		d.Why, d.Next = "it is ready, but no loop runs to start it", goOn(run)
	default:
		d.Why = fmt.Sprintf("it is ready, and waits for a free slot: %d of its run's %d are taken",
			run.Count(Working), run.Epic.Run.Parallel)
	}
}

func (d *Diagnosis) whyNotLanded(a agents.Agent, run RunReport) {
	switch e := d.Landing; {
	case d.Stage == Landed && d.Commit != "":
		d.Why = fmt.Sprintf("it landed as %.7s", d.Commit)
	case d.Stage == Landed:
		d.Why = "it is done, and had nothing to land"
	case d.Stage == Cancelled:
		d.Why = "it was cancelled"
	case d.Stage == Skipped:
		d.Why = "it is marked as blocked"
	case d.Stage == Review:
		d.Why = fmt.Sprintf("its %s request waits for a decision", d.Card.Pending)
	case d.Stage == Parked:
		d.Why = "it was given up: " + d.Card.Parked
	case d.Stage == Stopped && run.ID != "":
		d.Why, d.Next = "it was stopped", goOn(run)
	case a.Name == "":
		d.Why = "it is " + standing(d.Card)
	case d.Stage != Landing && !a.Running():
		d.Why, d.Next = fmt.Sprintf("its agent %s is %s (%s)", a.Name, a.Phase, a.Detail), commandLine("resume", a.Name)
	case d.Stage != Landing && e != nil && e.Problem != "":
		d.Why = fmt.Sprintf("it did not land, and went back to %s: %s", a.Name, e.Problem)
	case d.Stage != Landing:
		d.Why = a.Name + " is working on it"
	case e != nil && e.Problem != "":
		d.Why = "it is finished, but has not landed: " + e.Problem
	case e != nil && (e.Auto || e.Status == merge.StatusMerging):
		d.Why = "it is finished, and on its way through the merge queue"
	default:
		d.Why, d.Next = "it is finished, and waits to be merged", commandLine("merge", "--branch", a.Branch)
	}
}

// goOn returns the command that gets a run going again.
func goOn(run RunReport) string {
	if run.Plan == "" {
		return commandLine("board", "approve", run.ID)
	}
	return RunCommand(run.Epic.Run)
}
