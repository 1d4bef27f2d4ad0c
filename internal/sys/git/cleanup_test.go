package git_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestAFastForwardWhoseGitIsKilledIsFinished(t *testing.T) {
	repo := testkit.NewRepo(t)
	repo.Write(".gitattributes", "m.txt filter=fatal\n")
	repo.Write("gone.txt", "old\n")
	repo.Commit("Before")
	repo.Git("checkout", "-qb", "work")
	repo.Git("rm", "-q", "gone.txt")
	for _, name := range []string{"a.txt", "m.txt", "z.txt"} {
		repo.Write(name, "new\n")
	}
	commit := repo.Commit("After")
	repo.Git("checkout", "-q", "main")
	repo.Write("README.md", "the person's edit\n")
	// The filter kills git once, between writing a.txt and z.txt.
	repo.Git("config", "filter.fatal.smudge", "if mkdir .git/killed 2>/dev/null; then kill -9 $PPID; fi; cat")

	testkit.Must(t, git.Repo{Dir: repo.Dir}.FastForward(t.Context(), "main", commit, "TEST_MARK=1"))
	if _, err := os.Stat(filepath.Join(repo.Dir, ".git/killed")); err != nil {
		t.Fatal("git was not killed")
	}
	if head, status := repo.Git("rev-parse", "HEAD"), repo.Git("status", "--porcelain"); head != commit || status != "M README.md" {
		t.Errorf("at %s with:\n%s", head, status)
	}
	repo.Git("add", "README.md") // no lock is left
}

func TestAFastForwardThatFailsHalfwayChangesNothing(t *testing.T) {
	repo := testkit.NewRepo(t)
	repo.Write("folder/file", "old\n")
	repo.Write("file", "old\n")
	before := repo.Commit("Before")
	repo.Git("checkout", "-qb", "work")
	repo.Git("rm", "-qr", "folder", "file")
	repo.Write("folder", "new\n")
	repo.Write("file/deep/below", "new\n")
	testkit.Must(t, os.Symlink("folder", filepath.Join(repo.Dir, "link")))
	commit := repo.Commit("After")
	repo.Git("checkout", "-q", "main")
	repo.Write(".git/refs/heads/main.lock", "") // git finds this only after it has written the files

	err := git.Repo{Dir: repo.Dir}.FastForward(t.Context(), "main", commit, "TEST_MARK=1")
	if head, status := repo.Git("rev-parse", "HEAD"), repo.Git("status", "--porcelain"); err == nil || head != before || status != "" {
		t.Errorf("%v, at %s with:\n%s", err, head, status)
	}
	repo.Read(".git/refs/heads/main.lock") // another's lock stays
}
