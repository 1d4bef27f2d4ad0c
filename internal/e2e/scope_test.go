package e2e

import "testing"

func TestOneKeyGrantsAFileAndTheRunReportsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("a_test.go", "old\n")
	w.Write("plan.md", `- [ ] Write a
  - files: a
  - run: overstory scope request b a_test.go --why "a is renamed" && overstory mail wait && touch a b && echo new >> a_test.go
`)
	w.Commit("Plan")
	w.Run("init", "--gate", "true")
	run := w.Start("run", "plan.md")
	w.Await("builder-2", "awaits-mail")
	win := w.openWindow(100, 24, "overstory dashboard")
	win.shows("1 thing needs you", "it asks for a_test.go (an existing test): a is renamed")
	win.press("a")
	contains(t, run.Finish().String(), "granted  Write a (b: a is renamed)", "1 of 1 task landed", "was granted b: a is renamed", "was granted a_test.go")
	equal(t, w.Git("show", "main:a_test.go"), "old\nnew")
}
