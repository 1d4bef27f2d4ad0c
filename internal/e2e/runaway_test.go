package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// withIdlers returns a world with agents that do nothing, for a test to act as.
func withIdlers(t *testing.T, names ...string) *world {
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	for _, name := range names {
		w.Run("sling", w.Task(name), "--name", name, "--files", name+".txt", "--run", "sleep 600")
	}
	return w
}

// hookCall makes a hook call as Claude Code would, and returns the answer.
func hookCall(w *world, kind, fields string) string {
	w.T.Helper()
	out, err := proc.Cmd{
		Args: []string{programPath(w.T), "hook", kind}, Dir: w.Dir, Env: w.Env,
		Stdin: strings.NewReader(fmt.Sprintf(`{"session_id": "s", %s}`, fields)),
	}.Output(w.T.Context())
	testkit.Must(w.T, err)
	return string(out)
}

const listFiles = `"tool_name": "Bash", "tool_input": {"command": "ls"}`

func TestAHookThatCannotJudgeDeniesAndNeverTraps(t *testing.T) {
	t.Parallel()
	w := withIdlers(t, "ann")
	contains(t, hookCall(w.As("ann"), "pre-tool-use", listFiles), `"allow"`)

	huge := listFiles + `, "padding": "` + strings.Repeat("x", 32<<20) + `"`
	contains(t, hookCall(w.As("ann"), "pre-tool-use", huge), `"deny"`, "over the limit of 32 MiB")

	lost := w.As("ann")
	lost.Env = lost.Env.With("OVERSTORY_PROJECT_ROOT=" + t.TempDir())
	w.Write(".overstory/config.yaml", "guards: [\n")
	w.Write(".git/overstory/config/config.yaml", "guards: [\n") // the last valid one
	for agent, why := range map[*world]string{w.As("ann"): "configuration is invalid", w.As("nobody"): "no agent named", lost: "could not check"} {
		contains(t, hookCall(agent, "pre-tool-use", listFiles), `"deny"`, why)
		equal(t, hookCall(agent, "stop", `"stop_hook_active": false`), "")
	}
}

func TestMailGoesToTheAgentItselfAndAnEmptyWakeCallsNoModel(t *testing.T) {
	t.Parallel()
	w := withIdlers(t, "ann")
	ann := w.As("ann")
	ann.Run("mail", "send", "--to", "orchestrator", "--type", "question", "--subject", "Why?", "--body", "Why?") // so it may idle
	w.Run("mail", "send", "--to", "ann", "--subject", "Hello", "--body", "Use tabs")
	equal(t, hookCall(ann, "post-tool-use", listFiles+`, "agent_id": "helper"`), "")
	contains(t, hookCall(ann, "post-tool-use", listFiles), "Use tabs")

	const wake = `"prompt": "[OVERSTORY] You have mail."`
	equal(t, hookCall(ann, "user-prompt-submit", wake), "") // a turn that is under way goes on
	hookCall(ann, "stop", `"stop_hook_active": false`)
	contains(t, hookCall(ann, "user-prompt-submit", wake), `"continue":false`)
	equal(t, w.Agent("ann").Phase, "idle")
}

func TestCostsOfThePersonsOwnSession(t *testing.T) {
	t.Parallel()
	w := withIdlers(t)
	w.Refused("has no session", "costs", "--self")
	w.Refused("no agent named", "costs", "--agent", "nobody")
	equal(t, w.Try("run", "plan.md", "--budget", "-1").Status, 2)

	folder := filepath.Join(w.Env.Get("HOME"), ".claude/projects", strings.NewReplacer("/", "-", ".", "-", "_", "-", " ", "-").Replace(w.Dir))
	call := `{"type": "assistant", "message": {"id": "m", "model": "claude-sonnet-4-5", "usage": {"input_tokens": 1000000}}}` + "\n"
	testkit.Must(t, os.MkdirAll(folder, 0o700))
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "s.jsonl"), []byte(call+call), 0o600))
	contains(t, w.Run("costs", "--self"), "1,000,000", "$3.00")
	contains(t, w.Run("costs"), "No model calls")
}
