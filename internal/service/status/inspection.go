package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/progress"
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
	progress.TaskReport
	Why      string       `json:"why"`
	Next     string       `json:"next,omitempty"` // the command that moves it on, if it takes one
	Attempts []board.Hold `json:"attempts"`
	Landing  *merge.Entry `json:"landing"` // its latest entry in the queue
}

// Inspection looks at the agent that f names, or else at its task or its run.
// It takes the last so many lines of the agent's output.
func (v *View) Inspection(ctx context.Context, who access.Caller, f event.Filter, lines int) (in Inspection, err error) {
	s, err := v.Snapshot(ctx, who.Address())
	if err != nil {
		return in, err
	}
	in = Inspection{At: s.At, OfTask: f.Agent == ""}
	a, spent := s.Agent(f.Agent), spend.Filter{Agent: f.Agent, Run: f.Run}
	if !in.OfTask && a.Name == "" {
		return in, Nobody(f.Agent)
	}
	ref := cmp.Or(a.Task, f.Task, f.Run)
	card, known, err := fault.Found(v.Board.Card(ctx, ref))
	if known {
		in.Task, err = v.diagnose(ctx, s, card)
	}
	if err != nil {
		return in, err
	}
	if f.Task != "" {
		a, spent.Tasks = s.Agent(card.WorkedBy), []string{f.Task}
	}
	if a.Name != "" {
		in.Agent, in.Output = &a, v.Team.LastOutput(ctx, a, lines)
	}
	in.Needs = slices.DeleteFunc(s.Needs, func(n Need) bool {
		return n.Subject != ref && (a.Name == "" || n.Subject != a.Name && n.Agent != a.Name)
	})
	if in.Events, err = v.Events.List(ctx, f); err != nil {
		return in, err
	}
	if in.Tools, err = v.Events.Tools(ctx, f); err != nil {
		return in, err
	}
	in.Spend, err = v.Spend.Total(ctx, spent)
	return in, err
}

func (v *View) diagnose(ctx context.Context, s Snapshot, card board.Card) (*Diagnosis, error) {
	detail, err := v.Board.Detail(ctx, card.ID.String())
	if err != nil {
		return nil, err
	}
	d := &Diagnosis{Attempts: append([]board.Hold{}, detail.Holds...)}
	d.TaskReport = progress.TaskReport{ID: card.TaskID(), Label: card.Label(), Title: card.Title, Agent: card.WorkedBy, Since: card.MovedAt, Card: card}
	d.Stage, d.Detail = progress.StageOf(card, s.Agent(card.WorkedBy))
	var run progress.Report
	for _, r := range s.Runs {
		if i := slices.IndexFunc(r.Tasks, func(t progress.TaskReport) bool { return t.ID == d.ID }); i >= 0 {
			run, d.TaskReport = r, r.Tasks[i]
		}
	}
	if card.Lane != nil && card.Lane.Branch != "" {
		entries, err := v.Queue.List(ctx, merge.Filter{Branch: card.Lane.Branch})
		if err != nil {
			return nil, err
		}
		d.Commit = card.Lane.LandedSHA
		if len(entries) > 0 {
			d.Landing = &entries[len(entries)-1]
		}
	}
	blockers, err := v.Board.Cards(ctx, card.BlockedBy)
	blockers = slices.DeleteFunc(blockers, func(c board.Card) bool { return c.Status.Finished() })
	switch {
	case card.Progress != nil:
		d.Why = "only the tasks under it are worked on"
		if card.Status == board.StatusDoing {
			d.Stage = progress.Working
		}
		d.Next = CommandLine("task", "list", "--parent", d.ID)
	case d.Stage == progress.Waiting || d.Stage == progress.Ready || d.Stage == progress.Held:
		d.whyNotStarted(run, blockers, safefile.Held(v.Layout.LoopLock()))
	default:
		d.whyNotLanded(s.Agent(card.WorkedBy), run)
	}
	return d, err
}

