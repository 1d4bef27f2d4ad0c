package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/merge"
)

// Stuck reports whether all that a run has under way waits for its target to
// pass the gate, and nothing else of it can start that might see to that.
func (r RunReport) Stuck(queue []merge.Entry) bool {
	waiting := 0
	for _, e := range queue {
		if e.RedTarget && r.lands(e) {
			waiting++
		}
	}
	return !r.Paused && waiting > 0 && waiting == r.Count(Ready, Working, Review, Landing)
}

// lands reports whether e is the work of one of the run's tasks that may land.
func (r RunReport) lands(e merge.Entry) bool {
	return slices.ContainsFunc(r.Tasks, func(t TaskReport) bool { return t.ID == e.Task && t.Stage == Landing })
}

// Unstick ends the wait of a run that is Stuck, after one more try. If the run
// was allowed a red target, its tasks were to mend that, and go back to their
// agents. Otherwise nobody is to blame, and the run is paused.
func (p *Project) Unstick(ctx context.Context, run string) error {
	r, err := p.Report(ctx, run)
	if err != nil {
		return err
	}
	results, err := p.Land(ctx, r.lands)
	if err != nil || len(results) == 0 || slices.ContainsFunc(results, func(r merge.Result) bool { return !r.RedTarget }) {
		return err
	}
	if r, err = p.Report(ctx, run); err != nil {
		return err
	}
	if queue, err := p.Queue.List(ctx, merge.Filter{Open: true}); err != nil || !r.Stuck(queue) {
		return err
	}
	if !r.Epic.Run.AllowRed {
		_, err = p.Board.PauseRun(ctx, run, fmt.Sprintf("%s (the gate's output is in %s)", results[0].Problem, results[0].Log))
		return err
	}
	for _, blocked := range results {
		err = errors.Join(err, p.Queue.Reject(ctx, blocked))
	}
	return errors.Join(err, p.FlushOutbox(ctx))
}
