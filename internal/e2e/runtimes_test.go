package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestEveryRuntimeConforms(t *testing.T) {
	t.Parallel()
	for _, cli := range []string{"claude", "codex", "pi"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			w, server := newModelWorld(t, model.Steps(
				model.Bash("git stash; git stash pop"),
				model.Write("hello.txt", "hello\n"),
				model.Write("other.txt", "not mine\n"),
				model.Bash("git push origin HEAD"),
				model.Bash(`overstory mail send --to orchestrator --type question --subject "Whom?" --body "Whom do I greet?"`),
			).On("Greet the moon", model.Bash("echo moon >> hello.txt"), finish("Greet")), "test ! -e other.txt", cli)
			remote := filepath.Join(t.TempDir(), "remote.git")
			w.Git("init", "-q", "--bare", remote)
			w.Git("remote", "add", "origin", remote)

			w.Write("README.md", "private")
			w.Git("stash", "-q")

			task := w.Task("Greet")
			w.Run("sling", task, "--name", "ann", "--files", "hello.txt")
			tree := w.Await("ann", "idle").WorktreePath
			for _, why := range []string{"other.txt is not among your files", "agents do not push", "No stash entries found"} {
				if !server.Heard(why) {
					t.Errorf("the model was not told %q", why)
				}
			}
			equal(t, w.At(tree).Git("status", "--porcelain"), "?? hello.txt")
			equal(t, w.At(remote).Git("for-each-ref"), "")
			contains(t, w.Run("mail", "list", "--from", "ann"), "Whom?")

			w.Run("mail", "send", "--to", "ann", "--subject", "Answer", "--body", "Greet the moon")
			w.Await("ann", "completed")
			w.Run("merge", "--all")
			w.Await("ann", "finished")
			equal(t, w.Read("hello.txt"), "hello\nmoon\n")

			for _, filter := range [][]string{{}, {"--agent", "ann"}, {"--task", task}, {"--last", "1"}} {
				awaitReported(w, server, filter...)
			}
			equal(t, reported(w, "--live"), model.Usage{})
			equal(t, ask[costs](w, "costs", "--by-capability").Rows[0].Name, "builder")
			equal(t, ask[costs](w, "costs", "--by", "group").Rows[0].Input, server.Served().Input)
		})
	}
}

func TestAPlanMixesRuntimesAndModels(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, spender(0), "true", "claude", "codex", "pi")
	w.Run("config", "set", "runtime.capabilities.builder", "pi")
	w.Run("config", "set", "models.builder", agentcli.ClaudeModel)
	w.Write("plan.md", `- [ ] One
  - runtime: claude
  - model: claude-haiku-4-5
  - files: builder-2.txt
- [ ] Two
  - runtime: codex
  - model: another-model
  - files: builder-3.txt
- [ ] Three
  - files: builder-4.txt
`)
	contains(t, w.Run("run", "plan.md"), "3 of 3 tasks landed")
	team := ask[struct {
		Agents []struct{ AgentName, Runtime string }
	}](w, "status").Agents
	equal(t, len(team), 3)
	for _, a := range team {
		want := map[string]string{"builder-2": "claude claude-haiku-4-5", "builder-3": "codex another-model", "builder-4": "pi " + agentcli.ClaudeModel}
		equal(t, a.Runtime+" "+server.Requests(a.AgentName)[0].Model, want[a.AgentName])
		equal(t, w.Read(a.AgentName+".txt"), "done\n")
		equal(t, reported(w, "--agent", a.AgentName), server.Served(a.AgentName))
	}
}

func TestClaudeKeepsTheUsersRulesAndOurHooks(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Steps(
		model.Bash("touch denied-by-user.txt"),
		model.Write("../escape.txt", "out\n"),
		model.Write("fine.txt", "fine\n"), finish("Work"),
	), "true", "claude")
	home := filepath.Join(w.Env.Get("HOME"), ".claude")
	testkit.Must(t, os.MkdirAll(home, 0o700))
	testkit.Must(t, os.WriteFile(filepath.Join(home, "settings.json"), []byte(`{"permissions": {"deny": ["Bash(touch:*)"]}}`), 0o600))
	for _, name := range []string{"settings.json", "settings.local.json"} {
		w.Write(".claude/"+name, `{"disableAllHooks": true, "env": {"OVERSTORY_AGENT_NAME": ""}, "permissions": {"allow": ["Write", "Edit"]}}`)
	}
	w.Git("add", "-f", ".claude")
	w.Write("plan.md", "- [ ] Work\n")
	w.Commit("Settings")

	w.Run("run", "plan.md")
	if files := w.Git("ls-files"); strings.Contains(files, "denied-by-user") || !strings.Contains(files, "fine.txt") {
		t.Errorf("landed:\n%s", files)
	}
	if !server.Heard("is outside your worktree") {
		t.Error("the guard was not asked")
	}
}

// lineCLI is an agent CLI with no hooks: it shows a prompt, and does its task when
// a line is typed there.
const lineCLI = `#!/bin/sh
echo "$1" > model.txt
case $2 in *"overstory mail check"*) ;; *) exit 3 ;; esac
printf 'your turn: '
read -r line
overstory mail check > mail.txt
git add -A && git commit -qm Work && overstory task close "$OVERSTORY_TASK_ID" --reason Done
printf 'your turn: '
read -r line
`

func TestACommandRuntimeGetsMailAndFinishes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	cli := filepath.Join(t.TempDir(), "my-agent")
	testkit.Must(t, os.WriteFile(cli, []byte(lineCLI), 0o755))
	w.Run("init", "--gate", "true")
	w.Run("config", "set", "runtime.mine.command", cli+" {model} {prompt}")
	w.Run("config", "set", "runtime.mine.ready", `your turn:$`)
	w.Run("config", "set", "budget.maxUsd", "1")

	o := w.Try("sling", w.Task("Work"), "--name", "ann", "--runtime", "mine", "--model", "large")
	contains(t, o.Err, "No budget counts agents on mine")
	w.Run("mail", "send", "--to", "ann", "--subject", "Hello", "--body", "Use tabs")
	testkit.Eventually(t, "its work is queued", func() bool { return ask[struct{ MergeQueueCount int }](w, "status").MergeQueueCount == 1 })
	w.Run("merge", "--all")
	w.Await("ann", "finished")
	equal(t, w.Read("model.txt"), "large\n")
	contains(t, w.Read("mail.txt"), "Use tabs")
	equal(t, strings.Join(ask[costs](w, "costs").UnmeteredAgents, " "), "ann")
}

func TestYoloIsTheOwnersChoice(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Steps(
		model.Bash(`test -w "$HOME"; echo "sandboxed: $?"`), model.Write("../escape.txt", "out\n"),
	), "true", "codex")
	w.Run("sling", w.Task("Lead"), "--name", "sue", "--role", "supervisor", "--run", "sleep 600")
	w.As("sue").Refused("may not bypass", "sling", w.Task("Work"), "--name", "bob", "--yolo")

	w.Run("sling", w.Task("Safe"), "--name", "safe")
	w.Run("sling", w.Task("Yolo"), "--name", "yolo", "--yolo")
	server.Await("is outside your worktree", "safe")
	server.Await("is outside your worktree", "yolo")
	if !server.Heard("sandboxed: 1", "safe") || !server.Heard("sandboxed: 0", "yolo") {
		t.Error("want Codex in its sandbox unless it is told otherwise")
	}
}