func (d *Diagnosis) whyNotStarted(run progress.Report, blockers []board.Card, loopRuns bool) {
	var waits []string
	for _, c := range blockers {
		waits = append(waits, fmt.Sprintf("%s, which is %s", c.Tag(), c.Standing()))
	}
	switch {
	case !d.Card.Confirmed():
		d.Why, d.Next = "it is only a proposal, which nobody has confirmed", CommandLine("task", "confirm", d.ID)
	case d.Stage == progress.Held:
		d.Why = "it is held back " + d.Detail
	case len(waits) > 0:
		d.Why, d.Next = "it waits for "+strings.Join(waits, "; "), CommandLine("inspect", blockers[0].TaskID())
	case run.ID == "":
		d.Stage, d.Why, d.Next = progress.Ready, "it is in no run, so nothing starts it", CommandLine("sling", d.ID)
	case run.Paused:
		d.Why, d.Next = strings.TrimSuffix("its run is paused: "+run.Reason, ": "), continueCommand(run)
	case d.Stage == progress.Waiting:
		d.Why = "it waits " + d.Detail
	case !loopRuns:
		d.Why, d.Next = "it is ready, but no loop runs to start it", continueCommand(run)
	default:
		d.Why = fmt.Sprintf("it is ready, and waits for a free slot: %d of its run's %d are taken",
			run.Count(progress.Working), run.Epic.Run.Parallel)
	}
}

func (d *Diagnosis) whyNotLanded(a agents.Agent, run progress.Report) {
	switch e := d.Landing; {
	case d.Stage == progress.Landed && d.Commit != "":
		d.Why = fmt.Sprintf("it landed as %.7s", d.Commit)
	case d.Stage == progress.Landed:
		d.Why = "it is done, and had nothing to land"
	case d.Stage == progress.Cancelled:
		d.Why = "it was cancelled"
	case d.Card.Paused == board.PausedSkipped:
		d.Why, d.Next = "it was skipped", CommandLine("retry", d.ID)
	case d.Stage == progress.Skipped:
		d.Why = "it is marked as blocked"
	case d.Stage == progress.Review && d.Card.Pending == board.RequestScope:
		d.Why = a.Name + " waits for files that it has asked for"
	case d.Stage == progress.Review:
		d.Why = fmt.Sprintf("its %s request waits for a decision", d.Card.Pending)
	case d.Stage == progress.Parked:
		d.Why = "it was given up: " + d.Card.Parked
	case d.Stage == progress.Stopped && run.Paused:
		d.Why, d.Next = "it was stopped", continueCommand(run)
	case d.Stage == progress.Stopped && run.ID != "":
		d.Why, d.Next = "it was stopped", CommandLine("retry", d.ID)
	case a.Name == "":
		d.Why = "it is " + d.Card.Standing()
	case d.Stage != progress.Landing && !a.Running():
		d.Why, d.Next = fmt.Sprintf("its agent %s is %s (%s)", a.Name, a.Phase, a.Detail), CommandLine("resume", a.Name)
	case d.Stage != progress.Landing && e != nil && e.Problem != "":
		d.Why = fmt.Sprintf("it did not land, and went back to %s: %s", a.Name, e.Problem)
	case d.Stage != progress.Landing:
		d.Why = a.Name + " is working on it"
	case e != nil && e.Problem != "":
		d.Why = "it is finished, but has not landed: " + e.Problem
	case e != nil && (e.Auto || e.Status == merge.StatusMerging):
		d.Why = "it is finished, and on its way through the merge queue"
	default:
		d.Why, d.Next = "it is finished, and waits to be merged", CommandLine("merge", "--branch", a.Branch)
	}
}

// continueCommand returns the command that gets a run going again.
func continueCommand(run progress.Report) string {
	if run.Plan == "" {
		return CommandLine("board", "approve", run.ID)
	}
	return RunCommand(run.Epic.Run)
}

// Nobody returns the error for a name that no agent and no task has.
func Nobody(name string) error {
	return fault.New(fault.NotFound, "there is no agent or task named %s", name).
		Hint("see which there are with: overstory status --all, or: overstory task list --all").About(name)
}
