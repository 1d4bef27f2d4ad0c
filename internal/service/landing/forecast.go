package landing

import (
	"cmp"
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/merge"
)

// Forecast is how a branch would land.
type Forecast struct {
	merge.Entry
	Prediction merge.Prediction
}

// Predict says what Merge would do, and changes nothing.
func (s *Service) Predict(ctx context.Context, who access.Caller, req Request) ([]Forecast, error) {
	if err := mayMerge(who); err != nil {
		return nil, err
	}
	entries, err := s.entriesFor(ctx, who, req)
	if err != nil {
		return nil, err
	}
	routes, err := s.routesFor(ctx, who, req, entries)
	if err != nil {
		return nil, err
	}
	forecasts := make([]Forecast, len(entries))
	for i, e := range entries {
		if s.hasBranch(ctx, routes[i].target) { // else it would be made from their own target
			e.Target = routes[i].target
		}
		f, err := s.forecast(ctx, e)
		if fault.Refused(err) {
			f.Prediction = merge.Prediction{Conflicts: []string{}, Reason: err.Error()}
		} else if err != nil {
			return nil, err
		}
		f.Target, f.Status = routes[i].target, cmp.Or(f.Status, merge.StatusPending)
		if f.EnqueuedAt.IsZero() {
			f.EnqueuedAt = s.Now().UTC()
		}
		forecasts[i] = f
	}
	return forecasts, nil
}

func (s *Service) forecast(ctx context.Context, e merge.Entry) (f Forecast, err error) {
	if e, _, err = s.Lifecycle.WithCurrentChecks(ctx, e); err != nil {
		return f, err
	}
	if f.Entry, err = s.Queue.Verify(ctx, e); err != nil {
		return f, err
	}
	if f.Prediction, err = s.Queue.Predict(ctx, f.Entry); err != nil {
		return f, err
	}
	if a, _ := s.Lifecycle.Author(ctx, e); a.Command != "" {
		f.Prediction.NeedsAgent = false // it is only run again
	}
	return f, s.Checks.CheckAccepted(ctx, e.Request)
}
