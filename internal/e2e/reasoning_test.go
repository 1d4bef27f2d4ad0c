package e2e

import (
	"testing"

	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestEachCLIAsksItsModelForTheRunsReasoningEffort(t *testing.T) {
	t.Parallel()
	w, server := newSubscribedWorld(t, model.Steps(model.Bash(`overstory task close "$OVERSTORY_TASK_ID" --no-change --reason Looked`)), "true", "claude", "codex", "pi")
	w.Write("plan.md", "- [ ] One\n  - reasoning: low\n- [ ] Two\n  - runtime: codex\n- [ ] Three\n  - runtime: pi\n")
	equal(t, w.Try("run", "plan.md", "--reasoning", "huge").Status, 2)

	o := w.Try("run", "plan.md", "--optimistic", "--reasoning", "xhigh", "--context-size", "150k")
	equal(t, o.Status, 0)
	contains(t, o.Err, "pi cannot be given a context size")
	for agent, want := range map[string]string{"builder-2": "low", "builder-3": "xhigh", "builder-4": "xhigh"} {
		equal(t, server.Requests(agent)[0].Effort, want)
	}
}
