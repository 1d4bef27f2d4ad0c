package gitview_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/gitview"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

// scene is a worktree with a view. Nothing is mounted: variables lead git to the view.
type scene struct {
	*testing.T
	home, tree testkit.Repo
	view       *gitview.View
	dir        string
}

const branch = "overstory/ann/t-1"

func newScene(t *testing.T) scene {
	t.Parallel()
	home := testkit.NewRepo(t)
	s := scene{T: t, home: home, tree: home.At(filepath.Join(t.TempDir(), "ann")), dir: t.TempDir()}
	home.Git("branch", "keep")
	home.Git("worktree", "add", "-q", "-b", branch, s.tree.Dir)
	home.Write(".git/worktrees/ann/overstory-branch", branch)
	checkout, err := git.Find(s.tree.Dir)
	testkit.Must(t, err)
	s.view, err = gitview.Create(s.dir, checkout, git.Repo{Dir: home.Dir})
	testkit.Must(t, err)
	return s
}

// inside runs a script with the view as its git folder.
func (s scene) inside(script string) string {
	s.Helper()
	cmd := proc.Shell(s.tree.Dir, script)
	cmd.Env = proc.Env(os.Environ()).With("GIT_DIR="+s.dir+"/git/worktrees/ann", "GIT_WORK_TREE="+s.tree.Dir,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES="+s.home.Dir+"/.git/objects", "VIEW="+s.dir+"/git")
	out, err := cmd.Output(s.Context())
	testkit.Must(s, err)
	return strings.TrimSpace(string(out))
}

func (s scene) sync() {
	s.Helper()
	testkit.Must(s, s.view.Sync(s.Context()))
	s.home.Git("fsck", "--strict")
}

func (s scene) want(got, want string) {
	s.Helper()
	if got != want {
		s.Fatalf("got %q, want %q", got, want)
	}
}

const commit = "echo x >> a && git add a && git commit -qm A && git rev-parse HEAD"

func TestOnlyTheWorktreesOwnWorkComesOut(t *testing.T) {
	s := newScene(t)
	others := s.home.Git("for-each-ref", "refs/heads/main", "refs/heads/keep", "refs/tags")
	tip := s.inside(commit)
	s.inside("git branch -D keep; git tag v1; git update-ref refs/heads/main HEAD; git config user.name Oops; git gc -q; echo b > b; git add b")
	s.sync()
	s.want(s.home.Git("rev-parse", branch), tip)
	s.want(s.tree.Git("status", "--porcelain"), "A  b")
	s.want(s.home.Git("for-each-ref", "refs/heads/main", "refs/heads/keep", "refs/tags"), others)
	s.want(s.home.Git("config", "user.name"), "Test")
}

func TestAViewFollowsTheRepository(t *testing.T) {
	s := newScene(t)
	main := s.home.Commit("More")
	s.home.Git("branch", "-D", "keep")
	s.home.Git("pack-refs", "--all")
	s.home.Git("branch", "keep/below")
	s.tree.Write("a", "a\n")
	tip := s.tree.Commit("From outside")
	s.sync()
	s.want(s.inside("git rev-parse main keep/below HEAD; git status --porcelain"), main+"\n"+main+"\n"+tip)
}

func TestAnUnfinishedRebaseShowsOutsideUntilItIsOver(t *testing.T) {
	s := newScene(t)
	s.home.Write("a", "theirs\n")
	s.home.Commit("Conflict")
	s.sync()
	s.inside(commit + "; ! git rebase main")
	s.sync()
	s.want(git.Repo{Dir: s.tree.Dir}.Operation(t.Context()), "rebase")
	s.inside("git add a && GIT_EDITOR=true git rebase --continue")
	s.sync()
	s.want(git.Repo{Dir: s.tree.Dir}.Operation(t.Context())+s.tree.Git("status", "--porcelain", "--branch"), "## "+branch)
}

func TestAnotherBranchIsNeverCheckedOutOutside(t *testing.T) {
	s := newScene(t)
	tip := s.inside("git checkout -q keep && " + commit)
	s.sync()
	s.want(s.tree.Git("rev-parse", "HEAD", "--abbrev-ref", "HEAD"), tip+"\nHEAD")
	s.want(s.home.Git("rev-parse", "keep"), s.home.Git("rev-parse", "main"))
	s.sync()
	s.want(s.inside("git branch --show-current"), "keep")
	tip = s.inside(commit)
	s.sync()
	s.want(s.tree.Git("rev-parse", "HEAD"), tip)
}

func TestABranchThatMovesOnBothSidesLosesNeither(t *testing.T) {
	s := newScene(t)
	inner, outer := s.inside(commit), s.tree.Commit("From outside")
	s.sync()
	s.want(s.inside("git rev-parse HEAD"), outer)
	s.want(s.home.Git("rev-parse", git.SavedRefs+"ann/1"), inner)
}

func TestTheViewOfAKilledProcessIsStillPublished(t *testing.T) {
	s := newScene(t)
	tip := s.inside(commit)
	s.inside(`for n in 1 2; do echo $n > a; git update-ref --create-reflog refs/overstory/stash/ann/t-1 $(git stash create); done`)
	left, err := gitview.Open(s.dir)
	testkit.Must(t, err)
	testkit.Must(t, left.Publish(t.Context()))
	s.want(s.home.Git("rev-parse", branch), tip)
	s.want(s.home.Git("show", "refs/overstory/stash/ann/t-1@{1}:a"), "1")
}

func TestAViewThatIsWreckedIsMadeAgain(t *testing.T) {
	s := newScene(t)
	tip := s.inside(commit)
	s.sync()
	for _, accident := range []string{`rm -r "$VIEW"/*`, "git update-ref -d HEAD", `echo junk > "$VIEW/refs/heads/` + branch + `"`} {
		s.inside(accident)
		s.sync()
		s.want(s.home.Git("rev-parse", branch), tip)
		s.want(s.inside("git rev-parse HEAD; git status --porcelain"), tip)
	}
}

func TestAViewThatIsHalfDeletedLeavesTheWorktreeItsIndex(t *testing.T) {
	s := newScene(t)
	s.inside(`rm "$GIT_DIR/index"`)
	s.sync()
	s.want(s.tree.Git("status", "--porcelain"), "")
}

func TestWhatWentToTheSharedStashIsKeptInTheWorktreesOwn(t *testing.T) {
	s := newScene(t)
	s.inside("for n in 1 2; do echo $n > README.md; git stash -q; done")
	for range 2 {
		testkit.Must(t, s.view.Finish(t.Context()))
	}
	own := git.StashRef(branch)
	s.want(s.home.Git("show", own+"@{0}:README.md", own+"@{1}:README.md"), "2\n1")
	s.want(s.home.Git("rev-list", "--count", "--walk-reflogs", own), "2")
	s.want(s.home.Git("stash", "list"), "")
}

func TestAViewHasNoTokenOfTheClones(t *testing.T) {
	s := newScene(t)
	s.home.Git("remote", "add", "origin", "https://me:secret@example.com/a@b.git")
	s.home.Git("config", "http.https://example.com/.extraHeader", "Authorization: secret")
	s.inside(`rm -r "$VIEW"/*`)
	s.sync()
	s.want(s.inside(`git remote get-url origin; ! grep secret "$VIEW/config"`), "https://example.com/a@b.git")
}
