package runtime_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/testkit"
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
		"b1": model.Steps(model.Tool("Agent", map[string]any{"description": "Look", "prompt": "Look around", "subagent_type": "general-purpose"})),
		"":   model.Steps(model.Bash("true"), model.Say("I found a teapot.")),
	}))
	a.start()
	a.model.Await("I found a teapot.", "b1")
	a.awaitUsage()
	if !slices.ContainsFunc(a.seen(runtime.PreToolUse), func(ev runtime.Event) bool { return ev.Subagent && ev.Tool.Command == "true" }) {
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
