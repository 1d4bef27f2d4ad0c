package merge

import (
	"context"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// oldScratch returns the folder in the checkout where earlier versions kept the
// scratch worktrees.
func (q *Queue) oldScratch() string { return q.layout.Path("scratch") }

// scratchDir returns where the named scratch worktree is. One in the old place may
// hold what an interrupted resolver wrote, and so counts until it is cleared away.
func (q *Queue) scratchDir(name string) string {
	if old := filepath.Join(q.oldScratch(), name); safefile.Exists(old) {
		return old
	}
	return filepath.Join(q.layout.Trees().Scratch(), name)
}

// clearOldScratch removes the scratch worktrees in the old place that are not in use.
// It is for the holder of the landing lock, who has recovered.
func (q *Queue) clearOldScratch(ctx context.Context) error {
	entries, _ := os.ReadDir(q.oldScratch()) // most projects have none
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if entry.Name() != landingScratch && safefile.Held(q.scratchLock(entry.Name())) {
			return nil
		}
		if err := proc.EndMarked(ctx, q.layout.MergeMark(entry.Name())); err != nil {
			return err
		}
		if err := q.repo.ScrapWorktree(safefile.Resolve(filepath.Join(q.oldScratch(), entry.Name()))); err != nil {
			return err
		}
	}
	return os.RemoveAll(q.oldScratch())
}
