package released

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/worktree"
)

func TestTheStoredRunResumesToItsEnd(t *testing.T) {
	t.Parallel()
	a := openForChanges(t, "resume")
	landed := a.Git("rev-parse", "main")
	unread := a.run("overstory mail list --unread --json")
	a.At(a.home).Write("go", "")

	a.ignoreValues("elapsed_ms")
	a.checkCommands(`
		overstory run plan.md
		overstory run list
		overstory boulder list --all`)
	equal(t, "the plan", a.Read("plan.md"), strings.ReplaceAll(plan, "[ ]", "[x]"))
	equal(t, "the unread mail", a.run("overstory mail list --unread --json"), unread)
	equal(t, "what the run has landed", a.landedSince(landed), "Write c, Write d, Write e")
	equal(t, "the parked work", a.Git("show", "refs/overstory/saved/builder-4/1:c"), "draft")
	equal(t, "the interrupted work", a.Git("show", "refs/overstory/saved/builder-5/1:d"), "half")
	equal(t, "the interrupted edit", a.Git("show", "refs/overstory/saved/builder-5/1:README.md"), "# A project\nedited")

	a.checkCommands(`
		overstory merge --all
		overstory group status letters
		overstory task list`)
	equal(t, "all that has landed", a.landedSince(landed), "Write c, Write d, Write e, Write x, Write y")
	for _, letter := range strings.Fields("a b c d e x y") {
		equal(t, "the file "+letter, a.Git("show", "main:"+letter), letter)
	}
	equal(t, "the README", a.Read("README.md"), "# A project\nedited\n")
	equal(t, "the changes in the checkout", a.Git("status", "--porcelain", "--untracked-files=no"), "")
	a.run("overstory doctor")
}

// landedSince returns the subjects of the landings on main after a commit, sorted.
func (w *world) landedSince(commit string) string {
	w.Git("merge-base", "--is-ancestor", commit, "main")
	subjects := lines(w.Git("log", "--first-parent", "--format=%s", commit+"..main"))
	slices.Sort(subjects)
	return strings.Join(subjects, ", ")
}

func TestThePublicPackagesOpenTheStoredProject(t *testing.T) {
	t.Parallel()
	w, ctx := openStored(t), t.Context()
	boardDB := filepath.Join(w.Dir, ".overstory", "board.db")

	registry, err := agents.Open(ctx, boardDB)
	testkit.Must(t, err)
	defer func() { testkit.Must(t, registry.Close()) }()
	interrupted, err := registry.Get(ctx, "builder-5")
	testkit.Must(t, err)
	equal(t, "the phase of builder-5", interrupted.Phase, agents.Stopped)

	groups, err := group.Open(ctx, boardDB, time.Now)
	testkit.Must(t, err)
	defer func() { testkit.Must(t, groups.Close()) }()
	letters, err := groups.Get(ctx, "letters")
	testkit.Must(t, err)
	equal(t, "the members of letters", strings.Join(letters.Members, " "), "t-7 t-8")

	messages, err := mail.Open(ctx, filepath.Join(w.Dir, ".overstory", "mail.db"), mail.Options{})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, messages.Close()) }()
	inboxes, err := messages.Unread(ctx)
	testkit.Must(t, err)
	equal(t, "the owner's unread mail", inboxes[mail.Owner].Count, 5)

	queue, err := merge.Open(ctx, w.Dir, merge.Options{})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, queue.Close()) }()
	waiting, err := queue.List(ctx, merge.Filter{Open: true})
	testkit.Must(t, err)
	equal(t, "the entries that wait", len(waiting), 2)

	worktrees, err := worktree.Open(w.Dir, worktree.Options{})
	testkit.Must(t, err)
	work, err := worktrees.Inspect(ctx, "builder-5", "main")
	testkit.Must(t, err)
	equal(t, "the uncommitted work of builder-5", strings.Join(work.Uncommitted, " "), "README.md d")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
