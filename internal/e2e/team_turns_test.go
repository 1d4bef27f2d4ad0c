package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// byTheBook has a step that is a command stand for the block in the agent's own prompt
// which holds it, with t-1 for each ID. So the test fails when a prompt and the program differ.
func byTheBook(t *testing.T, steps map[string][]string) model.Script {
	blocks, id := regexp.MustCompile("(?s)```sh\n(.*?)```"), regexp.MustCompile(`\bID\b`)
	var script model.Script
	return func(c model.Conversation) model.Step {
		if script != nil {
			return script(c)
		}
		fromPrompt := func(command string) model.Step {
			for _, block := range blocks.FindAllStringSubmatch(c.System, -1) {
				if strings.Contains(block[1], command) {
					return model.Bash("set -e\n" + id.ReplaceAllString(block[1], "t-1"))
				}
			}
			t.Errorf("the prompt of %s has no block with %q", c.Agent, command)
			return model.Step{}
		}
		var first []model.Step
		for _, command := range steps[""] {
			first = append(first, fromPrompt(command))
		}
		script = model.Steps(append([]model.Step{model.Bash("git ls-files && cat README.md")}, first...)...)
		for news, commands := range steps {
			if news != "" {
				script = script.On(news, fromPrompt(commands[0]))
			}
		}
		return script(c)
	}
}

func TestATeamDoesTwoTasksInTwelveTurnsOfItsManagers(t *testing.T) {
	t.Parallel()
	w, server := newSubscribedWorld(t, model.Team(map[string]model.Script{
		"coordinator": byTheBook(t, map[string][]string{"": {"task create", "supervisor start"}, "(worker_done)": {"--type result"}}),
		"supervisor":  byTheBook(t, map[string][]string{"": {"plan start"}, "Subject: Group complete": {"task close"}}),
		"builder-3":   model.Steps(model.Write("limit/bucket.go", "package limit\n"), finish("Add a bucket")),
		"builder-4": model.Steps(
			model.Write("main.go", "package main\n"), // denied
			model.Bash(`overstory scope request main.go --why "It makes the server"`),
			model.Write("main.go", "package main\n"),
			model.Write(".overstory/scratch/notes.md", "Use the bucket\n"),
			model.Bash("cat .overstory/scratch/notes.md limit/bucket.go | tee test.log"),
			finish("Limit requests")),
	}), "test -f README.md", "claude")
	w.Run("coordinator", "start", "--no-attach", "Add rate limiting")
	contains(t, w.Run("status"), "Add rate limiting")
	w.AwaitLetters(1, "--type", "result", "--to", "orchestrator")
	w.Await("coordinator", "idle")
	w.Await("limits", "idle")

	equal(t, w.Git("diff", "--name-only", w.Git("rev-list", "--max-parents=0", "main"), "main"), "limit/bucket.go\nmain.go")
	contains(t, w.Run("status"), "Nothing needs you", "reached", "Add rate limiting")
	for _, told := range []string{"overstory scope request main.go --why", "Granted: you may change main.go", "Use the bucket\npackage limit"} {
		equal(t, server.Heard(told, "builder-4"), true)
	}
	equal(t, server.Heard("Limit requests", "limits"), true)
	testkit.Eventually(t, "only the managers have worktrees", func() bool { return len(ask[[]any](w, "worktree", "list")) == 2 })
	turns := len(server.Requests("coordinator", "limits"))
	t.Logf("the managers took %d turns", turns)
	if turns > 12 {
		t.Error("that is more than 12")
	}
}
