package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/testkit"
)

const (
	annsTree   = ".overstory/worktrees/ann"
	annsBranch = "overstory/ann/t-1"
)

// newPatient returns a project in which ann has one commit and one edit, and
// goes on running. Its claude is a script that only gives a version.
func newPatient(t *testing.T) *world {
	t.Helper()
	w, bin := newWorld(t), t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(bin, "claude"), []byte("#!/bin/sh\necho 0.0.1\n"), 0o755))
	w.Env = w.Env.With("PATH=" + bin + ":" + w.Env.Get("PATH"))
	w.Run("init", "--gate", "true")
	w.Run("sling", w.Task("Work"), "--name", "ann", "--run", "echo 1 > done && git add done && git commit -qm Done && echo 2 > draft && sleep 600")
	testkit.Eventually(t, "ann has worked", func() bool {
		_, err := os.Stat(filepath.Join(w.Dir, annsTree, "draft"))
		return err == nil
	})
	return w
}

// trees returns the project's folder of trees.
func (w *world) trees() layout.Trees { return layout.At(w.Dir).Trees() }

// tamper changes the project's records behind its back.
func (w *world) tamper(statement string) {
	w.T.Helper()
	db, err := sqlite.Open(w.T.Context(), filepath.Join(w.Dir, ".git/overstory/board.db"), sqlite.Schema{})
	testkit.Must(w.T, err)
	_, err = db.Exec(w.T.Context(), statement)
	testkit.Must(w.T, err)
	testkit.Must(w.T, db.Close())
}

func TestDoctorFindsAndRepairsWithoutLosingWork(t *testing.T) {
	t.Parallel()
	const forget = "git update-ref -d refs/heads/" + annsBranch
	const removeTree = `rm -rf "$(readlink ` + annsTree + `)"`
	for name, c := range map[string]struct {
		script, sql, finding string
		status               int
		draftGone            bool
	}{
		"dead pane":       {sql: `UPDATE agents SET phase = 'busy'`, finding: "its pane has gone", status: 1},
		"deleted tree":    {script: removeTree, finding: "worktree of ann has been deleted", status: 1, draftGone: true},
		"deleted branch":  {script: forget, finding: annsBranch + " has been deleted", status: 1},
		"both deleted":    {script: removeTree + " && " + forget, finding: annsBranch + " has been deleted", status: 1, draftGone: true},
		"lost link":       {script: "rm " + annsTree + "/.git", finding: "lost its link to git", status: 1},
		"stale lock":      {script: "touch -t 202001010000 .git/worktrees/ann/index.lock", finding: "ann/index.lock"},
		"forgotten agent": {sql: `DELETE FROM agents`, finding: "t-1 is held by ann", status: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newPatient(t)
			w.Run("stop", "--all")
			if w.shell(c.script); c.sql != "" {
				w.tamper(c.sql)
			}
			for range 2 { // to look changes nothing
				o := w.Try("doctor")
				contains(t, o.Out, c.finding, "overstory doctor --fix")
				equal(t, o.Status, c.status)
			}
			contains(t, w.Run("doctor", "--fix"), c.finding, "fixed: ")
			if out := w.Run("doctor"); strings.Contains(out, c.finding) && c.sql == "" || strings.Contains(out, "--fix") {
				t.Fatalf("after the repair:\n%s", out)
			}
			equal(t, w.Git("show", annsBranch+":done"), "1")
			equal(t, w.In(annsTree).Git("status", "--porcelain") == "", c.draftGone)
		})
	}
}

func TestDoctorLeavesAloneWhatMayBeSomeonesWork(t *testing.T) {
	t.Parallel()
	w := newPatient(t)
	w.Tmux("new-session", "-d", "-s", "stray", "sleep 600")
	w.shell("git branch overstory/old/t-9 && git worktree add -q --detach .overstory/worktrees/mine && touch -t 202001010000 .git/index.lock")
	contains(t, w.Run("doctor", "--fix"), "claude 0.0.1 is not the version", "stray belongs to no agent\n  fixed",
		"overstory/old/t-9 belongs to no agent", "mine belongs to no agent", "if no git is at work there")
	w.shell("git rev-parse overstory/old/t-9 && test -d .overstory/worktrees/mine && rm .git/index.lock")
	equal(t, w.Tmux("list-sessions", "-F", "#S"), w.Agent("ann").TmuxSession+"\n")
	w.As("ann").Refused("may not repair", "doctor", "--fix")
	w.As("ann").Refused("may not reset", "clean", "--all")
}

