package e2e

import (
	"testing"

	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestRunningAPlanAgainGoesOnInTheParkedConversation(t *testing.T) {
	t.Parallel()
	for _, cli := range []string{"claude", "codex", "pi"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			w, server := newModelWorld(t, model.Steps(
				model.Bash("echo the code is $((6*7))"),
				model.Bash(`overstory task close t-2 --fail "The door is locked"`),
			).On("another try", model.Write("door", "open\n"), finish("Open")), "true", cli)
			w.Write("plan.md", "- [ ] Open the door\n")
			equal(t, w.Start("run", "plan.md").Finish().Status, 1)

			contains(t, w.Run("run", "plan.md"), "1 of 1 task landed")
			requests := server.Requests("builder-2")
			last := requests[len(requests)-1]
			equal(t, last.Heard("the code is 42") && last.Heard("It was parked: The door is locked"), true)
		})
	}
}
