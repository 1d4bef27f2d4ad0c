package review

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/merge"
)

// Dossier is what a person reads before they decide on a task.
type Dossier struct {
	Card board.Card
	// Version is for Answer.Seen, so that a decision applies only to what was read.
	Version  string
	Requests []Request // those that are pending, without the gate's verdict
	Returns  []Return  // oldest first
}

// Return is a time that finished work went back to its agent.
type Return struct {
	ByOwner bool      `json:"byOwner"`
	Reason  string    `json:"reason"`
	At      time.Time `json:"at"`
}

// Dossier returns the dossier of a task, or of the task that a request is about.
func (s *Service) Dossier(ctx context.Context, ref string) (Dossier, error) {
	if isRequestID(ref) {
		r, err := s.Board.Request(ctx, ref)
		if err != nil {
			return Dossier{}, err
		}
		ref = r.CardID.String()
	}
	detail, err := s.Board.Detail(ctx, ref)
	if err != nil {
		return Dossier{}, err
	}
	d := Dossier{Card: detail.Card, Version: detail.Version(), Returns: []Return{}}
	for _, r := range detail.Requests {
		if r.Kind == board.RequestDone && r.Status == board.RequestRejected {
			d.Returns = append(d.Returns, Return{r.DecidedBy == board.DecidedByOwner, r.DecisionComment, *r.DecidedAt})
		}
	}
	for _, r := range detail.PendingRequests() {
		request := Request{Request: r, Task: tasks.Of(d.Card), Work: landing.EvidenceOf(r)}
		e, queued, err := s.entryOf(ctx, r.ID)
		if queued {
			request.Question, err = s.Checks.QuestionOn(ctx, e)
		}
		if err != nil {
			return d, err
		}
		d.Requests = append(d.Requests, request)
	}
	return d, nil
}

func isRequestID(ref string) bool { return strings.HasPrefix(ref, "r-") }

// entryOf returns the entry in which a request's work waits to land.
func (s *Service) entryOf(ctx context.Context, request string) (e merge.Entry, queued bool, err error) {
	queue, err := s.Queue.List(ctx, merge.Filter{Open: true})
	if i := slices.IndexFunc(queue, func(e merge.Entry) bool { return e.Request == request }); i >= 0 {
		return queue[i], true, nil
	}
	return e, false, err
}

// workOf is entryOf with the commit that accepting the request would land.
func (s *Service) workOf(ctx context.Context, request string) (merge.Entry, error) {
	r, err := s.Board.Request(ctx, request)
	if err != nil {
		return merge.Entry{}, err
	}
	head := landing.EvidenceOf(r).Head
	e, queued, err := s.entryOf(ctx, request)
	if err == nil && !queued && head != "" {
		err = fault.New(board.CodeStale, "the work of %s is no longer in the queue", request)
	}
	if head != "" {
		e.Head = head
	}
	return e, err
}

// Patch returns the change that accepting a request would land, whatever its agent has
// done since.
func (s *Service) Patch(ctx context.Context, request string) (string, error) {
	e, err := s.workOf(ctx, request)
	if err != nil || e.Head == "" {
		return "", err
	}
	base, err := s.Queue.Base(ctx, e)
	if err != nil {
		return "", err
	}
	return s.Landing.Repo.Patch(ctx, base, e.Head)
}

// TryGate returns the gate's verdict on a request's work as it would land now, and runs
// the gate if there is none yet. It is nil if there is nothing to run.
func (s *Service) TryGate(ctx context.Context, request string) (*merge.GateResult, error) {
	e, err := s.workOf(ctx, request)
	if err != nil || e.Head == "" {
		return nil, err
	}
	return s.Landing.Try(ctx, e)
}

// Says returns what the request's agent asks for, in words.
func (r Request) Says() string {
	payload := r.payload()
	says := strings.TrimSuffix(r.Agent+" "+map[board.RequestKind]string{
		board.RequestDone:    "has finished it: " + r.Comment,
		board.RequestCancel:  "asks to cancel it: " + r.Comment,
		board.RequestBlocked: strings.TrimSuffix("is blocked by "+payload.Blocker.String(), " by ") + ": " + r.Comment,
		board.RequestScope:   "asks for " + strings.Join(r.Wanted().Files, ", ") + ": " + r.Comment,
		board.RequestSplit:   "asks to split it into:",
		board.RequestChange:  "asks to change it: " + string(r.Payload),
	}[r.Kind], ": ")
	for _, part := range payload.Children {
		says += "\n  - " + strings.Join(strings.Fields(part.Title), " ")
	}
	return says
}

// Cautions returns, as sentences, what the board has noted against the request.
func (r Request) Cautions() (cautions []string) {
	if because := r.Wanted().Because; because != "" {
		cautions = append(cautions, "It waits for you because "+because+".")
	}
	for _, why := range append([]string{string(r.Wait)}, r.Flags...) {
		if caution := cautionOf(why); caution != "" {
			cautions = append(cautions, caution)
		}
	}
	if command := r.payload().ProposedAcceptCmd; command != "" {
		cautions = append(cautions, "It suggests this accept command: "+command)
	}
	return cautions
}

func (r Request) payload() (payload board.Payload) {
	_ = json.Unmarshal(r.Payload, &payload) // a change has none of these fields
	return payload
}

// cautionOf puts a flag or a reason to wait into words.
func cautionOf(why string) string {
	return map[string]string{
		string(board.WaitNoCommand):           "No accept command vouches for it.",
		string(board.WaitCommandChanged):      "Its accept command has changed since it passed.",
		string(board.WaitClosesWithProposals): "It is the last task here: accepting it drops the proposals beside it.",
		board.FlagAcceptanceCouldNotRun:       "Its accept command could not run.",
		board.FlagBaselineMissing:             "The commit that it started from is gone.",
		board.FlagNoChangeInTree:              "It changed nothing.",
		board.FlagTestsOrBuildChanged:         "It changes tests or the build.",
		board.FlagOverlap:                     "Someone else works in the same checkout.",
	}[why]
}
