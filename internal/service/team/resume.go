package team

import (
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// Resume starts an agent that has ended again, in its worktree. It gets back a
// task that it lost when that was parked. For one that waits for its provider, that is
// tried again now.
func (s *Service) Resume(ctx context.Context, who access.Caller, name string) (sling.Resumed, error) {
	if err := s.Lifecycle.Reap(ctx); err != nil {
		return sling.Resumed{}, err
	}
	a, err := s.Directed(ctx, who, name, "resume")
	if err != nil {
		return sling.Resumed{}, err
	}
	if a.AwaitsProvider() {
		if err := s.Providers.TryAt(ctx, provider.Of(a.Runtime, a.Model), s.State.Now()); err != nil {
			return sling.Resumed{}, err
		}
		return sling.Resumed{Agent: a}, s.EnsureLoop()
	}
	if !a.Running() && !a.Cleared && !a.Persistent {
		if a.Done {
			return sling.Resumed{}, fault.New(fault.Invalid, "%s has finished its task", a.Name).Hint("start a new agent with: overstory sling")
		}
		if err := s.Slinger.Retake(ctx, a.Name); err != nil {
			return sling.Resumed{}, err
		}
	}
	resumed, err := s.Relaunch(ctx, a)
	if err != nil {
		return resumed, err
	}
	return resumed, s.EnsureLoop()
}

// Relaunch starts an agent again for the program, and tells it where it stood.
func (s *Service) Relaunch(ctx context.Context, a agents.Agent) (sling.Resumed, error) {
	_ = s.Checkpoints.Refresh(ctx, a) // one that was killed wrote none; the last will do otherwise
	news := text.Paragraphs("You were interrupted, and have been started again in your worktree. Carry on.", s.Checkpoints.Recap(a.Name))
	resumed, err := s.Slinger.Resume(ctx, a.Name, news)
	return resumed, errors.Join(err, s.Lifecycle.LogSaved(ctx, a, resumed.Saved))
}

// Revival is what became of the team when it was brought back.
type Revival struct {
	Resumed []sling.Resumed
	Failed  map[string]error
	// Runs are the unfinished ones that it leaves to their own commands. Their agents are the run's to bring back.
	Runs []board.Card
}

// ResumeAll brings back every agent that has ended with work left to do, as after
// a reboot. One that fails to start does not hold up the others.
func (s *Service) ResumeAll(ctx context.Context, who access.Caller) (r Revival, err error) {
	if err := who.May(access.Manage, "resume agents"); err != nil {
		return r, err
	}
	if err := s.Lifecycle.Reap(ctx); err != nil { // the loop that starts below recovers the rest
		return r, err
	}
	team, err := s.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return r, err
	}
	// Workers come first, so that their parents wake to find them running.
	slices.SortStableFunc(team, func(a, b agents.Agent) int { return b.Depth - a.Depth })
	r.Failed = map[string]error{}
	for _, a := range team {
		if !s.isInterrupted(ctx, a) || who.MayDirect(a, "resume") != nil {
			continue
		}
		resumed, err := s.Resume(ctx, who, a.Name)
		if err != nil {
			r.Failed[a.Name] = err
			continue
		}
		r.Resumed = append(r.Resumed, resumed)
		if err := s.retractDeath(ctx, a); err != nil {
			return r, err
		}
	}
	epics, err := s.Board.Runs(ctx)
	if err != nil {
		return r, err
	}
	for _, epic := range epics {
		switch {
		case epic.Status.Finished():
		case epic.Run.Group == "" || epic.Parked != "" || !who.Has(access.Own):
			r.Runs = append(r.Runs, epic)
		case epic.Paused != "":
			if err := s.resumeHanded(ctx, epic); err != nil {
				return r, err
			}
		}
	}
	return r, s.EnsureLoop()
}

// resumeHanded lets a plan go on that an agent has handed in. It was stopped with the
// team, so it comes back with the team.
func (s *Service) resumeHanded(ctx context.Context, epic board.Card) error {
	return s.DB.Write(ctx, func(ctx context.Context) error {
		if _, err := s.Board.Edit(ctx, board.Program(), epic.ID.String(), board.Patch{Paused: new(false)}); err != nil {
			return err
		}
		return s.Lifecycle.Retry(ctx, epic)
	})
}

// isInterrupted reports whether an agent outside any run ended before its part
// did. One whose task was parked or cancelled has no part left.
func (s *Service) isInterrupted(ctx context.Context, a agents.Agent) bool {
	switch {
	case a.Running(), a.Phase == agents.Finished, a.Phase == agents.Suspended, a.Run != "", a.Branch == "":
		return false
	case a.Persistent:
		return true
	}
	card, err := s.Board.Card(ctx, a.Task)
	return !a.Done && (fault.CodeOf(err) == fault.NotFound || card.HeldBy == a.Name || a.ReadOnly && card.HeldBy != "")
}

// retractDeath marks the unread news of an agent's end as read, now that it is back.
func (s *Service) retractDeath(ctx context.Context, a agents.Agent) error {
	notices, err := s.Mail.List(ctx, mail.Filter{Type: mail.WorkerDied, Unread: true})
	for _, m := range notices {
		if payload, _ := mail.ParsePayload(m.Payload); payload.AgentName == a.Name {
			err = errors.Join(err, s.Mail.MarkRead(ctx, m.ID))
		}
	}
	return err
}
