package board

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// SplitChild is a subtask that a split makes.
type SplitChild struct {
	Title        string `json:"title"`
	WinCondition string `json:"winCondition,omitempty"`
}

// SplitResult is the card after a split, or the request that the split became.
type SplitResult struct {
	Card      Card
	Request   *Request
	NotLinked []Card // started dependants, which do not wait for the parts
}

// Split breaks a subtask into children, followed by its checklist items. It
// becomes a story of them; under a story they take its place instead, and it is
// cancelled. A ticked item gets a done request, never a done subtask.
//
// An agent's split of a started subtask becomes a request, which can be
// accepted once the subtask is released.
func (s *Store) Split(ctx context.Context, a Actor, ref string, children []SplitChild) (SplitResult, error) {
	return write(ctx, s, a, toPlan, func(t *tx) (result SplitResult) {
		c := t.writable(ref)
		t.reachOrHold(c)
		if isHeld(c) && (t.limited() || t.holds(c)) {
			t.parts(c, children)
			result.Request = &Request{Kind: RequestSplit, Payload: t.encode(Payload{Children: children})}
			t.file(c, result.Request)
		} else {
			result.NotLinked = values(t.split(c, children, t.limited()))
			t.settle()
		}
		result.Card = *c
		return result
	})
}

// parts drafts the subtasks that c splits into.
func (t *tx) parts(c *Card, children []SplitChild) []*Card {
	t.subtask(c, "split")
	t.is(c, !c.Status.Finished(), "split")
	items := each(c.Checklist, func(item Check) SplitChild { return SplitChild{Title: item.Text} })
	t.need(len(children)+len(items) > 0 && len(children) <= maxItems, fault.Invalid, "a split needs from 1 to %d parts, or a checklist", maxItems)
	return each(slices.Concat(children, items), func(child SplitChild) *Card {
		part := t.draft(NewCard{
			Title: child.Title, WinCondition: child.WinCondition, Prio: c.Prio, Due: c.Due, Labels: c.Labels,
			AcceptCmd: c.AcceptCmd, Job: Job{Role: c.Job.Role, Runtime: c.Job.Runtime, Model: c.Job.Model, Reasoning: c.Job.Reasoning},
		})
		t.validate(part)
		part.Paths = c.Paths
		return part
	})
}

// split applies a split. asProposals says that it is an agent's plan and not
// the owner's, which must not leave a container with nothing confirmed to do.
func (t *tx) split(c *Card, children []SplitChild, asProposals bool) (notLinked []*Card) {
	parts, items := t.parts(c, children), c.Checklist
	t.unlocked(c)
	t.notCancelled(c)
	if !asProposals {
		t.touch(c)
	}
	if parent := t.card(c.ParentID); parent != nil && parent.Kind == KindStory {
		notLinked = t.splitBeside(c, parent, parts)
	} else {
		t.need(!t.limited() || !c.Confirmed() || t.run(c) == nil, CodeRunOwned, "%s is approved, and would become a story of proposals", c.ID).
			Hint("propose the parts beside it instead")
		t.splitUnder(c, parts)
	}
	for i, part := range parts {
		if t.inPlan(c) && !asProposals { // a plan's run never waits for an approval
			t.confirm(part)
		}
		if i >= len(children) && items[i-len(children)].Done {
			t.file(part, &Request{Kind: RequestDone, Comment: "ticked in " + c.ID.String() + " before the split", Payload: t.encode(Payload{Ticked: true})})
		}
	}
	if asProposals {
		t.closesNothing(c)
	}
	return notLinked
}

func (t *tx) splitUnder(c *Card, parts []*Card) {
	if c.Row == "" { // rows wait for each other whatever they become
		t.none(t.among(slices.Concat(c.BlockedBy, c.Blocks)), fault.Invalid, "%s cannot become a story while it is linked to", c.ID).Hint("unlink it first")
	}
	t.withdraw(c, func(*Request) bool { return true })
	if c.Parked != "" || c.WorkedBy != "" { // it was paused only so that it could be split
		c.Paused, c.Parked = "", ""
	}
	c.Kind, c.Checklist, c.AcceptCmd, c.Job = KindStory, nil, nil, Job{}
	t.save(c)
	for _, part := range parts {
		t.create(part, c)
	}
}

func (t *tx) splitBeside(c, story *Card, parts []*Card) (notLinked []*Card) {
	t.cancel(c, []*Card{c}, func(*Card) {}) // first, so that a part may take its title
	dependants := t.among(c.Blocks)
	for i, part := range parts {
		part.Paused = c.Paused
		t.create(part, story)
		t.place(part, story.ID, c.Rank+1+i)
		for _, blocker := range t.among(c.BlockedBy) {
			t.link(blocker, part)
		}
		for _, dependant := range dependants {
			if !dependant.started() {
				t.link(part, dependant)
			}
		}
	}
	t.note(c, "split into "+named(parts))
	return only(dependants, (*Card).started)
}
