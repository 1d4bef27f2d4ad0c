package service_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

func TestEveryProcessOfAProjectUsesOneFolderOfTrees(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "worktrees.baseDir", "./.overstory/worktrees/")
	home := layout.StateHome(r.Options("").Env)
	elsewhere := r.Options("")
	elsewhere.Env = elsewhere.Env.With("XDG_STATE_HOME=" + t.TempDir())
	other := rig.Must(app.Open(r.Ctx, elsewhere))
	defer func() { testkit.Must(t, other.Close()) }()
	ann := rig.Must(other.Work.Assign(r.Ctx, other.Caller, sling.Request{Name: "ann", Task: r.Task("Work")}, false))
	equal(t, strings.HasPrefix(ann.Worktree, home+"/"), true)

	r.Configure("worktrees.baseDir", "../mine")
	equal(t, r.Sling(sling.Request{Name: "bob"}).Record().Worktree, filepath.Join(filepath.Dir(r.Dir), "mine", "bob"))
}

func TestASlungAgentHasALinkWhileItExists(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	links := func() string {
		found := rig.Must(filepath.Glob(filepath.Join(r.Dir, layout.Links, "*")))
		for i, link := range found {
			found[i] = safefile.Resolve(link)
		}
		return strings.Join(found, " ")
	}
	r.Register("- [ ] One\n  files: one\n", board.RunSettings{})
	r.Step()
	ann := r.Sling(sling.Request{Name: "ann", Files: []string{"a"}})
	equal(t, len(rig.Must(r.Team.Worktrees(r.Ctx))), 2)
	equal(t, links(), ann.Tree().Dir)

	r.Git("clean", "-ffdxq")
	r.Restart()
	equal(t, links(), ann.Tree().Dir)

	rig.Must(r.Team.Clean(r.Ctx, r.Caller, team.Cleaning{Agent: "ann", Force: true}))
	equal(t, links(), "")
}

func TestAWorktreeInTheOldPlaceStaysThereUntilGitForgetsIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	old := filepath.Join(r.Dir, layout.Links)
	r.Configure("worktrees.baseDir", old)
	ann := r.Sling(sling.Request{Name: "ann"})
	ann.Commit("a", "kept")
	r.Configure("worktrees.baseDir", layout.Links)
	resumeWithout := func(lose func()) {
		rig.Must(r.Team.End(r.Ctx, ann.Record(), agents.Stopped, "for a while"))
		testkit.Must(t, os.RemoveAll(ann.Tree().Dir))
		lose()
		rig.Must(r.Team.Slinger.Resume(r.Ctx, "ann", ""))
		equal(t, ann.Tree().Read("a"), "kept")
	}
	resumeWithout(func() {})
	equal(t, filepath.Dir(ann.Tree().Dir), old)
	resumeWithout(func() { r.Git("worktree", "prune") })
	equal(t, filepath.Dir(ann.Tree().Dir), r.Layout.Trees().Worktrees())
}

func TestACopyOfAProjectKeepsOutOfTheOriginalsBaseFolder(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "worktrees.baseDir", "../shared")
	ann := r.Sling(sling.Request{Name: "ann"})
	ann.Tree().Write("draft", "mine")
	r.Site.Kill("ann")
	copied := r.Options("")
	copied.Dir = r.Dir + "-copy"
	testkit.Must(t, os.CopyFS(copied.Dir, os.DirFS(r.Dir)))
	rig.Must(app.Examine(r.Ctx, copied, "structure", true, quiet))
	other := rig.Must(app.Open(r.Ctx, copied))
	defer func() { testkit.Must(t, other.Close()) }()

	equal(t, other.Layout.Trees() == r.Layout.Trees(), false)
	rig.Must(other.Team.Clean(r.Ctx, other.Caller, team.Cleaning{All: true, Force: true}))
	equal(t, ann.Tree().Git("status", "--porcelain"), "?? draft")
}

func TestAGateSeesTheSetUpAndTheCopiesAsTheyAreNow(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "worktrees.copy", ".env")
	sees := func() string {
		return rig.Must(r.Queue.CheckTarget(r.Ctx, "main", []string{"cat .env made 2>&-; false"})).Output
	}
	r.Write(".env", "old")
	equal(t, sees(), "old")
	r.Write(".env", "newer")
	equal(t, sees(), "newer")
	r.Configure("worktrees.setup", "echo ' and made' > made")
	equal(t, sees(), "newer and made")
}

func TestAChangeThatSetUpDidNotReadLeavesTheScratchWorktreeWarm(t *testing.T) {
	t.Parallel()
	count := filepath.Join(t.TempDir(), "count")
	r := rig.New(t, "worktrees.setup", "mkdir node_modules; touch node_modules/dep; printf x >> "+proc.Quote(count))
	for _, file := range []string{"README.md", "notes.md", "README.md"} {
		r.Write(file, r.Git("rev-parse", "HEAD"))
		r.Commit("Write")
		equal(t, rig.Must(r.Queue.CheckTarget(r.Ctx, "main", []string{"test -e node_modules/dep"})).Passed, true)
	}
	equal(t, r.At("/").Read(count), "x")
}
