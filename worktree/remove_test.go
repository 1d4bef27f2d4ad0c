package worktree_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/worktree"
)

func (p project) remove(force bool) (worktree.Removed, error) {
	return p.trees.Remove(p.T.Context(), worktree.Removal{Name: "b", Branch: "work/b", Target: "main", Force: force})
}

// wantRefusedThenSaved removes b, which has work, and returns the ref that
// holds it once all that is unreachable has been thrown away.
func (p project) wantRefusedThenSaved(why string) string {
	p.T.Helper()
	_, err := p.remove(false)
	wantError(p.T, err, why)
	want(p.T, "code", fault.CodeOf(err), worktree.CodeHasWork)
	removed, err := p.remove(true)
	testkit.Must(p.T, err)
	p.wantNoTrace()
	p.Git("-c", "gc.reflogExpire=now", "-c", "gc.reflogExpireUnreachable=now", "gc", "-q", "--prune=now")
	p.Git("fsck", "--full")
	return removed.Saved
}

// wantReachable checks that a file with this content can be reached from ref.
func (p project) wantReachable(ref string, contents ...string) {
	p.T.Helper()
	objects := p.Git("rev-list", "--objects", ref)
	for _, content := range contents {
		p.Write(".git/probe", content)
		want(p.T, "can reach "+content, strings.Contains(objects, p.Git("hash-object", ".git/probe")), true)
	}
}

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := proc.Shell(dir, script)
	cmd.Env = proc.Env(os.Environ()).With("GIT_AUTHOR_NAME=T", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=T", "GIT_COMMITTER_EMAIL=t@example.com")
	_, err := cmd.Output(t.Context())
	testkit.Must(t, err)
}

func TestLandedWorkIsRemovedWithoutForce(t *testing.T) {
	p := newProject(t, worktree.Options{})
	tree := p.create("b")
	tree.Write("new.go", "work")
	head := tree.Commit("Work")
	p.Git("merge", "-q", "work/b")
	for _, branch := range []string{"work/b", ""} {
		removed, err := p.remove(false)
		testkit.Must(t, err)
		want(t, "removed", removed.Branch, branch)
		want(t, "saved", removed.Saved, "")
		want(t, "its head is told", removed.Head == head, branch != "")
	}
	p.wantNoTrace()
}

func TestASquashCountsAsLandedUpToItsCommit(t *testing.T) {
	p := newProject(t, worktree.Options{})
	tree := p.create("b")
	removal := worktree.Removal{Name: "b", Target: "main", Landed: tree.Commit("Work")}
	tree.Commit("More")
	_, err := p.trees.Remove(t.Context(), removal)
	wantError(t, err, "commits that are not on main")
	tree.Git("reset", "-q", "--hard", removal.Landed)
	_, err = p.trees.Remove(t.Context(), removal)
	testkit.Must(t, err)
	p.wantNoTrace()
}

// states are what an agent can leave in its worktree. Each script writes files
// whose content is the words of holds.
var states = []struct{ name, script, holds, why string }{
	{"untracked", "printf one > 'new file'", "one", "uncommitted changes to new file"},
	{"committed", "printf one > a; git add a; git commit -qm a", "one", "commits that are not on main"},
	{"staged and edited again", "printf one > a; git add a; printf two > a", "one two", "uncommitted"},
	{"ignored but added", "echo a > .gitignore; printf one > a; git add -f a", "one", "uncommitted"},
	{"stale lock", `printf one > README.md; touch "$(git rev-parse --git-dir)/index.lock"`, "one", "uncommitted"},
	{"detached", "printf one > a; git add a; git commit -qm a; git switch -qd main; printf two > b; git add b; git commit -qm b", "one two", "commits"},
	{"in a merge", `git switch -qd; printf one > a; git add a; git commit -qm a; other=$(git rev-parse HEAD); git switch -q work/b
		printf two > a; git add a; git commit -qm b; ! git merge $other; printf three > a`, "one two three", "uncommitted"},
	{"in a rebase", `git switch -qd; printf one > a; git add a; git commit -qm a; other=$(git rev-parse HEAD); git switch -q work/b
		printf two > a; git add a; git commit -qm b; ! git rebase $other; printf three > a`, "one two three", "uncommitted"},
	{"branch deleted", "printf one > a; git update-ref -d refs/heads/work/b", "one", "uncommitted"},
	{"a repository with no commit", "git init -q inner; printf one > inner/a", "one", "inner"},
	{"a shallow clone", `git init -q ../.up; (cd ../.up; git commit -qm a --allow-empty; git commit -qm b --allow-empty)
		git clone -q --depth 1 "file://$PWD/../.up" inner; printf one > inner/a`, "one", "inner"},
}

func TestNoStateLosesWork(t *testing.T) {
	for _, state := range states {
		prepare := func(t *testing.T) (project, testkit.Repo) {
			p := newProject(t, worktree.Options{})
			tree := p.create("b")
			shell(t, tree.Dir, state.script)
			p.hook(".git/hooks/pre-commit", "exit 1")
			p.Git("config", "commit.gpgSign", "true")
			p.Git("config", "user.name", "")
			return p, tree
		}
		t.Run(state.name+"/remove", func(t *testing.T) {
			p, _ := prepare(t)
			p.wantReachable(p.wantRefusedThenSaved(state.why), strings.Fields(state.holds)...)
		})
		t.Run(state.name+"/save and reset", func(t *testing.T) {
			p, tree := prepare(t)
			before := tree.Git("--no-optional-locks", "status", "--porcelain=v2", "--branch")
			ref, err := p.trees.Save(t.Context(), "b")
			testkit.Must(t, err)
			p.wantReachable(ref, strings.Fields(state.holds)...)
			want(t, "status after saving", tree.Git("--no-optional-locks", "status", "--porcelain=v2", "--branch"), before)

			ref, err = p.trees.Reset(t.Context(), "b", "main")
			testkit.Must(t, err)
			p.wantReachable(ref, strings.Fields(state.holds)...)
			want(t, "status after the reset", tree.Git("status"), "On branch work/b\nnothing to commit, working tree clean")
			want(t, "HEAD", tree.Git("rev-parse", "HEAD"), p.Git("rev-parse", "main"))
		})
	}
}

