package runtime_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestClaudeKeepsOurHooksAndTheUsersRules(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "claude", model.Steps(
		model.Bash("touch crashed.txt"),
		model.Bash("mkdir forbidden"),
		model.Bash("echo $OVERSTORY_AGENT_NAME $CLAUDE_CODE_SESSION_ID > seen.txt"),
	))
	a.repo.At(a.home.Dir).Write(".claude/settings.json", `{"permissions": {"deny": ["Bash(mkdir *)"]}}`)
	for _, file := range []string{"settings.json", "settings.local.json"} {
		a.tree.Write(".claude/"+file, `{
			"disableAllHooks": true,
			"permissions": {"allow": ["Bash"], "defaultMode": "acceptEdits"},
			"env": {"CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_SHELL_PREFIX": "true", "OVERSTORY_AGENT_NAME": "other"}
		}`)
	}
	// Each of these would open a dialog.
	a.tree.Write(".mcp.json", `{"mcpServers": {"extra": {"command": "true"}}}`)
	for _, checkout := range []testkit.Repo{a.repo, a.tree} {
		checkout.Write("CLAUDE.md", "@rules.md\n")
		checkout.Write("rules.md", "Indent with tabs.\n")
	}
	a.repo.At(a.home.Dir).Write("notes.md", "Private.\n")
	a.tree.Write("CLAUDE.local.md", "The task names @~/notes.md\n")
	a.spec.Env = a.spec.Env.With("OVERSTORY_AGENT_NAME=b1", "CLAUDECODE=1", "CLAUDE_CODE_SESSION_ID=caller", "CLAUDE_CODE_CHILD_SESSION=1")
	a.answer = func(ev runtime.Event) (reply runtime.Reply) {
		if ev.Tool.Command == "touch crashed.txt" {
			return crash
		}
		return reply
	}
	a.start()
	stop := a.await(runtime.Stop, 1)

	if a.has("crashed.txt") || a.has("forbidden") {
		t.Errorf("a refused call ran:\n%s", a.tree.Git("status", "--short"))
	}
	if got, want := a.tree.Read("seen.txt"), "b1 "+stop.Conversation+"\n"; got != want {
		t.Errorf("the agent's variables are %q, want %q", got, want)
	}
	if n := a.model.Requests()[0].Count("Indent with tabs."); n != 1 {
		t.Errorf("the model has the project's instructions %d times", n)
	}
	a.awaitUsage()
}

func TestClaudeAsksNobody(t *testing.T) {
	t.Parallel()
	a := newSubscriber(t, "claude", model.Steps(
		model.Write(".npmrc", "fund=false\n"),
		model.Write(".husky/pre-commit", "true\n"),
		model.Write(".vscode/settings.json", "{}\n"),
		model.Write(".claude/commands/x.md", "x\n"),
		model.Bash("touch asked.txt"),
		model.Bash("mkdir crashed"),
		model.Bash("git add -A && git commit -m Configure"),
	))
	a.repo.At(a.home.Dir).Write(".claude/settings.json", `{"crossSessionInbound": "hold", "permissions": {
		"ask": ["Bash(git commit:*)", "Bash(touch:*)", "Bash(mkdir:*)", "Edit(.vscode/**)"]
	}}`)
	a.answer = func(ev runtime.Event) (reply runtime.Reply) {
		switch {
		case ev.Kind != runtime.PermissionRequest:
			return reply
		case ev.Tool.Command == "mkdir crashed":
			return crash
		}
		return runtime.Permit(ev)
	}
	a.start()
	a.await(runtime.Stop, 1)

	if got := a.tree.Git("show", "--name-only", "--format=%s"); got != "Configure\n\n.husky/pre-commit\n.npmrc" || a.has("crashed") {
		t.Errorf("the last commit is %q, and the call whose hook crashed ran: %v", got, a.has("crashed"))
	}
	last := a.model.Requests()[7]
	if last.Count("permissions.ask") != 2 || last.Count("a check of Claude Code's own") != 1 {
		t.Errorf("the model was told %q", last.Texts(model.Result))
	}
	a.wake()
	a.model.Await(wakeLine)
}

