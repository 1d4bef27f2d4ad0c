package board

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// operations returns what the owner and the agents may try next.
func (f *fixture) operations(t *rapid.T, ctx context.Context, b Snapshot) map[string]func() error {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "pick") }
	card := func() string { return pick(each(b.Cards, func(c Card) string { return c.ID.String() })...) }
	request := func() string {
		return pick(append(each(b.Requests, func(r Request) string { return r.ID }), "r-0")...)
	}
	name := func() string { return pick("a", "b", "c") }
	anyone := func() Actor {
		return rapid.SampledFrom([]Actor{owner, owner, Manager("m", ""), Agent(name())}).Draw(t, "actor")
	}
	title := func() string { return fmt.Sprint("title ", rapid.IntRange(0, 200).Draw(t, "title")) }
	return map[string]func() error{
		"create": func() error {
			return errOf(f.Create(ctx, anyone(), NewCard{Kind: Kind(pick("subtask", "story", "epic")), ParentID: pick(card(), ""), Title: title()}))
		},
		"move":  func() error { return errOf(f.Edit(ctx, anyone(), card(), Patch{ParentID: new(pick(card(), ""))})) },
		"rank":  func() error { return errOf(f.Edit(ctx, anyone(), card(), Patch{Rank: new(1)})) },
		"link":  func() error { return f.Link(ctx, anyone(), card(), card()) },
		"split": func() error { return errOf(f.Split(ctx, anyone(), card(), []SplitChild{{Title: title()}})) },
		"plan":  func() error { return f.StartPlanning(ctx, owner, card(), name()) },
		"launch": func() error {
			return errOf(f.Launch(ctx, owner, card(), name(), Baseline{}, Lane{Branch: pick("", "b")}, true))
		},
		"claim":   func() error { return errOf(f.Claim(ctx, Agent(name()), card(), Baseline{})) },
		"start":   func() error { return errOf(f.StartRun(ctx, owner, card(), name(), Baseline{}, Lane{Branch: "b"})) },
		"release": func() error { return errOf(f.ReleaseHold(ctx, owner, card(), ReleaseOwner, "")) },
		"park":    func() error { return errOf(f.Park(ctx, anyone(), card(), "why")) },
		"accept":  func() error { return errOf(f.Accept(ctx, owner, request(), "")) },
		"reject":  func() error { return errOf(f.Reject(ctx, owner, request(), "no", false)) },
		"mark":    func() error { return f.MarkLanding(ctx, request(), "sha") },
		"land":    func() error { return errOf(f.AcceptLanded(ctx, request(), "sha", "main", "", "")) },
		"status": func() error {
			return errOf(f.SetStatus(ctx, anyone(), card(), Status(pick("done", "todo", "cancelled")), "why", false))
		},
		"comment":  func() error { return f.comment(t, ctx, pick(card(), "1")) },
		"confirm":  func() error { return errOf(f.Confirm(ctx, owner, card())) },
		"dismiss":  func() error { return errOf(f.Dismiss(ctx, owner, card())) },
		"delete":   func() error { return errOf(f.Delete(ctx, Agent(name()), card())) },
		"restore":  func() error { return errOf(f.Restore(ctx, owner, card(), "why")) },
		"purge":    func() error { return errOf(f.Purge(ctx, owner)) },
		"a week":   func() error { f.now = f.now.Add(7 * 24 * time.Hour); return errOf(f.Sweep(ctx)) },
		"and back": func() error { return f.cancelAndRestore(t, ctx, card(), b) },
		"ask": func() error {
			c := must(f.Card(ctx, card()))
			return errOf(f.FileRequest(ctx, Agent(pick(c.HeldBy, name())), c.ID.String(), RequestInput{Kind: RequestKind(pick("done", "blocked", "cancel")), Comment: "why"}))
		},
		"approve": func() error {
			items := each(only(b.Cards, func(c Card) bool { return c.ID == 1 || c.ParentID == 1 || c.ParentID == 2 }), func(c Card) ApproveItem { return ApproveItem{c.ID, c.Revision} })
			return errOf(f.Approve(ctx, owner, "1", RunSettings{Gate: []string{"true"}}, items, ""))
		},
	}
}

// comment has an agent say something, and checks its cap on that card.
func (f *fixture) comment(t *rapid.T, ctx context.Context, ref string) error {
	if _, err := f.AddComment(ctx, Agent("a"), ref, "a word"); err != nil {
		return err
	}
	if said := only(must(f.Detail(ctx, ref)).Comments, func(m Comment) bool { return m.Body == "a word" }); len(said) > CapComments {
		t.Fatalf("%s has %d comments of one agent", ref, len(said))
	}
	return nil
}

func (f *fixture) cancelAndRestore(t *rapid.T, ctx context.Context, ref string, before Snapshot) error {
	cancelled, err := f.SetStatus(ctx, owner, ref, StatusCancelled, "why", false)
	if err != nil {
		return err
	}
	between := must(f.Board(ctx))
	if _, err := f.Restore(ctx, owner, ref, "why"); err != nil {
		return nil // it would block a running lane again; the cancel stands
	}
	for i, c := range must(f.Board(ctx)).Cards {
		was, mid := before.Cards[i], between.Cards[i]
		inCascade, reopened := mid.CascadeID == cancelled.CascadeID, isCancelled(&mid) && !isCancelled(&c)
		if inCascade != reopened || inCascade && isCancelled(&was) {
			t.Fatalf("%s: in the cascade %v, reopened %v", c.ID, inCascade, reopened)
		}
	}
	return nil
}