func TestSavesDoNotOverwriteEachOther(t *testing.T) {
	p := newProject(t, worktree.Options{})
	tree := p.create("b")
	for n := 1; n <= 3; n++ {
		tree.Write("a", fmt.Sprint(n))
		_, err := p.trees.Save(t.Context(), "b")
		testkit.Must(t, err)
		if n == 2 {
			p.Git("update-ref", "-d", "refs/overstory/saved/b/1")
		}
	}
	want(t, "the second", p.Git("show", "refs/overstory/saved/b/2:a"), "2")
	want(t, "the third", p.Git("show", "refs/overstory/saved/b/3:a"), "3")
}

func TestMovingForwardSavesNothingAndKeepsWhatWasGenerated(t *testing.T) {
	p := newProject(t, worktree.Options{})
	tree := p.create("b")
	_, err := p.trees.Place(t.Context(), tree.Dir, ".claude/CLAUDE.md", []byte("task"))
	testkit.Must(t, err)
	tip := p.Commit("Land something")
	ref, err := p.trees.Reset(t.Context(), "b", tip)
	testkit.Must(t, err)
	want(t, "saved", ref, "")
	want(t, "the overlay", tree.Read(".claude/CLAUDE.md"), "task")
	work, err := p.trees.Inspect(t.Context(), "b", "main")
	testkit.Must(t, err)
	want(t, "work", fmt.Sprint(work), fmt.Sprint(worktree.Work{Head: tip}))
}

func TestAFolderDeletedByHand(t *testing.T) {
	p := newProject(t, worktree.Options{})
	tree := p.create("b")
	tree.Write("a", "one")
	tree.Commit("Work")
	testkit.Must(t, os.RemoveAll(tree.Dir))
	for range 2 {
		_, err := p.trees.Restore(t.Context(), "b", "work/b")
		testkit.Must(t, err)
		want(t, "restored", tree.Read("a"), "one")
	}
	testkit.Must(t, os.RemoveAll(tree.Dir))
	p.wantReachable(p.wantRefusedThenSaved("commits that are not on main"), "one")
}

func TestALockedWorktreeStays(t *testing.T) {
	p := newProject(t, worktree.Options{})
	tree := p.create("b")
	p.Git("worktree", "lock", tree.Dir)
	_, err := p.remove(true)
	wantError(t, err, "locked")
	want(t, "branch", tree.Git("branch", "--show-current"), "work/b")
}

func TestABranchInUseStays(t *testing.T) {
	p := newProject(t, worktree.Options{})
	p.create("b").Git("switch", "-q", "--detach")
	p.Git("switch", "-q", "work/b")
	removed, err := p.remove(false)
	testkit.Must(t, err)
	want(t, "deleted", removed.Branch, "")
	want(t, "the user's checkout", p.Git("rev-parse", "HEAD"), removed.Head)
}

// withSubmodule returns a project whose submodule can be had only from the
// user's checkout, as when they are offline.
func withSubmodule(t *testing.T) (project, testkit.Repo) {
	p := newProject(t, worktree.Options{})
	library := testkit.NewRepo(t)
	p.Git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.Dir, "my lib")
	p.Commit("Add a submodule")
	testkit.Must(t, os.RemoveAll(library.Dir))
	tree := p.create("b")
	inner := p.At(filepath.Join(tree.Dir, "my lib"))
	want(t, "filled in", inner.Read("README.md"), "# A project\n")
	want(t, "its origin", inner.Git("config", "remote.origin.url"), library.Dir)
	return p, inner
}

func TestSubmodules(t *testing.T) {
	t.Run("clean", func(t *testing.T) {
		p, _ := withSubmodule(t)
		removed, err := p.remove(false)
		testkit.Must(t, err)
		want(t, "saved", removed.Saved, "")
		p.wantNoTrace()
		want(t, "the user's", p.Read("my lib/README.md"), "# A project\n")
	})
	t.Run("edited", func(t *testing.T) {
		p, inner := withSubmodule(t)
		shell(t, inner.Dir, "printf one > a; git add a; git commit -qm a; printf two > a; printf three > b")
		p.wantReachable(p.wantRefusedThenSaved("my lib"), "one", "two", "three")
	})
	t.Run("reset", func(t *testing.T) {
		p, inner := withSubmodule(t)
		shell(t, inner.Dir, "printf one > README.md; printf two > b")
		ref, err := p.trees.Reset(t.Context(), "b", "main")
		testkit.Must(t, err)
		p.wantReachable(ref, "one", "two")
		want(t, "status", p.At(p.trees.Path("b")).Git("status", "--porcelain"), "")
	})
	t.Run("landed but never pushed", func(t *testing.T) {
		p, inner := withSubmodule(t)
		shell(t, inner.Dir, "printf one > a; git add a; git commit -qm a; cd ..; git commit -qam 'Move the submodule'")
		p.Git("merge", "-q", "work/b")
		removed, err := p.remove(false)
		testkit.Must(t, err)
		p.wantReachable(removed.Saved, "one")
	})
}
