package service_test

import (
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

func TestASecondCommandNeitherRedirectsNorStopsARun(t *testing.T) {
	t.Parallel()
	r := liveRun{rig.New(t)}
	r.Register(thinkThenLog, board.RunSettings{Target: "next", Parallel: 1, Gate: []string{"true"}})
	r.Step()
	second := func(wanted board.RunSettings) (report progress.Report, err error) {
		wanted.Plan = filepath.Join(r.Dir, "plan.md")
		err = r.As("", func(p *app.App) error {
			_, err := p.Runs.Register(r.Ctx, p.Caller, rig.Must(p.Survey().Order(r.Ctx, wanted)), quiet)
			if err == nil {
				report, err = p.Runs.WindUp(r.Ctx, "t-1")
			}
			return err
		})
		return report, err
	}
	says(t, failure(second(board.RunSettings{Target: "try"})), "lands on next, not on try")
	equal(t, r.Git("branch", "--list", "try"), "")

	equal(t, rig.Must(second(board.RunSettings{})).Elsewhere, true)
	equal(t, r.stages(), "working waiting")
	equal(t, r.report().Paused, false)
	changes := event.Filter{Kinds: []event.Kind{event.Edited}}
	equal(t, len(rig.Must(r.Events.List(r.Ctx, changes))), 0)

	rig.Must(second(board.RunSettings{Parallel: 2}))
	equal(t, rig.Must(r.Events.List(r.Ctx, changes))[0].Text, "a second command has changed the run: parallel is 2, and was 1")

	r.Write("plan.md", "# Play\n- [ ] 1. Run\n- [ ] 2. Jump\n")
	refused(t, failure(second(board.RunSettings{})), runs.CodeUnderWay)
}
