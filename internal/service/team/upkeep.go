package team

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/worktree"
)

// Upkeep does what the loop has decided about an agent. The agent is given as the
// loop saw it, and a step that would harm one that has moved on since is refused
// with agentstate.CodeStale.
type Upkeep struct {
	Config config.Config
	Now    func() time.Time
	Sites  site.Sites

	DB        *sqlite.DB
	Agents    *agents.Registry
	State     agentstate.Recorder
	Board     *board.Store
	Outbox    *outbox.Outbox
	Trees     *worktree.Manager
	Lifecycle *lifecycle.Lifecycle
	Budget    *budget.Service
	Team      *Service
}

// WakeLine is the prompt that makes an idle agent's hook hand it its mail.
const WakeLine = runtime.Mark + " You have mail."

// Wake makes an idle agent take its mail. Nothing of the mail travels this way.
func (u *Upkeep) Wake(ctx context.Context, a agents.Agent) error {
	if spent, err := u.Team.SuspendIfSpent(ctx, a); spent || err != nil {
		return err
	}
	return u.Sites.For(a).Wake(ctx, a, WakeLine)
}

// Remind has an agent go on with its task: by mail if it is there, and otherwise
// by starting it again. work is its WorkMark.
func (u *Upkeep) Remind(ctx context.Context, a agents.Agent, work string) error {
	if spent, err := u.Team.SuspendIfSpent(ctx, a); spent || err != nil {
		return err
	}
	err := u.DB.Write(ctx, func(ctx context.Context) error {
		if _, err := u.State.Record(ctx, a.Name, agentstate.DecidedOn(a, agentstate.Reminded{Work: work})); err != nil || !a.Running() {
			return err
		}
		reminder := reminderFor(a)
		if err := u.Outbox.Post(ctx, reminder); err != nil {
			return err
		}
		return u.Lifecycle.Log(ctx, a, event.Event{Kind: event.Nudged, Text: reminder.Subject})
	})
	if err != nil || a.Running() {
		return err
	}
	_, err = u.Team.Relaunch(ctx, a)
	return err
}

// Retire ends an agent. If its task is unfinished, that is parked.
func (u *Upkeep) Retire(ctx context.Context, a agents.Agent) error {
	if err := u.DB.Write(ctx, func(ctx context.Context) error {
		if err := u.State.CheckUnchanged(ctx, a); err != nil {
			return err
		}
		held, err := u.Board.HeldBy(ctx, a.Name)
		if err != nil || len(held) == 0 || held[0].Pending != "" {
			return err
		}
		return u.Lifecycle.Park(ctx, a, withLastWords(whyGivenUp(a), a))
	}); err != nil {
		return err
	}
	phase := agents.Stopped
	if a.Done {
		phase = agents.Finished
	}
	_, err := u.Team.End(ctx, a, phase, "")
	return err
}

// Overdue reports whether an agent has been at work on its task for longer than limit,
// since it was last started.
func Overdue(a agents.Agent, limit time.Duration, now time.Time) bool {
	return a.TakesSlot() && !a.Persistent && (a.Branch != "" || a.Role == agents.Subagent) && hasWorkedFor(a, limit, now)
}

func hasWorkedFor(a agents.Agent, limit time.Duration, now time.Time) bool {
	return limit > 0 && a.Phase != agents.Starting && a.OnTheClock() && now.Sub(a.LaunchedAt) > limit
}

// Expire ends an agent that is overdue, and parks its task.
func (u *Upkeep) Expire(ctx context.Context, a agents.Agent) error {
	limit, overdue := u.Config.Agents.TimeLimit, false
	why := fmt.Sprintf("it ran for longer than agents.timeLimit, which is %s", limit)
	err := u.DB.Write(ctx, func(ctx context.Context) (err error) {
		if a, err = u.Agents.Get(ctx, a.Name); err != nil {
			return err
		}
		overdue = Overdue(a, limit, u.Now())
		if !overdue {
			return nil
		}
		return u.Lifecycle.Park(ctx, a, withLastWords(why, a))
	})
	if err != nil || !overdue {
		return err
	}
	_, err = u.Team.End(ctx, a, agents.Stopped, why)
	return err
}

// DiscountClockJump keeps a jump of the clock from counting towards the time limit
// of the agents that were running.
func (u *Upkeep) DiscountClockJump(ctx context.Context, from, to time.Time) error {
	return u.DB.Write(ctx, func(ctx context.Context) error {
		running, err := u.Agents.List(ctx, agents.Filter{Running: true})
		if err != nil {
			return err
		}
		for _, a := range running {
			if _, err := u.State.Record(ctx, a.Name, agentstate.ClockJumped{From: from, To: to}); err != nil {
				return err
			}
		}
		return nil
	})
}

// Audit reads what a running agent has spent since its last hook, and warns the
// owner of what a budget has come to. An agent without hooks has no next tool call
// to be stopped at, so it is suspended here.
func (u *Upkeep) Audit(ctx context.Context, a agents.Agent) error {
	if err := u.Budget.Meter(ctx, a); err != nil {
		return err
	}
	if err := u.Budget.Warn(ctx, a); err != nil || !u.Budget.IsUnmetered(a) {
		return err
	}
	_, err := u.Team.SuspendIfSpent(ctx, a)
	return err
}

// MoveTo brings a read-only agent's worktree to a commit.
func (u *Upkeep) MoveTo(ctx context.Context, a agents.Agent, commit string) error {
	tree := git.Repo{Dir: a.Worktree}
	if head, err := tree.Resolve(ctx, "HEAD"); err != nil || head == commit {
		return err
	}
	ahead, _ := tree.Contains(ctx, commit, git.Branch(a.Branch))
	if ahead && tree.FastForward(ctx, a.Branch, commit, pane.EnvWorktree+"="+a.Worktree) == nil {
		return nil
	}
	saved, err := u.Trees.Reset(ctx, a.Name, commit) // the target was rewritten, or a stray file is in the way
	return errors.Join(err, u.Lifecycle.LogSaved(ctx, a, saved))
}
