package board

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Patch changes the fields that it sets. Those without a JSON name are not
// part of a card's plan: a started card takes them, and no request holds them.
type Patch struct {
	Title        *string   `json:"title,omitempty"`
	Desc         *string   `json:"desc,omitempty"`
	WinCondition *string   `json:"winCondition,omitempty"`
	Prio         *int      `json:"prio,omitempty"`
	Due          *string   `json:"due,omitempty"`
	Effort       *string   `json:"effort,omitempty"`
	Labels       *[]string `json:"labels,omitempty"`
	Checklist    *[]Check  `json:"checklist,omitempty"`
	ParentID     *string   `json:"parentId,omitempty"` // a ref, or "" for the root
	Rank         *int      `json:"rank,omitempty"`     // its place among its siblings, from 0

	// Not for plain agents.
	Blocked *bool     `json:"-"`
	Paused  *bool     `json:"-"` // resuming also unparks
	Paths   *[]string `json:"-"`

	// The owner's only.
	AcceptCmd *sql.NullString `json:"-"` // NULL takes the project's, "" is none
	Job       *Job            `json:"-"`
	Assign    bool            `json:"-"` // moves an unassigned tree into the project
}

// EditResult is the card after an edit, or the change request that an agent's
// edit became.
type EditResult struct {
	Card       Card
	Request    *Request
	AcrossRun  bool // the move enters or leaves an approved epic
	OutOfPause bool // the move takes it from under a pause
	Replaced   bool // the agent's earlier request was withdrawn
}

// Edit applies p. The plan of a started subtask is fixed: the owner's edit of
// it is refused, and an agent's becomes a change request.
func (s *Store) Edit(ctx context.Context, a Actor, ref string, p Patch) (EditResult, error) {
	return write(ctx, s, a, toPlan, func(t *tx) (result EditResult) {
		if p.Blocked != nil || p.Paused != nil || p.Paths != nil {
			t.may(toManage)
		}
		if p.AcceptCmd != nil || p.Job != nil || p.Assign {
			t.may(toCommand)
		}
		if p.Assign {
			t.assign(t.resolve(ref))
		}
		c := t.writable(ref)
		t.reach(c)
		t.need(!a.Proposals || !c.Confirmed(), fault.Forbidden, "%s may edit only proposals", a.Agent)
		if t.limited() {
			result = t.askToEdit(c, p)
		}
		if result.Request == nil {
			t.edit(c, p)
			t.settle()
		}
		result.Card = *c
		return result
	})
}

// askToEdit files an agent's patch as a request, if it needs the owner.
func (t *tx) askToEdit(c *Card, p Patch) (result EditResult) {
	if parent, moves := t.destination(c, p); moves {
		if parent != nil {
			t.reach(parent)
		}
		t.need(parent != nil, fault.Forbidden, "%s may not move a card to the root", t.actor.Agent)
		t.fits(c, parent)
		result.AcrossRun = t.epic(c) != t.epic(parent) && cmp.Or(t.run(c), t.run(parent)) != nil
		result.OutOfPause = slices.ContainsFunc(t.ancestors(c), func(above *Card) bool {
			return above.Paused != "" && !slices.Contains(t.lineage(parent), above)
		})
	}
	if result.AcrossRun || result.OutOfPause || !c.container() && c.started() && (t.replans(c, p) || p.Checklist != nil && !t.holds(c)) {
		t.validate(p.appliedTo(*c))
		result.Request = &Request{Kind: RequestChange, Payload: t.encode(p)}
		result.Replaced = t.file(c, result.Request)
	}
	return result
}

func (t *tx) destination(c *Card, p Patch) (parent *Card, moves bool) {
	if p.ParentID == nil {
		return t.card(c.ParentID), false
	}
	parent = t.parentNamed(*p.ParentID)
	return parent, orBlank(parent).ID != c.ParentID
}

func set[T any](field, to *T) {
	if to != nil {
		*field = *to
	}
}

// appliedTo returns c with the fields of p that need no other card.
func (p Patch) appliedTo(c Card) *Card {
	set(&c.Title, p.Title)
	set(&c.Desc, p.Desc)
	set(&c.WinCondition, p.WinCondition)
	set(&c.Prio, p.Prio)
	set(&c.Due, p.Due)
	set(&c.Effort, p.Effort)
	set(&c.Labels, p.Labels)
	set(&c.Checklist, p.Checklist)
	set(&c.Blocked, p.Blocked)
	set(&c.Paths, p.Paths)
	set(&c.Job, p.Job)
	c.Title = strings.TrimSpace(c.Title)
	if c.Key != "" {
		c.Title, c.Desc = oneLine(c.Title), clipIssue(c.Desc, c.Key)
	}
	if p.AcceptCmd != nil {
		c.AcceptCmd = nil
		if p.AcceptCmd.Valid {
			c.AcceptCmd = new(strings.TrimSpace(p.AcceptCmd.String))
		}
	}
	return &c
}

