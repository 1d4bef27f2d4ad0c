package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestASessionHearsOfItsEditsIsKeptAtItsGoalsAndFallsBack(t *testing.T) {
	t.Parallel()
	eachOwnCLI(t, func(t *testing.T, cli ownCLI) {
		const goals = ".omo/ulw-loop/goals.json"
		tool := func(name string, in args) model.Step { return model.Tool(cli.toolPrefix+name, in) }
		// Pi passes a refusal on only in these words, and Claude Code tries once more by itself.
		refusal := map[string]model.Step{
			"claude": model.Decline(),
			"pi":     model.Fail(400).Saying("This request triggered restrictions on this topic and was blocked under Anthropic's Usage Policy."),
		}[cli.name]
		work := model.Steps(
			model.Write("b.ts", "import { total } from './a'\n// Adds one to the total\nexport const sum = total('one')\n"),
			tool("lsp_find_references", args{"filePath": "a.ts", "line": 1, "character": 16}),
			model.Say("I have written it"),
		).On("has an open goal", model.Bash("sed -i.old s/pending/complete/ "+goals), tool("state_write", args{"mode": "ralph", "active": true}), model.Say("It is reached")).
			On("ralph is active", tool("state_clear", args{"mode": "ralph"}), model.Say("All is done")).
			On("try again", model.Read("a.ts"), model.Say("I will ask the architect"))
		s := cli.install(t, func(c model.Conversation) model.Step {
			if c.Heard("design the lock") && !strings.Contains(c.Model, "haiku") {
				return refusal
			}
			return work(c)
		})
		s.Env = s.Env.With("PATH=" + strings.Join([]string{s.Env.Get("PATH"), testkit.NodeServers(t), testkit.CommentChecker(t)}, ":"))
		s.Write("a.ts", "export function total(n: number) { return n }\n")
		s.Write("tsconfig.json", `{"compilerOptions": {"lib": ["es5"]}}`)
		s.Write(goals, `{"version": 1, "goals": [{"id": "g1", "title": "Add up", "status": "pending"}]}`)
		s.Write(".omo/omo.jsonc", `{"lsp": {"post_edit_diagnostics": true}, "categories": {"architect": {"model": "claude-opus-4-5"}}}`)
		s.open(cli, "add it up")

		s.awaitScreen("All is done")
		for _, told := range []string{
			"b.ts:3:25: error: Argument of type 'string'", "COMMENT DETECTED", "// Adds one to the total</comment>",
			"a.ts:1:16\nb.ts:1:9\nb.ts:3:19", "is still open", "ralph is active, at iteration 1 of 10",
		} {
			s.model.Await(told)
		}
		s.awaitScreen("The language server finds errors in b.ts (1)")
		if cli.name == "pi" {
			s.awaitScreen("b.ts:3:25  error  Argument of type")
			s.awaitScreen("lsp_find_references a.ts:1")
		}

		// The hook, the session's tools and another session have one server between them.
		s.Tools().Call("lsp_diagnostics", args{"filePath": "b.ts"}, "Argument of type")
		sockets, err := filepath.Glob(s.Env.Get("XDG_RUNTIME_DIR") + "/overstory-lsp-*/*.lock")
		testkit.Must(t, err)
		equal(t, len(sockets), 1)

		s.enter("design the lock")
		s.awaitScreen(map[string]string{"claude": "legal/aup", "pi": "Usage Policy"}[cli.name])
		s.enter("/model " + map[string]string{"claude": "haiku", "pi": "anthropic/claude-haiku-4-5"}[cli.name])
		testkit.Eventually(t, "the person has confirmed the switch", func() bool {
			s.tmux("send-keys", "Enter")
			return strings.Contains(s.screen(), map[string]string{"claude": "Set model to", "pi": "Model: claude-haiku"}[cli.name])
		})
		s.enter("try again")
		s.model.Await("This session has fallen back from " + agentcli.ClaudeModel)
		s.awaitScreen(map[string]string{"claude": "has taken over from ", "pi": "Fallback " + agentcli.ClaudeModel + " → claude-haiku-4-5"}[cli.name])
		s.awaitScreen("I will ask the architect")
		s.enter("one more thing")
		s.model.Await("Reminder: take hard design questions")
	})
}

func TestClaudeCodesOwnFallbackCallsForTheArchitect(t *testing.T) {
	t.Parallel()
	first, work := agentcli.DefaultModels["claude"], model.Steps(model.Read("README.md"), model.Read("README.md"))
	w, server := newSubscribedWorld(t, func(c model.Conversation) model.Step {
		if c.Model == first {
			return model.DeclineAs("cyber")
		}
		return work(c)
	}, "true", "claude")
	w.Write(".omo/omo.jsonc", `{"categories": {"architect": {}}}`)
	w.Run("hooks", "install", "--runtime", "claude")
	s := ownSession{w, server}
	s.open(ownCLI{name: "claude"}, "design the lock", "--permission-mode", "dontAsk")
	server.Await("This session has fallen back from " + first)
}
