package sling

import (
	"fmt"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
)

// contextOf returns what the agent of a card is told of the run that it is part of.
func (s *Slinger) contextOf(epic, card board.Card) string {
	// The command works wherever the agent runs, and whether or not git has the plan.
	rest := fmt.Sprintf("Read all of it with: `overstory task show %s`", epic.ID)
	context := plan.Excerpt(epic.Desc, card.PlanKey(), card.Title, rest)
	if form := plan.Form(epic.Run.Form); form == "" || form == plan.Checklist {
		return context
	}
	return text.Paragraphs(fmt.Sprintf(
		"The plan is %s, and its specs may lie beside it. It was written for another tool: whatever it says of how to work through it, "+
			"do only your own task, and do not edit it. Your task is marked done there when its work lands.", s.layout.Abs(epic.Run.Plan)), context)
}