// replans reports whether p changes what is fixed once c has started.
func (t *tx) replans(c *Card, p Patch) bool {
	n := p.appliedTo(*c)
	_, moves := t.destination(c, p)
	return moves || p.Rank != nil && *p.Rank != c.Rank ||
		n.Title != c.Title || n.Desc != c.Desc || n.WinCondition != c.WinCondition ||
		n.Prio != c.Prio || n.Due != c.Due || n.Effort != c.Effort || !slices.Equal(n.Labels, c.Labels) ||
		!slices.EqualFunc(n.Checklist, c.Checklist, func(a, b Check) bool { return a.Text == b.Text })
}

func (t *tx) edit(c *Card, p Patch) {
	t.notCancelled(c)
	if !c.container() && t.replans(c, p) {
		t.unlocked(c)
	}
	if p.AcceptCmd != nil || p.Job != nil {
		t.subtask(c, "set a command or a job on")
	}
	parent, moves := t.destination(c, p)
	*c = *p.appliedTo(*c)
	t.validate(c)
	if moves {
		t.move(c, parent)
	}
	if p.Rank != nil {
		t.need(*p.Rank >= 0, fault.Invalid, "the rank %d is negative", *p.Rank)
		t.place(c, c.ParentID, *p.Rank)
	}
	if p.Paused != nil {
		t.pause(c, *p.Paused)
	}
	t.uniqueTitle(c)
	t.touch(c)
}

func (t *tx) pause(c *Card, paused bool) {
	if !paused {
		c.Paused, c.Parked = "", ""
		return
	}
	t.need(c.Run != nil || c.Kind != KindEpic && t.epic(c) != nil, fault.Invalid, "%s cannot be paused: it is neither an approved epic nor under an epic", c.ID)
	c.Paused = PausedOwner
}

func (t *tx) move(c, parent *Card) {
	t.fits(c, parent)
	t.unlocked(c)
	t.need(c.Row == "", fault.Invalid, "%s is a row of a plan", c.ID).Hint("edit the plan instead")
	t.none(t.among(slices.Concat(c.BlockedBy, c.Blocks)), fault.Invalid, "%s cannot move while it is linked to", c.ID).Hint("unlink it first")
	entersRun := t.run(parent) != nil && t.epic(parent) != t.epic(c)
	// Elsewhere the owner's edit confirms the new parent.
	t.need(entersRun || !c.Confirmed() || orBlank(parent).Confirmed() || !t.limited() && t.run(parent) == nil,
		CodeUnconfirmed, "%s is confirmed, and cannot move under the proposal %s", c.ID, orBlank(parent).ID)
	t.place(c, orBlank(parent).ID, t.nextRank(orBlank(parent).ID))
	if entersRun {
		t.propose(c)
	}
	if t.epic(c) == nil {
		for _, under := range t.subtree(c) {
			under.Paused = ""
			t.save(under)
		}
	}
	t.withinCaps(c)
}

// place puts c at a rank under parent, and moves its siblings to make room.
func (t *tx) place(c *Card, parent ID, rank int) {
	t.shift(c.ParentID, c.Rank+1, -1)
	c.Rank = -1 // out of the way of the shifts
	t.save(c)
	rank = min(rank, t.nextRank(parent))
	t.shift(parent, rank, 1)
	c.ParentID, c.Rank = parent, rank
	t.save(c)
}

func (t *tx) shift(parent ID, from, by int) {
	t.exec(`UPDATE cards SET rank = rank + ?, revision = ? WHERE parent = ? AND rank >= ?`, by, t.stamp(), parent, from)
	for _, c := range t.cards {
		if c.ParentID == parent && c.Rank >= from {
			c.Rank, c.Revision = c.Rank+by, t.stamp()
		}
	}
}

// ChecklistEdit ticks and unticks items, counted from 0, and appends others.
type ChecklistEdit struct {
	Tick, Untick []int
	Add          []string
}

// Checklist applies e. Nothing is added to a started subtask, and of the plain
// agents only its holder ticks it.
func (s *Store) Checklist(ctx context.Context, a Actor, ref string, e ChecklistEdit) (Card, error) {
	return s.change(ctx, a, toPlan, ref, func(t *tx, c *Card) {
		t.reachOrHold(c)
		t.notCancelled(c)
		if !c.container() && (len(e.Add) > 0 || t.limited() && !t.holds(c)) {
			t.unlocked(c)
		}
		for n, i := range slices.Concat(e.Tick, e.Untick) {
			if i < 0 || i >= len(c.Checklist) {
				t.need(false, fault.Invalid, "%s has no such checklist item: it has %d", c.ID, len(c.Checklist))
				return
			}
			c.Checklist[i].Done = n < len(e.Tick)
		}
		for _, text := range e.Add {
			c.Checklist = append(c.Checklist, Check{Text: strings.TrimSpace(text)})
		}
		t.validate(c)
		t.touch(c)
	})
}
