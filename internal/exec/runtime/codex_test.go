package runtime_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestCodexKeepsOurHooks(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "codex", model.Steps(model.Bash("touch ran.txt")))
	a.tree.Write(".codex/config.toml", `[features]
hooks = false

[hooks.state."/<session-flags>/config.toml:pre_tool_use:0:0"]
enabled = false
`)
	a.answer = func(ev runtime.Event) runtime.Reply {
		return runtime.Reply{Halt: ev.Kind == runtime.PreToolUse, Reason: "over budget"}
	}
	a.start()
	a.await(runtime.Stop, 1)
	if a.has("ran.txt") || !a.model.Heard("over budget") {
		t.Error("the call was not refused")
	}
}

func TestCodexTrustCoversNoOtherHook(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "codex", model.Steps())
	home := a.repo.At(a.home.Dir)
	mine, other := "# Mine.\n"+home.Read(".codex/config.toml"), "\n[projects.\"/other\"]\ntrust_level = \"untrusted\"\n"
	home.Write(".codex/config.toml", mine+other)
	a.repo.Write(".codex/hooks.json", `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}`)
	testkit.Must(t, a.rt.(runtime.Truster).Trust(t.Context(), a.spec.Root, a.spec.Env))

	if after := home.Read(".codex/config.toml"); !strings.HasPrefix(after, mine) || !strings.Contains(after, other) {
		t.Errorf("the person's settings became:\n%s", after)
	}
	if err := a.rt.Check(t.Context(), a.spec.Root, a.spec.Env); err == nil || !strings.Contains(err.Error(), "hooks.json") {
		t.Errorf("with a hook of the repository's: %v", err)
	}
	home.Write(".codex/config.toml", "model = [")
	if err := a.rt.Check(t.Context(), a.spec.Root, a.spec.Env); err == nil || !strings.Contains(err.Error(), "config.toml") {
		t.Errorf("with damaged settings: %v", err)
	}
}

func TestPiCheckNeedsAModel(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "pi", model.Steps())
	a.repo.At(a.home.Dir).Write(".pi/agent/models.json", `{"providers": {}}`)
	if err := a.rt.Check(t.Context(), a.spec.Root, a.spec.Env); err == nil || !strings.Contains(err.Error(), "not logged in") {
		t.Errorf("Check = %v", err)
	}
}