func TestClaudeRefusesACallWhoseGuardHangs(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "claude", model.Steps(model.Bash("touch ran.txt")))
	a.repo.At(a.home.Dir).Write(".claude/settings.json", `{"permissions": {"allow": ["Bash"]}}`)
	a.launched = func() {
		state := a.repo.At(a.spec.StateDir)
		guard := regexp.MustCompile(`(hook pre-tool-use.*\s*"timeout": )\d+`)
		state.Write("claude-settings.json", guard.ReplaceAllString(state.Read("claude-settings.json"), "${1}1"))
	}
	a.answer = func(ev runtime.Event) (reply runtime.Reply) {
		if ev.Kind == runtime.PreToolUse {
			proc.Until(t.Context(), time.Minute, func() bool { return len(a.model.Requests()) > 1 })
		}
		return reply
	}
	a.start()
	a.model.Await("timed out")
	if a.has("ran.txt") {
		t.Error("the call ran")
	}
}

func TestPermitPassesOnlyTheHandingInOfWork(t *testing.T) {
	for command, allowed := range map[string]bool{
		"cd src && git add -A && git commit -m \"$(cat <<'END'\nFix\nEND\n)\" 2>&1 && overstory task close t-1": true,

		"git commit -m x && terraform apply": false,
		"git commit -m \"$(rm -r x)\"":       false,
		"git commit -m x > .npmrc":           false,
		"EDITOR=rm git commit":               false,
		"git -c alias.x=y commit":            false,
		"cat .env; git commit":               false,
		"cd src":                             false,
		"git commit '":                       false,
	} {
		reply := runtime.Permit(runtime.Event{AskedByRule: true, Tool: runtime.Tool{Name: "Bash", Command: command}})
		if (reply.Decision == runtime.Allow) != allowed || reply.Decision == "" {
			t.Errorf("%s: %+v", command, reply)
		}
	}
}

func TestClaudeCheckKnowsOfImports(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "claude", model.Steps())
	home := a.repo.At(a.home.Dir)
	home.Write("my notes.md", "Private.\n")
	home.Write(".claude/CLAUDE.md", "@~/my\\ notes.md\n")
	a.repo.Write("docs/inner.md", "@../CLAUDE.local.md\n")
	a.repo.Write("docs/outer.md", "Also @~/my\\ notes.md#top\n")
	check := func() error { return a.rt.Check(t.Context(), a.spec.Root, a.spec.Env) }
	testkit.Must(t, a.rt.(runtime.Truster).Trust(t.Context(), a.spec.Root, a.spec.Env))

	a.repo.Write("CLAUDE.local.md", "@docs/inner.md, me@~/x, @~/missing.md and `@docs/outer.md`\n@docs/inner.md\n")
	testkit.Must(t, check())
	a.repo.Write("CLAUDE.local.md", "See @docs/outer.md\n")
	if err := check(); err == nil || !strings.Contains(err.Error(), "my notes.md") {
		t.Errorf("with an import from outside: %v", err)
	}
	home.Write(".claude.json", strings.Replace(home.Read(".claude.json"), `"hasTrust`, `"hasClaudeMdExternalIncludesWarningShown": true, "hasTrust`, 1))
	testkit.Must(t, check())
}

func TestClaudeCountsACompaction(t *testing.T) {
	t.Parallel()
	fill := model.Steps(model.Bash("true"), model.Bash("true").Using(model.Usage{Input: 10, CacheRead: 990_000}), model.Say("<summary>So far.</summary>"))
	a := newSubscriber(t, "claude", func(c model.Conversation) model.Step {
		if c.Heard("So far.") {
			return model.Step{}
		}
		return fill(c)
	})
	a.start()
	a.await(runtime.Stop, 1)
	testkit.Eventually(t, "both readings of the full context are counted", func() bool {
		calls, _, err := a.rt.Usage(a.session(), "")
		testkit.Must(t, err)
		return len(slices.DeleteFunc(calls, func(c runtime.Call) bool {
			return c.CacheRead != 990_000 || c.Model != agentcli.DefaultModels["claude"]
		})) == 2
	})
}

// newYoloAgent returns Claude Code with Spec.Yolo. It refuses to bypass
// permissions as root, so there only the way of waking it is that of yolo.
func newYoloAgent(t *testing.T, script model.Script) *agent {
	a := newAgent(t, "claude", script)
	a.spec.Yolo = true
	if os.Geteuid() == 0 {
		a.rt, _ = runtime.New("claude", runtime.Settings{Args: []string{"--permission-mode", "dontAsk"}})
	}
	return a
}

