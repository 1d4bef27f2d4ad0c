package service_test

import (
	"testing"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/sys/looplock"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

func TestARunThatHasLostItsLoopIsShownAsStopped(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] A\n  files: a\n- [ ] B\n  files: b\n", board.RunSettings{})
	r.Step()
	equal(t, needs(r), "")

	r.LoseLoop()
	r.Site.Kill(r.Holder("t-2").Name)
	s := rig.Must(r.Status.Snapshot(r.Ctx, mail.Owner))
	equal(t, len(s.Needs), 1)
	equal(t, s.Needs[0].Command, "overstory run plan.md --resume")
	equal(t, s.Runs[0].Count(progress.Stopped), 1)
	equal(t, s.Runs[0].Count(progress.Working), 1) // its agent has outlived the loop

	release := looplock.Of(r.Layout).Promise()
	equal(t, needs(r), "")
	release()
	equal(t, needs(r), "stopped plan.md")
	rig.Must(r.Runs.WindUp(r.Ctx, "t-1"))
	equal(t, needs(r), "paused plan.md")
}

func TestOnlyWorkThatIsLeftNeedsALoop(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "merge.auto", "true")
	r.LoseLoop()
	equal(t, needs(r), "")
	ann := r.Sling(sling.Request{Name: "ann"})
	equal(t, needs(r), "stopped loop")
	ann.Finish("a", "")
	r.Site.Kill("ann")
	equal(t, needs(r), "stopped loop") // to land it
	r.Settle()
	equal(t, needs(r), "")
}

func TestARunInTheBackgroundGetsItsLastTicks(t *testing.T) {
	r := beginRun(t, threeCommands, "run.commitTicks", "true")
	r.Runs.Leave()
	r.Settle()
	equal(t, r.boxes("main")+r.changes(), "xxx")
}
