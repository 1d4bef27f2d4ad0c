package team

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/guard"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/sling"
)

// Guard says what agents may do with their tools.
type Guard struct {
	Layout  layout.Layout
	Config  config.Config
	Home    string
	Slinger *sling.Slinger
	// Misconfigured is why Config is only the defaults: the file is invalid, and no earlier one is kept.
	Misconfigured error
}

// Policy returns what an agent in a role may do, or why it may do nothing.
func (g *Guard) Policy(ctx context.Context, a agents.Agent, role agents.Role) (guard.Policy, error) {
	if g.Misconfigured != nil { // the project's rules are not known
		return guard.Policy{}, fault.New(fault.Forbidden, "no call is allowed while the project's configuration is invalid: %v", g.Misconfigured).
			Hint("end your turn; the owner must fix it")
	}
	policy := guard.Policy{
		Role: a.Role, Writes: guard.Writes(role.Writes),
		Worktree: a.Worktree, Root: g.Layout.Root, State: g.Layout.State, Home: g.Home,
		Branch: a.Branch, Target: a.Target, Task: a.Task, Parent: a.Parent, Guest: a.ReadsInPlace(),
		Files: a.Files, Shared: g.Shared(), Owners: map[string]scope.Scope{}, Rules: g.rules(),
	}
	others, err := g.OthersFiles(ctx, a)
	for name, files := range others {
		policy.Owners[name] = files
	}
	return policy, err
}

// Shared returns the files that an agent may change whatever it owns.
func (g *Guard) Shared() scope.Scope {
	return append(slices.Clip(g.Config.Merge.SharedFiles), scope.IgnoreFiles)
}

func (g *Guard) rules() (rules []guard.Rule) {
	for _, rule := range g.Config.Guards.Deny {
		rules = append(rules, guard.Rule(rule))
	}
	return rules
}

// DeniedPaths returns the paths in the repository that the project forbids an agent to change.
func (g *Guard) DeniedPaths(a agents.Agent) []string {
	return guard.Policy{Role: a.Role, Root: g.Layout.Root, Home: g.Home, Rules: g.rules()}.DeniedPaths()
}

// OthersFiles returns the files that keep an agent with none of its own out. A
// run's agents have none to mind: the run keeps its tasks apart itself, unless it
// was told to be optimistic.
func (g *Guard) OthersFiles(ctx context.Context, a agents.Agent) (map[string][]string, error) {
	if len(a.Files) > 0 || a.ReadOnly || a.Run != "" || a.Branch == "" {
		return nil, nil
	}
	return g.Slinger.Owners(ctx)
}

// vetCommand holds a command that a model has asked for to the policy of the agent
// that is to run it. It would otherwise be a way round every guard.
func (g *Guard) vetCommand(ctx context.Context, a agents.Agent) error {
	if a.Command == "" || !a.Guarded {
		return nil
	}
	role, err := g.Slinger.Role(a.Role)
	if err != nil {
		return err
	}
	policy, err := g.Policy(ctx, a, role)
	if err != nil {
		return err
	}
	return policy.Check(runtime.Tool{Name: "Bash", Command: a.Command}, a.Worktree)
}
