package board

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// What a scope request waits for. With WaitNone it is a word from whoever directs its
// agent.
const (
	WaitOwner WaitReason = "owner" // a word that only the owner can give
	WaitFiles WaitReason = "files" // nothing but that its files be free
)

// FilesWanted is the payload of a scope request.
type FilesWanted struct {
	Files []string `json:"files"`
	// Because says why it is left to the owner, if it is.
	Because string `json:"because,omitempty"`
}

// Wanted returns what a scope request asks for, and nothing for any other.
func (r Request) Wanted() (w FilesWanted) {
	if r.Kind == RequestScope {
		_ = json.Unmarshal(r.Payload, &w) // AskForFiles wrote it
	}
	return w
}

func isScopeRequest(r *Request) bool { return r.Kind == RequestScope }

// AskForFiles files the holder's scope request, beside any that it has filed before.
// They all end with its done request, and with its hold.
func (s *Store) AskForFiles(ctx context.Context, a Actor, ref string, wanted FilesWanted, why string, wait WaitReason) (Request, error) {
	return write(ctx, s, a, toWork, func(t *tx) Request {
		c := t.writable(ref)
		t.heldBy(c, a.Agent)
		t.need(c.Pending != RequestDone, fault.Invalid, "%s is closed, and waits to land", c.ID).Hint("end your turn")
		r := &Request{Kind: RequestScope, Comment: strings.TrimSpace(t.text("reason", t.filled("reason", why))), Payload: t.encode(wanted), Wait: wait}
		t.fileBeside(c, r)
		return *r
	})
}

// ScopeRequests returns those that are pending, oldest first.
func (s *Store) ScopeRequests(ctx context.Context) ([]Request, error) {
	return view(ctx, s, func(t *tx) []Request { return t.requests(`WHERE status = 'pending' AND kind = 'scope' ORDER BY id`) })
}

// AllowFiles says yes to a scope request. It stays pending until GrantFiles.
func (s *Store) AllowFiles(ctx context.Context, a Actor, id, comment string) (Request, error) {
	return s.answerScope(ctx, a, id, func(t *tx, c *Card, r *Request) {
		r.Wait, r.DecidedBy, r.DecisionComment = WaitFiles, DecidedBy(a.author()), clip(comment, maxText)
		t.saveRequest(c, r)
	})
}

// RefuseFiles says no to a scope request. Its agent keeps its task.
func (s *Store) RefuseFiles(ctx context.Context, a Actor, id, reason string) (Request, error) {
	return s.answerScope(ctx, a, id, func(t *tx, c *Card, r *Request) { t.reject(c, r, reason, true) })
}

// GrantFiles closes a scope request, and gives its card the files paths.
func (s *Store) GrantFiles(ctx context.Context, id string, paths []string) (Request, error) {
	return s.answerScope(ctx, Program(), id, func(t *tx, c *Card, r *Request) {
		c.Paths = append([]string{}, paths...)
		t.decide(c, r, RequestAccepted, cmp.Or(r.DecidedBy, DecidedByProgram), "")
		t.note(c, "granted "+strings.Join(r.Wanted().Files, ", ")+": "+r.Comment)
	})
}

// withGrants returns paths, and the files that earlier attempts at c were granted, since
// the next goes on from their work. No paths stand for more than any list.
func (t *tx) withGrants(c *Card, paths []string) []string {
	paths = append([]string{}, paths...)
	if len(paths) == 0 || c.WorkedBy == "" {
		return paths
	}
	for _, r := range t.requests(`WHERE card = ? AND kind = 'scope' AND +status = 'accepted' ORDER BY id`, c.ID) {
		paths = append(paths, only(r.Wanted().Files, func(file string) bool { return !slices.Contains(paths, file) })...)
	}
	return paths
}

// answerScope is answer for a request that a manager may decide too.
func (s *Store) answerScope(ctx context.Context, a Actor, id string, fn func(*tx, *Card, *Request)) (Request, error) {
	return write(ctx, s, a, toManage, func(t *tx) Request {
		r, c := t.request(id)
		t.need(isScopeRequest(r), fault.Invalid, "%s asks for no files", id)
		t.undecided(r)
		fn(t, c, r)
		return *r
	})
}
