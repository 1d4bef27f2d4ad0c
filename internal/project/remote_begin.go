package project

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Begin gives the attempt to the first worker that asks, and returns its assignment.
func (r *Remote) Begin(ctx context.Context, worker wire.Arrival) (as wire.Assignment, err error) {
	p, settings := r.p, r.p.Config
	as = wire.Assignment{
		Agent: wire.Agent(r.agent), Prompt: r.attempt.Prompt, Instructions: r.attempt.Instructions,
		Config: config.Config{
			Runtime: settings.Runtime, Providers: settings.Providers,
			Worktrees: config.Worktrees{Setup: settings.Worktrees.Setup}, Cluster: config.Cluster{Trust: settings.Cluster.Trust},
		},
	}
	if err := r.during(ctx, func(attempt *site.Attempt) error {
		if attempt.Allocation = cmp.Or(attempt.Allocation, worker.Allocation); attempt.Allocation != worker.Allocation {
			return fault.New(wire.CodeRevoked, "another worker has taken up this attempt of %s", r.agent.Name)
		}
		as.Work, err = git.Repo{Dir: r.agent.Worktree}.Work(ctx, r.agent.Branch)
		return err
	}); err != nil {
		return as, err
	}
	card, _, err := found(p.Board.Card(ctx, r.agent.Task))
	if as.Title = card.Title; err != nil {
		return as, err
	}
	if as.Likeness, err = p.Repo.Likeness(ctx); err != nil {
		return as, err
	}
	if as.Files, err = r.copiedFiles(ctx); err != nil {
		return as, err
	}
	if r.agent.Spec != "" {
		if as.Spec, err = safefile.ReadLimited(r.agent.Spec, maxCopied); err != nil {
			return as, err
		}
	}
	_, err = p.Agents.Update(ctx, r.agent.Name, func(a *agents.Agent) error {
		if a.Node = summary(worker.Node); a.Phase == agents.Starting {
			a.Detail = "its worktree is being set up"
		}
		return nil
	})
	return as, err
}

// maxCopied is how much of worktrees.copy is sent to each worker.
const maxCopied = 16 << 20

// copiedFiles returns what worktrees.copy has put into the agent's mirror.
func (r *Remote) copiedFiles(ctx context.Context) (files []wire.File, err error) {
	tree, err := os.OpenRoot(r.agent.Worktree) // a link that the agent has sent leads nowhere else
	if err != nil {
		return nil, err
	}
	defer func() { _ = tree.Close() }() // it was only read
	size := int64(0)
	add := func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path.Base(rel) == ".gitignore" {
			return nil // it has gone, or is ours
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if size += info.Size(); size > maxCopied {
			return fault.New(fault.Limit, "worktrees.copy names over %d MiB, too much to send to each node", maxCopied>>20).
				Hint("make the large files with worktrees.setup instead")
		}
		content, err := tree.ReadFile(rel)
		files = append(files, wire.File{Path: rel, Content: content, Executable: info.Mode()&0o100 != 0})
		return err
	}
	for _, rel := range r.p.Trees.Generated(ctx, r.agent.Worktree) {
		if rel != layout.OverlayPath && !strings.HasPrefix(rel, layout.Folder+"/") {
			err = errors.Join(err, fs.WalkDir(tree.FS(), rel, add))
		}
	}
	return files, err
}
