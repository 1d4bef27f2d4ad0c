package board

import (
	"database/sql/driver"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

const cardColumns = `key, plan_row, former_row, ticked, unassigned, kind, parent, rank,
	title, description, win_condition, prio, due, effort, labels, checklist, paths, accept_cmd, job,
	status, below, blocked, paused, parked, expires_at, pinned_sha, cascade_id, run,
	held_by, worked_by, lane, pending, request, pending_requests,
	created_by, revision, created_at, updated_at, moved_at`

// fields lists what cardColumns hold, for reading and for writing.
func (c *Card) fields() []any {
	js := sqlite.JSON
	return []any{
		&c.Key, &c.Row, &c.formerRow, &c.ticked, &c.Unassigned, &c.Kind, &c.ParentID, &c.Rank,
		&c.Title, &c.Desc, &c.WinCondition, &c.Prio, &c.Due, &c.Effort, js(&c.Labels), js(&c.Checklist), js(&c.Paths), &c.AcceptCmd, js(&c.Job),
		&c.Status, js(&c.below), &c.Blocked, &c.Paused, &c.Parked, optionalTime{&c.ExpiresAt}, &c.PinnedSHA, &c.CascadeID, js(&c.Run),
		&c.HeldBy, &c.WorkedBy, js(&c.Lane), &c.Pending, &c.Request, &c.PendingRequests,
		&c.CreatedBy, &c.Revision, sqlite.Time(&c.CreatedAt), sqlite.Time(&c.UpdatedAt), sqlite.Time(&c.MovedAt),
	}
}

func scanCard(row sqlite.Row) (*Card, error) {
	c := &Card{}
	err := row.Scan(append(c.fields(), &c.ID, idList{&c.BlockedBy}, idList{&c.Blocks})...)
	c.derive()
	return c, err
}

// find returns the cards that the rest of a query selects from cards c.
func (t *tx) find(rest string, args ...any) []*Card {
	cards := all(t, scanCard, `SELECT `+cardColumns+`, id,
		(SELECT group_concat(blocker) FROM card_links WHERE blocked = c.id),
		(SELECT group_concat(blocked) FROM card_links WHERE blocker = c.id)
		FROM cards c `+rest, args...)
	for i, c := range cards {
		if known := t.cards[c.ID]; known != nil {
			cards[i] = known
		} else {
			t.cards[c.ID], t.stored[c.ID] = c, c.footprint()
		}
	}
	return cards
}

// card returns the card id, or nil for the root.
func (t *tx) card(id ID) *Card {
	if id == 0 || t.err != nil {
		return nil
	}
	if c := t.cards[id]; c != nil {
		return c
	}
	return first(t.find(`WHERE id = ?`, id))
}

// among returns those of the cards ids that exist, in that order.
func (t *tx) among(ids []ID) []*Card {
	if missing := only(ids, func(id ID) bool { return t.cards[id] == nil }); len(missing) > 0 {
		t.find(`WHERE id IN (SELECT value FROM json_each('[' || ? || ']'))`, idList{&missing})
	}
	return only(each(ids, func(id ID) *Card { return t.cards[id] }), func(c *Card) bool { return c != nil })
}

// resolve returns the card ref. A key wins over a number that it resembles.
func (t *tx) resolve(ref string) *Card {
	id, _ := ParseID(ref)
	c := first(t.find(`WHERE (key = ? AND key != '') OR id = ? ORDER BY key != ?1`, ref, id))
	t.need(c != nil, fault.NotFound, "there is no task %q", ref).Hint("list them with: overstory task list --all").About(ref)
	return orBlank(c)
}

// orBlank lets a refused operation run to its end without a nil card.
func orBlank(c *Card) *Card {
	if c == nil {
		return &Card{Kind: KindSubtask}
	}
	return c
}

func (t *tx) writable(ref string) *Card {
	c := t.resolve(ref)
	t.need(!c.Unassigned, CodeReadOnly, "%s is unassigned, and read-only until it is moved into the project", c.ID)
	return c
}

// lineage returns c and the cards above it, nearest first.
func (t *tx) lineage(c *Card) (cards []*Card) {
	for ; c != nil; c = t.card(c.ParentID) {
		cards = append(cards, c)
	}
	return cards
}

func (t *tx) ancestors(c *Card) []*Card { return t.lineage(t.card(c.ParentID)) }

// epic returns the epic at or above c, or nil.
func (t *tx) epic(c *Card) *Card {
	return first(only(t.lineage(c), func(c *Card) bool { return c.Kind == KindEpic }))
}

// run returns the run of the approved epic at or above c, or nil.
func (t *tx) run(c *Card) *Run { return orBlank(t.epic(c)).Run }

func (t *tx) inPlan(c *Card) bool { return orBlank(t.epic(c)).RunsAsPlan() }

func (t *tx) children(c *Card) []*Card {
	if !c.container() {
		return nil
	}
	return t.find(`WHERE parent = ? ORDER BY rank, id`, c.ID)
}

// subtree returns c and all that is under it, in outline order.
func (t *tx) subtree(c *Card) []*Card {
	cards := []*Card{c}
	for _, child := range t.children(c) {
		cards = append(cards, t.subtree(child)...)
	}
	return cards
}

// inOutline sorts cards as the tree shows them.
func (t *tx) inOutline(cards []*Card) []*Card {
	paths := make(map[ID][]int, len(cards))
	for _, c := range cards {
		for _, above := range slices.Backward(t.lineage(c)) {
			paths[c.ID] = append(paths[c.ID], above.Rank, int(above.ID))
		}
	}
	slices.SortFunc(cards, func(a, b *Card) int { return slices.Compare(paths[a.ID], paths[b.ID]) })
	return cards
}

// optionalTime is a column for a time that may be absent.
type optionalTime struct{ t **time.Time }

func (o optionalTime) Value() (driver.Value, error) {
	if *o.t == nil {
		return nil, nil
	}
	return sqlite.Time(*o.t).Value()
}

func (o optionalTime) Scan(src any) error {
	if src == nil {
		return nil
	}
	*o.t = new(time.Time)
	return sqlite.Time(*o.t).Scan(src)
}

// idList is a column of numbers separated by commas.
type idList struct{ ids *[]ID }

func (l idList) Value() (driver.Value, error) {
	return strings.Join(each(*l.ids, func(id ID) string { return strconv.FormatInt(int64(id), 10) }), ","), nil
}

func (l idList) Scan(src any) error {
	*l.ids = []ID{}
	text, _ := src.(string)
	for number := range strings.SplitSeq(text, ",") {
		if id, ok := ParseID(number); ok {
			*l.ids = append(*l.ids, id)
		}
	}
	slices.Sort(*l.ids)
	return nil
}
