package runs

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// SavedWork is work of a task that did not land, and was put under a ref.
type SavedWork struct {
	Ref     string       `json:"ref"`
	Files   []string     `json:"files,omitempty"` // that no commit held
	Commits []git.Commit `json:"commits,omitempty"`
}

// addWhereabouts says where the work is that is on neither the target nor its task's branch.
func (s *Service) addWhereabouts(ctx context.Context, r *Report) error {
	saves, err := s.Events.List(ctx, event.Filter{Run: r.ID, Kinds: []event.Kind{event.Saved}})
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
		for _, save := range saves {
			if save.Agent != task.Agent || slices.ContainsFunc(task.Saved, func(w SavedWork) bool { return w.Ref == save.Text }) {
				continue
			}
			a, _ := s.Agents.Get(ctx, save.Agent) // without it, a squashed branch is listed too
			work := SavedWork{Ref: save.Text}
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
