package stray

import (
	"context"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/git"
)

// State returns all of a worktree's work, the stray included, for another machine.
func (t Tree) State(ctx context.Context) (git.Work, error) {
	w, err := Find(ctx, t)
	if err != nil {
		return git.Work{}, err
	}
	return git.Repo{Dir: t.Dir}.WorkWith(ctx, t.Branch, w.Extras())
}

// Mirror makes the worktree a copy of the one whose State is given. The ignored files
// that came with an earlier state go, unless this one has them too.
func (t Tree) Mirror(ctx context.Context, state git.Work) error {
	repo := git.Repo{Dir: t.Dir}
	if err := repo.Become(ctx, t.Branch, state); err != nil {
		return err
	}
	w, err := findFiles(ctx, t)
	if err != nil || len(w.Ignored) == 0 {
		return err
	}
	wanted, err := repo.Blobs(ctx, state.Files, w.Extras().Files)
	if err != nil {
		return err
	}
	for _, file := range w.Ignored {
		if wanted[file.Path].ID != "" {
			continue
		}
		if err := os.Remove(filepath.Join(t.Dir, file.Path)); err != nil {
			return err
		}
	}
	return nil
}
