package service_test

import (
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

func TestARevertTakesAlongWhatWasBuiltOnItAndPassesTheGate(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register(`## TODOs
- [ ] 1. Write a
  files: a
  run: echo a > a
- [ ] 2. Name the first
  files: b
  after: 1
  run: cp a b
- [ ] 3. Share its file
  files: a
  run: echo more >> a
- [ ] 4. Stand apart
  files: d
  run: touch d
`, board.RunSettings{Gate: []string{"test ! -e needs-d || test -e d"}})
	r.Settle()
	revert := func(ref string) error {
		return failure(r.Reverts.Revert(r.Ctx, r.Caller, rig.Must(r.Reverts.Plan(r.Ctx, r.Caller, ref)), "unwanted"))
	}
	testkit.Must(t, revert("t-2"))
	r.Settle()
	equal(t, r.Git("ls-tree", "--name-only", "main"), "README.md\nd")
	equal(t, r.Stages(epic), "stopped stopped stopped landed")
	contains(t, r.Read("plan.md"), "[ ] 1.", "[ ] 2.", "[ ] 3.", "[x] 4.")
	says(t, failure(r.Reverts.Plan(r.Ctx, r.Caller, "t-2")), "nothing to revert")

	commitFile(r, "needs-d")
	says(t, revert("t-5"), "fail the gate")
	equal(t, r.OnMain("d") && r.Card("t-5").Landed(), true)
}

func TestARevertIsRefusedWhileOrOnceMoreIsBuiltOnIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] First\n  files: a\n- [ ] Second\n  files: a\n", board.RunSettings{})
	r.Settle()
	r.Holder("t-2").Finish("a", "1")
	mergeAll(r)
	shown := rig.Must(r.Reverts.Plan(r.Ctx, r.Caller, "t-2"))
	r.Settle()
	refused(t, failure(r.Reverts.Plan(r.Ctx, r.Caller, "t-2")), board.CodeRevertRunning)
	second := r.Holder("t-3")
	refused(t, failure(r.Reverts.Plan(r.Ctx, second.Caller(), "t-2")), fault.Forbidden)

	second.Finish("a", "2")
	r.Settle()
	says(t, failure(r.Reverts.Revert(r.Ctx, r.Caller, shown, "unwanted")))
	equal(t, r.Git("show", "main:a"), "2")
}
