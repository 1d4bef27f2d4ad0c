package checks

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/merge"
)

// This file holds the owner's part. A task waits for them by its done request.

// CheckAccepted refuses a done request that the owner has yet to accept.
func (s *Service) CheckAccepted(ctx context.Context, request string) error {
	r, exists, err := fault.Found(s.Board.Request(ctx, request))
	if !exists || r.Status != board.RequestPending || r.Kind != board.RequestDone || r.Wait == board.WaitLanding {
		return err
	}
	why := "it waits for the owner's review"
	if asked, found, _ := s.askedOf(ctx, r); found { // it waits all the same
		why = asked.Asked + ", so it waits for the owner"
	}
	return fault.New(merge.CodeBlocked, "%s", why).Hint("read it with: overstory diff %s, then run: overstory board accept %s", r.Agent, r.ID)
}

// ReadByOwner reports whether the owner reads all of an agent's work before it lands.
// In doubt, they do.
func (s *Service) ReadByOwner(ctx context.Context, a agents.Agent) bool {
	run, err := s.runOf(ctx, a)
	return err != nil || run.Review
}

// askOwner has a change wait for the owner's answer on topics, and returns verdict with
// the command that gives it.
func (s *Service) askOwner(ctx context.Context, c merge.Change, verdict merge.Verdict, topics []topic) (merge.Verdict, error) {
	asked := verdict.Reason
	verdict.Reason = fmt.Sprintf("%s, so it waits for the owner; land it with: overstory %s", asked, proc.Quote(AllowTestsCommand(c.Branch)...))
	err := s.DB.Write(ctx, func(ctx context.Context) error {
		err := s.update(ctx, c, func(r *record) bool {
			news := r.Asked != asked || c.Request != ""
			r.Open, r.Reviewer, r.Asked = topics, "", asked
			return news
		})
		if err != nil || c.Request == "" {
			return err
		}
		if err := s.Board.AskOwner(ctx, c.Request); err != nil && !fault.Refused(err) { // else it was withdrawn meanwhile
			return err
		}
		if waiting := s.CheckAccepted(ctx, c.Request); waiting != nil {
			verdict.Reason = waiting.Error()
		}
		return nil
	})
	return verdict, err
}

// AllowTestsCommand returns the arguments that answer for a branch with no request.
func AllowTestsCommand(branch string) []string {
	return []string{"merge", "--branch", branch, "--tests", "change"}
}

func (s *Service) askedOn(ctx context.Context, branch, head string) (record, bool, error) {
	return s.find(ctx, `branch = ? AND record ->> 'head' = ? AND record ->> 'asked' != ''`, branch, head)
}

// askedOf returns the record whose question a request waits for.
func (s *Service) askedOf(ctx context.Context, r board.Request) (record, bool, error) {
	if r.Wait != board.WaitCheck {
		return record{}, false, nil
	}
	queue, err := s.Queue.List(ctx, merge.Filter{Open: true})
	for _, e := range queue {
		if e.Request == r.ID {
			return s.askedOn(ctx, e.Branch, e.Head)
		}
	}
	return record{}, false, err
}

// Question is why an entry waits for the owner.
type Question struct {
	Reason string `json:"reason"`
	Output string `json:"output,omitempty"` // of the gate, with the target's tests
}

// QuestionOn returns what the owner has been asked about a queued entry, or nil.
func (s *Service) QuestionOn(ctx context.Context, e merge.Entry) (*Question, error) {
	r, found, err := s.askedOn(ctx, e.Branch, e.Head)
	if !found {
		return nil, err
	}
	if e.Request != "" {
		if request, _, err := fault.Found(s.Board.Request(ctx, e.Request)); request.Wait != board.WaitCheck {
			return nil, err
		}
	}
	q := &Question{Reason: r.Asked}
	if r.Weakened != nil {
		q.Output = r.Weakened.Failing
	}
	return q, nil
}

// Accept gives the owner's yes to what they were asked with a request, if anything.
// Call it in the transaction that accepts the request, before that.
func (s *Service) Accept(ctx context.Context, who access.Caller, request board.Request) error {
	r, found, err := s.askedOf(ctx, request)
	if !found {
		return err
	}
	if err := who.May(access.Own, "accept work that a check has left to the owner"); err != nil {
		return err
	}
	r.answer(answer{Passed: true, By: byOwner})
	return s.save(ctx, r)
}

// MayAllowTests refuses a caller who may not let work change tests unchecked.
func MayAllowTests(who access.Caller) error { return who.May(access.Own, "allow changes to tests") }

// AllowTests gives the owner's yes to whatever an entry's head does to the tests.
func (s *Service) AllowTests(ctx context.Context, who access.Caller, e merge.Entry) error {
	if err := MayAllowTests(who); err != nil {
		return err
	}
	return s.update(ctx, merge.Change{Entry: e, Version: e.Head}, func(r *record) bool {
		r.Answers[aboutTests], r.Asked = answer{Passed: true, By: byOwner}, ""
		return true
	})
}
