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
	"github.com/overstory-go/overstory/internal/core/spend"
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
	Now    func() time.Time

	DB        *sqlite.DB
	Agents    *agents.Registry
	Board     *board.Store
	Groups    *group.Store
	Mail      *mail.Store
	Outbox    *outbox.Outbox
	Spend     *spend.Store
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
	Outlives      bool          // it goes on when the lead's session ends
}

// Delegate puts a task on the board and slings an agent on it.
func (s *Service) Delegate(ctx context.Context, who access.Caller, d Delegation) (agents.Agent, error) {
	row := delegate{depth: 1}
	caller, parent, nested, err := s.callingDelegate(ctx, who)
	if err != nil {
		return agents.Agent{}, err
	}
	if nested {
		err = checkReach(parent, d.Persona)
		who, row.depth = access.Program(), parent.depth+1 // it has no other right over agents
	}
	if err := cmp.Or(err, who.May(access.Manage, "start agents")); err != nil {
		return agents.Agent{}, err
	}
	if row, err = s.register(ctx, d, row); err != nil {
		return agents.Agent{}, err
	}
	req := row.request(d.means())
	req.Delegated = nested || d.InPlace
	if d.InPlace {
		req.Dir = cmp.Or(caller.Worktree, s.Layout.Checkout)
	}
	req.Admit = func(ctx context.Context, a agents.Agent) error { return s.checkPool(ctx, d, a.Model) }
	waiting, stop := context.WithTimeout(ctx, d.Patience)
	defer stop()
	a, err := s.Team.WhenSlotFrees(waiting, func() (agents.Agent, error) { return s.Assign(ctx, who, d.Lead, req) })
	if err != nil && (a.Name == "" || !a.Running()) {
		err = errors.Join(err, s.Board.CancelUnfinished(context.WithoutCancel(ctx), req.Task, text.Clip(err.Error())))
	}
	return a, err
}

func (d Delegation) means() means {
	m := means{Role: agents.Builder, Runtime: d.Runtime, Model: d.Model, Reasoning: d.Reasoning}
	if d.ReadOnly {
		m.Role = agents.Subagent
	}
	return m
}

func (d delegate) request(m means) sling.Request {
	return sling.Request{
		Name: d.agent, Task: d.task, Parent: d.lead,
		Role: m.Role, Runtime: m.Runtime, Model: m.Model, Reasoning: m.Reasoning, Target: m.Target,
	}
}

// callingDelegate returns the caller's record if it is an agent, and what is known of it if it is a delegate.
func (s *Service) callingDelegate(ctx context.Context, who access.Caller) (a agents.Agent, d delegate, ok bool, err error) {
	if a, ok, err = fault.Found(s.Agents.Get(ctx, who.Name())); ok {
		d, ok, err = s.delegateOf(ctx, a)
	}
	return a, d, ok, err
}

// checkReach refuses what a delegate may not hand on.
func checkReach(from delegate, to omo.Persona) error {
	switch {
	case !from.tools.Allow("task") || !from.reach.Allows(from.depth, to):
		return fault.New(fault.Forbidden, "%s may not give a task to %s: see max_depth and allowed_subagents in omo.jsonc", from.agent, to.Name).Hint("do it yourself")
	case !to.ReadOnly:
		return fault.New(fault.Forbidden, "%s could not land what %s would change", from.agent, to.Name).Hint("hand on only questions, and make the change yourself")
	}
	return nil
}

// CheckHandsOn refuses unless the caller is a delegate that may start others.
func (s *Service) CheckHandsOn(ctx context.Context, who access.Caller) error {
	_, d, ok, err := s.callingDelegate(ctx, who)
	if err != nil || ok && d.tools.Allow("task") && d.reach.AllowsAny(d.depth) {
		return err
	}
	return fault.New(fault.Forbidden, "%s may hand no task on", cmp.Or(who.Address(), "an unknown caller"))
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

// register makes a delegate's card, names the agent after it, and records the rest of row.
func (s *Service) register(ctx context.Context, d Delegation, row delegate) (delegate, error) {
	if strings.TrimSpace(d.Prompt) == "" {
		return row, fault.New(fault.Invalid, "a task needs a prompt")
	}
	s.forgetOld(ctx, d.Limits)
	brief := text.Paragraphs(d.Persona.Prompt, d.Prompt)
	if d.InPlace {
		brief = text.Paragraphs(brief, "You read in your caller's own checkout, with its uncommitted work. Leave it exactly as it is.")
	} else if d.ReadOnly {
		brief = text.Paragraphs(brief, "Your worktree has what is committed. Uncommitted files and plans are in "+s.Layout.Checkout+".")
	}
	err := s.DB.Write(ctx, func(ctx context.Context) error {
		card, err := s.Editor.CreateNumbered(ctx, board.NewCard{Desc: brief}, func(id board.ID) string {
			row.agent = fmt.Sprintf("%s-%d", cmp.Or(d.Name, d.Persona.Name), id)
			return row.agent + ": " + text.Summary(cmp.Or(d.Title, d.Prompt))
		})
		if err != nil {
			return err
		}
		row.task, row.lead, row.name = card.TaskID(), d.Lead, cmp.Or(d.Name, row.agent)
		row.tools, row.reach, row.outlives = d.Tools, d.Reach, d.Outlives
		_, err = s.DB.Exec(ctx, `REPLACE INTO delegates (`+columns+`) VALUES (`+sqlite.Slots(columns)+`)`, row.fields()...)
		return err
	})
	return row, err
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
