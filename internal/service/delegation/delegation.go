// Package delegation lets a session, the person's own or an agent's, hand tasks to
// new agents and hear back from them.
//
// A delegate is an ordinary agent on an ordinary card. The session that started it
// is its lead. A crew, which the tools call a team, is delegates that stay between
// turns and share a list of tasks.
package delegation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// Service is the delegates of one project.
type Service struct {
	Layout layout.Layout
	Config config.Config
	Env    proc.Env

	DB        *sqlite.DB
	Agents    *agents.Registry
	Board     *board.Store
	Groups    *group.Store
	Mail      *mail.Store
	Outbox    *outbox.Outbox
	Lifecycle *lifecycle.Lifecycle
	Team      *team.Service
	Landing   *landing.Service
	Editor    *tasks.Editor
	Work      *tasks.Work
	Messaging *messaging.Service

	// Changes returns a channel that receives when the project may have changed.
	Changes func(context.Context) <-chan struct{}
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
func (s *Service) Delegate(ctx context.Context, who access.Caller, d Delegation) (agents.Agent, error) {
	if err := who.May(access.Manage, "start agents"); err != nil {
		return agents.Agent{}, err
	}
	if strings.TrimSpace(d.Prompt) == "" {
		return agents.Agent{}, fault.New(fault.Invalid, "a task needs a prompt")
	}
	req := sling.Request{Role: agents.Builder, Runtime: d.Runtime, Model: d.Model}
	req.Admit = func(ctx context.Context, a agents.Agent) error { return s.checkPool(ctx, d, a.Model) }
	brief := text.Paragraphs(d.Persona.Prompt, d.Prompt)
	if d.ReadOnly {
		req.Role = agents.Subagent
		brief = text.Paragraphs(brief, "Your worktree has what is committed. Uncommitted files and plans are in "+s.Layout.Checkout+".")
	}
	if err := s.DB.Write(ctx, func(ctx context.Context) error { return s.register(ctx, d, brief, &req) }); err != nil {
		return agents.Agent{}, err
	}
	waiting, stop := context.WithTimeout(ctx, d.Patience)
	defer stop()
	a, err := s.Team.WhenSlotFrees(waiting, func() (agents.Agent, error) { return s.Assign(ctx, who, d.Lead, req) })
	if err != nil && (a.Name == "" || !a.Running()) {
		_, failure := s.Board.SetStatus(context.WithoutCancel(ctx), board.Program(), req.Task, board.StatusCancelled, text.Clip(err.Error()), false)
		err = errors.Join(err, failure)
	}
	return a, err
}

// checkPool refuses while a lead has as many tasks at work as omo.jsonc allows
// for a model. Members of teams have a limit of their own.
func (s *Service) checkPool(ctx context.Context, d Delegation, model string) error {
	key, limit := d.Limits.Pool(model)
	running, err := s.Agents.List(ctx, agents.Filter{Running: true})
	if err != nil || limit <= 0 {
		return err
	}
	taken := 0
	for _, a := range running {
		other, _, err := s.delegateOf(ctx, a)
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
	return fault.New(fault.Limit, "%s in omo.jsonc allows %d at a time", key, limit).Hint("wait for a task with task_output, then ask again").ForNow()
}

// Assign is tasks.Work.Assign for an agent that reports to lead.
func (s *Service) Assign(ctx context.Context, who access.Caller, lead string, req sling.Request) (agents.Agent, error) {
	if err := who.May(access.Manage, "start agents"); err != nil {
		return agents.Agent{}, err
	}
	if err := s.markLead(lead, busy); err != nil {
		return agents.Agent{}, err
	}
	req.Parent = lead
	return s.Work.Assign(ctx, who, req, false)
}

// register makes a delegate's card, and names the agent after it.
func (s *Service) register(ctx context.Context, d Delegation, brief string, req *sling.Request) error {
	card, err := s.Editor.CreateNumbered(ctx, board.NewCard{Desc: brief}, func(id board.ID) string {
		req.Name = fmt.Sprintf("%s-%d", cmp.Or(d.Name, d.Persona.Name), id)
		return req.Name + ": " + text.Summary(cmp.Or(d.Title, d.Prompt))
	})
	if err != nil {
		return err
	}
	req.Task = card.TaskID()
	_, err = s.DB.Exec(ctx, `INSERT OR REPLACE INTO delegates VALUES (?, ?, ?, ?, ?, ?)`,
		req.Name, req.Task, d.Lead, cmp.Or(d.Name, req.Name), d.team, sqlite.JSON(d.Tools))
	return err
}

// Cancel stops a task's agent and cancels its card. Its work is kept.
func (s *Service) Cancel(ctx context.Context, who access.Caller, lead, ref, reason string) (Outcome, error) {
	d, err := s.findDelegate(ctx, lead, ref, "")
	if err == nil {
		err = s.dismiss(ctx, who, d, cmp.Or(reason, "cancelled by "+lead))
	}
	if err != nil {
		return Outcome{}, err
	}
	return s.outcome(ctx, d)
}

func (s *Service) dismiss(ctx context.Context, who access.Caller, d delegate, why string) error {
	a, known, err := fault.Found(s.Team.Directed(ctx, who, d.agent, "cancel"))
	if err != nil || a.Done {
		return err
	}
	if known {
		if _, err := s.Team.End(ctx, a, agents.Stopped, why); err != nil {
			return err
		}
	}
	return s.Board.CancelUnfinished(ctx, d.task, why) // nothing of it is queued, and its lead needs no telling
}

// CheckTool holds a delegate to the tools of its persona. One whose CLI reads
// files only through a shell keeps that, under the guard.
func (s *Service) CheckTool(ctx context.Context, a agents.Agent, tool runtime.Tool) error {
	d, _, err := s.delegateOf(ctx, a)
	if err != nil || d.tools.Allow(tool.Name) || tool.Name == "Bash" && runtime.ReadsByShell(a.Runtime) {
		return err
	}
	return fault.New(fault.Forbidden, "%s does not have the tool %s", a.Name, tool.Name).
		Hint("use the others, and give your answer as your last message")
}

// PassOnAnswer passes on what a delegate said at the end of a turn. Unless it is in
// a team, has work to hand in or waits for someone or a command, that finishes its task.
func (s *Service) PassOnAnswer(ctx context.Context, a agents.Agent, stop runtime.Event) error {
	answer := stop.LastMessage
	d, ok, err := s.delegateOf(ctx, a)
	switch {
	case !ok || a.Done:
		return err
	case d.team != "":
		return s.Lifecycle.TellSuperior(ctx, a, mail.Draft{From: a.Name, Subject: d.name + " is idle", Body: answer})
	case len(stop.Background) > 0 && a.Reminders == 0: // after a reminder, that is a server
		return nil
	case !a.ReadOnly && team.HasWorked(ctx, a):
		return nil
	}
	waits, err := s.Messaging.Waits(ctx, nil)
	if err != nil || waits.Waiting[a.Name] {
		return err
	}
	return s.Landing.Finish(ctx, a, landing.Claim{Reason: answer, NoChange: true})
}
