package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/merge"
)

// This file holds the transitions of work that lands by a pull request. The queue lands
// it on the pull's stage, which makes no task done: that takes the forge's merge.

// Unstaged returns a result as people know it, with its base in place of a stage.
func Unstaged(r merge.Result) merge.Result {
	_, base := pull.OfStage(r.Target)
	r.Problem, r.Target = strings.ReplaceAll(r.Problem, r.Target, base), base
	return r
}

// recordStaged is record for an entry on the stage of the pull id.
func (ledger Ledger) recordStaged(ctx context.Context, id int64, r merge.Result) error {
	l := ledger.Lifecycle
	r, usual := Unstaged(r), false
	_, err := l.Pulls.Update(ctx, id, func(p *pull.Pull) {
		updated := p.Updating == r.Head
		switch {
		case r.Outcome == merge.Landed && updated:
			p.Gated = &pull.Gated{Commit: r.Commit, From: r.Head}
		case r.Outcome == merge.Landed:
			p.Gated = &pull.Gated{Commit: r.Commit, From: r.Head, Own: p.Staged}
			p.Warnings = r.Warnings
			if p.Staged != r.Head { // the queue takes what was joined with a person's commits for a branch that has moved
				p.Warnings = slices.DeleteFunc(r.Warnings, func(w string) bool { return strings.HasPrefix(w, r.Branch+" has moved") })
			}
		case r.Outcome == merge.Unchanged && p.Number != 0: // perhaps because it has just been merged
			p.Empty = true
		case updated:
			p.Fail(pull.Gate, r.Problem, r.Output)
		default:
			usual = true
		}
		p.Staged, p.Updating = "", ""
		if !usual {
			p.Due++
		}
	})
	switch {
	case err != nil:
		return err
	case usual:
		return ledger.record(ctx, r)
	}
	l.NeedLoop(ctx)
	if err := ledger.NotLanded(ctx, r.Entry); !fault.Refused(err) { // else the task was cancelled meanwhile
		return err
	}
	return nil
}

// noteLanding records what the forge has to hear of a landing: that its task needs its own
// pull no more, that a shared one has more in it, and that an issue is dealt with.
func (l *Lifecycle) noteLanding(ctx context.Context, r merge.Result) error {
	card, known, err := fault.Found(l.Board.Card(ctx, r.Task))
	if err != nil {
		return err
	}
	if known {
		if woken, err := l.wakePulls(ctx, card); err != nil {
			return err
		} else if woken {
			l.NeedLoop(ctx)
		}
	}
	p, err := l.Pulls.OfBranch(ctx, r.Target)
	if err != nil || len(r.Files) == 0 {
		return err
	}
	if p.ID != 0 {
		l.NeedLoop(ctx)
		if _, err := l.Pulls.Update(ctx, p.ID, func(p *pull.Pull) { p.Reopen(); p.Due++ }); err != nil {
			return err
		}
	}
	if card.Job.Issue == 0 || card.Status != board.StatusDone {
		return nil
	}
	l.NeedLoop(ctx)
	return l.Pulls.PutClosing(ctx, pull.Closing{Task: r.Task, Issue: card.Job.Issue, Target: r.Target, Commit: r.Commit})
}

// wakePulls has the loop look at the pulls of some tasks, or of the tasks of some runs.
func (l *Lifecycle) wakePulls(ctx context.Context, cards ...board.Card) (woken bool, err error) {
	open, err := l.Pulls.Open(ctx)
	for _, p := range open {
		if err == nil && p.Begun() && slices.ContainsFunc(cards, func(c board.Card) bool { return c.TaskID() == p.Task || c.ID.String() == p.Run }) {
			_, err = l.Pulls.Update(ctx, p.ID, func(p *pull.Pull) { p.Due, p.Resting = p.Due+1, false })
			woken = true
		}
	}
	return woken, err
}

// EndPull records that a pull is over, and takes what was on its way there out of the queue.
func (l *Lifecycle) EndPull(ctx context.Context, p pull.Pull, state forge.PullState) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		open, err := l.Queue.List(ctx, merge.Filter{Open: true, Branch: p.Lane()})
		if err == nil && p.Lane() != "" && len(open) > 0 && open[0].Via != "" {
			err = l.Queue.Withdraw(ctx, p.Lane())
		}
		if err != nil {
			return err
		}
		_, err = l.Pulls.Update(ctx, p.ID, func(p *pull.Pull) {
			p.State, p.Gated, p.Updating, p.Notes, p.Problem = state, nil, "", nil, pull.Problem{}
		})
		return err
	})
}

