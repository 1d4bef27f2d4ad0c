package status

import (
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/progress"
)

// The kinds of need that a plan's file can have.
const (
	NeedEdit NeedKind = "edit" // it has edits that take the person's word
	NeedPlan NeedKind = "plan" // it cannot be followed
)

func editedPlans(s Snapshot) (needs []Need) {
	for _, r := range s.Runs {
		needs = append(needs, PlanNeeds(r)...)
	}
	return needs
}

// PlanNeeds returns what a run's plan needs of the person. Nobody looks at the file of
// a run that is over, so there the answer is always to run it again.
func PlanNeeds(r progress.Report) []Need {
	edits, over := r.Edits, r.Over()
	n := Need{Kind: NeedEdit, Subject: r.Plan, Since: edits.Since}
	waiting := slices.DeleteFunc(slices.Clone(edits.Pending), func(e board.PendingEdit) bool { return !e.Asks && !over })
	switch {
	case edits.Problem != "" && (!over || !r.Complete()):
		n.Kind, n.Detail, n.Command = NeedPlan, edits.Problem, edits.Remedy
		n.Text = text.Summary("it is not followed: " + edits.Problem)
	case len(waiting) > 0:
		n.Detail = DescribeEdits(waiting)
		n.Text = text.Summary(n.Detail)
		n.Command = CommandLine("plan", "accept", r.Plan, edits.Token)
	default:
		return nil
	}
	if over {
		n.Command = RunCommand(r.Epic.Run)
	}
	return []Need{n}
}

// DescribeEdits lists edits, with all that each asks for.
func DescribeEdits(edits []board.PendingEdit) string {
	var lines []string
	for _, e := range edits {
		lines = append(lines, e.Task+": "+strings.ReplaceAll(e.Why, "\n", "\n  "))
	}
	return strings.Join(lines, "\n")
}
