package board

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// tally counts subtasks. A container stores the tally of those under it, and
// save keeps it true, so that deriving a status reads no other card.
type tally struct {
	Live      int `json:"live,omitempty"` // confirmed and still wanted
	Done      int `json:"done,omitempty"`
	Cancelled int `json:"cancelled,omitempty"` // confirmed ones only
	Proposed  int `json:"proposed,omitempty"`
	Held      int `json:"held,omitempty"`
	Lanes     int `json:"lanes,omitempty"`
	Started   int `json:"started,omitempty"`
	Asking    int `json:"asking,omitempty"` // have a pending request
}

func (n tally) plus(m tally, sign int) tally {
	return tally{
		n.Live + sign*m.Live, n.Done + sign*m.Done, n.Cancelled + sign*m.Cancelled, n.Proposed + sign*m.Proposed,
		n.Held + sign*m.Held, n.Lanes + sign*m.Lanes, n.Started + sign*m.Started, n.Asking + sign*m.Asking,
	}
}

// weight is what c adds to the tally of each card above it.
func (c *Card) weight() tally {
	if c.container() {
		return c.below
	}
	held, done := c.HeldBy != "", c.Status == StatusDone
	wanted := done || c.open()
	return tally{
		Live: one(c.Confirmed() && wanted), Done: one(done), Cancelled: one(c.Confirmed() && !wanted),
		Proposed: one(!c.Confirmed() && wanted), Held: one(held), Lanes: one(c.inLane()),
		Started: one(held || done), Asking: one(c.PendingRequests > 0),
	}
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

// derive sets a container's status and progress from its tally.
func (c *Card) derive() {
	if !c.container() {
		return
	}
	n := c.below
	c.Progress = &Progress{Done: n.Done, Total: n.Live, Proposed: n.Proposed}
	switch {
	case c.CascadeID != "":
		c.Status = StatusCancelled
	case n.Held > 0:
		c.Status = StatusDoing
	case n.Live == 0 && n.Cancelled == 0:
		c.Status = StatusPlanned
	case n.Live == 0:
		c.Status = StatusCancelled
	case n.Done == n.Live && n.Asking == 0:
		c.Status = StatusDone
	case n.Done > 0:
		c.Status = StatusDoing
	default:
		c.Status = StatusPlanned
	}
}

// footprint is a card as it was last stored.
type footprint struct {
	parent ID
	weight tally
	status Status
}

func (c *Card) footprint() footprint { return footprint{c.ParentID, c.weight(), c.Status} }

// save stores c, and carries the change in its weight up the tree.
func (t *tx) save(c *Card) {
	if t.err != nil {
		return
	}
	old := t.stored[c.ID]
	c.derive()
	if c.ID == 0 {
		c.MovedAt = cmp.Or(c.MovedAt, t.now)
	} else if c.Status != old.status {
		c.MovedAt = t.now
	}
	c.Revision, c.UpdatedAt = t.stamp(), t.now
	for _, list := range []*[]string{&c.Labels, &c.Paths} {
		*list = append([]string{}, *list...) // never null in JSON, never the caller's slice
	}
	c.Checklist, c.Parked = append([]Check{}, c.Checklist...), proc.Redact(c.Parked)
	c.ID = ID(t.put("cards", cardColumns+", title_key", int64(c.ID), append(c.fields(), c.titleKey())))
	if _, seen := t.before[c.ID]; !seen {
		t.before[c.ID] = old.status
	}
	t.cards[c.ID], t.stored[c.ID] = c, c.footprint()

	if old.parent != c.ParentID {
		t.weigh(old.parent, tally{}.plus(old.weight, -1))
		old.weight = tally{}
	}
	t.weigh(c.ParentID, c.weight().plus(old.weight, -1))
}

func (t *tx) weigh(id ID, delta tally) {
	if delta == (tally{}) {
		return
	}
	if c := t.card(id); c != nil {
		c.below = c.below.plus(delta, 1)
		t.save(c)
	}
}

// settle draws the consequences of the statuses that the write has changed.
func (t *tx) settle() {
	changed := t.among(slices.Sorted(maps.Keys(t.before)))
	for _, kind := range []Kind{KindSubtask, KindStory, KindEpic} {
		for _, c := range changed {
			was := t.before[c.ID]
			switch {
			case c.Kind != kind || was == c.Status:
			case c.container() && c.Status == StatusDone:
				t.close(c)
			case was.Finished() && !c.Status.Finished() && !t.mayReblock:
				for _, dependant := range t.among(c.Blocks) {
					t.mayBlock(dependant)
				}
			}
		}
	}
	clear(t.before)
}

// close ends a container that has reached done.
func (t *tx) close(c *Card) {
	if !t.keepProposals {
		t.cancel(c, only(t.subtree(c)[1:], isProposal), func(p *Card) { t.note(p, "cancelled: "+c.ID.String()+" is done") })
	}
	t.withdraw(c, func(*Request) bool { return true })
	lines := all(t, sqlite.Value[string], `
		SELECT 't-' || c.id || ' ' || title || ': ' || body FROM cards c JOIN card_comments m
		ON m.id = (SELECT max(id) FROM card_comments WHERE card = c.id AND closes)
		WHERE parent = ? AND status = 'done' ORDER BY rank`, c.ID)
	t.comment(c, Comment{Author: AuthorProgram, Body: strings.Join(append([]string{"all done"}, lines...), "\n"), Automatic: true, Close: true})
}

// closedAbove returns the containers above c that this write has finished.
func (t *tx) closedAbove(c *Card) []*Card {
	return only(t.ancestors(c), func(above *Card) bool {
		was, changed := t.before[above.ID]
		return changed && !was.Finished() && above.Status.Finished()
	})
}
