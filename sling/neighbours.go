package sling

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
)

// This file holds what an agent is told of the tasks before its own, and beside it.

// How many of those it is told of. It pays for them on every turn.
const (
	tasksShown    = 8
	summaryLimit  = 6000 // bytes of all their summaries
	inOrderShown  = 3    // of the tasks that it follows only because they share files
	theirFilesMax = 4
)

// buildsOn lists the tasks that a card has waited for, the latest last, each with the
// summary that it was closed with.
func (s *Slinger) buildsOn(ctx context.Context, epic, card board.Card) (string, error) {
	earlier, err := s.earlierTasks(ctx, epic, card)
	if err != nil {
		return "", err
	}
	var entries []string
	size := 0
	for _, c := range slices.Backward(earlier) {
		if len(entries) == tasksShown || size > summaryLimit {
			entries = append(entries, fmt.Sprintf("%d earlier tasks are left out. `overstory board` lists them, and `overstory task show` has each one's summary.", len(earlier)-len(entries)))
			break
		}
		entry, err := s.describeDone(ctx, c)
		if err != nil {
			return "", err
		}
		entries, size = append(entries, entry), size+len(entry)
	}
	slices.Reverse(entries)
	return text.Paragraphs(entries...), nil
}

// earlierTasks returns the done tasks that a card names, after the last few that a plan
// has it follow without that.
func (s *Slinger) earlierTasks(ctx context.Context, epic, card board.Card) ([]board.Card, error) {
	if card.Lane == nil {
		return nil, nil
	}
	_, attempt, err := s.board.LaneHold(ctx, card.Lane.Branch)
	if err != nil {
		return nil, err
	}
	earlier, err := s.board.Cards(ctx, attempt.WaitedOn)
	if err != nil || !epic.IsPlan() {
		return earlier, err
	}
	rows, err := s.board.Children(ctx, epic.ID.String())
	rows = slices.DeleteFunc(rows, func(row board.Card) bool {
		return !row.Landed() || row.Rank > card.Rank || slices.Contains(attempt.WaitedOn, row.ID) || !epic.KeepsApart(row, card)
	})
	return append(rows[max(len(rows)-inOrderShown, 0):], earlier...), err
}

func (s *Slinger) describeDone(ctx context.Context, c board.Card) (string, error) {
	entry := c.TaskID() + ", " + text.Summary(c.Title)
	if c.Landed() {
		entry += fmt.Sprintf(" (commit %.7s)", c.Lane.LandedSHA)
	}
	task, err := s.board.Detail(ctx, c.TaskID())
	for _, comment := range slices.Backward(task.Comments) {
		if comment.Close && comment.Body != c.Title {
			return entry + "\n" + quote(comment.Body, "overstory task show "+c.TaskID()), nil
		}
	}
	return entry, err
}

// beside lists the tasks that others are changing the same target for, and those of its
// run that are about to start.
func (s *Slinger) beside(ctx context.Context, a agents.Agent, epic, card board.Card) (string, error) {
	if a.ReadOnly {
		return "", nil
	}
	running, err := s.agents.List(ctx, agents.Filter{Running: true})
	if err != nil {
		return "", err
	}
	held, err := s.board.Held(ctx)
	if err != nil {
		return "", err
	}
	var entries []string
	for _, c := range held {
		i := slices.IndexFunc(running, func(other agents.Agent) bool { return other.Name == c.HeldBy })
		if i >= 0 && c.ID != card.ID && !running[i].ReadOnly && running[i].Target == a.Target {
			entries = append(entries, describeOpen(c, running[i].Files)+", by "+c.HeldBy)
		}
	}
	next, err := s.startingWith(ctx, epic, card, held)
	for _, c := range next {
		entries = append(entries, describeOpen(c, c.Paths))
	}
	if len(entries) == 0 {
		return "", err
	}
	if more := len(entries) - tasksShown; more > 0 {
		entries = append(entries[:tasksShown], fmt.Sprintf("- %d more, which `overstory status` shows", more))
	}
	return "Others do these, so leave them be. Your worktree does not have their work.\n\n" + strings.Join(entries, "\n"), err
}

// startingWith returns the tasks that a run has room to start beside a card.
func (s *Slinger) startingWith(ctx context.Context, epic, card board.Card, held []board.Card) (next []board.Card, err error) {
	if epic.Run == nil {
		return nil, nil
	}
	ready, err := s.board.Ready(ctx)
	going := slices.DeleteFunc(slices.Clone(held), func(c board.Card) bool { return c.ParentID != card.ParentID })
	for _, c := range ready {
		waits := slices.ContainsFunc(going, func(other board.Card) bool { return epic.KeepsApart(c, other) })
		if c.ParentID == card.ParentID && !waits && len(going) < epic.Run.Parallel {
			next, going = append(next, c), append(going, c)
		}
	}
	return next, err
}

func describeOpen(c board.Card, files []string) string {
	entry := "- " + c.TaskID() + ", " + text.Summary(c.Title)
	if len(files) > 0 {
		entry += " (" + text.SomeOf(files, theirFilesMax) + ")"
	}
	return entry
}
