package project

import (
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/merge"
)

// A trial is the gate's verdict on work that waits for the owner. Each claim to
// be finished is a new request, so a verdict never outlives the work that it is of.
var trialSchema = sqlite.Schema{Owner: "trials", Steps: []string{
	`CREATE TABLE trials (request TEXT PRIMARY KEY, verdict TEXT NOT NULL)`,
}}

// Inbox is what waits for the owner.
type Inbox struct {
	Requests  []Asked    `json:"requests"`
	Proposals []Proposal `json:"proposals"`
}

// Asked is a request, with what it takes to decide it.
type Asked struct {
	board.Request
	Task Task              `json:"task"`
	Work Evidence          `json:"-"`
	Gate *merge.GateResult `json:"gate,omitempty"` // nil if none has run
}

// Proposal is a card that nobody has confirmed, and that is under no other such.
type Proposal struct {
	Task Task   `json:"task"`
	Run  string `json:"run,omitempty"` // the epic that must be approved again for it
}

// Inbox returns what waits for the owner. With trying, it runs the gate on the
// finished work that has no verdict yet, and calls trying before each.
func (p *Project) Inbox(ctx context.Context, trying func(Task)) (Inbox, error) {
	in := Inbox{[]Asked{}, []Proposal{}}
	whole, err := p.Board.Board(ctx)
	if err != nil {
		return in, err
	}
	cards := map[board.ID]board.Card{}
	for _, card := range whole.Cards {
		if cards[card.ID] = card; !card.Confirmed() && !card.Status.Finished() && cards[card.ParentID].Confirmed() {
			run, failure := p.runOf(ctx, card)
			in.Proposals, err = append(in.Proposals, Proposal{TaskOf(card), run.ID.String()}), errors.Join(err, failure)
		}
	}
	queue, failure := p.Queue.List(ctx, merge.Filter{Open: true})
	if err := errors.Join(err, failure); err != nil {
		return in, err
	}
	for _, r := range whole.Requests {
		i := slices.IndexFunc(queue, func(e merge.Entry) bool { return e.Request == r.ID })
		if i >= 0 && queue[i].Auto && r.Wait == board.WaitLanding {
			continue // it lands by itself
		}
		asked := Asked{Request: r, Task: TaskOf(cards[r.CardID]), Work: evidenceOf(r)}
		if asked.Gate, err = p.verdict(ctx, r.ID); err == nil && asked.Gate == nil && i >= 0 && trying != nil {
			trying(asked.Task)
			asked.Gate, err = p.Try(ctx, queue[i])
		}
		if in.Requests = append(in.Requests, asked); err != nil {
			return in, err
		}
	}
	return in, nil
}

func (p *Project) verdict(ctx context.Context, request string) (*merge.GateResult, error) {
	verdicts, err := sqlite.All(ctx, p.db, func(row sqlite.Row) (v merge.GateResult, err error) {
		err = row.Scan(sqlite.JSON(&v))
		return v, err
	}, `SELECT verdict FROM trials WHERE request = ?`, request)
	if len(verdicts) == 0 {
		return nil, err
	}
	return &verdicts[0], nil
}

// Try returns the gate's verdict on a queued entry as it would land, and runs the
// gate if that has not been done. Without a gate there is none.
func (p *Project) Try(ctx context.Context, e merge.Entry) (*merge.GateResult, error) {
	if known, err := p.verdict(ctx, e.Request); known != nil || err != nil || len(e.Gate) == 0 && e.Accept == "" {
		return known, err
	}
	verdict, err := p.Queue.Try(ctx, e)
	if fault.CodeOf(err) != "" { // it cannot be merged as it is, which may change
		return &merge.GateResult{Output: err.Error()}, nil
	} else if err != nil {
		return nil, err
	}
	return &verdict, p.db.Write(ctx, func(ctx context.Context) error {
		_, err := p.db.Exec(ctx, `REPLACE INTO trials VALUES (?, ?)`, e.Request, sqlite.JSON(&verdict))
		if err == nil && !verdict.Passed {
			_, err = p.Board.Note(ctx, e.Task, join("the gate failed on "+e.Request+": "+verdict.Command, verdict.Output))
		}
		return err
	})
}
