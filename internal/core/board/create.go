package board

import (
	"cmp"
	"context"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// The caps on one agent. Managers and the owner have none.
const (
	CapCreated      = 50  // cards that it created and that are not cancelled
	CapCreatedTotal = 200 // cards that it created and that are not purged
	CapUnconfirmed  = 10  // its live proposals in one container, or at the root
	CapComments     = 20  // its comments on one card
)

// NewCard is a card to create.
type NewCard struct {
	Kind         Kind   // a subtask unless given
	ParentID     string // a ref, or "" for the root
	Title        string
	Desc         string
	WinCondition string
	Prio         int
	Due          string
	Effort       string
	Labels       []string
	Checklist    []Check

	Key   string   // not for plain agents
	Paths []string // not for plain agents

	AcceptCmd *string // the owner's only
	Job       Job     // the owner's only
}

// Create adds a card. It is a proposal if a plain agent creates it, or if it
// lies under a proposal or an approved epic; otherwise it is confirmed.
func (s *Store) Create(ctx context.Context, a Actor, in NewCard) (Card, error) {
	return write(ctx, s, a, toPlan, func(t *tx) Card {
		if in.Key != "" || in.Paths != nil {
			t.may(toManage)
		}
		if in.AcceptCmd != nil || in.Job != (Job{}) {
			t.may(toCommand)
		}
		c := t.draft(in)
		t.create(c, t.placeOf(c, in.ParentID))
		return *c
	})
}

func (t *tx) parentNamed(ref string) *Card {
	if ref == "" {
		return nil
	}
	return t.writable(ref)
}

func (t *tx) draft(in NewCard) *Card {
	c := &Card{
		Key: in.Key, Kind: cmp.Or(in.Kind, KindSubtask), Status: StatusPlanned,
		Title: strings.TrimSpace(in.Title), Desc: in.Desc, WinCondition: in.WinCondition,
		Prio: cmp.Or(in.Prio, PrioDefault), Due: in.Due, Effort: cmp.Or(in.Effort, DefaultEffort),
		Labels: in.Labels, Checklist: in.Checklist, Paths: in.Paths, Job: in.Job,
		BlockedBy: []ID{}, Blocks: []ID{}, CreatedBy: t.actor.author(), CreatedAt: t.now,
	}
	if in.AcceptCmd != nil {
		c.AcceptCmd = new(strings.TrimSpace(*in.AcceptCmd))
	}
	if c.Key != "" {
		c.Title, c.Desc = oneLine(c.Title), clipIssue(c.Desc, c.Key)
	}
	return c
}

// placeOf returns the parent that a new card gets. An agent's stays within its scope, and
// goes into its container unless it names another. One that works in a lane at the root has
// no container, and proposes there to report what it found.
func (t *tx) placeOf(c *Card, ref string) *Card {
	parent := t.parentNamed(ref)
	if !t.limited() {
		return parent
	}
	switch s := t.scope(); {
	case parent == nil && s.container != 0:
		parent = orBlank(t.card(s.container))
		t.need(parent.Kind.holds(c.Kind), fault.Forbidden, "the scope of %s is %s, which can hold no %s", t.actor.Agent, s.container, c.Kind).
			Hint("propose a subtask instead, or tell your parent by mail")
	case parent == nil:
		t.need(s.lane || c.Kind == KindEpic, fault.Forbidden, "%s may not create this %s at the root", t.actor.Agent, c.Kind).
			Hint("name a parent in its scope with --parent")
	case parent.ID != s.container:
		t.reach(parent)
	}
	return parent
}

// create checks c and adds it as the last child of parent.
func (t *tx) create(c, parent *Card) {
	c.ParentID = orBlank(parent).ID
	t.validate(c)
	t.fits(c, parent)
	t.uniqueTitle(c)
	if c.Key != "" {
		t.none(t.find(`WHERE key = ? AND key != ''`, c.Key), fault.Duplicate, "the key %q is taken by", c.Key)
	}
	if t.limited() || !orBlank(parent).Confirmed() || t.run(parent) != nil {
		c.ExpiresAt = new(t.now.Add(ExpiryWindow))
	} else {
		c.PinnedSHA = t.actor.Head
	}
	t.add(c)
	t.withinCaps(c)
}

func (t *tx) add(c *Card) {
	c.Rank = t.nextRank(c.ParentID)
	t.save(c)
}

func (t *tx) nextRank(parent ID) int {
	return t.count(`SELECT coalesce(max(rank) + 1, 0) FROM cards WHERE parent = ?`, parent)
}

// withinCaps checks the caps of an agent that has just created or moved c.
func (t *tx) withinCaps(c *Card) {
	if !t.limited() {
		return
	}
	for _, limit := range []struct {
		most        int
		what, where string
	}{
		{CapCreatedTotal, "cards in all", ``},
		{CapCreated, "live cards", `AND cascade_id = ''`},
		{CapUnconfirmed, "proposals in one place", `AND cascade_id = '' AND expires_at IS NOT NULL AND +parent = ?2`},
	} {
		n := t.count(`SELECT count(*) FROM cards WHERE created_by = ?1 AND ?2 >= 0 `+limit.where, t.actor.author(), c.ParentID)
		t.need(n <= limit.most, fault.Limit, "%s may create at most %d %s", t.actor.Agent, limit.most, limit.what).
			Hint("ask the owner to confirm, dismiss or purge some")
	}
}
