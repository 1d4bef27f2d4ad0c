package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/mail"
)

// This file holds the stops that need no price: for a task that takes too long,
// and for two agents that only talk.

// Overdue reports whether an agent has been at its task for longer than
// agents.timeLimit, since it was last started.
func (p *Project) Overdue(a agents.Agent, now time.Time) bool {
	limit := p.Config.Agents.TimeLimit
	return limit > 0 && a.TakesSlot() && a.Phase != agents.Starting && !a.Persistent && a.Branch != "" && now.Sub(a.LaunchedAt) > limit
}

// Discount keeps a jump of the clock, as after the machine has slept, from
// counting towards the time limit of the agents that were running.
func (p *Project) Discount(ctx context.Context, from, to time.Time) error {
	return p.db.Write(ctx, func(ctx context.Context) error {
		running, err := p.Agents.List(ctx, agents.Filter{Running: true})
		for _, a := range running {
			_, failure := p.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
				a.LaunchedAt = to.Add(-max(0, from.Sub(a.LaunchedAt)))
				return nil
			})
			err = errors.Join(err, failure)
		}
		return err
	})
}

// Expire ends an agent that is overdue, and parks its task.
func (p *Project) Expire(ctx context.Context, a agents.Agent) error {
	why := fmt.Sprintf("it ran for longer than agents.timeLimit, which is %s", p.Config.Agents.TimeLimit)
	overdue := false
	if err := p.write(ctx, func(ctx context.Context) (err error) {
		if a, err = p.Agents.Get(ctx, a.Name); err != nil {
			return err
		}
		if overdue = p.Overdue(a, p.Now()); !overdue {
			return nil
		}
		return p.park(ctx, a, why)
	}); err != nil || !overdue {
		return err
	}
	_, err := p.end(ctx, a, agents.Stopped, why)
	return err
}

// CodeMailLoop refuses mail between two agents that only answer each other.
const CodeMailLoop fault.Code = "mail_loop"

// maxRally is how many messages two agents may send in turn while nothing else
// happens.
const maxRally = 20

// checkRally refuses the calling agent's mail to another if the two are in a
// loop, and asks the owner to step in.
func (p *Project) checkRally(ctx context.Context, to string) error {
	from := p.Caller.Name
	if p.Caller.Role.Name == "" || isPerson(to) {
		return nil
	}
	rally, err := p.rally(ctx, from, to)
	if err != nil || len(rally) < maxRally {
		return err
	}
	first := rally[maxRally-1]
	if moved, err := p.movedSince(ctx, first.CreatedAt, from, to); err != nil || moved {
		return err
	}
	what := fmt.Sprintf("%s and %s have mailed each other %d times in turn, and done nothing else", from, to, maxRally)
	return errors.Join(
		fault.New(CodeMailLoop, "%s", what).Hint("the owner has been told; work on your task, or end your turn").About(to),
		p.write(ctx, func(ctx context.Context) error {
			return p.post(ctx, mail.Draft{
				From: from, To: mail.Owner, Type: mail.Question, Priority: mail.High, Key: "loop:" + first.ID,
				Subject: fmt.Sprintf("Mail loop between %s and %s", from, to),
				Body:    fmt.Sprintf("overstory has stopped it: %s. They can go on once you have replied.\n\nThe last was: %s", what, summary(rally[0].Body)),
			})
		}))
}

// rally returns the latest messages between two agents, newest first, with each
// run of messages from one of them counted once.
func (p *Project) rally(ctx context.Context, a, b string) ([]mail.Message, error) {
	sent, err := p.Mail.List(ctx, mail.Filter{From: a, To: b, Limit: 5 * maxRally})
	if err != nil || len(sent) < maxRally/2 {
		return nil, err
	}
	received, err := p.Mail.List(ctx, mail.Filter{From: b, To: a, Limit: 5 * maxRally})
	both := slices.Concat(sent, received)
	slices.SortStableFunc(both, func(m, n mail.Message) int { return n.CreatedAt.Compare(m.CreatedAt) })
	return slices.CompactFunc(both, func(m, n mail.Message) bool { return m.From == n.From }), err
}

// movedSince reports whether anything but talk has happened to a pair since a
// time: the owner wrote to one, one edited or committed, or a task of the project
// started or finished.
func (p *Project) movedSince(ctx context.Context, since time.Time, pair ...string) (bool, error) {
	events, err := p.Events.List(ctx, event.Filter{Kinds: []event.Kind{event.Spawn, event.Done, event.Landed}, Limit: 1})
	if err != nil {
		return false, err
	}
	for _, name := range pair {
		word, err := p.Mail.List(ctx, mail.Filter{From: mail.Owner, To: name, Limit: 1})
		if err != nil || len(word) > 0 && word[0].CreatedAt.After(since) {
			return err == nil, err
		}
		calls, err := p.Events.List(ctx, event.Filter{Agent: name, Kinds: []event.Kind{event.ToolEnd}, Limit: 10 * maxRally})
		if err != nil {
			return false, err
		}
		events = append(events, slices.DeleteFunc(calls, func(e event.Event) bool {
			return e.Tool != "Edit" && e.Tool != "Write" && !strings.Contains(e.Text, "git commit")
		})...)
	}
	return slices.ContainsFunc(events, func(e event.Event) bool { return e.At.After(since) }), nil
}
