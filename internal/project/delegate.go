package project

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// A delegate is an ordinary agent on an ordinary card, that a session has started
// with a tool. This is the little more that there is to know of one.
var delegateSchema = sqlite.Schema{Owner: "delegates", Steps: []string{`CREATE TABLE delegates (
	agent TEXT PRIMARY KEY,
	task  TEXT NOT NULL,
	lead  TEXT NOT NULL, -- the address that hears of it
	name  TEXT NOT NULL, -- what the lead calls it
	team  TEXT NOT NULL,
	tools TEXT NOT NULL
)`}}

type delegate struct {
	agent, task, lead, name, team string
	tools                         omo.Tools
}

// delegates returns those that match, the newest first.
func (p *Project) delegates(ctx context.Context, where string, args ...any) ([]delegate, error) {
	return sqlite.All(ctx, p.db, func(row sqlite.Row) (d delegate, err error) {
		err = row.Scan(&d.agent, &d.task, &d.lead, &d.name, &d.team, sqlite.JSON(&d.tools))
		return d, err
	}, `SELECT agent, task, lead, name, team, tools FROM delegates WHERE `+where+` ORDER BY rowid DESC`, args...)
}

// delegateOf returns what is known of an agent as a delegate. A name can be used
// again, so the task has to match too.
func (p *Project) delegateOf(ctx context.Context, a agents.Agent) (delegate, bool, error) {
	all, err := p.delegates(ctx, `agent = ? AND task = ?`, a.Name, a.Task)
	if len(all) == 0 {
		return delegate{}, false, err
	}
	return all[0], true, nil
}

// findDelegate takes a task's id, an agent's name or the lead's own name for it.
// A lead's own come before those of others.
func (p *Project) findDelegate(ctx context.Context, lead, ref, team string) (delegate, error) {
	all, err := p.delegates(ctx, `? IN (task, agent, name) AND ? IN ('', team)`, ref, team)
	for _, d := range all {
		if d.lead == lead {
			return d, nil
		}
	}
	if len(all) == 0 {
		return delegate{}, cmp.Or(err, error(fault.New(fault.NotFound, "no task is called %q", ref).Hint("give the task_id that the task tool returned")))
	}
	return all[0], nil
}

// Delegation is a task that a session hands to a new agent.
type Delegation struct {
	omo.Persona
	Lead          string // from LeadAddress
	Name          string // what the lead calls it, if anything
	Title, Prompt string
	Limits        omo.Task
	Patience      time.Duration // how long it may wait for its turn under a limit

	team string
}

// Delegate puts a task on the board and slings an agent on it.
func (p *Project) Delegate(ctx context.Context, d Delegation) (agents.Agent, error) {
	if err := p.Caller.may(manage, "start agents"); err != nil {
		return agents.Agent{}, err
	}
	if strings.TrimSpace(d.Prompt) == "" {
		return agents.Agent{}, fault.New(fault.Invalid, "a task needs a prompt")
	}
	req := sling.Request{Role: agents.Builder, Runtime: d.Runtime, Model: d.Model}
	req.Admit = func(ctx context.Context, a agents.Agent) error { return p.checkPool(ctx, d, a.Model) }
	brief := join(d.Persona.Prompt, d.Prompt)
	if d.ReadOnly {
		req.Role = agents.Subagent
		brief = join(brief, "Your worktree has what is committed. Uncommitted files and plans are in "+p.Layout.Checkout+".")
	}
	if err := p.db.Write(ctx, func(ctx context.Context) error { return p.enlist(ctx, d, brief, &req) }); err != nil {
		return agents.Agent{}, err
	}
	waiting, stop := context.WithTimeout(ctx, d.Patience)
	defer stop()
	a, err := p.inTurn(waiting, func() (agents.Agent, error) { return p.SlingFor(ctx, d.Lead, req) })
	if err != nil && (a.Name == "" || !a.Running()) {
		_, failure := p.Board.SetStatus(context.WithoutCancel(ctx), board.Program(), req.Task, board.StatusCancelled, clip(err.Error()), false)
		err = errors.Join(err, failure)
	}
	return a, err
}

// checkPool refuses while a lead has as many tasks at work as omo.jsonc allows
// for a model. Members of teams have a limit of their own.
func (p *Project) checkPool(ctx context.Context, d Delegation, model string) error {
	key, limit := d.Limits.Pool(model)
	running, err := p.Agents.List(ctx, agents.Filter{Running: true})
	if err != nil || limit <= 0 {
		return err
	}
	taken := 0
	for _, a := range running {
		other, _, err := p.delegateOf(ctx, a)
		if err != nil {
			return err
		}
		if pool, _ := d.Limits.Pool(a.Model); other.lead == d.Lead && other.team == "" && pool == key && a.TakesSlot() {
			taken++
		}
	}
	if taken < limit {
		return nil
	}
	return fault.New(fault.Limit, "%s in omo.jsonc allows %d at a time", key, limit).Hint("wait for a task with task_output, then ask again")
}

