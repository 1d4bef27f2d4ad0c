package tasks

import (
	"cmp"
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/issues"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/sling"
)

// Work puts agents on tasks, and ends their work on them.
type Work struct {
	Layout layout.Layout
	Config config.Config
	Repo   git.Repo
	Env    proc.Env // of accept commands

	DB        *sqlite.DB
	Agents    *agents.Registry
	State     agentstate.Recorder
	Board     *board.Store
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Team      *team.Service
	Checks    *checks.Service
	Landing   *landing.Service
	Issues    *issues.Service
}

// Assign finds the card of a request's task, and starts an agent on it. With
// anyTask, a card is made for an id that nobody knows.
func (w *Work) Assign(ctx context.Context, who access.Caller, req sling.Request, anyTask bool) (agents.Agent, error) {
	if req.Task == "" {
		return w.Team.Start(ctx, who, req)
	}
	if err := w.Team.CheckStart(ctx, who, req); err != nil { // before a card is made
		return agents.Agent{}, err
	}
	find := w.Issues.Card
	if anyTask {
		find = w.findOrCreate
	}
	card, err := find(ctx, req.Task)
	if err != nil {
		return agents.Agent{}, err
	}
	if card, err = w.cardToStart(ctx, req, card); err != nil {
		return agents.Agent{}, err
	}
	req.Task = card.TaskID()
	if len(req.Files) == 0 {
		req.Files = card.Paths
	}
	return w.Team.Start(ctx, who, req)
}

func (w *Work) findOrCreate(ctx context.Context, ref string) (card board.Card, err error) {
	ref, _ = w.Issues.Refresh(ctx, ref) // the tracker need not know it either
	err = w.DB.Write(ctx, func(ctx context.Context) error {
		card, err = w.Board.Card(ctx, ref)
		if fault.CodeOf(err) == fault.NotFound {
			card, err = w.Board.Create(ctx, board.Program(), board.NewCard{Title: ref, Key: ref})
		}
		return err
	})
	return card, err
}

// cardToStart returns the card that an agent is started on. Given an epic or a
// story, one that reads plans it, and one that writes takes its next subtask.
func (w *Work) cardToStart(ctx context.Context, req sling.Request, card board.Card) (board.Card, error) {
	if card.Kind == board.KindSubtask || req.Takeover != "" {
		return card, nil
	}
	if role, err := w.Slinger.Role(cmp.Or(req.Role, agents.Builder)); err != nil || role.ReadOnly() {
		return card, err
	}
	if err := w.Board.CheckLaunch(ctx, board.Program(), req.Task, true); err != nil {
		return card, err
	}
	next, err := w.Board.PendingLeaves(ctx, req.Task)
	return append(next, card)[0], err
}

// Closing is how a task ends.
type Closing struct {
	Reason   string
	NoChange bool // it is done, and there is nothing to land
	Fail     bool // it is given up for now
	Force    bool // nobody works on it, and it is done despite its checklist and blockers
}

// Close finishes a task, or parks it. An agent's work is verified and queued; a
// task that nobody works on is simply done. Closing it again changes nothing.
func (w *Work) Close(ctx context.Context, who access.Caller, ref string, c Closing) (Task, error) {
	if err := who.May(access.Work, "close a task"); err != nil {
		return Task{}, err
	}
	card, err := w.Issues.Card(ctx, ref)
	if err != nil {
		return Task{}, err
	}
	if err := w.close(ctx, who, card, c); err != nil {
		return Task{}, err
	}
	card, err = w.Board.Card(ctx, card.TaskID())
	return Of(card), err
}

func (w *Work) close(ctx context.Context, who access.Caller, card board.Card, c Closing) error {
	ref := card.TaskID()
	a, isAgents, err := w.closingAgent(ctx, who, card)
	switch {
	case err != nil:
		return err
	case isAgents && checks.IsReviewer(a):
		return w.Checks.GiveVerdict(ctx, a, !c.Fail, c.Reason)
	case isAgents && c.Fail:
		return w.DB.Write(ctx, func(ctx context.Context) error { return w.fail(ctx, a, ref, c.Reason) })
	case isAgents:
		return w.Lifecycle.NoteRefusal(ctx, a, w.Landing.Finish(ctx, a, landing.Claim{Reason: c.Reason, NoChange: c.NoChange}))
	case card.Status == board.StatusDone:
		return w.checkNotMovedOn(ctx, who, card)
	case !c.Fail && !who.Has(access.Manage) && card.HeldBy == who.Name():
		return w.finishInPlace(ctx, who, ref, c.Reason)
	}
	return w.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) (err error) {
		if c.Fail {
			_, err = w.Board.Park(ctx, actor, ref, c.Reason)
		} else {
			_, err = w.Board.SetStatus(ctx, actor, ref, board.StatusDone, cmp.Or(c.Reason, "closed"), c.Force)
		}
		return err
	})
}

// closingAgent returns the agent in whose name a card is closed: the caller if it
// is the caller's task, or else its holder.
func (w *Work) closingAgent(ctx context.Context, who access.Caller, card board.Card) (agents.Agent, bool, error) {
	if a, known, err := fault.Found(w.Agents.Get(ctx, who.Name())); err != nil || known && a.Task == card.TaskID() {
		return a, known, err
	}
	if card.Lane == nil { // work in place has nothing to verify or queue
		return agents.Agent{}, false, nil
	}
	a, known, err := fault.Found(w.Agents.Get(ctx, card.HeldBy))
	if known {
		err = who.MayDirect(a, "close the task of")
	}
	return a, known, err
}

// fail parks a task at an agent's word. A reviewer's no parks the work of the agent
// that holds it, and ends the review.
func (w *Work) fail(ctx context.Context, a agents.Agent, ref, why string) error {
	card, err := w.Board.Card(ctx, ref)
	if err != nil {
		return err
	}
	holder, held, err := fault.Found(w.Agents.Get(ctx, card.HeldBy))
	switch {
	case err != nil:
		return err
	case !a.ReadOnly || holder.Name == a.Name:
		return w.Lifecycle.Park(ctx, a, why)
	case held:
		err = w.Lifecycle.Park(ctx, holder, a.Name+" turned it down: "+why)
	default:
		err = w.Lifecycle.Park(ctx, a, why)
	}
	if err != nil {
		return err
	}
	_, err = w.State.Record(ctx, a.Name, agentstate.Finished{})
	return err
}

// checkNotMovedOn refuses an agent that closes its former task while it holds the next,
// and would take that one for closed.
func (w *Work) checkNotMovedOn(ctx context.Context, who access.Caller, done board.Card) error {
	if who.Name() == "" || done.WorkedBy != who.Name() {
		return nil
	}
	held, err := w.Board.HeldBy(ctx, who.Name())
	if len(held) == 0 {
		return err
	}
	return fault.New(fault.Invalid, "%s was closed before, and your task is now %s", done.TaskID(), held[0].TaskID()).
		Hint("when that is finished, run: overstory task close %s --reason TEXT", held[0].TaskID())
}
