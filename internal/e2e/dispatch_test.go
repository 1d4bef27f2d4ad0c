package e2e

import (
	"testing"

	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestASupervisorsShellKnowsItsNextTask(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ cli, bashEnv string }{
		"by Claude Code's prelude": {"claude", "/dev/null"},
		"by bash's start-up":       {"codex", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			closeIt := model.Bash(`overstory mail send --to orchestrator --subject "On $OVERSTORY_TASK_ID" --body . && overstory task close "$OVERSTORY_TASK_ID" --reason Done`)
			w, _ := newModelWorld(t, model.Steps(closeIt).On("Your next task", closeIt), "true", c.cli)
			w.Env = w.Env.With("BASH_ENV=" + c.bashEnv)
			w.Run("supervisor", "start", "--task", w.Task("First"), "--name", "sup")
			w.Await("sup", "idle")
			w.Run("supervisor", "start", "--task", w.Task("Second"), "--name", "sup")
			letters := w.AwaitLetters(2, "--from", "sup", "--type", "status")
			equal(t, letters[0].Subject+", "+letters[1].Subject, "On t-1, On t-2")
		})
	}
}
