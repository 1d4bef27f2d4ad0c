package board

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/core/plan"
)

// Label returns what the card's plan calls it, such as 2 or F1. It is "" if the card is
// not a row of a plan, or the row has no label.
func (c Card) Label() string {
	if c.Row == "" {
		return ""
	}
	return plan.LabelOf(c.PlanKey())
}

// Name returns the card as its plan lists it: "2. Use the bucket".
func (c Card) Name() string {
	if label := c.Label(); label != "" {
		return label + ". " + c.Title
	}
	return c.Title
}

// LabelOrPosition returns what names the card in its plan, as in plan.md:2. It is "" if the
// card is not a row of a plan.
func (c Card) LabelOrPosition() string {
	if c.Row == "" {
		return ""
	}
	return cmp.Or(c.Label(), strconv.Itoa(c.Rank+1))
}

// Tag returns the card's id with its name in its plan beside it: "t-3 (task 2)".
func (c Card) Tag() string {
	if label := c.LabelOrPosition(); label != "" {
		return c.TaskID() + " (task " + label + ")"
	}
	return c.TaskID()
}

// Labelled returns the row of a plan's epic that has a label, or the zero card. As in
// after:, a row without a label goes by its position, from 1.
func (s *Store) Labelled(ctx context.Context, epic ID, label string) (Card, error) {
	return view(ctx, s, func(t *tx) Card {
		key := strings.ToLower(label)
		rows := t.find(`WHERE parent = ?1 AND plan_row != '' AND (plan_row = ?2 OR instr(plan_row, ?3) = 1) ORDER BY plan_row != ?2, id DESC`, epic, key, key+generation)
		if position, ok := ParseNumber(label); ok && len(rows) == 0 {
			rows = only(t.find(`WHERE parent = ? AND rank = ? AND plan_row != ''`, epic, position-1), func(c *Card) bool { return c.Label() == "" })
		}
		if len(rows) == 0 {
			return Card{}
		}
		return *rows[0]
	})
}

// ParseNumber reads a bare number above 0.
func ParseNumber(ref string) (int64, bool) {
	id, ok := ParseID(ref)
	return int64(id), ok && strings.Trim(ref, "0123456789") == ""
}
