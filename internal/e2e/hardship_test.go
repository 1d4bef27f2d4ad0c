package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/testkit"
)

const twoSteps = "- [ ] First\n  - run: echo 1 >> log\n- [ ] Second\n  - run: echo 2 >> log\n"

// Each of these is done to a project while a task is half done. The same command,
// typed again if need be, must land that task once and lose none of its edits.
func TestARunSurvives(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(w *world, tree string){
		"git clean":              func(w *world, _ string) { w.Git("clean", "-xfdq") },
		"a stale index.lock":     func(w *world, tree string) { w.Write(".git/worktrees/"+filepath.Base(tree)+"/index.lock", "") },
		"a deleted worktree":     func(w *world, tree string) { testkit.Must(w.T, os.RemoveAll(tree)) },
		"a deleted branch":       func(w *world, _ string) { w.Git("update-ref", "-d", "refs/heads/overstory/builder-2/t-2") },
		"a deleted scratch":      func(w *world, _ string) { testkit.Must(w.T, os.RemoveAll(w.trees().Scratch())) },
		"a deleted state folder": func(w *world, _ string) { testkit.Must(w.T, os.RemoveAll(string(w.trees()))) },
		"a commit on its target": func(w *world, _ string) { w.Git("commit", "-q", "--allow-empty", "-m", "Meanwhile") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, slow := newWorld(t), newLatch(t)
			w.Write("plan.md", "- [ ] First\n  - run: echo 1 >> log; "+slow.Wait()+"\n- [ ] Second\n  - run: echo 2 >> log\n")
			w.Commit("Plan")
			w.Run("init", "--gate", "true")
			run := w.Start("run", "plan.md")
			slow.AwaitReached()
			harm(w, w.Agent("builder-2").WorktreePath)
			slow.Open()
			if first := run.Finish(); first.Status != 0 {
				contains(t, first.Out, "with: overstory run plan.md")
				w.Run("run", "plan.md")
			}
			equal(t, w.Git("show", "main:log"), "1\n2")
			equal(t, w.Git("branch", "--list", "overstory/*"), "")
			w.awaitNoProcess()
		})
	}
}

func TestARunGoesOnWhereItsRepositoryWasMoved(t *testing.T) {
	t.Parallel()
	w, slow := newWorld(t), newLatch(t)
	w.Write("plan.md", "- [ ] First\n  - run: echo 1 >> log\n- [ ] Second\n  - run: echo 2 >> log; "+slow.Wait()+"\n")
	w.Commit("Plan")
	w.Run("init", "--gate", "true")
	run := w.Start("run", "plan.md")
	slow.AwaitReached()
	moved := &world{w.At(w.Dir + "-moved"), w.Env}
	testkit.Must(t, os.Rename(w.Dir, moved.Dir))
	t.Cleanup(func() { _, _ = os.RemoveAll(w.Dir), os.Rename(moved.Dir, w.Dir) })
	contains(t, run.Finish().Err, "has been moved or removed")

	moved.Refused("overstory doctor --fix", "run", "plan.md")
	moved.Run("doctor", "--fix")
	slow.Open()
	moved.Run("run", "plan.md")
	equal(t, moved.Git("show", "main:log"), "1\n2")
	equal(t, strings.Count(moved.Read("plan.md"), "[x]"), 2)
	w.awaitNoProcess()
	w.In("..").shell("! ls -AR 'my project' >&2") // nothing was made anew in the old place
}

func TestAPlanLandsInEveryKindOfCheckout(t *testing.T) {
	t.Parallel()
	clone := func(w *world, args ...string) string {
		dir := filepath.Join(w.T.TempDir(), "clone")
		w.Git("config", "uploadpack.allowFilter", "true")
		w.Git(append(append([]string{"clone", "-q"}, args...), "file://"+w.Dir, dir)...)
		return dir
	}
	for name, checkout := range map[string]func(w *world) (dir, branch string){
		"a shallow clone": func(w *world) (string, string) { return clone(w, "--depth=1"), "main" },
		"a partial clone": func(w *world) (string, string) { return clone(w, "--filter=blob:none"), "main" },
		"a detached HEAD": func(w *world) (string, string) {
			w.Git("checkout", "-q", "--detach")
			return w.Dir, "main"
		},
		"a linked worktree": func(w *world) (string, string) {
			dir := filepath.Join(w.T.TempDir(), "linked")
			w.Git("worktree", "add", "-q", dir)
			return dir, "linked"
		},
		"a submodule": func(w *world) (string, string) {
			outer := testkit.NewRepo(w.T)
			outer.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", w.Dir, "inner")
			return filepath.Join(outer.Dir, "inner"), "main"
		},
		"a SHA-256 repository": func(w *world) (string, string) {
			repo := w.At(w.T.TempDir())
			repo.Git("init", "-q", "-b", "main", "--object-format=sha256")
			repo.Git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-q", "--allow-empty", "-m", "First commit")
			return repo.Dir, "main"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Commit("Second commit")
			dir, branch := checkout(w)
			w.Dir = dir
			w.Git("config", "user.name", "Test")
			w.Git("config", "user.email", "test@example.com")
			w.Write("plan.md", twoSteps)
			w.Run("run", "plan.md", "--gate", "true")
			equal(t, w.Git("show", branch+":log"), "1\n2")
		})
	}
}

