package board

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// TaskID returns what a card is called: by its outside tracker, or else by the board.
func (c Card) TaskID() string { return cmp.Or(c.Key, c.ID.String()) }

// Standing says in a few words where a card stands.
func (c Card) Standing() string {
	switch {
	case c.HeldBy != "":
		return "held by " + c.HeldBy
	case c.Parked != "":
		return "parked"
	}
	return string(c.Status)
}

// IsPlan reports whether the card is an epic that was made from a plan.
func (c Card) IsPlan() bool { return c.Run != nil && c.Run.Plan != "" }

// RunsAsPlan reports whether the card is an epic whose run nobody has asked to judge: a
// plan's, one that an agent has handed in, or a follow-up.
func (c Card) RunsAsPlan() bool {
	return c.IsPlan() || c.Run != nil && (c.Run.Group != "" || c.Run.FollowUp)
}

// Going reports whether an approved epic may still start work.
func (c Card) Going() bool { return c.Paused == "" && !c.Status.Finished() }

// generation, in a card's Row, comes before what tells it from another card with the
// same key.
const generation = "\t"

// PlanKey returns the key of the card's task in its plan.
func (c Card) PlanKey() string { return keyOfRow(c.Row) }

func keyOfRow(row string) string {
	key, _, _ := strings.Cut(row, generation)
	return key
}

// SpareRow returns the Row for a card whose key has gone to another.
func SpareRow(key string, card ID) string { return keyOfRow(key) + generation + card.String() }

// Ticked reports whether the card is done only because its row says so.
func (c Card) Ticked() bool { return c.ticked }

// RunOf returns the approved epic that a card is under, or the zero card.
func (s *Store) RunOf(ctx context.Context, card Card) (Card, error) {
	for card.ParentID != 0 {
		var err error
		if card, err = s.Card(ctx, card.ParentID.String()); err != nil {
			return Card{}, err
		}
	}
	if card.Run == nil {
		return Card{}, nil
	}
	return card, nil
}

// Subtasks returns the confirmed subtasks under a card, in order. Each is paused
// or blocked if its story is, and waits for the subtasks of the stories that its
// own story waits for.
func (s *Store) Subtasks(ctx context.Context, ref string) ([]Card, error) {
	return subtasks(ref, func(ref string) ([]Card, error) { return s.Children(ctx, ref) })
}

// Outstanding is Subtasks without those that are done, but for the last to be done
// under each card. It reads none of the others, and returns how many they are.
func (s *Store) Outstanding(ctx context.Context, ref string) (cards []Card, omitted int, err error) {
	cards, err = subtasks(ref, func(ref string) ([]Card, error) {
		children, n, err := s.outstandingChildren(ctx, ref)
		omitted += n
		return children, err
	})
	return cards, omitted, err
}

func subtasks(ref string, childrenOf func(ref string) ([]Card, error)) ([]Card, error) {
	children, err := childrenOf(ref)
	if err != nil {
		return nil, err
	}
	children = slices.DeleteFunc(children, func(c Card) bool { return !c.Confirmed() })
	under := map[ID][]Card{}
	for _, story := range children {
		if story.Kind != KindStory {
			continue
		}
		if under[story.ID], err = subtasks(story.ID.String(), childrenOf); err != nil {
			return nil, err
		}
	}
	var cards []Card
	for _, child := range children {
		if child.Kind == KindSubtask {
			cards = append(cards, child)
		}
		for _, card := range under[child.ID] {
			card.Paused, card.Blocked = cmp.Or(card.Paused, child.Paused), card.Blocked || child.Blocked
			for _, blocker := range child.BlockedBy {
				for _, earlier := range under[blocker] {
					card.BlockedBy = append(card.BlockedBy, earlier.ID)
				}
			}
			cards = append(cards, card)
		}
	}
	return cards, nil
}

// CancelUnfinished cancels a card in the program's name, unless it is finished.
func (s *Store) CancelUnfinished(ctx context.Context, ref, why string) error {
	card, err := s.Card(ctx, ref)
	if err != nil || card.Status.Finished() {
		return err
	}
	_, err = s.SetStatus(ctx, Program(), ref, StatusCancelled, why, false)
	return err
}
