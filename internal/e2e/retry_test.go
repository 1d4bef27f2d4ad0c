package e2e

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestClaudeIsToldTheNoteOfARetry(t *testing.T) {
	t.Parallel()
	const note = "The key is under the `mat`; $(touch acted)"
	w, _ := newModelWorld(t, model.Steps(
		model.Bash(`overstory task close t-2 --fail "The door is locked"`),
	).On(note, model.Write("door", "open\n"), finish("Open")), "true", "claude")
	w.Write("plan.md", "- [ ] Open the door\n")
	equal(t, w.Start("run", "plan.md").Finish().Status, 1)

	w.Run("retry", "plan.md:1", "--note", note)
	testkit.Eventually(t, "its row is ticked", func() bool { return strings.Contains(w.Read("plan.md"), "[x]") })
	equal(t, w.Read("door"), "open\n")
}

func TestDashboardSkipsAndRetriesAParkedTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("plan.md", "- [ ] 1. Copy\n  run: cp \"$HOME/source\" copy\n")
	equal(t, w.Try("run", "plan.md", "--gate", "true").Status, 1)
	win := w.openWindow(80, 24, `touch "$HOME/source"; overstory dashboard`)
	win.shows("1 thing needs you", "t retry", "o skip")
	win.press("o")
	win.shows("Skip t-2 (task 1)?")
	win.press("y")
	win.shows("Skipped t-2 (task 1).", "Nothing needs you")
	win.press("3", "t", "It is there now", "Enter")
	win.shows("Retrying t-2 (task 1).", "1/1 landed")
	contains(t, w.Run("task", "show", "plan.md:1"), "closed, landed", "retry: It is there now")
}