// PullMerged makes a task done whose pull request the forge has merged as commit, whatever
// has become of the task meanwhile. e is the entry that was last gated for it.
func (l *Lifecycle) PullMerged(ctx context.Context, p pull.Pull, e merge.Entry, commit string) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		if err := l.EndPull(ctx, p, forge.Merged); err != nil {
			return err
		}
		card, known, err := fault.Found(l.Board.Card(ctx, p.Task))
		if err != nil {
			return err
		}
		a, held, err := fault.Found(l.Agents.Get(ctx, card.HeldBy))
		if err != nil {
			return err
		}
		e.Request = ""
		switch {
		case held:
			if e.Request, err = l.ensureDoneRequest(ctx, a, card); err != nil {
				return err
			}
			e.Agent, e.Branch = a.Name, a.Branch
		case known && !card.Status.Finished(): // it was parked
			if err := l.ChangeBoard(ctx, access.Program(), func(ctx context.Context, actor board.Actor) error {
				_, err := l.Board.SetStatus(ctx, actor, p.Task, board.StatusDone, p.Name()+" was merged", true)
				return err
			}); err != nil {
				return err
			}
		}
		e.Task, e.Via = p.Task, config.ViaPRs // the queue may have been cleared of e
		e.Status, e.Target, e.Head, e.Commit, e.Dropped, e.EnqueuedAt = merge.StatusMerged, p.Base, p.Own, commit, false, l.Now().UTC()
		if err := l.Queue.Import(ctx, e); err != nil {
			return err
		}
		return Ledger{l}.record(ctx, merge.Result{Entry: e, Outcome: merge.Landed, Warnings: p.Warnings})
	})
}

// PullNeedless closes a pull whose base has all of its work without it, and makes its
// finished task done. e is the entry that showed it.
func (l *Lifecycle) PullNeedless(ctx context.Context, p pull.Pull, e merge.Entry, card board.Card) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		if err := l.EndPull(ctx, p, forge.Closed); err != nil {
			return err
		}
		e.Task, e.Agent, e.Request, e.Branch = p.Task, card.HeldBy, card.Request, p.Source
		e.Target, e.Head, e.Commit = p.Base, p.Own, ""
		return Ledger{l}.record(ctx, merge.Result{Entry: e, Outcome: merge.Unchanged})
	})
}

// ensureDoneRequest returns the request by which a held task lands, and files one if its
// agent was still at work on what had come back.
func (l *Lifecycle) ensureDoneRequest(ctx context.Context, a agents.Agent, card board.Card) (string, error) {
	if card.Pending == board.RequestDone {
		return card.Request, nil
	}
	if _, err := l.State.Record(ctx, a.Name, agentstate.Finished{}); err != nil {
		return "", err
	}
	const late = "its pull request was merged while its agent worked on more, which is saved and has not landed"
	if err := l.Log(ctx, a, event.Event{Kind: event.Warning, Level: event.Warn, Text: late}); err != nil {
		return "", err
	}
	r, err := l.Board.FileRequest(ctx, board.Agent(a.Name), a.Task, board.RequestInput{Kind: board.RequestDone, Comment: card.Title})
	return r.ID, err
}

// PullClosed parks the task of a pull request that has ended without reaching its base, or
// pauses the runs that land on its branch.
func (l *Lifecycle) PullClosed(ctx context.Context, p pull.Pull, how string) error {
	why := fmt.Sprintf("its pull request %s %s: %s", p.Name(), how, p.URL)
	return l.DB.Write(ctx, func(ctx context.Context) error {
		if err := l.EndPull(ctx, p, forge.Closed); err != nil {
			return err
		}
		epics, err := l.Board.Runs(ctx)
		for _, epic := range epics {
			if err == nil && epic.Going() && epic.Run.Target == p.Branch {
				_, err = l.Board.PauseRun(ctx, epic.ID.String(), why)
			}
		}
		if err != nil {
			return err
		}
		card, _, err := fault.Found(l.Board.Card(ctx, p.Task))
		if err != nil {
			return err
		}
		if a, held, err := fault.Found(l.Agents.Get(ctx, card.HeldBy)); err != nil {
			return err
		} else if held {
			return l.Park(ctx, a, why)
		}
		return l.Events.Add(ctx, event.Event{Kind: event.Warning, Level: event.Warn, Task: p.Task, Run: p.Run, Text: p.Branch + ": " + why})
	})
}
