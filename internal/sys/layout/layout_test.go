package layout

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

func TestWhichProjectAFolderBelongsTo(t *testing.T) {
	repo := testkit.NewRepo(t)
	repo.Write("sub/dir/file", "")
	theirs, ours := filepath.Join(filepath.Dir(repo.Dir), "theirs"), filepath.Join(repo.Dir, Folder, "worktrees", "b1")
	repo.Git("worktree", "add", "-q", "--detach", theirs)
	repo.Git("worktree", "add", "-q", "--detach", ours)
	check := func(dir, root, checkout string) Layout {
		t.Helper()
		l, err := Find(dir)
		if err != nil || l.Root != root || l.Checkout != checkout {
			t.Fatalf("from %s: got %+v, %v", dir, l, err)
		}
		return l
	}

	main := check(filepath.Join(repo.Dir, "sub/dir"), repo.Dir, repo.Dir)
	if own := check(theirs, theirs, theirs); own.ID() == main.ID() {
		t.Error("a person's worktree shares the state of a checkout that is no project")
	}
	testkit.Must(t, os.Mkdir(main.State, 0o700))
	testkit.Must(t, main.Adopt(ours))
	check(theirs, repo.Dir, theirs)
	check(ours, repo.Dir, repo.Dir)

	// A committed configuration is in every worktree, and makes none a project.
	repo.At(theirs).Write(Folder+"/config.yaml", "")
	check(theirs, repo.Dir, theirs)

	nested := repo.At(filepath.Join(ours, "fixture"))
	nested.Write("file", "")
	nested.Git("init", "-q")
	check(nested.Dir, nested.Dir, nested.Dir)
}
