package project

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/sling"
)

// Task is a card as a tracker would show it.
type Task struct {
	board.Card
	ID string
	// Status is open, in_progress, closed or cancelled. A task is closed as soon
	// as its agent has finished, and opens again if its work does not land.
	Status string
	// History is set only by Project.Task.
	History *History
}

// History is what has been said of a task and tried on it, oldest first.
type History struct {
	Comments []board.Comment `json:"comments"`
	Requests []board.Request `json:"requests"`
	Attempts []board.Hold    `json:"attempts"`
}

// TaskID returns what a card is called: by its outside tracker, or else by the
// board.
func TaskID(card board.Card) string { return cmp.Or(card.Key, card.ID.String()) }

// TaskOf returns the tracker's view of a card.
func TaskOf(card board.Card) Task {
	status := "open"
	switch {
	case card.Status == board.StatusCancelled:
		status = "cancelled"
	case card.Status == board.StatusDone, card.Pending == board.RequestDone:
		status = "closed"
	case card.Status == board.StatusDoing:
		status = "in_progress"
	}
	return Task{Card: card, ID: TaskID(card), Status: status}
}

// MarshalJSON gives the card's fields under the tracker's.
func (t Task) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		board.Card
		*History
		ID          string       `json:"id"`
		Status      string       `json:"status"`
		Landed      bool         `json:"landed"`
		Priority    int          `json:"priority"`
		Description string       `json:"description"`
		BoardStatus board.Status `json:"boardStatus"`
	}{t.Card, t.History, t.ID, t.Status, t.Landed(), t.Prio, t.Desc, t.Card.Status})
}

// standing says in a few words where a card stands.
func standing(card board.Card) string {
	switch {
	case card.HeldBy != "":
		return "held by " + card.HeldBy
	case card.Parked != "":
		return "parked"
	}
	return string(card.Status)
}

// cardFor returns the card of a task, which may be an issue of the tracker. With
// onTrust, one is made for an id that nobody knows. It may run the tracker's
// program, so it must not be called in a transaction.
func (p *Project) cardFor(ctx context.Context, ref string, onTrust bool) (card board.Card, err error) {
	if ref, err = p.consultTracker(ctx, ref); err != nil && !onTrust {
		return card, err
	}
	if !onTrust {
		return p.Board.Card(ctx, ref)
	}
	err = p.db.Write(ctx, func(ctx context.Context) error {
		if card, err = p.Board.Card(ctx, ref); fault.CodeOf(err) == fault.NotFound {
			card, err = p.Board.Create(ctx, board.Program(), board.NewCard{Title: ref, Key: ref})
		}
		return err
	})
	return card, err
}

// cardToSling returns the card that an agent is started on. Given an epic or a
// story, one that reads plans it, and one that writes takes its next subtask.
func (p *Project) cardToSling(ctx context.Context, req sling.Request, onTrust bool) (board.Card, error) {
	card, err := p.cardFor(ctx, req.Task, onTrust)
	if err != nil || card.Kind == board.KindSubtask || req.Takeover != "" {
		return card, err
	}
	if role, err := p.slinger.Role(cmp.Or(req.Role, agents.Builder)); err != nil || role.ReadOnly() {
		return card, err
	}
	if err := p.Board.CheckLaunch(ctx, board.Program(), req.Task, true); err != nil {
		return card, err
	}
	next, err := p.Board.PendingLeaves(ctx, req.Task)
	return append(next, card)[0], err
}

// CreateTask adds a card. A worker's is a proposal.
func (p *Project) CreateTask(ctx context.Context, card board.NewCard) (Task, error) {
	created, err := p.Board.Create(ctx, p.actor(ctx), card)
	return TaskOf(created), err
}

// Task returns a task with its history.
func (p *Project) Task(ctx context.Context, ref string) (Task, error) {
	ref, err := p.consultTracker(ctx, ref)
	if err != nil {
		return Task{}, err
	}
	d, err := p.Board.Detail(ctx, ref)
	task := TaskOf(d.Card)
	task.History = &History{append([]board.Comment{}, d.Comments...), append([]board.Request{}, d.Requests...), append([]board.Hold{}, d.Holds...)}
	return task, err
}

// StaleAmong returns those of tasks that wait, and whose files have changed since
// they were last confirmed, so that what they ask for may be out of date.
func (p *Project) StaleAmong(ctx context.Context, tasks []Task) ([]Task, error) {
	cards, err := p.Board.StaleCandidates(ctx)
	if err != nil {
		return nil, err
	}
	wanted := map[board.ID]bool{}
	for _, task := range tasks {
		wanted[task.Card.ID] = true
	}
	head, err := p.Repo.Resolve(ctx, "HEAD")
	return tasksOf(slices.DeleteFunc(cards, func(c board.Card) bool {
		if !wanted[c.ID] || c.PinnedSHA == "" || c.PinnedSHA == head || len(c.Paths) == 0 {
			return true
		}
		changed, gone := p.Repo.Changed(ctx, c.PinnedSHA, head)
		return gone == nil && len(scope.Scope(c.Paths).Inside(changed)) == 0
	})), err
}

// Tasks returns the cards that are not finished, or all.
func (p *Project) Tasks(ctx context.Context, f board.Filter, all bool) ([]Task, error) {
	cards, err := p.Board.List(ctx, f)
	return tasksOf(slices.DeleteFunc(cards, func(c board.Card) bool { return !all && c.Status.Finished() })), err
}

