package board

import (
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
)

func TestAScopedAgentProposesOnlyWithinItsScope(t *testing.T) {
	f := newFixture(t)
	mine, other := f.add(owner, KindStory, "", "Mine"), f.add(owner, KindStory, "", "Other")
	f.launch(f.task(mine, "Work"), "ann", Lane{Branch: "lane/ann"})
	ann := Agent("ann")

	idea := f.add(ann, KindSubtask, "", "Idea")
	equal(t, f.get(idea).ParentID.String(), mine)
	equal(t, f.get(mine).Progress.Proposed, 1)
	for _, outside := range []NewCard{{ParentID: other}, {Kind: KindStory}, {Kind: KindEpic}} {
		outside.Title = "Outside"
		f.refused(fault.Forbidden, errOf(f.Create(f.ctx, ann, outside)))
	}
	for _, parent := range []string{"", other} {
		f.refused(fault.Forbidden, errOf(f.Edit(f.ctx, ann, idea, Patch{ParentID: &parent})))
	}
}

func TestOnlyAManagerClaimsATaskBesideItsOwn(t *testing.T) {
	f := newFixture(t)
	story := f.add(owner, KindStory, "", "Story")
	f.launch(f.task(story, "Batch"), "sup", Lane{Branch: "lane/sup"})
	f.launch(f.task(story, "Work"), "ann", Lane{Branch: "lane/ann"})
	f.refused(fault.Limit, errOf(f.Claim(f.ctx, Agent("ann"), f.task(story, "More"), Baseline{})))
	for _, title := range []string{"One", "Two"} {
		equal(t, must(f.Claim(f.ctx, Manager("sup", ""), f.task(story, title), Baseline{})).HeldBy, "sup")
	}
}
