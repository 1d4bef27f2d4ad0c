package board

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// RequestKind is what an agent asks for.
type RequestKind string

// The kinds.
const (
	RequestDone    RequestKind = "done"
	RequestCancel  RequestKind = "cancel"
	RequestBlocked RequestKind = "blocked"
	RequestSplit   RequestKind = "split"  // filed by Split
	RequestChange  RequestKind = "change" // filed by Edit
	RequestScope   RequestKind = "scope"  // filed by AskForFiles
)

// RequestStatus is where a request stands.
type RequestStatus string

// The statuses.
const (
	RequestPending   RequestStatus = "pending"
	RequestAccepted  RequestStatus = "accepted"
	RequestRejected  RequestStatus = "rejected"
	RequestWithdrawn RequestStatus = "withdrawn"
)

// DecidedBy is the author of a decision.
type DecidedBy string

// The deciders, beside a coordinator's AgentAuthor.
const (
	DecidedByOwner   DecidedBy = AuthorOwner
	DecidedByProgram DecidedBy = AuthorProgram
)

// Request is something that an agent has asked for.
type Request struct {
	ID              string          `json:"id"` // such as r-7
	CardID          ID              `json:"cardId"`
	Agent           string          `json:"agent"`
	Subagent        string          `json:"subagent,omitempty"`
	Kind            RequestKind     `json:"kind"`
	Comment         string          `json:"comment"`
	Payload         json.RawMessage `json:"payload,omitempty"` // a Patch for a change, FilesWanted for a scope, else a Payload
	Evidence        json.RawMessage `json:"evidence,omitempty"`
	Flags           []string        `json:"flags"`
	Wait            WaitReason      `json:"wait,omitempty"`
	BaseRevision    int64           `json:"baseRevision"` // the card's, when it was filed
	Status          RequestStatus   `json:"status"`
	CreatedAt       time.Time       `json:"createdAt"`
	DecidedAt       *time.Time      `json:"decidedAt,omitempty"`
	DecisionComment string          `json:"decisionComment,omitempty"`
	DecidedBy       DecidedBy       `json:"decidedBy,omitempty"`
}

// Payload is the detail of a done, blocked or split request.
type Payload struct {
	Blocker           ID           `json:"blocker,omitempty"`
	ProposedAcceptCmd string       `json:"proposedAcceptCmd,omitempty"`
	Children          []SplitChild `json:"children,omitempty"`
	Ticked            bool         `json:"ticked,omitempty"` // a split filed it for a ticked item
}

// RequestInput is a done, cancel or blocked request.
type RequestInput struct {
	Kind              RequestKind
	Comment           string
	Evidence          json.RawMessage // done: what the caller gathered
	Flags             []string        // done: what the caller made of it
	PassedCmd         string          // done: the accept command that the caller saw pass
	ProposedAcceptCmd string          // only text, until the owner sets it on the card
	Blocker           string          // blocked: a card to link, instead of setting the flag
}

// FiledRequest is a request, and why it is pending if it asks to finish.
type FiledRequest struct {
	Request   Request
	Wait      WaitReason
	Closes    []Card // for WaitClosesWithProposals, nearest first
	Proposals []Card // what closing those would cancel
}

const requestColumns = `card, agent, subagent, kind, comment, payload, evidence, flags,
	wait, base_revision, status, created_at, decided_at, decision_comment, decided_by`

func (r *Request) fields() []any {
	return []any{
		&r.CardID, &r.Agent, &r.Subagent, &r.Kind, &r.Comment, (*[]byte)(&r.Payload), (*[]byte)(&r.Evidence), sqlite.JSON(&r.Flags),
		&r.Wait, &r.BaseRevision, &r.Status, sqlite.Time(&r.CreatedAt), optionalTime{&r.DecidedAt}, &r.DecisionComment, &r.DecidedBy,
	}
}

func requestNumber(id string) int64 {
	n, _ := strconv.ParseInt(strings.TrimPrefix(id, "r-"), 10, 64) // no request has the number 0
	return n
}

func (t *tx) requests(rest string, args ...any) []Request {
	return all(t, func(row sqlite.Row) (r Request, err error) {
		err = row.Scan(append(r.fields(), &r.ID)...)
		return r, err
	}, `SELECT `+requestColumns+`, 'r-' || id FROM requests `+rest, args...)
}

func (t *tx) request(id string) (*Request, *Card) {
	r := first(t.requests(`WHERE id = ?`, requestNumber(id)))
	t.need(r.ID != "", fault.NotFound, "there is no request %q", id).Hint("list them with: overstory board inbox").About(id)
	return &r, orBlank(t.card(r.CardID))
}

func (t *tx) pendingOn(c *Card) []Request {
	return t.requests(`WHERE card = ? AND +status = 'pending' ORDER BY id`, c.ID)
}

