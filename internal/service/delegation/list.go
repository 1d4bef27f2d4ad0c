package delegation

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// Listing is the tasks that a lead has started, and those that they have started in turn.
type Listing struct {
	Tasks []Outcome // the oldest first
	Spent spend.Total
}

// List returns the tasks of a lead or, without one, of all.
func (s *Service) List(ctx context.Context, lead string) (l Listing, err error) {
	all, err := s.delegates(ctx, `true`)
	if err != nil {
		return l, err
	}
	leads, ids := []string{lead}, []string{}
	for _, d := range slices.Backward(all) {
		if lead != "" && !slices.Contains(leads, d.lead) {
			continue
		}
		o, err := s.pricedOutcome(ctx, d)
		if err != nil {
			return l, err
		}
		l.Tasks, leads, ids = append(l.Tasks, o), append(leads, d.agent), append(ids, d.task)
	}
	l.Spent, err = s.Spend.Total(ctx, spend.Filter{Tasks: ids})
	return l, err
}

// ListCurrent is List once the tasks that are older than limits allow have been forgotten.
func (s *Service) ListCurrent(ctx context.Context, lead string, limits omo.Task) (Listing, error) {
	s.forgetOld(ctx, limits)
	return s.List(ctx, lead)
}

func (s *Service) pricedOutcome(ctx context.Context, d delegate) (Outcome, error) {
	o, err := s.outcome(ctx, d)
	if err != nil {
		return o, err
	}
	spent, err := s.Spend.Total(ctx, spend.Filter{Tasks: []string{d.task}})
	if spent.Calls > 0 {
		o.Cost = spent.Cost()
	}
	return o, err
}
