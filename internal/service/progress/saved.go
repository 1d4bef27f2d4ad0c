package progress

import (
	"context"

	"github.com/overstory-go/overstory/internal/sys/git"
)

// SavedWork is work of a task that did not land, and was put under a ref.
type SavedWork struct {
	Ref     string       `json:"ref"`
	Files   []string     `json:"files,omitempty"` // that no commit held
	Commits []git.Commit `json:"commits,omitempty"`
}

// addWhereabouts says where the work is that is on neither the target nor its task's branch.
func (s *Reader) addWhereabouts(ctx context.Context, r *Report) error {
	saves, err := s.Repo.Saves(ctx) // and not the log, which lacks a save that a kill has followed
	if err != nil {
		return err
	}
	for i := range r.Tasks {
		task := &r.Tasks[i]
		if task.Worktree != "" {
			tree := git.Repo{Dir: task.Worktree}
			if branch, err := tree.CurrentBranch(ctx); err == nil && branch != task.Branch {
				task.OffBranch = git.Standing(branch, tree.Operation(ctx))
			}
		}
		for _, ref := range saves[task.Agent] {
			a, _ := s.Agents.Get(ctx, task.Agent) // without it, a squashed branch is listed too
			work := SavedWork{Ref: ref}
			if work.Files, work.Commits, err = s.Repo.SavedIn(ctx, work.Ref, git.Branch(r.Target), a.Landed); err != nil {
				return err
			}
			if len(work.Files)+len(work.Commits) > 0 {
				task.Saved = append(task.Saved, work)
			}
		}
	}
	return nil
}
