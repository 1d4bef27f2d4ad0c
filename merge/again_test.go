package merge_test

import (
	"testing"
	"time"

	"github.com/overstory-go/overstory/merge"
)

func TestASquashedBranchDoesNotLandTwice(t *testing.T) {
	p := newProject(t, merge.Options{Strategy: merge.StrategySquash}, files{"other": "other\n"})
	a := p.branch("a", files{"a": "a\n"})
	p.enqueue(a)
	p.land(merge.Landed)
	p.Git("revert", "--no-edit", "main")
	reverted := p.tip()

	_, err := p.Enqueue(t.Context(), a)
	equal(t, "the error", err, nil)
	p.land(merge.Unchanged)
	equal(t, "the tip", p.tip(), reverted)
}

func TestAHookThatHangsAfterTheMoveDoesNotHoldTheQueue(t *testing.T) {
	p := newProject(t, merge.Options{GateTimeout: 3 * time.Second}, files{"other": "other\n"})
	a := p.branch("a", files{"a": "a\n"})
	a.Gate = nil
	p.hook("post-merge", "sleep 3600")
	p.enqueue(a)
	p.land(merge.Landed)
	equal(t, "a", p.Read("a"), "a\n")
	equal(t, "the status", p.Git("status", "--porcelain"), "")
}

func TestAHookThatHangsBeforeTheMoveChangesNothing(t *testing.T) {
	for _, checkedOut := range []string{"main", "elsewhere"} {
		t.Run(checkedOut, func(t *testing.T) {
			p := newProject(t, merge.Options{GateTimeout: 3 * time.Second}, files{"other": "other\n"})
			a := p.branch("a", files{"a": "a\n"})
			a.Gate = nil
			p.Git("checkout", "-qB", checkedOut)
			before := p.tip()
			p.hook("reference-transaction", `if [ "$1" = prepared ] && grep -q refs/heads/main; then sleep 3600; fi`)
			p.enqueue(a)
			p.land(merge.Blocked)
			equal(t, "the tip", p.tip(), before)
			equal(t, "the status", p.Git("status", "--porcelain"), "")

			p.hook("reference-transaction", "true")
			p.land(merge.Landed)
		})
	}
}
