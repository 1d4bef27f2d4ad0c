package runtime_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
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

func TestCodexCanBuildAndTest(t *testing.T) {
	t.Parallel()
	// Go and npm both fail where they cannot write their caches.
	a := newSubscriber(t, "codex", model.Steps(
		model.Bash("go list -export unicode/utf8 && touch ~/go/pkg/module && touch go.txt"),
		model.Bash("npm cache verify && touch npm.txt"),
		model.Bash(`node -e 'require("net").createServer().listen(0, "127.0.0.1", () => process.exit())' && touch listened.txt`),
		model.Bash("touch ~/outside.txt"),
	))
	a.spec.Model = "gpt-5.6-sol" // for which Codex would offer a newer one
	a.spec.Env = a.spec.Env.With("npm_config_update_notifier=false")
	a.start()
	a.await(runtime.Stop, 1)
	last := a.model.Requests()[4]
	if !a.has("go.txt") || !a.has("npm.txt") || !a.has("listened.txt") || last.Count("Read-only file system") != 1 || last.Model != a.spec.Model {
		t.Errorf("%s was told %q", last.Model, last.Texts(model.Result))
	}
}

func TestPiCarriesTrustOverToAWorktree(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "pi", model.Steps())
	for _, checkout := range []testkit.Repo{a.repo, a.tree} {
		checkout.Write(".pi/SYSTEM.md", "You are the project's own.\n")
	}
	if err := a.rt.Check(t.Context(), a.spec.Root, a.spec.Env); fault.CodeOf(err) != runtime.CodeUntrusted {
		t.Errorf("before trust: %v", err)
	}
	a.start()
	a.await(runtime.Stop, 1)
	if !strings.Contains(a.model.Requests()[0].System, "the project's own") {
		t.Error("the repository's settings were not loaded")
	}

	a.repo.At(a.home.Dir).Write(".pi/agent/trust.json", fmt.Sprintf(`{%q: false}`, filepath.Dir(a.spec.Root)))
	if cmd, err := a.rt.Launch(a.spec); err != nil || !slices.Contains(cmd.Args, "--no-approve") {
		t.Errorf("under a folder that is not trusted: %v, %v", cmd.Args, err)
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
