package agentstate

import (
	"context"

	"github.com/overstory-go/overstory/agents"
)

// RecordWorktree records where an agent's worktree was made again, which need not be
// where it was.
func (r Recorder) RecordWorktree(ctx context.Context, a agents.Agent, dir string) (agents.Agent, error) {
	if a.Worktree == dir {
		return a, nil
	}
	return r.Record(ctx, a.Name, Relocated{Worktree: dir, Spec: a.Spec})
}
