package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// letter is a message as mail list --json shows it.
type letter struct {
	ID, From, To, Subject, Body, Type, Priority, Payload string
	Read                                                 bool
}

// Letters returns the messages that flags pick, oldest first.
func (w *world) Letters(flags ...string) []letter {
	w.T.Helper()
	letters := ask[[]letter](w, append([]string{"mail", "list"}, flags...)...)
	slices.Reverse(letters)
	return letters
}

// AwaitLetters waits until flags pick n messages, and returns them.
func (w *world) AwaitLetters(n int, flags ...string) (letters []letter) {
	w.T.Helper()
	testkit.Eventually(w.T, fmt.Sprint(n, " messages match ", flags), func() bool {
		letters = w.Letters(flags...)
		return len(letters) >= n
	})
	return letters
}

// batchScript has a coordinator hand t-1 to a supervisor, which splits it between
// two builders. They finish once release is closed.
func batchScript(release <-chan struct{}) model.Script {
	const as = " --agent $OVERSTORY_AGENT_NAME"
	coordinator := model.Steps().
		On("Add both greetings",
			model.Bash(`overstory task create "Greetings" && overstory spec write t-1 --body "Greet in two languages"`),
			model.Bash(`overstory supervisor start --task t-1 --name sup`),
			model.Bash(`overstory mail send --to sup --subject "Dispatch: greetings" --body "Spec: .overstory/specs/t-1.md" --type dispatch`+as))
	supervisor := model.Steps().On("Subject: Dispatch: greetings",
		model.Bash(`cat .claude/CLAUDE.md .overstory/specs/t-1.md && overstory task show t-1`),
		model.Bash(`overstory task create "Greet in English" --priority P1 --desc "en.txt" && overstory task create "Greet in French" --priority P1 --desc "fr.txt"`),
		model.Write(".overstory/specs/t-2.md", "Write en.txt\n"),
		model.Write(".overstory/specs/t-3.md", "Write fr.txt\n"))
	scripts := map[string]model.Script{}
	for i, name := range []string{"en", "fr"} {
		task := fmt.Sprint("t-", i+2)
		branch := "overstory/" + name + "/" + task
		fill := strings.NewReplacer("WORKER", name, "TASK", task, "BRANCH", branch).Replace
		supervisor = supervisor.On("Subject: Dispatch: greetings",
			model.Bash(fill(`overstory sling --task TASK --capability builder --name WORKER --spec .overstory/specs/TASK.md --files WORKER.txt --parent $OVERSTORY_AGENT_NAME --depth 2`)),
			model.Bash(fill(`overstory mail send --to WORKER --subject "Assignment: TASK" --body "Spec: .overstory/specs/TASK.md" --type assign`+as)),
		).On("From: "+name+" (worker_done)",
			model.Bash(fill(`git log main..BRANCH --oneline && overstory task show TASK`)),
			model.Bash(fill(`overstory mail send --to coordinator --subject "Merge ready: BRANCH" --body "Verified" --type merge_ready`+as)),
		).On("Subject: Merged: "+branch,
			model.Bash(fill(`overstory task close TASK --reason "Merged" && overstory worktree clean --completed`)))
		coordinator = coordinator.On("Subject: Merge ready: "+branch, model.Bash("overstory merge --branch "+branch))
		scripts[name] = model.Steps(model.Bash(fill("cat .overstory/specs/TASK.md")), model.Write(name+".txt", name+"\n").After(release), finish("Greet"))
	}
	scripts["coordinator"] = coordinator
	scripts["sup"] = supervisor.
		On("Subject: Dispatch: greetings", model.Bash(`overstory group create 'greetings' t-2 t-3 && overstory group status greetings`), model.Say("Both are at work.")).
		On("Subject: Group complete: greetings",
			// A worker may still be ending its turn, and is left alone until it has.
			model.Bash(`until overstory worktree clean --completed --json | grep -F '"skipped":[]'; do sleep 0.2; done`),
			model.Bash(`overstory task close t-1 --reason "Both landed"`),
			model.Bash(`overstory mail send --to coordinator --subject "Batch complete: greetings" --body "Two subtasks" --type result`+as))
	return model.Team(scripts)
}

func TestASupervisorSeesABatchThrough(t *testing.T) {
	t.Parallel()
	for _, killed := range []bool{false, true} {
		t.Run(fmt.Sprint("killed=", killed), func(t *testing.T) {
			t.Parallel()
			release := make(chan struct{})
			w, server := newModelWorld(t, batchScript(release), "test -f README.md", "claude")
			w.Run("coordinator", "start", "--no-attach", "Add both greetings")
			testkit.Eventually(t, "the supervisor has ended its turn", func() bool {
				return strings.Contains(w.Try("checkpoint", "show", "sup").Out, "Both are at work.")
			})
			contains(t, w.Read(".overstory/agents/sup/checkpoint.json"), `"beadId": "t-1"`, `"en"`, `"fr"`, `"taskGroupId": "group-`)

			if killed {
				testkit.Must(t, syscall.Kill(w.Agent("sup").PID, syscall.SIGKILL))
				w.Await("sup", "zombie")
			}
			close(release)
			if killed {
				w.AwaitLetters(2, "--type", "worker_done", "--to", "sup", "--unread")
				server.Await("sup has stopped before finishing", "coordinator")
				w.Run("resume", "sup")
			}
			server.Await("Batch complete: greetings", "coordinator")

			equal(t, w.Git("show", "main:en.txt", "main:fr.txt"), "en\nfr")
			for kind, want := range map[string][]string{
				"dispatch":    {`"taskId":"t-1"`, `specs/t-1.md"`, `"capability":"supervisor"`},
				"assign":      {`"beadId":"t-2"`, `"workerName":"en"`, `"branch":"overstory/en/t-2"`, `specs/t-2.md"`},
				"worker_done": {`"exitCode":0`, `"filesModified":["`},
				"merge_ready": {`"agentName":"`, `"filesModified":["`},
				"merged":      {`"tier":"clean-merge"`},
			} {
				contains(t, w.Letters("--type", kind)[0].Payload, want...)
			}
			contains(t, w.Run("task", "show", "t-1", "--json"), `"status":"closed"`)
			equal(t, len(ask[[]any](w, "worktree", "list")), 2)
			equal(t, w.Await("sup", "idle").State, "working")
			testkit.Eventually(t, "the supervisor reads what has landed", func() bool {
				return w.Git("rev-parse", "overstory/sup/t-1") == w.Git("rev-parse", "main")
			})
			requests := server.Requests("sup")
			contains(t, strings.Join(requests[len(requests)-1].Texts(model.Result), "\n"), "Greet in two languages") // one conversation throughout
		})
	}
}