func TestTwoProjectsOfOneNameKeepApart(t *testing.T) {
	t.Parallel()
	first, stuck := newWorld(t), newLatch(t)
	second := &world{testkit.NewRepo(t), first.Env}
	defer second.Try("stop", "--all")
	for _, w := range []*world{first, second} {
		w.Run("init", "--gate", "true")
		w.Run("sling", w.Task("Wait"), "--name", "b1", "--run", stuck.Wait())
	}
	first.Run("stop", "--all")
	equal(t, second.Agent("b1").State, "working")
}

func TestAReusedProcessIDIsNeitherTrustedNorKilled(t *testing.T) {
	t.Parallel()
	w, stuck := newWorld(t), newLatch(t)
	w.Run("init", "--gate", "true")
	w.Run("sling", w.Task("Wait"), "--name", "b1", "--run", stuck.Wait())
	stranger, err := proc.Cmd{Args: []string{"sleep", "600"}, Env: proc.Env{"STRANGER=" + w.Dir}}.Start(t.Context())
	testkit.Must(t, err)
	go func() { _ = stranger.Wait() }()
	registry, err := agents.Open(t.Context(), filepath.Join(w.Dir, ".overstory/board.db"))
	testkit.Must(t, err)
	defer func() { _ = registry.Close() }()
	pane := w.Agent("b1").PID
	_, err = registry.Update(t.Context(), "b1", func(a *agents.Agent) error {
		a.PID = stranger.PID()
		return nil
	})
	testkit.Must(t, err)
	testkit.Must(t, syscall.Kill(pane, syscall.SIGKILL))

	w.Await("b1", "dead")
	w.Run("stop", "--all")
	if alive, _ := proc.Marked("STRANGER=" + w.Dir); len(alive) != 1 {
		t.Error("the process that had taken the id was ended")
	}
}

func TestADatabaseThatCannotBeUsedIsNamedAndKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	junk := strings.Repeat("junk", 4096)
	w.Write(".git/overstory/mail.db", junk)
	contains(t, w.Refused("mail.db", "mail", "check").Err, "damaged")
	equal(t, w.Read(".git/overstory/mail.db"), junk)
}

func TestADatabaseOfANewerReleaseIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"board.db", "mail.db"} {
		w, file := newWorld(t), filepath.Join(".git/overstory", name)
		w.Write("plan.md", twoSteps)
		w.Run("init", "--gate", "true")
		w.Task("Make the databases")
		db, err := sqlite.Open(t.Context(), filepath.Join(w.Dir, file), sqlite.Schema{})
		testkit.Must(t, err)
		_, err = db.Exec(t.Context(), `PRAGMA user_version = 1000`)
		testkit.Must(t, errors.Join(err, db.Close()))
		before := w.Read(file)

		for _, command := range []string{"status", "run plan.md", "mail check", "merge --all", "init", "doctor --fix", "clean --all"} {
			contains(t, w.Refused(name+" was written by a newer", strings.Fields(command)...).String(), "upgrade overstory")
		}
		equal(t, w.Read(file) == before, true)
	}
}

// A limit on the size of files stands in for a full disk: each write beyond it
// fails.
func TestASendThatCannotBeStoredSaysSo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Run("mail", "send", "--to", "orchestrator", "--subject", "Before", "--body", "kept")
	w.Write("big", strings.Repeat("x", 1<<20))
	send := proc.Shell(w.Dir, "trap '' XFSZ; ulimit -f 500; exec overstory mail send --to orchestrator --subject Big --body-file big")
	send.Env = w.Env
	_, err := send.Output(t.Context())
	equal(t, proc.ExitCode(err), 1)
	contains(t, err.Error(), "check that the disk has room")
	equal(t, len(ask[[]struct{}](w, "mail", "list")), 1)
}

func TestAGitThatFailsIsNotTakenToSayNo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("plan.md", twoSteps)
	w.Run("run", "plan.md", "--gate", "true")
	w.Write("plan.md", twoSteps) // so that it must ask whether they have landed

	git, err := exec.LookPath("git")
	testkit.Must(t, err)
	shim := filepath.Join(t.TempDir(), "git")
	script := "#!/bin/sh\n[ \"$2\" != --is-ancestor ] || kill -9 $$\nexec " + proc.Quote(git) + " \"$@\"\n"
	testkit.Must(t, os.WriteFile(shim, []byte(script), 0o755))
	(&world{w.Repo, w.Env.With("PATH=" + filepath.Dir(shim) + ":" + w.Env.Get("PATH"))}).Refused("killed", "run", "plan.md", "--gate", "true")

	w.Run("run", "plan.md", "--gate", "true")
	equal(t, w.Read("log"), "1\n2\n")
}

func TestAPlanRunsAgainAfterItsBoardWasDeleted(t *testing.T) {
	t.Parallel()
	w, slow := newWorld(t), newLatch(t)
	w.latchedPlan(slow)
	run := w.Start("run", "plan.md")
	slow.AwaitReached()
	testkit.Must(t, os.Remove(filepath.Join(w.Dir, ".git/overstory/board.db")))
	contains(t, run.Finish().Err, "board.db has been deleted", "overstory doctor --fix")

	contains(t, w.Try("doctor", "--fix").Out, "builder-2 belongs to no agent")
	slow.Open()
	w.Run("run", "plan.md")
	w.awaitLanded("a")
	w.awaitNoProcess()
}
