package merge

import (
	"context"

	"github.com/overstory-go/overstory/internal/base/text"
)

// Prediction is how an entry would merge with its target as that is now. It
// says nothing of the gate, or of the entries ahead of it.
type Prediction struct {
	Tier       Tier     `json:"predictedTier"` // the first that could land it; "" if none
	Conflicts  []string `json:"conflictFiles"`
	NeedsAgent bool     `json:"wouldRequireAgent"`
	Reason     string   `json:"reason"`
}

// Predict tells how an entry would merge, or fails as Verify does. It changes
// no ref, no file and nothing in the queue.
func (q *Queue) Predict(ctx context.Context, e Entry) (Prediction, error) {
	c, err := q.verifyAgainstTip(ctx, e)
	if err != nil {
		return Prediction{}, err
	}
	ours, theirs, err := q.sides(ctx, c, c.tip)
	if err != nil {
		return Prediction{}, err
	}
	merged, err := q.repo.MergeTrees(ctx, ours, theirs)
	if err != nil || len(merged.Clashes) == 0 {
		return Prediction{Tier: TierClean, Conflicts: []string{}, Reason: "git merges it cleanly"}, err
	}
	p := Prediction{Conflicts: merged.Conflicts(), Reason: conflictProblem(e, merged)}
	fix, err := q.planFix(ctx, e, merged)
	if err != nil {
		return p, err
	}
	if fix != nil {
		p.Tier, p.Reason = TierAuto, "both sides can be kept in "+text.SomeOf(p.Conflicts, namesShown)
	} else if tiers := q.laterTiers(ctx, e); len(tiers) > 0 {
		p.Tier, p.NeedsAgent = tiers[0], true
	}
	return p, nil
}
