package progress

import (
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/tasks"
)

// Summary is Report, with what someone who comes back to a run should know: what was done
// for each task, where work is that has not landed, what agents have proposed, and where
// the time and the money went.
func (s *Reader) Summary(ctx context.Context, ref string) (Report, error) {
	r, err := s.Report(ctx, ref)
	if err != nil {
		return r, err
	}
	// None of these depends on another, and what one finds is shown though another fails.
	failures := []error{s.addWhereabouts(ctx, &r), s.addSuggestions(ctx, &r), s.addRecaps(ctx, &r), s.addTimes(ctx, &r), s.addSpend(ctx, &r)}
	return r, errors.Join(failures...)
}

// Facts returns the size of a task's change, its tries, its time and its cost, in words.
func (t TaskReport) Facts() []string {
	const worthSaying Millis = 1000
	facts := t.Recap.Facts()
	if t.Time != nil {
		facts = append(facts, (t.Time.Total - t.Time.Providers - t.Time.You).String())
	}
	if t.Spend != nil {
		facts = append(facts, t.Spend.Cost())
	}
	if t.Time != nil && t.Time.Providers >= worthSaying {
		facts = append(facts, "waited "+t.Time.Providers.String()+" for its provider")
	}
	if t.Time != nil && t.Time.You >= worthSaying {
		facts = append(facts, "waited "+t.Time.You.String()+" for you")
	}
	return facts
}

func (s *Reader) addRecaps(ctx context.Context, r *Report) error {
	cards := make([]board.Card, len(r.Tasks))
	for i := range r.Tasks {
		cards[i] = r.Tasks[i].Card
	}
	recaps, err := s.Recaps.OfAll(ctx, cards)
	for i := range recaps {
		r.Tasks[i].Recap = recaps[i]
	}
	return err
}

func (s *Reader) addSpend(ctx context.Context, r *Report) error {
	totals, err := s.Spend.By(ctx, spend.Task, spend.Filter{Run: r.ID})
	byTask := map[string]*spend.Total{}
	for i, total := range totals {
		byTask[total.Name] = &totals[i]
	}
	for i := range r.Tasks {
		r.Tasks[i].Spend = byTask[r.Tasks[i].ID]
	}
	return err
}

// addSuggestions adds the proposals that are under a run or ended with it, and
// those that its agents made.
func (s *Reader) addSuggestions(ctx context.Context, r *Report) error {
	children, err := s.Board.Children(ctx, r.ID)
	if err != nil {
		return err
	}
	for _, card := range children {
		if !card.Confirmed() && card.CancelledWith(r.Epic.ID) {
			r.Suggested = append(r.Suggested, tasks.Of(card))
		}
	}
	in, err := s.Review.Inbox(ctx, nil)
	if err != nil || len(in.Proposals) == 0 {
		return err
	}
	members, err := s.Agents.List(ctx, agents.Filter{Run: r.ID})
	for _, proposal := range in.Proposals {
		if proposal.Run == r.ID || slices.ContainsFunc(members, func(a agents.Agent) bool { return board.AgentAuthor(a.Name) == proposal.Task.CreatedBy }) {
			r.Suggested = append(r.Suggested, proposal.Task)
		}
	}
	return err
}