// ReadyTasks returns the subtasks that nothing holds back.
func (p *Project) ReadyTasks(ctx context.Context) ([]Task, error) {
	cards, err := p.Board.Ready(ctx)
	return tasksOf(cards), err
}

func tasksOf(cards []board.Card) []Task {
	tasks := make([]Task, len(cards))
	for i, card := range cards {
		tasks[i] = TaskOf(card)
	}
	return tasks
}

// Closing is how a task ends.
type Closing struct {
	Reason   string
	NoChange bool // it is done, and there is nothing to land
	Fail     bool // it is given up for now
	Force    bool // nobody works on it, and it is done despite its checklist and blockers
}

// CloseTask finishes a task, or parks it. An agent's work is verified and
// queued; a task that nobody works on is simply done. Closing it again changes
// nothing.
func (p *Project) CloseTask(ctx context.Context, ref string, c Closing) (Task, error) {
	card, err := p.cardFor(ctx, ref, false)
	if err != nil {
		return Task{}, err
	}
	ref = TaskID(card)
	a, isAgents, err := p.closer(ctx, card)
	switch {
	case err != nil:
	case isAgents && c.Fail:
		err = p.write(ctx, func(ctx context.Context) error { return p.fail(ctx, a, card, c.Reason) })
	case isAgents:
		_, _, err = p.finish(ctx, a, claim{reason: c.Reason, noChange: c.NoChange})
	case card.Status == board.StatusDone:
	case !c.Fail && card.HeldBy == p.Caller.Name && card.HeldBy != "" && p.Caller.power() == work:
		err = p.finishInPlace(ctx, ref, c.Reason)
	default:
		err = p.ChangeBoard(ctx, func(ctx context.Context, actor board.Actor) (err error) {
			if c.Fail {
				_, err = p.Board.Park(ctx, actor, ref, c.Reason)
			} else {
				_, err = p.Board.SetStatus(ctx, actor, ref, board.StatusDone, cmp.Or(c.Reason, "closed"), c.Force)
			}
			return err
		})
	}
	if err != nil {
		return Task{}, err
	}
	card, err = p.Board.Card(ctx, ref)
	return TaskOf(card), err
}

// closer returns the agent in whose name a card is closed: the caller if it is
// the caller's task, or else its holder.
func (p *Project) closer(ctx context.Context, card board.Card) (agents.Agent, bool, error) {
	if a, known, err := found(p.Agents.Get(ctx, p.Caller.Name)); err != nil || known && a.Task == TaskID(card) {
		return a, known, err
	}
	if card.Lane == nil { // work in place has nothing to verify or queue
		return agents.Agent{}, false, nil
	}
	a, known, err := found(p.Agents.Get(ctx, card.HeldBy))
	if known {
		err = p.Caller.mayDirect(a, "close the task of")
	}
	return a, known, err
}

// fail parks a card at an agent's word. A reviewer's no parks the work of the
// agent that holds it, and ends the review.
func (p *Project) fail(ctx context.Context, a agents.Agent, card board.Card, why string) error {
	holder, held, err := found(p.Agents.Get(ctx, card.HeldBy))
	switch {
	case err != nil:
		return err
	case held && holder.Name == a.Name:
		return p.park(ctx, a, why)
	case held && a.ReadOnly:
		err = p.park(ctx, holder, a.Name+" turned it down: "+why)
	default:
		err = p.park(ctx, a, why)
	}
	if err != nil {
		return err
	}
	_, err = p.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
		a.Done = a.ReadOnly
		return nil
	})
	return err
}

// WriteSpec writes a task's spec, and returns its path.
func (p *Project) WriteSpec(task, text string) (string, error) {
	if p.Caller.Role.Writes != agents.WritesSpecs {
		if err := p.Caller.may(manage, "write specs"); err != nil {
			return "", err
		}
	}
	switch {
	case task != filepath.Base(task) || !filepath.IsLocal(task):
		return "", fault.New(fault.Invalid, "%q is not a task's id", task).Hint("see the ids with: overstory task list")
	case strings.TrimSpace(text) == "":
		return "", fault.New(fault.Invalid, "the spec is empty").Hint("give its text with --body, or on stdin")
	}
	path := filepath.Join(p.Layout.Path("specs"), task+".md")
	return path, safefile.Write(path, []byte(strings.TrimSuffix(text, "\n")+"\n"), 0o644)
}

// Outline returns the card ref and those under it, or without ref every tree that
// is unfinished, in outline order. With all, it leaves out nothing that is finished
// or cancelled.
func (p *Project) Outline(ctx context.Context, ref string, all bool) ([]Task, error) {
	var top board.Card
	tasks, err := p.Tasks(ctx, board.Filter{}, true)
	if err == nil && ref != "" {
		top, err = p.Board.Card(ctx, ref)
	}
	shown := map[board.ID]bool{top.ID: true}
	return slices.DeleteFunc(tasks, func(t Task) bool {
		over := t.Card.Status == board.StatusCancelled || t.Card.Status == board.StatusDone && t.ParentID == 0
		shown[t.Card.ID] = t.Card.ID == top.ID || shown[t.ParentID] && (all || !over)
		return !shown[t.Card.ID]
	}), err
}
