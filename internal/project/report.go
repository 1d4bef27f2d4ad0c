package project

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/merge"
)

// Stage is where a task of a run stands.
type Stage string

// The stages that the run gets a task out of by itself.
const (
	Waiting Stage = "waiting" // for other tasks, or for their files
	Ready   Stage = "ready"   // for a free slot
	Working Stage = "working"
	Review  Stage = "review" // for the owner to accept it
	Landing Stage = "landing"
)

// The stages that a task stays in.
const (
	Landed    Stage = "landed"
	Parked    Stage = "parked"  // its attempt was given up
	Stopped   Stage = "stopped" // by a person or a budget
	Held      Stage = "held"    // behind a task that stays where it is
	Cancelled Stage = "cancelled"
	Skipped   Stage = "skipped" // marked [~]
)

// RunReport is where an approved epic stands.
type RunReport struct {
	ID     string       `json:"id"`
	Title  string       `json:"title"`
	Plan   string       `json:"plan"`
	Target string       `json:"target"`
	Paused bool         `json:"paused"`
	Reason string       `json:"reason,omitempty"` // why the program paused it
	Tasks  []TaskReport `json:"tasks"`
	// Suggested is the work that its agents have proposed. Only WindUp sets it.
	Suggested []Task      `json:"suggested,omitempty"`
	Spend     spend.Total `json:"spend"`
	// OverBudget are the budgets that keep its tasks from going on.
	OverBudget []spend.Budget `json:"overBudget,omitempty"`

	Epic board.Card `json:"-"`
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
func (r RunReport) Count(stages ...Stage) (n int) {
	for _, task := range r.Tasks {
		if slices.Contains(stages, task.Stage) {
			n++
		}
	}
	return n
}

// Over reports whether the run has gone as far as it can without a person.
func (r RunReport) Over() bool {
	return r.Paused || r.Count(Waiting, Ready, Working, Review, Landing) == 0
}

// Complete reports whether every task that was to be done has landed.
func (r RunReport) Complete() bool {
	if r.Plan == "" { // on the board, a card is cancelled because it is not wanted
		return r.Count(Landed, Cancelled) == len(r.Tasks)
	}
	return r.Count(Landed, Skipped) == len(r.Tasks)
}

// isGoing reports whether an approved epic may still start work.
func isGoing(epic board.Card) bool { return epic.Paused == "" && !epic.Status.Finished() }

// Report returns where an approved epic stands.
func (p *Project) Report(ctx context.Context, ref string) (r RunReport, err error) {
	err = p.db.Read(ctx, func(ctx context.Context) error {
		epic, err := p.Board.Card(ctx, ref)
		if err != nil {
			return err
		}
		r = RunReport{
			ID: epic.ID.String(), Title: epic.Title, Plan: epic.Run.Plan, Target: epic.Run.Target,
			Paused: epic.Paused != "", Reason: epic.Parked, Epic: epic, Tasks: []TaskReport{},
		}
		if r.Spend, err = p.Spend.Total(ctx, spend.Filter{Run: r.ID}); err != nil {
			return err
		}
		return p.fillReport(ctx, &r)
	})
	return r, err
}

func (p *Project) fillReport(ctx context.Context, r *RunReport) error {
	cards, err := p.subtasks(ctx, r.ID)
	if err != nil {
		return err
	}
	team, err := p.Agents.List(ctx, agents.Filter{Present: true, Run: r.ID})
	if err != nil {
		return err
	}
	queue, err := p.Queue.List(ctx, merge.Filter{Open: true})
	if err != nil {
		return err
	}
	for _, card := range cards {
		var a agents.Agent
		if i := slices.IndexFunc(team, func(a agents.Agent) bool { return a.Name == card.WorkedBy }); i >= 0 {
			a = team[i]
		}
		task := reportOf(card, a, queue)
		task.Label, task.Agent, task.Branch, task.Worktree = plan.LabelOf(taskKey(card)), card.WorkedBy, a.Branch, a.Worktree
		if task.Stage == Landing && p.checkAccepted(ctx, merge.Entry{Request: card.Request}) != nil {
			task.Stage = Review
		}
		if card.Landed() {
			task.Commit = card.Lane.LandedSHA
		}
		r.Tasks = append(r.Tasks, task)
	}
	if err := p.judge(ctx, r); err != nil {
		return err
	}
	return p.holdAtBudget(ctx, r, team)
}

// addSuggestions adds the proposals that are under a run or ended with it, and
// those that its agents made.
func (p *Project) addSuggestions(ctx context.Context, r *RunReport) error {
	children, err := p.Board.Children(ctx, r.ID)
	if err != nil {
		return err
	}
	for _, card := range children {
		if !card.Confirmed() && card.CancelledWith(r.Epic.ID) {
			r.Suggested = append(r.Suggested, TaskOf(card))
		}
	}
	in, err := p.Inbox(ctx, nil)
	if err != nil || len(in.Proposals) == 0 {
		return err
	}
	team, err := p.Agents.List(ctx, agents.Filter{Run: r.ID})
	for _, proposal := range in.Proposals {
		if proposal.Run == r.ID || slices.ContainsFunc(team, func(a agents.Agent) bool { return board.AgentAuthor(a.Name) == proposal.Task.CreatedBy }) {
			r.Suggested = append(r.Suggested, proposal.Task)
		}
	}
	return err
}

// subtasks returns the confirmed subtasks under a card, in order. Each waits for
// the subtasks of the stories that its own story waits for.
func (p *Project) subtasks(ctx context.Context, ref string) ([]board.Card, error) {
	children, err := p.Board.Children(ctx, ref)
	if err != nil {
		return nil, err
	}
	children = slices.DeleteFunc(children, func(c board.Card) bool { return !c.Confirmed() })
	under := map[board.ID][]board.Card{}
	for _, story := range children {
		if story.Kind == board.KindStory {
			if under[story.ID], err = p.subtasks(ctx, story.ID.String()); err != nil {
				return nil, err
			}
		}
	}
	var cards []board.Card
	for _, child := range children {
		if child.Kind == board.KindSubtask {
			cards = append(cards, child)
		}
		for _, card := range under[child.ID] {
			card.Paused, card.Blocked = cmp.Or(card.Paused, child.Paused), card.Blocked || child.Blocked
			for _, blocker := range child.BlockedBy {
				for _, earlier := range under[blocker] {
					card.BlockedBy = append(card.BlockedBy, earlier.ID)
				}
			}
			cards = append(cards, card)
		}
	}
	return cards, nil
}

// reportOf returns what a card, its latest agent and the queue say of a task,
// whether or not it is in a run.
func reportOf(card board.Card, a agents.Agent, queue []merge.Entry) TaskReport {
	task := TaskReport{ID: TaskID(card), Title: card.Title, Agent: a.Name, Since: card.MovedAt, Card: card}
	task.Stage, task.Detail = stageOf(card, a)
	if i := slices.IndexFunc(queue, func(e merge.Entry) bool { return e.Task == task.ID }); i >= 0 {
		task.Detail = queue[i].Problem
	}
	for _, id := range card.BlockedBy {
		task.After = append(task.After, id.String())
	}
	return task
}

// stageOf returns what a card and its latest agent say of a task. One that has
// not begun is Waiting, until judge has looked at the others.
func stageOf(card board.Card, a agents.Agent) (Stage, string) {
	switch {
	case card.Status == board.StatusDone:
		return Landed, ""
	case card.Status == board.StatusCancelled:
		return Cancelled, ""
	case card.Pending == board.RequestDone:
		return Landing, ""
	case card.Pending != "", card.HeldBy == "" && card.PendingRequests > 0:
		return Review, ""
	case card.HeldBy != "" && (a.Phase == agents.Stopped || a.Phase == agents.Suspended):
		return Stopped, ""
	case card.HeldBy != "":
		return Working, a.Detail
	case card.Parked != "":
		return Parked, card.Parked
	case card.Paused != "":
		return Stopped, ""
	case card.Blocked:
		return Skipped, ""
	}
	return Waiting, ""
}

// judge settles which of the waiting tasks are ready, and which are held back.
func (p *Project) judge(ctx context.Context, r *RunReport) error {
	blocker, err := p.epicInTheWay(ctx, r.Epic)
	if err != nil {
		return err
	}
	tasks, states := make([]plan.Task, len(r.Tasks)), map[string]plan.State{}
	for i, t := range r.Tasks {
		key := t.Card.ID.String()
		tasks[i] = plan.Task{Key: key, Files: t.Card.Paths, After: t.After, Role: t.Card.Job.Role}
		switch t.Stage {
		case Working, Review, Landing:
			states[key] = plan.Running
		case Landed:
			states[key] = plan.Landed
		case Parked, Stopped:
			states[key] = plan.Parked
		case Skipped:
			states[key] = plan.Blocked
		case Cancelled:
			if states[key] = plan.Landed; isPlan(r.Epic) { // on the board, to cancel a card frees those behind it
				states[key] = plan.Cancelled
			}
		default:
			states[key] = plan.Waiting
		}
	}
	verdicts := plan.NewSchedule(tasks, r.Epic.Run.Optimistic || !isPlan(r.Epic)).Judge(func(key string) plan.State { return states[key] })
	owners, err := p.slinger.Owners(ctx)
	for i := range r.Tasks {
		t := &r.Tasks[i]
		switch verdict := verdicts[tasks[i].Key]; {
		case t.Stage != Waiting:
		case blocker != "":
			t.Stage, t.Detail = Held, "behind "+blocker
		case verdict.HeldBy != "":
			t.Stage, t.Detail = Held, "behind "+verdict.HeldBy
		case !verdict.Ready:
			t.Detail = summary("for " + strings.Join(verdict.WaitsFor, ", "))
		default:
			r.awaitFiles(t, owners)
		}
	}
	return err
}

// epicInTheWay names an unfinished epic that epic waits for, or itself if it is
// flagged as blocked.
func (p *Project) epicInTheWay(ctx context.Context, epic board.Card) (string, error) {
	if epic.Blocked {
		return epic.ID.String(), nil
	}
	blockers, err := p.Board.Cards(ctx, epic.BlockedBy)
	for _, blocker := range blockers {
		if !blocker.Status.Finished() {
			return blocker.ID.String(), nil
		}
	}
	return "", err
}

// awaitFiles settles the stage of a task that waits for nothing but its files.
func (r RunReport) awaitFiles(t *TaskReport, owners map[string][]string) {
	for _, owner := range slices.Sorted(maps.Keys(owners)) {
		if len(scope.Scope(t.Card.Paths).Overlap(owners[owner])) == 0 {
			continue
		}
		t.Detail = "for the files of " + owner
		switch i := slices.IndexFunc(r.Tasks, func(other TaskReport) bool { return other.Agent == owner }); {
		case i < 0:
			t.Outsider = owner
		case r.Tasks[i].Stage == Stopped:
			t.Stage, t.Detail = Held, "behind "+owner+", which was stopped and owns its files"
		}
		return
	}
	t.Stage = Ready
}