// SlingFor is Sling for an agent that reports to lead.
func (p *Project) SlingFor(ctx context.Context, lead string, req sling.Request) (agents.Agent, error) {
	if err := p.markLead(lead, busy); err != nil {
		return agents.Agent{}, err
	}
	req.Parent = lead
	return p.Sling(ctx, req, false)
}

// enlist makes a delegate's card, and names the agent after it.
func (p *Project) enlist(ctx context.Context, d Delegation, brief string, req *sling.Request) error {
	card, err := p.createNumbered(ctx, board.NewCard{Desc: brief}, func(id board.ID) string {
		req.Name = fmt.Sprintf("%s-%d", cmp.Or(d.Name, d.Persona.Name), id)
		return req.Name + ": " + summary(cmp.Or(d.Title, d.Prompt))
	})
	if err != nil {
		return err
	}
	req.Task = TaskID(card)
	_, err = p.db.Exec(ctx, `INSERT OR REPLACE INTO delegates VALUES (?, ?, ?, ?, ?, ?)`,
		req.Name, req.Task, d.Lead, cmp.Or(d.Name, req.Name), d.team, sqlite.JSON(d.Tools))
	return err
}

// createNumbered makes a card whose title holds its number. The board takes no
// title twice, and the same question may well be asked again.
func (p *Project) createNumbered(ctx context.Context, in board.NewCard, title func(board.ID) string) (card board.Card, err error) {
	in.Title = rand.Text()
	err = p.db.Write(ctx, func(ctx context.Context) error {
		if card, err = p.Board.Create(ctx, board.Program(), in); err == nil {
			_, err = p.Board.Edit(ctx, board.Program(), TaskID(card), board.Patch{Title: new(title(card.ID))})
		}
		return err
	})
	return card, err
}

// CancelDelegate stops a task's agent and cancels its card. Its work is kept.
func (p *Project) CancelDelegate(ctx context.Context, lead, ref, reason string) (Outcome, error) {
	d, err := p.findDelegate(ctx, lead, ref, "")
	if err == nil {
		err = p.dismiss(ctx, d, cmp.Or(reason, "cancelled by "+lead))
	}
	if err != nil {
		return Outcome{}, err
	}
	return p.outcome(ctx, d)
}

func (p *Project) dismiss(ctx context.Context, d delegate, why string) error {
	a, known, err := found(p.directed(ctx, d.agent, "cancel"))
	if err != nil || a.Done {
		return err
	}
	if known {
		if _, err := p.end(ctx, a, agents.Stopped, why); err != nil {
			return err
		}
	}
	return p.write(ctx, func(ctx context.Context) error {
		return errors.Join(p.cancelUnfinished(ctx, d.task, why), p.closeGroups(ctx))
	})
}

// MayUse asks the guard about a call that the calling agent makes through us.
func (p *Project) MayUse(ctx context.Context, tool runtime.Tool) error {
	a, err := p.Agents.Get(ctx, p.Caller.Name)
	if err != nil {
		return err
	}
	return p.guard(ctx, a, runtime.Event{Tool: tool, Dir: a.Worktree})
}

// checkTool holds a delegate to the tools of its persona. One whose CLI reads
// files only through a shell keeps that, under the guard.
func (p *Project) checkTool(ctx context.Context, a agents.Agent, tool runtime.Tool) error {
	d, _, err := p.delegateOf(ctx, a)
	if err != nil || d.tools.Allow(tool.Name) || tool.Name == "Bash" && runtime.ReadsByShell(a.Runtime) {
		return err
	}
	return fault.New(fault.Forbidden, "%s does not have the tool %s", a.Name, tool.Name).
		Hint("use the others, and give your answer as your last message")
}

// answered passes on what a delegate said at the end of a turn. Unless it is in
// a team, has work to hand in or waits for someone, that finishes its task.
func (p *Project) answered(ctx context.Context, a agents.Agent, answer string) error {
	d, ok, err := p.delegateOf(ctx, a)
	switch {
	case !ok || a.Done:
		return err
	case d.team != "":
		return p.write(ctx, func(ctx context.Context) error {
			return p.report(ctx, a, mail.Draft{From: a.Name, Subject: d.name + " is idle", Body: answer})
		})
	case !a.ReadOnly && p.Worked(ctx, a):
		return nil
	}
	f, err := p.Facts(ctx)
	if err == nil && !f.Waiting[a.Name] {
		_, _, err = p.finish(ctx, a, claim{reason: answer, noChange: true})
	}
	return err
}
