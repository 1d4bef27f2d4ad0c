package e2e

import (
	"testing"

	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestClaudeCodeWorksUnderThePersonsRulesWithASubagent(t *testing.T) {
	t.Parallel()
	w, server := newSubscribedWorld(t, model.Team(map[string]model.Script{
		"builder": model.Steps(
			model.Tool("Agent", map[string]any{"description": "Look", "prompt": "Look around", "subagent_type": "Explore"}),
		).On("I found a teapot.", model.Write(".npmrc", "fund=false\n"), finish("Configure")),
		"": model.Steps(model.Bash("touch stray.txt"), model.Bash("ls"), model.Say("I found a teapot.")),
	}), "test ! -e stray.txt", "claude")
	w.At(w.Env.Get("HOME")).Write(".claude/settings.json", `{"permissions": {"ask": ["Bash(git commit:*)"]}}`)
	w.Write("plan.md", "- [ ] Configure npm\n")

	w.Run("run", "plan.md", "--budget", "5")
	equal(t, w.Read(".npmrc"), "fund=false\n")
	equal(t, server.Heard("a subagent may only read", ""), true)
	awaitReported(w, server)
	equal(t, len(ask[costs](w, "costs").Total.Unpriced), 0)
}

func TestDoctorTriesTheGateAsAnAgentWould(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Steps(), `touch "$HOME/reports/latest"`, "codex")
	contains(t, w.Run("doctor"), "main fails the gate in a fresh worktree", "No such file or directory")

	w.At(w.Env.Get("HOME")).Write("reports/earlier", "")
	contains(t, w.Run("doctor", "--category", "gate"), "not in the sandbox of codex", "Read-only file system", "runtime.codex.args")

	w.Run("config", "set", "runtime.codex.args", "[--add-dir, "+w.Env.Get("HOME")+"/reports]")
	contains(t, w.Run("doctor", "--category", "gate"), "passes the gate in a fresh worktree, in the sandbox of codex")

	w.Run("config", "set", "runtime.default", "shell")
	w.Run("init", "--gate", "true || sudo make test")
	contains(t, w.Run("doctor", "--category", "gate"), "agents do not use sudo", "an agent could not run")
	equal(t, len(server.Requests()), 0)
}
