// Package review is what waits for the owner's word, requests and proposals, and
// what follows from a yes or a no.
package review

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/scopes"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/merge"
)

// Service is the reviews of one project.
type Service struct {
	Agents    *agents.Registry
	Board     *board.Store
	Outbox    *outbox.Outbox
	Queue     *merge.Queue
	Lifecycle *lifecycle.Lifecycle
	Checks    *checks.Service
	Landing   *landing.Service
	Scopes    *scopes.Service
}

// Inbox is what waits for the owner.
type Inbox struct {
	Requests  []Request  `json:"requests"`
	Proposals []Proposal `json:"proposals"`
}

// Request is a pending request, with what it takes to decide it.
type Request struct {
	board.Request
	Task tasks.Task        `json:"task"`
	Work landing.Evidence  `json:"-"`
	Gate *merge.GateResult `json:"gate,omitempty"` // nil if none has run on it as it would land now
	// Question is why a check has left it to the owner, if one has.
	Question *checks.Question `json:"question,omitempty"`
	// Returns are the times that its task's work has gone back before. Only Inbox sets them.
	Returns []Return `json:"returns,omitempty"`
}

// Proposal is a card that nobody has confirmed, and that is under no other such.
type Proposal struct {
	Task tasks.Task `json:"task"`
	Run  string     `json:"run,omitempty"` // the epic that must be approved again for it
}

// Inbox returns what waits for the owner. With trying, it runs the gate on the
// finished work that has no verdict, and calls trying before each.
func (s *Service) Inbox(ctx context.Context, trying func(tasks.Task)) (Inbox, error) {
	in := Inbox{[]Request{}, []Proposal{}}
	whole, err := s.Board.Board(ctx)
	if err != nil {
		return in, err
	}
	cards := map[board.ID]board.Card{}
	for _, card := range whole.Cards { // a parent comes before its children
		cards[card.ID] = card
		if card.Confirmed() || card.Status.Finished() || !cards[card.ParentID].Confirmed() {
			continue
		}
		run, err := s.Board.RunOf(ctx, card)
		if err != nil {
			return in, err
		}
		in.Proposals = append(in.Proposals, Proposal{tasks.Of(card), run.ID.String()})
	}

	queue, err := s.Queue.List(ctx, merge.Filter{Open: true})
	if err != nil {
		return in, err
	}
	proposed, err := s.Lifecycle.Pulls.Proposed(ctx)
	if err != nil {
		return in, err
	}
	for _, r := range whole.Requests {
		if r.Wait == board.WaitLanding && slices.Contains(proposed, cards[r.CardID].TaskID()) {
			continue // it is decided at the forge
		}
		if r.Wait == board.WaitFiles {
			continue // the loop grants it
		}
		request := Request{Request: r, Task: tasks.Of(cards[r.CardID]), Work: landing.EvidenceOf(r)}
		if i := slices.IndexFunc(queue, func(e merge.Entry) bool { return e.Request == r.ID }); i >= 0 {
			if queue[i].Auto && r.Wait == board.WaitLanding {
				continue // it lands by itself
			}
			if request.Question, err = s.Checks.QuestionOn(ctx, queue[i]); err != nil {
				return in, err
			}
			if request.Gate, err = s.verdict(ctx, queue[i], request.Task, trying); err != nil {
				return in, err
			}
		}
		dossier, err := s.Dossier(ctx, r.ID)
		if err != nil {
			return in, err
		}
		request.Returns = dossier.Returns
		in.Requests = append(in.Requests, request)
	}
	return in, nil
}

func (s *Service) verdict(ctx context.Context, e merge.Entry, task tasks.Task, trying func(tasks.Task)) (*merge.GateResult, error) {
	known, err := s.Landing.Verdict(ctx, e)
	if err != nil || known != nil || trying == nil {
		return known, err
	}
	trying(task)
	return s.Landing.Try(ctx, e)
}
