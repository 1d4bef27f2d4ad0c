package status

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/mail"
)

// Report is all there is to say of one run to someone who comes back to it.
type Report struct {
	progress.Report
	At    time.Time `json:"-"`
	Needs []Need    `json:"needs"` // of the run, the most pressing first
	// OtherNeeds counts those of the rest of the project.
	OtherNeeds int `json:"otherNeeds"`
}

// Report returns the report of a run, which ref names by its id, its plan or one of its tasks.
// Without a ref it is that of the run that was last begun or taken up.
func (v *View) Report(ctx context.Context, ref string) (Report, error) {
	s, err := v.Outstanding(ctx, mail.Owner) // first, since it brings deaths and landings up to date
	if err != nil {
		return Report{}, err
	}
	epic, err := v.findRun(ctx, s, ref)
	if err != nil {
		return Report{}, err
	}
	summary, err := v.Progress.Summary(ctx, epic.ID.String())
	return s.reportOn(summary), err
}

// ReportOn makes a report of a run's progress.Summary. With an error, it lacks only the needs.
func (v *View) ReportOn(ctx context.Context, summary progress.Report) (Report, error) {
	s, err := v.Outstanding(ctx, mail.Owner)
	return s.reportOn(summary), err
}

func (v *View) findRun(ctx context.Context, s Snapshot, ref string) (board.Card, error) {
	epics, err := v.Board.Runs(ctx)
	if err != nil {
		return board.Card{}, err
	}
	var above board.Card
	if card, err := v.Board.Card(ctx, ref); err == nil { // else it is no card's
		if above, err = v.Board.RunOf(ctx, card); err != nil {
			return above, err
		}
	}
	epics = slices.DeleteFunc(epics, func(epic board.Card) bool {
		if ref == "" {
			return epic.Run.FollowUp
		}
		return epic.ID.String() != ref && epic.ID != above.ID && epic.Run.Plan != ref
	})
	switch {
	case len(epics) > 0:
		slices.Reverse(epics) // so that of two begun in one moment, the later card is taken
		return slices.MaxFunc(epics, func(a, b board.Card) int { return a.Run.ApprovedAt.Compare(b.Run.ApprovedAt) }), nil
	case len(s.Starting) > 0 && (ref == "" || ref == s.Starting[0].Plan):
		return board.Card{}, fault.New(fault.NotFound, "%s has nothing to report yet: it is %s", s.Starting[0].Plan, s.Starting[0].Doing)
	case ref == "":
		return board.Card{}, fault.New(fault.NotFound, "no plan has been run here").Hint("start one with: overstory run PLAN")
	}
	return board.Card{}, fault.New(fault.NotFound, "%s is neither a run nor a plan that has been run", ref).Hint("see the runs with: overstory run list").About(ref)
}

func (s Snapshot) reportOn(summary progress.Report) Report {
	r := Report{Report: summary, At: s.At, Needs: []Need{}}
	s.showIfStopped(&r.Report)
	s.describe(&r.Report)
	for _, n := range s.Needs {
		if s.concerns(n, r.Report) {
			r.Needs = append(r.Needs, n)
		}
	}
	r.OtherNeeds = len(s.Needs) - len(r.Needs)
	return r
}

// concerns reports whether a need is a run's own, or is the whole project's and holds the run up.
func (s Snapshot) concerns(n Need, r progress.Report) bool {
	switch {
	case n.Subject == cmp.Or(r.Plan, r.ID), n.Subject == r.ID, s.Agent(n.Agent).Run == r.ID:
		return true
	case n.Kind == NeedPull && r.Pull != nil && n.Command == r.Pull.URL:
		return true
	case n.Kind == NeedStopped && n.Subject == "loop", n.Kind == NeedProvider, n.Kind == NeedLogin:
		return r.State == progress.RunRunning
	case n.Kind == NeedBudget:
		return slices.ContainsFunc(r.OverBudget, func(b spend.Budget) bool { return b.Raise == n.Command })
	}
	return slices.ContainsFunc(r.Tasks, func(task progress.TaskReport) bool { return task.ID == n.Subject })
}