func TestDoctorRemakesAQueuedBranch(t *testing.T) {
	t.Parallel()
	w := newPatient(t)
	w.Run("sling", w.Task("More"), "--name", "bob", "--run", "echo 3 > more")
	w.Await("bob", "finished")
	w.Run("stop", "--all")
	w.shell("git worktree remove --force .overstory/worktrees/bob && git branch -D overstory/bob/t-2")
	w.Refused("is queued, but has been deleted", "doctor", "--category", "merge")
	w.Run("doctor", "--fix")
	w.Run("merge", "--all")
	equal(t, w.Read("more"), "3\n")
}

func TestDoctorWorksWhereTheProjectCannotBeOpened(t *testing.T) {
	t.Parallel()
	w := newPatient(t)
	w.Run("stop", "--all")
	w.Write(".overstory/config.yaml", "agents: [")
	w.Write(".git/overstory/mail.db", strings.Repeat("not a database ", 100))
	o := w.Refused("cannot be checked", "doctor", "--fix")
	contains(t, o.Out, "✓ git version", "config.yaml", "mail.db")
	contains(t, w.Read(".git/overstory/mail.db"), "not a database")

	nowhere := &world{w.At(t.TempDir()), w.Env}
	contains(t, nowhere.Refused("not in a git repository", "doctor").Out, "✓ tmux")
}

func TestDoctorFollowsARepositoryThatWasMovedWhileAnAgentRan(t *testing.T) {
	t.Parallel()
	w := newPatient(t)
	moved := &world{w.At(w.Dir + "-moved"), w.Env}
	testkit.Must(t, os.Rename(w.Dir, moved.Dir))
	t.Cleanup(func() { _, _ = os.RemoveAll(w.Dir), os.Rename(moved.Dir, w.Dir) })

	moved.Refused("overstory doctor --fix", "resume", "ann")
	moved.Refused("was moved or copied", "doctor", "--category", "consistency")
	contains(t, moved.Run("doctor", "--fix"), "pointed them here")
	testkit.Eventually(t, "nothing of the old place runs", func() bool { return len(w.Processes()) == 0 })
	contains(t, moved.In(annsTree).Run("diff", "ann"), "+1", "+2")
	moved.In(annsTree).shell("test -d .overstory/specs/")
	moved.Run("resume", "ann")
	moved.Await("ann", "working")
	moved.Run("stop", "--all")
}

func TestDoctorLeavesTheOriginalOfACopyAlone(t *testing.T) {
	t.Parallel()
	w := newPatient(t)
	copied := &world{w.At(w.Dir + "-copy"), w.Env}
	w.shell("cp -RP . " + proc.Quote(copied.Dir))
	copied.Run("doctor", "--fix")
	own := copied.Agent("ann").WorktreePath
	equal(t, own == w.Agent("ann").WorktreePath, false)
	equal(t, w.At(own).Read("done"), "1\n")
	copied.Run("clean", "--all")

	equal(t, w.Agent("ann").State, "working")
	equal(t, w.In(annsTree).Git("status", "--porcelain"), "?? draft")
	w.Run("doctor")
}

func TestCleanResetsEverythingAndLosesNothing(t *testing.T) {
	t.Parallel()
	w := newPatient(t)
	w.Run("mail", "send", "--to", "ann", "--subject", "Unread", "--body", "worth keeping")
	w.Write(".overstory/specs/t-7.md", "a spec")
	w.Git("branch", "overstory/old/t-9", annsBranch)
	equal(t, w.Try("clean").Status, 2)
	contains(t, w.Run("clean", "--sessions", "--agents"), "0 forgotten, 1 kept", "0 archived, 1 kept")

	reset := ask[struct {
		Archive  string
		Branches []struct{ SavedRef string }
	}](w, "clean", "--all")
	equal(t, w.Git("show", reset.Branches[0].SavedRef+":draft"), "2")
	equal(t, w.Git("show", reset.Branches[1].SavedRef+":done"), "1")
	contains(t, w.At(reset.Archive).Read("mail.json"), "worth keeping")
	equal(t, w.At(reset.Archive).Read("specs/t-7.md"), "a spec")

	equal(t, w.Git("branch", "--list", "overstory/*"), "")
	equal(t, w.Agent("ann"), agent{})
	contains(t, w.Run("mail", "list")+w.Run("feed")+w.Run("metrics"), "No mail", "Nothing has happened", "No sessions")
	w.Run("doctor")
	w.Run("sling", "t-1", "--name", "ann", "--run", "true")
}
