package progress

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/merge"
)

// addPulls gives a run, or each of its tasks, the pull request that its work is in. A task
// with nothing left to do here is then in review.
func (s *Reader) addPulls(ctx context.Context, r *Report, queue []merge.Entry) error {
	if r.Epic.Run.Via == config.ViaPR {
		p, err := s.Pulls.Store.OfBranch(ctx, r.Target)
		if err != nil {
			return err
		}
		if p.Begun() {
			r.Pull = new(s.Pulls.Standing(p))
		}
	}
	open, err := s.Pulls.Store.Open(ctx)
	for i := range r.Tasks {
		task := &r.Tasks[i]
		j := slices.IndexFunc(open, func(p pull.Pull) bool { return p.Task == task.ID && p.Begun() })
		if j < 0 {
			continue
		}
		task.Pull = new(s.Pulls.Standing(open[j]))
		queued := slices.ContainsFunc(queue, func(e merge.Entry) bool { return e.Task == task.ID })
		if p := open[j]; task.Stage == Landing && !queued && (p.Gated == nil || p.Problem.Why != "") {
			task.Stage, task.Detail = Review, task.Pull.String()
		}
	}
	return err
}
