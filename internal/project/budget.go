package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
)

// A budget is enforced wherever a model call could come from: a start (admit),
// a hook (haltAtBudget), and a wake or a reminder (holdBack).

// exhausted returns the widest budget that keeps an agent from spending, or nil.
func (p *Project) exhausted(ctx context.Context, a agents.Agent) (*spend.Budget, error) {
	budgets, err := p.budgets(ctx, a)
	if i := slices.IndexFunc(budgets, spend.Budget.Exhausted); i >= 0 {
		return &budgets[i], nil
	}
	return nil, err
}

// admit refuses to start an agent that has nothing left to spend, or a new one
// under a critical escalation.
func (p *Project) admit(ctx context.Context, a agents.Agent) error {
	if a.Launches == 0 && a.Parent != "" {
		if err := p.checkUnescalated(ctx, a.Parent); err != nil {
			return err
		}
	}
	b, err := p.exhausted(ctx, a)
	if b != nil {
		return b.Refusal()
	}
	return err
}

// holdBack suspends an agent that has nothing left to spend, and reports whether
// it did. The loop ends its process.
func (p *Project) holdBack(ctx context.Context, a agents.Agent) (bool, error) {
	b, err := p.exhausted(ctx, a)
	if b == nil {
		return false, err
	}
	_ = p.checkpoint(ctx, a) // the limit holds without it, and the work is in the worktree
	return true, p.write(ctx, func(ctx context.Context) error {
		news := false
		a, err := p.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
			if news = a.Phase != agents.Suspended && a.Phase != agents.Stopped; news {
				a.Enter(agents.Suspended, b.String(), p.Now())
			}
			return nil
		})
		if err == nil && news && !a.Done {
			err = p.record(ctx, a, event.Event{Kind: event.Suspended, Level: event.Warn, Text: a.Name})
		}
		return errors.Join(err, p.warnOfBudgets(ctx, a))
	})
}

// haltAtBudget answers a hook call after which the model would be asked again,
// if the agent has nothing left to spend, and reports whether it did.
//
// An agent that passes has at most one call that is not on record, so a budget
// is overrun by at most one call for each agent.
func (p *Project) haltAtBudget(ctx context.Context, a agents.Agent, ev runtime.Event, respond func(runtime.Reply) error) (bool, error) {
	if a.Phase != agents.Suspended {
		if budgets, err := p.budgets(ctx, a); err != nil || len(budgets) == 0 {
			return false, err
		}
		runtime.AwaitUsage(ev)
		if err := p.meter(ctx, a); err != nil {
			return false, err
		}
		if held, err := p.holdBack(ctx, a); !held {
			_ = p.warnOfBudgets(ctx, a) // the loop tries again, but by then it may all be spent
			return false, err
		}
	}
	rt, err := runtime.Configured(p.Config, a.Runtime)
	if err == nil && !rt.Traits().Halts && ev.Tool.Name != "" {
		_, err = p.slinger.Stop(ctx, a.Name, agents.Suspended, a.Detail) // whatever we answer, it would ask the model
	}
	const reason = "overstory has stopped this agent at its budget. It is resumed when the owner raises that."
	return true, errors.Join(err, respond(runtime.Reply{Halt: true, Reason: reason}))
}

// Audit reads what a running agent has spent since its last hook, and warns the
// owner of what a budget has come to. An agent without hooks has no next tool
// call to be stopped at, so it is suspended here.
func (p *Project) Audit(ctx context.Context, a agents.Agent) error {
	if err := errors.Join(p.meter(ctx, a), p.warnOfBudgets(ctx, a)); err != nil || !p.isUnmetered(a) {
		return err
	}
	_, err := p.holdBack(ctx, a)
	return err
}

// Unsuspend returns what is to be done now about a suspended agent, or nil: its
// process is ended, and it is resumed once it may spend again.
func (p *Project) Unsuspend(ctx context.Context, a agents.Agent) (func(context.Context) error, error) {
	end := func(phase agents.Phase) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := p.slinger.Stop(ctx, a.Name, phase, a.Detail)
			return err
		}
	}
	held, err := p.Board.HeldBy(ctx, a.Name)
	switch {
	case err != nil:
		return nil, err
	case a.Persistent:
	case a.Done:
		return end(agents.Finished), nil
	case a.Branch == "", len(held) == 0 && !a.ReadOnly: // its worktree was only lent, or its task has gone
		return end(agents.Stopped), nil
	}
	if p.slinger.Alive(a.Name) {
		return end(agents.Suspended), nil
	}
	if b, err := p.exhausted(ctx, a); err != nil || b != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		_, err := p.resume(ctx, a)
		return err
	}, nil
}

