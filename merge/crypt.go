package merge

import (
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// checkEncrypted refuses work in any commit of which a file of git-crypt's is in the
// clear, as happens while the repository is locked.
func (q *Queue) checkEncrypted(ctx context.Context, c candidate, _ []git.Edit) error {
	if !q.repo.UsesCrypt() {
		return nil
	}
	edits, err := q.repo.EditsIn(ctx, c.own.commits)
	if err != nil {
		return err
	}
	files, err := q.repo.Unencrypted(ctx, edits)
	if err != nil || len(files) == 0 {
		return err
	}
	return fault.New(CodeUnfit, "%s has commits in which git-crypt has not encrypted %s", c.Branch, text.SomeOf(files, namesShown)).
		Hint("the repository has to be unlocked, with git-crypt unlock, and those commits made anew").About(files...)
}
