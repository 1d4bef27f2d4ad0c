package scratch

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// withHooks calls fn on a checkout of commit in which hooks find their tools.
func (t *Tree) withHooks(ctx context.Context, commit string, fn func(context.Context) error) error {
	hooks, err := t.pool.Repo.Hooks(ctx)
	if err != nil {
		return err
	}
	if len(hooks.Names) > 0 { // the last gate may have removed them, or their tools
		err = t.readyIfPossible(ctx, commit)
	} else {
		err = t.CheckoutWithFirstSetUp(ctx, commit)
	}
	if err != nil {
		return err
	}
	t.Touch() // a hook may leave files behind
	ctx, cancel := proc.WithAwakeTimeout(ctx, t.pool.Timeout)
	defer cancel()
	return fn(ctx)
}

// CommitOn commits a proposal on parent, with the repository's hooks and signing.
func (t *Tree) CommitOn(ctx context.Context, parent string, p git.Proposal) (commit string, err error) {
	err = t.withHooks(ctx, parent, func(ctx context.Context) (err error) {
		commit, err = t.Commit(ctx, p)
		return err
	})
	return commit, err
}

// TryHooksOn runs the hooks on commit, with nothing changed.
func (t *Tree) TryHooksOn(ctx context.Context, commit, branch string) error {
	return t.withHooks(ctx, commit, func(ctx context.Context) error { return t.TryHooks(ctx, branch) })
}

// TryMessagesOn has the hooks of commit judge messages.
func (t *Tree) TryMessagesOn(ctx context.Context, commit, branch string, messages []string) error {
	return t.withHooks(ctx, commit, func(ctx context.Context) error { return t.TryMessages(ctx, branch, messages) })
}

// MissingHooks returns those of wanted that a worktree at commit does not have.
func (t *Tree) MissingHooks(ctx context.Context, commit string, wanted []string) (missing []string, err error) {
	look := func(ctx context.Context) error {
		have, err := t.Hooks(ctx)
		missing = slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(have.Names, name) })
		return err
	}
	if err := t.withHooks(ctx, commit, look); err != nil || len(missing) == 0 {
		return nil, err
	}
	t.prepared = preparation{} // they may have been installed since it was set up
	err = t.withHooks(ctx, commit, look)
	return missing, err
}
