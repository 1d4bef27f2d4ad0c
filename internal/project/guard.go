package project

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/guard"
	"github.com/overstory-go/overstory/internal/exec/runtime"
)

// guard returns why the calling agent may not make a tool call, or nil.
func (p *Project) guard(ctx context.Context, a agents.Agent, ev runtime.Event) error {
	return p.guardAs(ctx, a, p.Caller.Role, ev)
}

// vetCommand holds a command that a model has asked for to the guard of the
// agent that is to run it. It would otherwise be a way round every guard.
func (p *Project) vetCommand(ctx context.Context, a agents.Agent) error {
	if a.Command == "" || !a.Guarded {
		return nil
	}
	role, err := p.slinger.Role(a.Role)
	if err != nil {
		return err
	}
	return p.guardAs(ctx, a, role, runtime.Event{Dir: a.Worktree, Tool: runtime.Tool{Name: "Bash", Command: a.Command}})
}

func (p *Project) guardAs(ctx context.Context, a agents.Agent, role agents.Role, ev runtime.Event) error {
	policy, err := p.policy(ctx, a, role)
	if err != nil {
		return err
	}
	if err := p.checkTool(ctx, a, ev.Tool); err != nil {
		return err
	}
	return policy.Check(ev.Tool, ev.Dir)
}

// policy returns what an agent may do, or why it may do nothing.
func (p *Project) policy(ctx context.Context, a agents.Agent, role agents.Role) (guard.Policy, error) {
	if p.misconfigured != nil { // the line that cannot be read may be a rule
		return guard.Policy{}, fault.New(fault.Forbidden, "no call is allowed while the project's configuration is invalid: %v", p.misconfigured).
			Hint("end your turn; the owner must fix it")
	}
	policy := guard.Policy{
		Role: a.Role, Writes: guard.Writes(role.Writes),
		Worktree: a.Worktree, Root: p.Layout.Root, State: p.Layout.State, Home: p.env.Get("HOME"),
		Branch: a.Branch, Target: a.Target,
		Files: a.Files, Shared: p.Config.Merge.SharedFiles, Owners: map[string]scope.Scope{},
	}
	for _, rule := range p.Config.Guards.Deny {
		policy.Rules = append(policy.Rules, guard.Rule(rule))
	}
	others, err := p.othersFiles(ctx, a)
	for name, files := range others {
		policy.Owners[name] = files
	}
	return policy, err
}

// othersFiles returns the files that keep an agent with none of its own out. A
// run's agents have none to mind: the run keeps its tasks apart itself, unless
// it was told to be optimistic.
func (p *Project) othersFiles(ctx context.Context, a agents.Agent) (map[string][]string, error) {
	if len(a.Files) > 0 || a.ReadOnly || a.Run != "" || a.Branch == "" {
		return nil, nil
	}
	return p.slinger.Owners(ctx)
}
