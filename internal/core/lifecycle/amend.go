package lifecycle

import (
	"context"

	"github.com/overstory-go/overstory/merge"
)

var _ merge.Amender = Ledger{}

// Amend ticks a task's row in the commit that it lands as, under run.commitTicks.
func (ledger Ledger) Amend(ctx context.Context, e merge.Entry, tree string) (string, error) {
	if e.Request == "" { // its landing makes no card done
		return tree, nil
	}
	return ledger.Lifecycle.Plans.TickLanding(ctx, e.Task, e.Target, tree)
}
