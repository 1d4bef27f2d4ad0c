package names

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// found is a card that a word can mean. The zero found is that of a word which means none.
type found struct {
	card board.Card
	as   string // how the person can tell it from others: "plan.md:2"
	byID bool
	note string
}

// find returns the card that ref means. An id comes first, whatever else goes by that word.
func (r *Resolver) find(ctx context.Context, ref string) (found, error) {
	card, known, err := fault.Found(r.Board.Card(ctx, ref))
	if _, isNumber := board.ParseNumber(ref); isNumber && err == nil {
		return r.number(ctx, ref, card)
	}
	if known || err != nil {
		return found{card: card, byID: true}, err
	}
	var choices []found
	if i := strings.LastIndex(ref, ":"); i > 0 {
		choices, err = r.inPlan(ctx, ref[:i], ref[i+1:])
	} else {
		choices, err = r.called(ctx, ref)
	}
	switch {
	case err != nil || len(choices) == 0:
		return found{}, err
	case len(choices) == 1:
		return choices[0], nil
	}
	var ids, listed []string
	for _, c := range choices {
		ids, listed = append(ids, c.card.TaskID()), append(listed, fmt.Sprintf("%s (%s, %q)", c.card.TaskID(), c.as, text.Summary(c.card.Title)))
	}
	return found{}, fault.New(CodeAmbiguous, "%s could be %s", ref, strings.Join(listed, " or ")).Hint("name the one that you mean by its id").About(ids...)
}

// number takes a bare number for the id of card, which may be the zero card, and says so if
// another task has that label.
func (r *Resolver) number(ctx context.Context, ref string, card board.Card) (found, error) {
	rows, err := r.labelled(ctx, ref)
	var others []string
	for _, row := range rows {
		if row.card.ID != card.ID {
			others = append(others, row.as)
		}
	}
	f := found{card: card, byID: true}
	if len(others) > 0 {
		taken := "an id, and no card has it"
		if card.ID != 0 {
			taken = fmt.Sprintf("the id of %s, %q", card.Tag(), text.Summary(card.Title))
		}
		f.note = fmt.Sprintf("%s is taken as %s. For task %[1]s of a plan, write: %[3]s", ref, taken, text.SomeOf(others, 3))
	}
	return f, err
}

// called returns what a word without a colon can mean: a plan's run, an agent's task, or the
// tasks with that label.
func (r *Resolver) called(ctx context.Context, word string) (choices []found, err error) {
	if plan.LabelOf(strings.ToLower(word)) != "" {
		if choices, err = r.labelled(ctx, word); err != nil {
			return nil, err
		}
	}
	if strings.ContainsAny(word, "./") { // as no agent's name does
		epics, err := r.plansAt(ctx, word)
		for _, epic := range epics {
			choices = append(choices, found{card: epic, as: epic.Run.Plan})
		}
		return choices, err
	}
	a, known, err := fault.Found(r.Agents.Get(ctx, word))
	if !known {
		return choices, err
	}
	card, onBoard, err := fault.Found(r.Board.Card(ctx, a.Task))
	switch {
	case err != nil:
		return nil, err
	case !onBoard && len(choices) == 0:
		return nil, fault.New(fault.NotFound, "the agent %s has no task", word).Hint("list the tasks with: overstory task list").About(word)
	case onBoard && !slices.ContainsFunc(choices, func(c found) bool { return c.card.ID == card.ID }):
		choices = append(choices, found{card: card, as: "the task of the agent " + word})
	}
	return choices, nil
}

// inPlan returns the tasks that path:label can mean.
func (r *Resolver) inPlan(ctx context.Context, path, label string) ([]found, error) {
	epics, err := r.plansAt(ctx, path)
	if err != nil {
		return nil, err
	}
	if len(epics) == 0 {
		if !slices.Contains([]string{".md", ".json"}, filepath.Ext(path)) {
			return nil, nil // it need not be a plan at all
		}
		return nil, fault.New(fault.NotFound, "no plan named %s has been run", path).Hint("see those that have with: overstory run list").About(path)
	}
	rows, err := r.rows(ctx, epics, label)
	if err == nil && len(rows) == 0 {
		return nil, fault.New(fault.NotFound, "the run of %s has no task %q", path, label).
			Hint("see its tasks with: overstory board %s --all", epics[0].ID).About(path + ":" + label)
	}
	return rows, err
}

// labelled returns the tasks of any plan that have a label.
func (r *Resolver) labelled(ctx context.Context, label string) ([]found, error) {
	epics, err := r.plans(ctx)
	if err != nil {
		return nil, err
	}
	return r.rows(ctx, epics, label)
}

func (r *Resolver) rows(ctx context.Context, epics []board.Card, label string) (rows []found, err error) {
	for _, epic := range epics {
		card, err := r.Board.Labelled(ctx, epic.ID, label)
		if err != nil {
			return nil, err
		}
		if card.ID != 0 {
			rows = append(rows, found{card: card, as: nameIn(epic, card)})
		}
	}
	return rows, nil
}

// plans returns the epics of the plans that have been run, the latest first.
func (r *Resolver) plans(ctx context.Context) ([]board.Card, error) {
	epics, err := r.Board.Runs(ctx)
	epics = slices.DeleteFunc(epics, func(epic board.Card) bool { return !epic.IsPlan() })
	slices.SortStableFunc(epics, func(a, b board.Card) int { return b.Run.ApprovedAt.Compare(a.Run.ApprovedAt) })
	return epics, err
}

// plansAt returns the plans that a path can mean, from where the caller stands or from the
// project's root. If there are none, they are those whose paths end that way.
func (r *Resolver) plansAt(ctx context.Context, path string) (exact []board.Card, err error) {
	epics, err := r.plans(ctx)
	here, _ := filepath.Abs(path) // it fails only if the caller's folder is gone
	meant := []string{safefile.Resolve(here), safefile.Resolve(r.Layout.Abs(path))}
	var byEnd []board.Card
	for _, epic := range epics {
		if slices.Contains(meant, safefile.Resolve(r.Layout.Abs(epic.Run.Plan))) {
			exact = append(exact, epic)
		} else if strings.HasSuffix(epic.Run.Plan, "/"+path) {
			byEnd = append(byEnd, epic)
		}
	}
	if len(exact) == 0 {
		return byEnd, err
	}
	return exact, err
}

// Rows returns the rows of all plans, by names such as plan.md:2.
func (r *Resolver) Rows(ctx context.Context) (map[string]board.Card, error) {
	epics, err := r.plans(ctx)
	rows := map[string]board.Card{}
	for _, epic := range epics {
		cards, err := r.Board.Children(ctx, epic.ID.String())
		if err != nil {
			return nil, err
		}
		for _, card := range cards {
			if name := nameIn(epic, card); card.Row != "" && (card.Label() != "" || rows[name].ID == 0) {
				rows[name] = card
			}
		}
	}
	return rows, err
}

// nameIn returns a row's name in its plan. One without a label goes by its position.
func nameIn(epic, row board.Card) string {
	return epic.Run.Plan + ":" + row.LabelOrPosition()
}
