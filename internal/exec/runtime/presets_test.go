package runtime_test

import (
	"os"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestPresets(t *testing.T) {
	if os.Getenv("TEST_PRESETS") == "" {
		t.Skip("set TEST_PRESETS=1 to install and run OpenCode and Gemini CLI")
	}
	for _, name := range []string{"opencode", "gemini"} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, name, model.Steps(
				model.Write("new.txt", "new\n"), model.Bash("git add new.txt && git commit -m New"), model.Say("Committed it."),
			).On(wakeLine, model.Say("Awake again.")))
			a.spec.Yolo = true
			a.start()
			a.awaitScreen("Committed it.")
			if got := a.tree.Git("show", "HEAD:new.txt"); got != "new" || !a.model.Heard("quince", "b1") {
				t.Errorf("the commit holds %q, or the instructions were lost", got)
			}
			if version, err := a.rt.Version(t.Context(), a.spec.Env); version != a.rt.Traits().Tested {
				t.Errorf("Version = %q, %v", version, err)
			}

			a.press("draft")
			a.awaitScreen("draft")
			testkit.Eventually(t, "the draft alone is in the way", func() bool {
				err := a.rt.Wake(t.Context(), a.session(), wakeLine)
				if err == nil {
					t.Fatal("it typed over a draft")
				}
				return strings.Contains(err.Error(), "draft")
			})
			a.press("C-u")
			a.wake()
			a.awaitScreen("Awake again.")
		})
	}
}