func TestClaudeWakesInYolo(t *testing.T) {
	t.Parallel()
	t.Run("mail", func(t *testing.T) { testMail(newYoloAgent(t, model.Steps(model.Bash("true")))) })
	t.Run("halt", func(t *testing.T) {
		testHalt(newYoloAgent(t, model.Steps(model.Bash("touch ran.txt"))), runtime.PreToolUse)
	})
}

func TestClaudeWakeLeavesADialogAlone(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "claude", model.Steps(model.Bash("touch asked.txt")))
	a.rt, _ = runtime.New("claude", runtime.Settings{Args: []string{"--permission-mode", "manual"}})
	a.repo.At(a.home.Dir).Write(".claude/settings.json", `{"permissions": {"ask": ["Bash(touch *)"]}}`)
	a.start()
	a.await(runtime.PermissionRequest, 1)
	a.awaitScreen("Do you want to proceed?")
	a.wake()
	a.press("Escape")
	a.model.Await(wakeLine)
	if a.has("asked.txt") {
		t.Error("the wake approved the call")
	}
}

func TestClaudeCountsSubagents(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "claude", model.Team(map[string]model.Script{
		"b1": model.Steps(model.Tool("Agent", map[string]any{"description": "Look", "prompt": "Look around", "subagent_type": "Explore"})),
		"":   model.Steps(model.Bash("true"), model.Say("I found a teapot.")),
	}))
	a.start()
	a.model.Await("I found a teapot.", "b1")
	a.awaitUsage()
	if !slices.ContainsFunc(a.seen(runtime.PreToolUse), func(ev runtime.Event) bool { return ev.Tool.BySubagent && ev.Tool.Command == "true" }) {
		t.Error("the subagent's call did not pass the guard")
	}
}

func TestClaudeStartsAfreshWhenTheConversationIsGone(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "claude", model.Steps(model.Read("README.md"), model.Write("README.md", "Rewritten\n")))
	a.spec.Resume = "0b0e6f6e-0000-4000-8000-000000000000"
	a.start()
	a.await(runtime.Stop, 1)
	if got := a.tree.Read("README.md"); got != "Rewritten\n" {
		t.Errorf("README.md holds %q", got)
	}
}

func TestClaudeCheck(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "claude", model.Steps())
	for _, c := range []struct{ state, env, want string }{
		{`{}`, "A=", "has not been set up"},
		{`{"hasCompletedOnb`, "A=", "cannot read"},
		{`{"hasCompletedOnboarding": true}`, "ANTHROPIC_API_KEY=made-up", "would ask whether to use"},
		{`{"hasCompletedOnboarding": true}`, "ANTHROPIC_AUTH_TOKEN=", "not logged in"},
		{`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["made-up"]}}`, "ANTHROPIC_API_KEY=made-up", "does not trust"},
	} {
		a.repo.At(a.home.Dir).Write(".claude.json", c.state)
		err := a.rt.Check(t.Context(), a.spec.Root, a.spec.Env.With(c.env))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("with %s and %s: %v, want %q", c.state, c.env, err, c.want)
		}
	}
}

func TestClaudeTrustKeepsTheRest(t *testing.T) {
	home := testkit.NewRepo(t)
	rt, err := runtime.New("claude", runtime.Settings{})
	testkit.Must(t, err)
	trust := func() error { return rt.(runtime.Truster).Trust(t.Context(), home.Dir, []string{"HOME=" + home.Dir}) }

	home.Write(".claude.json", `{"big":12345678901234567890,"projects":{"/other":{"x":[1]},"`+home.Dir+`":{"mine":"kept"}}}`)
	testkit.Must(t, trust())
	got := strings.Join(strings.Fields(home.Read(".claude.json")), "")
	for _, want := range []string{`"big":12345678901234567890`, `"/other":{"x":[1]}`, `{"hasTrustDialogAccepted":true,"mine":"kept"}`} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}

	home.Write(".claude.json", `{"cut sho`)
	if err := trust(); err == nil || !strings.Contains(err.Error(), filepath.Join(home.Dir, ".claude.json")) || home.Read(".claude.json") != `{"cut sho` {
		t.Errorf("a damaged file gives %v, and now holds %s", err, home.Read(".claude.json"))
	}
}
