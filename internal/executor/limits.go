package executor

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/project"
)

// limit holds agents to their budgets and to the time limit.
func (l *loop) limit(ctx context.Context, f project.Facts) {
	for _, a := range f.Agents {
		switch {
		case l.Overdue(a, l.watchdog.now):
			l.do(ctx, a.Name, func(ctx context.Context) error { return l.Expire(ctx, a) }, nil)
		case a.Running():
			l.complain(ctx, "spend of "+a.Name, l.Audit(ctx, a))
		case a.Phase == agents.Suspended && !l.stale() && !isPaused(a.Run, f): // its hook has seen the newest limits
			act, err := l.Unsuspend(ctx, a)
			if l.complain(ctx, "budget of "+a.Name, err); act != nil {
				l.do(ctx, a.Name, act, nil)
			}
		}
	}
}

// awaitsBudget reports whether a higher limit would set anything going.
func awaitsBudget(f project.Facts) bool {
	return slices.ContainsFunc(f.Agents, func(a agents.Agent) bool { return a.Phase == agents.Suspended && !isPaused(a.Run, f) }) ||
		slices.ContainsFunc(f.Runs, func(r project.RunReport) bool { return len(r.OverBudget) > 0 })
}
