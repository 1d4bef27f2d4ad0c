package lifecycle

import (
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/merge"
)

var _ merge.Narrator = Ledger{}

// Narrate gives the message of a task's commit its agent's summary, and its issue.
func (ledger Ledger) Narrate(ctx context.Context, e merge.Entry) (merge.Account, error) {
	detail, err := ledger.Lifecycle.Board.Detail(ctx, e.Task)
	if fault.Refused(err) { // not every branch has a card
		return merge.Account{}, nil
	}
	return merge.Account{Summary: detail.Said(), Issue: detail.Card.Job.Issue}, err
}
