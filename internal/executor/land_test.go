package executor

import (
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/project"
	"github.com/overstory-go/overstory/merge"
)

func TestAConflictHoldsOneSlotWithOrWithoutItsResolver(t *testing.T) {
	f := project.Facts{
		Agents: []agents.Agent{{Task: "t-1", Phase: agents.Busy}},
		Queue: []merge.Entry{
			{Task: "t-2", Status: merge.StatusMerging},
			{Task: "t-3", Status: merge.StatusMerging, Commit: "about to land"},
			{Task: "t-4", Status: merge.StatusPending},
		},
	}
	waiting := slotsTaken(f)[""]
	f.Agents = append(f.Agents, agents.Agent{Task: "t-2", Phase: agents.Busy, MergeMark: "MARK=1"})
	if resolving := slotsTaken(f)[""]; waiting != 2 || resolving != 2 {
		t.Errorf("%d slots are taken while it waits and %d while it is resolved, want 2", waiting, resolving)
	}
}

func TestACallToTheQueueEndsWithItsOwnEntries(t *testing.T) {
	var l landings
	pick := l.picker([]int64{1})
	for _, step := range []struct {
		due  []int64
		id   int64
		want bool
	}{
		{[]int64{1, 2}, 2, true},
		{[]int64{1, 2}, 3, false},
		{[]int64{2, 3}, 2, true}, // it may have a resolver on it
		{[]int64{2, 3}, 3, false},
	} {
		if l.due.Store(&step.due); pick(merge.Entry{ID: step.id}) != step.want {
			t.Errorf("%+v", step)
		}
	}
}
