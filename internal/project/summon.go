package project

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// Team returns the agents as they are now, of one role if that is given. Unless
// all is set, it returns only those that run.
func (p *Project) Team(ctx context.Context, role string, all bool) ([]agents.Agent, error) {
	if role != "" {
		if _, err := p.slinger.Role(role); err != nil {
			return nil, err
		}
	}
	if err := p.Reap(ctx); err != nil {
		return nil, err
	}
	team, err := p.Agents.List(ctx, agents.Filter{Running: !all})
	return slices.DeleteFunc(team, func(a agents.Agent) bool { return role != "" && a.Role != role }), err
}

// Roles returns the built-in roles and the project's own.
func (p *Project) Roles() ([]agents.Role, error) {
	return agents.LoadRoles(p.Layout.Abs(p.Config.Agents.BaseDir))
}

// Summon sees to it that an agent which outlives its tasks is running, and says
// how it came to: "started", "resumed", or "running" if it was already. One that
// is there is given req's task as by a dispatch.
func (p *Project) Summon(ctx context.Context, req sling.Request) (a agents.Agent, how string, err error) {
	if err := p.Reap(ctx); err != nil {
		return a, "", err
	}
	a, known, err := found(p.Agents.Get(ctx, req.Name))
	if err != nil {
		return a, "", err
	}
	if !known || a.Cleared || a.Role != req.Role {
		a, err = p.Sling(ctx, req, false)
		return a, "started", err
	}
	if req.Task != "" && !p.isTaskOf(ctx, a, req.Task) {
		if _, err := p.Send(ctx, mail.Draft{
			To: a.Name, Type: mail.Dispatch, Subject: "Your next task: " + req.Task, Body: "Your assignment has been rewritten for it.",
			Payload: mail.Payload{TaskID: req.Task, SpecPath: req.Spec}.JSON(),
		}); err != nil {
			return a, "", err
		}
	}
	if a.Running() {
		a, err = p.Agents.Get(ctx, a.Name)
		return a, "running", err
	}
	resumed, err := p.Resume(ctx, a.Name)
	return resumed.Agent, "resumed", err
}

// Revival is what became of the team when it was brought back.
type Revival struct {
	Resumed []sling.Resumed
	Failed  map[string]error
	// Runs are those that are unfinished. Their agents are the run's to bring back.
	Runs []board.Card
}

// ResumeAll brings back every agent that has ended with work left to do, as
// after a reboot. One that fails to start does not hold up the others.
func (p *Project) ResumeAll(ctx context.Context) (r Revival, err error) {
	if err := cmp.Or(p.Caller.may(manage, "resume agents"), p.Reap(ctx)); err != nil {
		return r, err
	}
	team, err := p.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return r, err
	}
	// Workers come first, so that their parents wake to find them running.
	slices.SortStableFunc(team, func(a, b agents.Agent) int { return b.Depth - a.Depth })
	r.Failed = map[string]error{}
	for _, a := range team {
		if !p.isInterrupted(ctx, a) || p.Caller.mayDirect(a, "resume") != nil {
			continue
		}
		resumed, err := p.Resume(ctx, a.Name)
		if err != nil {
			r.Failed[a.Name] = err
			continue
		}
		r.Resumed = append(r.Resumed, resumed)
		if err := p.retractDeath(ctx, a); err != nil {
			return r, err
		}
	}
	runs, err := p.Board.Runs(ctx)
	r.Runs = slices.DeleteFunc(runs, func(epic board.Card) bool { return epic.Status.Finished() })
	return r, errors.Join(err, p.EnsureLoop())
}

// isInterrupted reports whether an agent outside any run ended before its part
// did. One whose task was parked or cancelled has no part left.
func (p *Project) isInterrupted(ctx context.Context, a agents.Agent) bool {
	switch {
	case a.Running(), a.Phase == agents.Finished, a.Phase == agents.Suspended, a.Run != "", a.Branch == "":
		return false
	case a.Persistent:
		return true
	}
	card, err := p.Board.Card(ctx, a.Task)
	return !a.Done && (fault.CodeOf(err) == fault.NotFound || card.HeldBy == a.Name || a.ReadOnly && card.HeldBy != "")
}

// retractDeath marks the unread news of an agent's end as read, now that it is back.
func (p *Project) retractDeath(ctx context.Context, a agents.Agent) error {
	notices, err := p.Mail.List(ctx, mail.Filter{Type: mail.WorkerDied, Unread: true})
	for _, m := range notices {
		if payload, _ := mail.ParsePayload(m.Payload); payload.AgentName == a.Name {
			err = errors.Join(err, p.Mail.MarkRead(ctx, m.ID))
		}
	}
	return err
}
