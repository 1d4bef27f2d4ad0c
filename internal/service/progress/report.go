package progress

import (
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/recap"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/merge"
)

// Stage is where a task of a run stands.
type Stage string

// The stages that the run gets a task out of by itself.
const (
	Waiting Stage = "waiting" // for other tasks, or for their files
	Ready   Stage = "ready"   // for a free slot
	Working Stage = "working"
	Review  Stage = "review" // for the owner to accept it, or for its pull request to be merged
	Landing Stage = "landing"
)

// The stages that a task stays in.
const (
	Landed    Stage = "landed"
	Parked    Stage = "parked"  // its attempt was given up
	Stopped   Stage = "stopped" // by a person or a budget
	Held      Stage = "held"    // behind a task that stays where it is
	Cancelled Stage = "cancelled"
	Skipped   Stage = "skipped" // by the owner, or marked [~]
)

// RunState sums up where a run stands.
type RunState string

// The states.
const (
	RunRunning  RunState = "running"
	RunPaused   RunState = "paused"
	RunEnded    RunState = "ended" // nothing that is left can move without a person
	RunFinished RunState = "finished"
)

// Report is where an approved epic stands.
type Report struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Plan   string `json:"plan"`
	Target string `json:"target"`
	// Pull is the request that its target is in, under --via pr.
	Pull   *pull.Standing `json:"pullRequest,omitempty"`
	Paused bool           `json:"paused"`
	Reason string         `json:"reason,omitempty"` // why the program paused it
	Tasks  []TaskReport   `json:"tasks"`
	// Suggested is the work that its agents have proposed. Only Summary sets it.
	Suggested []tasks.Task `json:"suggested,omitempty"`
	Spend     spend.Total  `json:"spend"`
	// OverBudget are the budgets that keep its tasks from going on.
	OverBudget []spend.Budget `json:"overBudget,omitempty"`
	// Edits is how its plan's file differs from it.
	Edits board.PlanEdits `json:"edits,omitzero"`
	// Elsewhere says that it goes on under the command that began it. Only runs.WindUp sets it.
	Elsewhere bool `json:"elsewhere,omitempty"`

	// Only Summary sets these, and only if the log has a task's start.
	StartedAt time.Time `json:"startedAt,omitzero"`
	Time      *Time     `json:"time,omitempty"` // by the clock, however many tasks shared it

	// Package status sets these, since it knows whether a loop runs.
	State      RunState  `json:"state,omitempty"`
	Doing      string    `json:"doing,omitempty"`
	EndedAt    time.Time `json:"endedAt,omitzero"`
	Superseded bool      `json:"superseded,omitempty"` // it has finished, and later work has begun

	Epic board.Card `json:"-"`

	omitted int // the landed tasks that Outstanding has left out
}

// TaskReport is where one of its tasks stands.
type TaskReport struct {
	ID       string    `json:"id"`
	Label    string    `json:"label,omitempty"` // in its plan
	Title    string    `json:"title"`
	Stage    Stage     `json:"stage"`
	Detail   string    `json:"detail,omitempty"` // why it is there
	After    []string  `json:"after,omitempty"`
	Agent    string    `json:"agentName,omitempty"`
	Branch   string    `json:"branch,omitempty"` // with Worktree, where work is that has not landed
	Worktree string    `json:"worktree,omitempty"`
	Commit   string    `json:"commit,omitempty"`
	Since    time.Time `json:"since"`
	// Pull is its own request, while that is open.
	Pull *pull.Standing `json:"pullRequest,omitempty"`

	// Only Summary sets these.
	recap.Recap
	Time      *Time        `json:"time,omitempty"`
	Spend     *spend.Total `json:"spend,omitempty"`
	OffBranch string       `json:"offBranch,omitempty"` // where Worktree is, if not on Branch
	Saved     []SavedWork  `json:"saved,omitempty"`

	Card board.Card `json:"-"`
	// Outsider is an agent that is not of the run, and owns files that it waits for.
	Outsider string `json:"-"`
}

// Name returns the task as its plan lists it.
func (t TaskReport) Name() string {
	if t.Label == "" {
		return t.Title
	}
	return t.Label + ". " + t.Title
}

// Count returns how many tasks are in any of the stages.
func (r Report) Count(stages ...Stage) (n int) {
	if slices.Contains(stages, Landed) {
		n = r.omitted
	}
	for i := range r.Tasks {
		if slices.Contains(stages, r.Tasks[i].Stage) {
			n++
		}
	}
	return n
}

// Total returns how many tasks the run has.
func (r Report) Total() int { return r.omitted + len(r.Tasks) }

// Over reports whether the run has gone as far as it can without a person.
func (r Report) Over() bool { return r.Paused || r.Idle() && !r.Edits.Watched }

// Idle reports whether none of its tasks can move without a person.
func (r Report) Idle() bool { return r.Count(Waiting, Ready, Working, Review, Landing) == 0 }

// Complete reports whether every task that was to be done has landed.
func (r Report) Complete() bool {
	if r.Plan == "" { // on the board, a card is cancelled because it is not wanted
		return r.Count(Landed, Cancelled) == r.Total()
	}
	return r.Count(Landed, Skipped) == r.Total() && len(r.Edits.Pending) == 0
}

// Stuck reports whether all that a run has under way waits for its target to
// pass the gate or for the repository to be repaired, and nothing else of it can
// start that might see to that.
func (r Report) Stuck(queue []merge.Entry) bool {
	waiting := 0
	for _, e := range queue {
		if (e.RedTarget || e.NeedsRepair) && r.Lands(e) {
			waiting++
		}
	}
	return !r.Paused && waiting > 0 && waiting == r.Count(Ready, Working, Review, Landing)
}

// Lands reports whether e is the work of one of the run's tasks that may land.
func (r Report) Lands(e merge.Entry) bool {
	return slices.ContainsFunc(r.Tasks, func(t TaskReport) bool { return t.ID == e.Task && t.Stage == Landing })
}

// TaskReportOf returns what a card, its latest agent and the queue say of a task,
// whether or not it is in a run.
func TaskReportOf(card board.Card, a agents.Agent, queue []merge.Entry) TaskReport {
	task := TaskReport{ID: card.TaskID(), Title: card.Title, Agent: a.Name, Since: card.MovedAt, Card: card}
	task.Stage, task.Detail = StageOf(card, a)
	if i := slices.IndexFunc(queue, func(e merge.Entry) bool { return e.Task == task.ID }); i >= 0 {
		task.Detail = queue[i].Problem
	}
	for _, id := range card.BlockedBy {
		task.After = append(task.After, id.String())
	}
	return task
}

// StageOf returns what a card and its latest agent say of a task. One that has
// not begun is Waiting, until its run has been scheduled.
func StageOf(card board.Card, a agents.Agent) (Stage, string) {
	switch {
	case card.Status == board.StatusDone:
		return Landed, ""
	case card.Status == board.StatusCancelled:
		return Cancelled, ""
	case card.Pending == board.RequestDone:
		return Landing, ""
	case card.HeldBy != "" && (a.Phase == agents.Stopped || a.Phase == agents.Suspended) && (card.Pending == "" || card.Pending == board.RequestScope):
		return Stopped, ""
	case card.Pending != "", card.HeldBy == "" && card.PendingRequests > 0:
		return Review, ""
	case card.HeldBy != "":
		return Working, a.Detail
	case card.Parked != "":
		return Parked, card.Parked
	case card.Paused != "" && card.Paused != board.PausedSkipped:
		return Stopped, ""
	case card.Skipped():
		return Skipped, ""
	}
	return Waiting, ""
}
