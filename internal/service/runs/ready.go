package runs

import (
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/plan"
)

// checkReady refuses an order whose work could not land, before any is done: commits
// cannot be signed, the target fails the gate, or a commit hook cannot run.
func (s *Service) checkReady(ctx context.Context, o Order, progress func(string, ...any)) error {
	if err := s.Repo.CheckSigning(ctx); err != nil {
		return err
	}
	if err := s.checkGreen(ctx, o, progress); err != nil {
		return err
	}
	warnings, err := s.Queue.CheckHooks(ctx, o.Target, commandTitles(o.Plan))
	if o.AllowRed && fault.Refused(err) { // the plan may be what mends it
		warnings, err = append(warnings, err.Error()), nil
	}
	for _, warning := range warnings {
		progress("warning: %s", warning)
	}
	return err
}

// commandTitles returns the titles of the first open tasks that are commands, whose work
// is committed under them. A hook can take a second for each, so a few stand for all.
func commandTitles(p plan.Plan) (titles []string) {
	const few = 5
	for _, task := range p.Tasks {
		if task.Mark == plan.Open && task.Run != "" && len(titles) < few {
			titles = append(titles, task.Title)
		}
	}
	return titles
}