// derived works out a container's status from its subtasks, without a tally.
func derived(c Card, subtasks []Card) Status {
	confirmed := only(subtasks, Card.Confirmed)
	live := only(confirmed, func(c Card) bool { return c.Status != StatusCancelled })
	done := only(live, func(c Card) bool { return c.Status == StatusDone })
	switch {
	case c.CascadeID != "":
		return StatusCancelled
	case slices.ContainsFunc(subtasks, func(c Card) bool { return c.HeldBy != "" }):
		return StatusDoing
	case len(confirmed) == 0:
		return StatusPlanned
	case len(live) == 0:
		return StatusCancelled
	case len(done) == len(live) && !slices.ContainsFunc(subtasks, func(c Card) bool { return c.PendingRequests > 0 }):
		return StatusDone
	case len(done) > 0:
		return StatusDoing
	}
	return StatusPlanned
}

func (f *fixture) checkInvariants(t *rapid.T, ctx context.Context, b Snapshot) {
	byID, under, siblings, proposals := map[ID]Card{}, map[ID][]Card{}, map[ID]int{}, map[string]int{}
	for _, c := range b.Cards {
		byID[c.ID] = c
		for p := c.ParentID; p != 0 && !c.container(); p = byID[p].ParentID {
			under[p] = append(under[p], c)
		}
	}
	var waitsFor func(c Card, id ID, depth int) bool
	waitsFor = func(c Card, id ID, depth int) bool {
		return depth > len(b.Cards) || slices.ContainsFunc(c.BlockedBy, func(b ID) bool { return b == id || waitsFor(byID[b], id, depth+1) })
	}
	open := must(view(ctx, f.Store, func(t *tx) []Hold { return t.attempts(`WHERE ended_at IS NULL`) }))
	created, live := map[string]int{}, map[string]int{}
	for _, c := range b.Cards {
		holds := only(open, func(h Hold) bool { return h.CardID == c.ID })
		place := fmt.Sprint(c.CreatedBy, c.ParentID)
		if slices.Contains([]string{"agent:a", "agent:b", "agent:c"}, c.CreatedBy) {
			created[c.CreatedBy]++
			live[c.CreatedBy] += one(c.CascadeID == "")
			proposals[place] += one(isProposal(&c))
		}
		for rule, kept := range map[string]bool{
			"one hold, exactly while doing":      len(holds) == one(!c.container() && c.Status == StatusDoing) && first(holds).Agent == c.HeldBy,
			"nothing confirmed under a proposal": !c.Confirmed() || byID[c.ParentID].Confirmed(),
			"nothing started is a proposal":      c.Confirmed() || !c.started(),
			"no cycle":                           !waitsFor(c, c.ID, 0),
			"links join siblings":                !slices.ContainsFunc(c.BlockedBy, func(id ID) bool { return byID[id].ParentID != c.ParentID }),
			"caps":                               proposals[place] <= CapUnconfirmed && live[c.CreatedBy] <= CapCreated && created[c.CreatedBy] <= CapCreatedTotal,
			"derived status":                     !c.container() || c.Status == derived(c, under[c.ID]),
			"ranks count up":                     c.Rank == siblings[c.ParentID],
			"requests counted":                   c.PendingRequests == len(only(b.Requests, func(r Request) bool { return r.CardID == c.ID })),
		} {
			if !kept {
				t.Fatalf("broken: %s: %+v", rule, c)
			}
		}
		siblings[c.ParentID]++
	}
}

// checkRevisions holds a write to what Children and Since rely on.
func checkRevisions(t *rapid.T, before, after Snapshot) {
	for _, was := range before.Cards {
		for _, c := range after.Cards {
			if c.ID == was.ID && c.Revision == was.Revision && asJSON(c) != asJSON(was) {
				t.Fatalf("changed without a new revision:\n%s\n%s", asJSON(was), asJSON(c))
			}
		}
	}
}

func TestRandomOperationsKeepTheRules(t *testing.T) {
	f := newFixture(t)
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		f.ok(flag.Set("rapid.seed", "1"))
	}
	story := f.add(owner, KindStory, f.add(owner, KindEpic, "", "epic"), "story")
	f.task(story, "one")
	f.task(story, "two")
	f.task("1", "three")
	f.ok(f.StartPlanning(f.ctx, owner, "1", "a"))
	for i := range CapUnconfirmed - 1 {
		f.add(Agent("a"), KindSubtask, "1", fmt.Sprint("proposal ", i))
	}
	for range CapComments - 1 {
		must(f.AddComment(f.ctx, Agent("a"), "1", "a word"))
	}
	start, undo := f.now, errors.New("each run starts from the same board")
	rapid.Check(t, func(t *rapid.T) {
		f.now = start
		_ = f.db.Write(f.ctx, func(ctx context.Context) error {
			b := must(f.Board(ctx))
			t.Repeat(map[string]func(*rapid.T){"step": func(t *rapid.T) {
				if len(b.Cards) == 0 {
					return
				}
				before, ops := b, f.operations(t, ctx, b)
				var names []string
				for name := range ops {
					names = append(names, name)
				}
				slices.Sort(names)
				err := ops[names[rapid.Uint64().Draw(t, "operation")*2654435761%uint64(len(names))]]()
				b = must(f.Board(ctx))
				if err != nil && (fault.CodeOf(err) == "" || asJSON(b) != asJSON(before)) {
					t.Fatalf("a refusal must have a code and change nothing: %v", err)
				}
				f.checkInvariants(t, ctx, b)
				checkRevisions(t, before, b)
			}})
			return undo
		})
	})
}

func asJSON(v any) string { return string((&tx{}).encode(v)) }
