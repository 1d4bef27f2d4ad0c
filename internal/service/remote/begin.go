package remote

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	nomadsite "github.com/overstory-go/overstory/internal/exec/site/nomad"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Begin gives the attempt to the first worker that asks, and returns its assignment.
func (c *Call) Begin(ctx context.Context, worker wire.Arrival) (as wire.Assignment, err error) {
	s, settings := c.service, c.service.Config
	as = wire.Assignment{
		Agent: wire.Agent(c.agent), Prompt: c.attempt.Prompt, Instructions: c.attempt.Instructions,
		Config: config.Config{
			Runtime: settings.Runtime, Providers: settings.Providers,
			Worktrees: config.Worktrees{Setup: settings.Worktrees.Setup}, Cluster: config.Cluster{Trust: settings.Cluster.Trust},
		},
	}
	as.Config.Sandbox = settings.Sandbox
	as.Config.Sandbox.Enabled = sandbox.On(s.Layout)
	if err := c.during(ctx, func(attempt *nomadsite.Attempt) error {
		attempt.Allocation = cmp.Or(attempt.Allocation, worker.Allocation)
		if attempt.Allocation != worker.Allocation {
			return fault.New(wire.CodeRevoked, "another worker has taken up this attempt of %s", c.agent.Name)
		}
		as.Work, err = c.tree(ctx).State(ctx)
		return err
	}); err != nil {
		return as, err
	}
	card, _, err := fault.Found(s.Board.Card(ctx, c.agent.Task))
	if err != nil {
		return as, err
	}
	as.Title = card.Title
	if as.Likeness, err = s.Repo.Likeness(ctx); err != nil {
		return as, err
	}
	if as.Files, err = c.copiedFiles(ctx); err != nil {
		return as, err
	}
	if c.agent.Spec != "" {
		if as.Spec, err = safefile.ReadLimited(c.agent.Spec, maxCopied); err != nil {
			return as, err
		}
	}
	_, err = s.State.Record(ctx, c.agent.Name, agentstate.Placed{Node: text.Summary(worker.Node)})
	return as, err
}

// maxCopied is how much of worktrees.copy is sent to each worker.
const maxCopied = 16 << 20

// copiedFiles returns what worktrees.copy has put into the agent's mirror.
func (c *Call) copiedFiles(ctx context.Context) (files []wire.File, err error) {
	tree, err := os.OpenRoot(c.agent.Worktree) // a link that the agent has sent leads nowhere else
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
		size += info.Size()
		if size > maxCopied {
			return fault.New(fault.Limit, "worktrees.copy names over %d MiB, too much to send to each node", maxCopied>>20).
				Hint("make the large files with worktrees.setup instead")
		}
		content, err := tree.ReadFile(rel)
		files = append(files, wire.File{Path: rel, Content: content, Executable: info.Mode()&0o100 != 0})
		return err
	}
	for _, rel := range c.service.Trees.Generated(ctx, c.agent.Worktree) {
		if rel != layout.OverlayPath && !strings.HasPrefix(rel, layout.Folder+"/") {
			err = errors.Join(err, fs.WalkDir(tree.FS(), rel, add))
		}
	}
	return files, err
}
