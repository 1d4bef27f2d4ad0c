package worktree

import (
	"context"
	"slices"
)

// Adopt makes a worktree that another program made for branch one of this
// project's, and changes none of its files. Those among generated that git does
// not track count as placed from then on, and so not as work.
func (m *Manager) Adopt(ctx context.Context, name, branch string, generated ...string) error {
	tree, err := m.checkout(name)
	if err != nil {
		return err
	}
	generated = slices.DeleteFunc(slices.Clone(generated), func(rel string) bool {
		tracked, err := tree.Tracks(ctx, rel)
		return tracked || err != nil || !exists(tree.path(rel))
	})
	if err := tree.hide(ctx, generated); err != nil {
		return err
	}
	return m.linkToProject(ctx, tree.Top, branch)
}

// Discard removes a file from the worktree at dir, if it is a generated one.
func (m *Manager) Discard(ctx context.Context, dir, rel string) error {
	tree, err := checkoutAt(dir)
	if err != nil {
		return err
	}
	return tree.removeGenerated(ctx, rel)
}
