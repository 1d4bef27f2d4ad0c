package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func testRuntimesInside(t *testing.T) {
	for cli, login := range map[string]string{"claude": ".claude/.credentials.json", "codex": ".codex/auth.json", "pi": ".pi/agent/auth.json"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			w, server := newSubscribedWorld(t, model.Steps(
				model.Write("hello.txt", "hello\n"),
				model.Bash("git add -A && git commit -qm Begin && sh renew.sh"),
				model.Bash(`overstory mail send --to orchestrator --type question --subject "Whom?" --body "Whom do I greet?"`),
				model.Say("I wait for the answer."),
			).On("Greet the moon", model.Bash("echo moon >> hello.txt"),
				model.Bash(`overstory mail send --to orchestrator --type question --subject "More?" --body "Anyone else?"`),
			).On("That is all", finish("Greet")), "grep -q moon hello.txt", cli)
			// As the CLI renews its login. Codex's own sandbox would not let a command do that.
			w.Write("renew.sh", fmt.Sprintf(`cd; { cat %[1]s; echo; } > %[1]s.new && mv %[1]s.new %[1]s`, login))
			w.Commit("Add a script")
			home := w.At(w.Env.Get("HOME"))
			oldLogin := home.Read(login)

			w.Run("sling", w.Task("Greet"), "--name", "ann", "--files", "hello.txt", "--sandbox")
			t.Cleanup(func() {
				if t.Failed() {
					t.Log(w.try(context.Background(), "inspect", "ann"))
				}
			})
			ann := w.Await("ann", "idle")
			contains(t, w.Run("mail", "list", "--from", "ann"), "Whom?")
			equal(t, w.Git("log", "-1", "--format=%s", ann.BranchName), "Begin")
			equal(t, w.At(ann.WorktreePath).Git("status", "--porcelain"), "")
			equal(t, home.Read(login) == oldLogin+"\n", cli != "codex")

			win := w.openWindow(120, 40, "overstory attach ann")
			win.shows("I wait for the answer.")
			win.press("C-q")
			win.shows("exit 0")

			w.Run("mail", "send", "--to", "ann", "--subject", "Answer", "--body", "Greet the moon")
			testkit.Eventually(t, "it is woken", func() bool { return strings.Contains(w.Run("mail", "list", "--from", "ann"), "More?") })
			w.Await("ann", "idle")

			w.Run("stop", "ann")
			w.Run("mail", "send", "--to", "ann", "--subject", "Answer", "--body", "That is all")
			w.Run("resume", "ann")
			w.Await("ann", "completed")
			requests := server.Requests("ann")
			if !requests[len(requests)-1].Heard("Greet the moon") {
				t.Error("it was resumed without its conversation")
			}
			w.Run("merge", "--all")
			w.Await("ann", "finished")
			equal(t, w.Read("hello.txt"), "hello\nmoon\n")
			awaitReported(w, server)
			w.awaitNoSandbox()
		})
	}
}

// testATeamInside has a supervisor start two workers whose work conflicts, and a resolver
// mend that.
func testATeamInside(t *testing.T) {
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"bob": model.Steps(model.Bash("cat .overstory/specs/t-3.md"), model.Write("notes.txt", "bob\n"), finish("Sign")),
		"":    model.Steps(model.Write("notes.txt", "ann and bob\n")),
	}), "test ! -w ~", "pi")
	w.Write("notes.txt", "nobody\n")
	w.Write("lead.sh", `set -e
		overstory task create 'Sign as Ann'
		overstory task create 'Sign as Bob'
		overstory sling t-2 --name ann --run 'test ! -w ~ && echo ann > notes.txt'
		until git diff main overstory/ann/t-2 | grep -q +ann; do sleep 0.1; done
		echo 'Sign in ink' > /tmp/spec
		overstory spec write t-3 --body-file /tmp/spec
		overstory sling t-3 --name bob
		exec sleep 3600`)
	w.Commit("Add notes")
	w.Sling("sue", "sh lead.sh", "--role", "supervisor", "--sandbox")
	testkit.Eventually(t, "both are queued", func() bool { return ask[struct{ MergeQueueCount int }](w, "status").MergeQueueCount == 2 })
	server.Await("Sign in ink", "bob")
	contains(t, w.Run("merge", "--all"), "ai-resolve")
	equal(t, w.Read("notes.txt"), "ann and bob\n")
}

func testKillsInside(t *testing.T) {
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Run("config", "set", "worktrees.setup", "mkdir deps && cd deps && touch $(seq 100)")
	w.Write(".gitignore", "deps\n")
	w.Commit("Ignore")
	commits := w.hostPort(nil)
	w.Sling("ann", `setsid sleep 3600 & while :; do echo x | tee -a deps/1 >> log; git add log; git commit -qm More && `+
		commits.Tell("$(git rev-parse HEAD)")+"; done", "--sandbox", "--files", "log")
	random := rand.New(rand.NewPCG(1, 2))
	for round := range sized(4, 40) {
		goal := len(commits.Heard()) + 1 + random.IntN(4)
		testkit.Eventually(t, "it commits", func() bool { return len(commits.Heard()) >= goal })
		all := w.Processes()
		victims := []int{w.Agent("ann").PID}
		if round > 0 { // any of tmux, the loop, the pane, bubblewrap and what is inside
			random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			victims = all[:1+random.IntN(len(all))]
		}
		for _, pid := range victims {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		w.Git("fsck", "--no-dangling")
		w.Run("stop", "--all")
		w.awaitNoProcess()
		w.awaitNoSandbox()
		// A command that starts over has its earlier work put away under a ref.
		kept := strings.Fields(w.Git("rev-list", "--all"))
		for _, commit := range commits.Heard() {
			if commit != "" && !slices.Contains(kept, commit) {
				t.Fatalf("round %d has lost the commit %s", round, commit)
			}
		}
		w.Run("resume", "ann")
	}
	w.Run("stop", "ann", "--clean-worktree")
	left, err := filepath.Glob(filepath.Join(string(w.trees()), "sandbox", "ann-*"))
	testkit.Must(t, err)
	equal(t, len(left), 0)
}

func (w *world) awaitNoSandbox() {
	w.T.Helper()
	testkit.Eventually(w.T, "no sandbox is left", func() bool { return len(w.sandboxes()) == 0 })
}

// sandboxes returns the processes that have a mount of this world's, and the network
// helpers that its panes have started.
func (w *world) sandboxes() (pids []string) {
	tables, _ := filepath.Glob("/proc/[0-9]*/mountinfo")
	for _, table := range tables {
		if mounts, _ := os.ReadFile(table); strings.Contains(string(mounts), w.Env.Get("HOME")+"/") {
			pids = append(pids, filepath.Dir(table))
		}
	}
	for _, helper := range proc.Running("slirp4netns") {
		if proc.WorkingDir(helper.PID) == w.Dir {
			pids = append(pids, fmt.Sprint(helper.PID))
		}
	}
	return pids
}