// saveRequest stores r, and c, which mirrors its pending requests.
func (t *tx) saveRequest(c *Card, r *Request) {
	r.Comment, r.DecisionComment, r.Payload = proc.Redact(r.Comment), proc.Redact(r.DecisionComment), proc.RedactJSON(r.Payload)
	n := t.put("requests", requestColumns+", revision", requestNumber(r.ID), append(r.fields(), t.stamp()))
	r.ID = "r-" + strconv.FormatInt(n, 10)

	pending := t.pendingOn(c)
	c.PendingRequests, c.Pending, c.Request = len(pending), "", ""
	for _, kind := range []RequestKind{RequestScope, RequestSplit, RequestBlocked, RequestDone} { // the last wins
		if i := slices.IndexFunc(pending, func(r Request) bool { return r.Kind == kind && isHeld(c) && r.Agent == c.HeldBy }); i >= 0 {
			c.Pending, c.Request = kind, pending[i].ID
		}
	}
	t.save(c)
}

// withdraw withdraws the pending requests on c that match, and reports whether
// there were any.
func (t *tx) withdraw(c *Card, match func(*Request) bool) (found bool) {
	if c.PendingRequests == 0 {
		return false
	}
	for _, r := range t.pendingOn(c) {
		if match(&r) {
			r.Status, r.DecidedAt, found = RequestWithdrawn, &t.now, true
			t.saveRequest(c, &r)
		}
	}
	return found
}

// file files r as the actor's, and reports whether it replaced an earlier one.
func (t *tx) file(c *Card, r *Request) bool {
	replaced := t.withdraw(c, func(old *Request) bool { return old.Kind == r.Kind && old.Agent == t.actor.Agent })
	t.fileBeside(c, r)
	return replaced
}

// fileBeside files r as the actor's, beside its others.
func (t *tx) fileBeside(c *Card, r *Request) {
	t.notLanding(c)
	r.CardID, r.Agent, r.Subagent, r.Flags = c.ID, t.actor.Agent, t.actor.Subagent, append([]string{}, r.Flags...)
	r.BaseRevision, r.Status, r.CreatedAt = c.Revision, RequestPending, t.now
	t.saveRequest(c, r)
}

func (t *tx) encode(payload any) json.RawMessage {
	data, err := json.Marshal(payload)
	t.fail(err)
	return data
}

func decode[T any](t *tx, r *Request) (payload T) {
	if t.err == nil {
		t.fail(json.Unmarshal(r.Payload, &payload))
	}
	return payload
}

// FileRequest files an agent's done, cancel or blocked request, in place of its
// earlier one of that kind. A done request needs the hold and must pass the
// finishing guard; with nothing to wait for, it is accepted at once.
func (s *Store) FileRequest(ctx context.Context, a Actor, ref string, in RequestInput) (Request, error) {
	filed, err := s.FileRequestDetail(ctx, a, ref, in)
	return filed.Request, err
}

// FileRequestDetail is FileRequest, and says what a done request waits for.
func (s *Store) FileRequestDetail(ctx context.Context, a Actor, ref string, in RequestInput) (FiledRequest, error) {
	return write(ctx, s, a, toWork, func(t *tx) (filed FiledRequest) {
		c := t.writable(ref)
		payload := t.checkRequest(c, in)
		if in.Kind == RequestDone {
			filed = t.waitFor(c, in)
			t.withdraw(c, isScopeRequest)
		}
		r := &Request{
			Kind: in.Kind, Comment: strings.TrimSpace(in.Comment), Payload: t.encode(payload),
			Evidence: in.Evidence, Flags: in.Flags, Wait: filed.Wait,
		}
		t.file(c, r)
		if in.Kind == RequestDone && filed.Wait == WaitNone {
			t.finish(c, r, DecidedByProgram, "")
			t.note(c, AutoAcceptComment)
		}
		filed.Request = *r
		return filed
	})
}

func (t *tx) checkRequest(c *Card, in RequestInput) Payload {
	payload := Payload{ProposedAcceptCmd: t.text("accept command", in.ProposedAcceptCmd)}
	if in.Kind == RequestDone {
		t.finishable(c)
	} else {
		t.reachOrHold(c)
		t.need(in.Kind == RequestCancel || in.Kind == RequestBlocked, fault.Invalid, "%q is not done, cancel or blocked", in.Kind)
		t.is(c, !c.Status.Finished(), "file a request on")
		t.need(len(in.Evidence)+len(in.Flags) == 0, fault.Invalid, "only a done request has evidence and flags")
	}
	if in.Kind == RequestBlocked {
		t.subtask(c, "block")
		if in.Blocker != "" {
			blocker := t.writable(in.Blocker)
			t.linkable(blocker, c)
			payload.Blocker = blocker.ID
		}
	}
	if comment := t.filled("comment", in.Comment); in.Kind != RequestDone { // no work is turned away for a long summary
		t.text("comment", comment)
	}
	t.need(len(in.Evidence) == 0 || len(in.Evidence) <= maxEvidence && json.Valid(in.Evidence), fault.Invalid, "evidence must be JSON of at most 1 MiB")
	return payload
}