// holdAtBudget marks the tasks of a run that a budget keeps from starting, and
// lists the budgets that stand in its way.
func (p *Project) holdAtBudget(ctx context.Context, r *RunReport, team []agents.Agent) error {
	if r.Count(Ready, Waiting, Stopped) == 0 {
		return nil
	}
	b, err := p.exhausted(ctx, agents.Agent{Run: r.ID})
	if b != nil {
		r.OverBudget = []spend.Budget{*b}
		for i, task := range r.Tasks {
			if task.Stage == Ready || task.Stage == Waiting {
				r.Tasks[i].Stage, r.Tasks[i].Detail = Held, "by the budget"
			}
		}
		return nil
	}
	for _, a := range team {
		if err != nil || a.Done || a.Phase != agents.Suspended && a.Phase != agents.Stopped {
			continue
		}
		if b, err = p.exhausted(ctx, a); b != nil {
			r.OverBudget = append(r.OverBudget, *b)
		}
	}
	return err
}

// warnOfBudgets tells the owner when a budget of an agent's runs low, runs out,
// or cannot see what it spends.
func (p *Project) warnOfBudgets(ctx context.Context, a agents.Agent) error {
	budgets, err := p.budgets(ctx, a)
	for _, b := range budgets {
		key := fmt.Sprint(b.Scope, " ", b.Name, " ", b.Limit)
		switch {
		case b.Exhausted():
			err = errors.Join(err, p.warnOnce(ctx, a, "exhausted "+key, "Budget used up: "+b.String(), "To go on, raise it with: "+b.Raise))
		case b.Low():
			err = errors.Join(err, p.warnOnce(ctx, a, "low "+key, "Budget past 80%: "+b.String(), "Work stops at 100%. Raise it with: "+b.Raise))
		}
		for _, model := range b.Spent.Unpriced {
			err = errors.Join(err, p.warnOnce(ctx, a, "unpriced "+a.Run+" "+model, "No budget counts "+model+", whose price is unknown",
				"Set its input, output, cacheRead and cacheWrite, in dollars per million tokens, under prices in "+p.Layout.Config()))
		}
	}
	if warning := p.Unmetered(ctx, a); warning != "" {
		err = errors.Join(err, p.warnOnce(ctx, a, "unmetered "+a.Run+" "+a.Runtime, warning, "Set a limit with its provider, or set agents.timeLimit."))
	}
	return err
}

// Unmetered returns a warning if an agent spends under a budget that cannot see
// it, and otherwise "".
func (p *Project) Unmetered(ctx context.Context, a agents.Agent) string {
	if !p.isUnmetered(a) {
		return ""
	}
	if budgets, _ := p.budgets(ctx, a); len(budgets) == 0 { // only a warning depends on it
		return ""
	}
	return "No budget counts agents on " + a.Runtime + ", which does not report what it spends"
}

var warningSchema = sqlite.Schema{Owner: "warnings", Steps: []string{`CREATE TABLE warnings (key TEXT PRIMARY KEY)`}}

// warnOnce mails the owner and logs the subject, unless that was done under key.
func (p *Project) warnOnce(ctx context.Context, a agents.Agent, key, subject, body string) error {
	// It is asked at every pass, which should not take the write lock.
	if given, err := sqlite.One(ctx, p.db, sqlite.Value[bool], `SELECT count(*) FROM warnings WHERE key = ?`, key); err != nil || given {
		return err
	}
	return p.db.Write(ctx, func(ctx context.Context) error {
		if added, err := p.db.Exec(ctx, `INSERT OR IGNORE INTO warnings VALUES (?)`, key); err != nil || added == 0 {
			return err
		}
		return errors.Join(
			p.record(ctx, a, event.Event{Kind: event.Budget, Level: event.Warn, Text: subject}),
			p.post(ctx, mail.Draft{To: mail.Owner, Priority: mail.High, Subject: subject, Body: body}))
	})
}

// exhaustedBudgets are the needs that only a higher limit meets.
func exhaustedBudgets(s Snapshot) (needs []Need) {
	for _, b := range s.Spend.Budgets {
		if b.Exhausted() {
			needs = append(needs, Need{Kind: NeedBudget, Subject: summary(string(b.Scope) + " " + b.Name), Text: b.String(), Command: b.Raise})
		}
	}
	return needs
}
