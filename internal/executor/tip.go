package executor

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/project"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// keepAtTip moves the worktrees of those who plan work along with their target,
// so that they read the code that their next worker starts from. It holds their
// wake back meanwhile: the mail may be that something has landed.
func (l *loop) keepAtTip(ctx context.Context, f project.Facts) {
	for _, a := range f.Agents {
		if !a.Running() || a.Phase == agents.Starting || !a.ReadOnly || a.Branch == "" {
			continue
		}
		if !a.Persistent && !slices.ContainsFunc(f.Agents, func(worker agents.Agent) bool { return worker.Parent == a.Name }) {
			continue
		}
		tip, err := l.Repo.Resolve(ctx, git.Branch(a.Target))
		if err != nil || l.tips[a.Session] == tip { // a target that is gone is for a landing to report
			continue
		}
		l.do(ctx, wakeKey(a), func(ctx context.Context) error { return l.MoveTo(ctx, a, tip) }, func(error) {
			l.tips[a.Session] = tip // a failure is tried again with the next tip
		})
	}
}
