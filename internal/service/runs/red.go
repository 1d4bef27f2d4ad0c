package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/merge"
)

// Unstick ends the wait of a run that is Stuck, after one more try. If the run
// was allowed a red target, its tasks were to mend that, and go back to their
// agents. Otherwise, or if the repository's hooks or signing are in the way,
// nobody is to blame, and the run is paused.
func (s *Service) Unstick(ctx context.Context, run string) error {
	r, err := s.Progress.Report(ctx, run)
	if err != nil {
		return err
	}
	results, err := s.Landing.Land(ctx, r.Lands)
	if err != nil || len(results) == 0 || slices.ContainsFunc(results, func(r merge.Result) bool { return !r.RedTarget && !r.NeedsRepair }) {
		return err
	}
	if r, err = s.Progress.Report(ctx, run); err != nil {
		return err
	}
	if queue, err := s.Queue.List(ctx, merge.Filter{Open: true}); err != nil || !r.Stuck(queue) {
		return err
	}
	if i := slices.IndexFunc(results, func(r merge.Result) bool { return r.NeedsRepair }); i >= 0 {
		_, err = s.Board.PauseRun(ctx, run, results[i].Problem)
		return err
	}
	if !r.Epic.Run.AllowRed {
		_, err = s.Board.PauseRun(ctx, run, fmt.Sprintf("%s (the gate's output is in %s)", results[0].Problem, results[0].Log))
		return err
	}
	for _, blocked := range results {
		err = errors.Join(err, s.Queue.Reject(ctx, blocked))
	}
	return err
}
