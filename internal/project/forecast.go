package project

import (
	"cmp"
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// Forecast is how a branch would land.
type Forecast struct {
	merge.Entry
	Prediction merge.Prediction
}

// Predict says what Merge would do, and changes nothing.
func (p *Project) Predict(ctx context.Context, m Merging) ([]Forecast, error) {
	entries, err := p.entriesFor(ctx, m)
	if err != nil {
		return nil, err
	}
	into := m.Into
	if _, missing := p.Repo.Resolve(ctx, git.Branch(into)); missing != nil {
		into = "" // it would be made from their own target
	}
	forecasts := make([]Forecast, len(entries))
	for i, e := range entries {
		f, err := p.forecast(ctx, p.today(ctx, e, into))
		if fault.CodeOf(err) != "" {
			f.Prediction = merge.Prediction{Conflicts: []string{}, Reason: err.Error()}
		} else if err != nil {
			return nil, err
		}
		f.Target, f.Status = cmp.Or(m.Into, f.Target), cmp.Or(f.Status, merge.StatusPending)
		if f.EnqueuedAt.IsZero() {
			f.EnqueuedAt = p.Now().UTC()
		}
		forecasts[i] = f
	}
	return forecasts, nil
}

func (p *Project) forecast(ctx context.Context, e merge.Entry) (f Forecast, err error) {
	if f.Entry, err = p.Queue.Verify(ctx, e); err != nil {
		return f, err
	}
	if f.Prediction, err = p.Queue.Predict(ctx, f.Entry); err != nil {
		return f, err
	}
	if a, _ := p.author(ctx, e); a.Command != "" {
		f.Prediction.NeedsAgent = false // it is only run again
	}
	return f, p.checkAccepted(ctx, e)
}
