package landing

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// Request says what to land, and where.
type Request struct {
	Branches []string // none means all that wait in the queue
	Into     string   // "" leaves each its own target
	Via      string   // "" leaves that too, or with Into takes merge.via
	// ChangesTests lets the branches land whatever they do to the tests.
	ChangesTests bool
	// Note, if not nil, is told of warnings, and of what takes long.
	Note func(format string, args ...any)
}

// Merge lands branches through the queue. Each gets a result: one that cannot even
// be queued is refused, and does not hold the others up.
func (s *Service) Merge(ctx context.Context, who access.Caller, req Request) ([]merge.Result, error) {
	if req.Note == nil {
		req.Note = func(string, ...any) {}
	}
	if err := mayMerge(who); err != nil {
		return nil, err
	}
	if err := checks.MayAllowTests(who); err != nil && req.ChangesTests {
		return nil, err
	}
	if err := s.Lifecycle.Recover(ctx); err != nil { // the queue itself stops at what concerns it
		req.Note("warning: %v", err)
	}
	entries, err := s.entriesFor(ctx, who, req)
	if err != nil {
		return nil, err
	}
	routes, err := s.routesFor(ctx, who, req, entries)
	if err != nil {
		return nil, err
	}
	if err := s.prepareRoutes(ctx, who, req, entries, routes); err != nil {
		return nil, err
	}
	results := []merge.Result{}
	var queued []int64
	for i, e := range entries {
		entry, err := s.ensureQueued(ctx, who, e, routes[i])
		if err == nil && req.ChangesTests {
			err = s.Checks.AllowTests(ctx, who, entry)
		}
		switch {
		case err == nil:
			queued = append(queued, entry.ID)
		case fault.Refused(err):
			results = append(results, s.notQueued(ctx, entry, err))
		default:
			return results, err
		}
	}
	defer s.reportResolvers(ctx, req.Note)()
	landed, err := s.LandEntries(ctx, queued...)
	return append(results, landed...), err
}

func mayMerge(who access.Caller) error {
	if who.Role().Name == agents.Merger {
		return nil
	}
	return who.May(access.Manage, "merge")
}

// entriesFor returns the entries that a request names and the caller may land.
func (s *Service) entriesFor(ctx context.Context, who access.Caller, req Request) (entries []merge.Entry, err error) {
	if len(req.Branches) == 0 {
		entries, err = s.Queue.List(ctx, merge.Filter{Open: true})
		return slices.DeleteFunc(entries, func(e merge.Entry) bool {
			a, err := s.Lifecycle.Author(ctx, e)
			return err != nil || who.MayLand(a) != nil || e.Via == config.ViaPR // which is only the update of a pull
		}), err
	}
	for _, branch := range req.Branches {
		e, a, err := s.EntryOfBranch(ctx, branch)
		if err != nil {
			return nil, err
		}
		if err := who.MayLand(a); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// route is where an entry lands, and the way there if that is one of pull requests.
type route struct{ target, via string }

func routeOf(e merge.Entry) route {
	_, target := pull.OfStage(e.Target)
	return route{target, e.Via}
}

// routesFor returns how a request has each of its entries land.
func (s *Service) routesFor(ctx context.Context, who access.Caller, req Request, entries []merge.Entry) (routes []route, err error) {
	if req.Via != "" && req.Via != s.Config.Merge.Via {
		if err := who.May(access.Own, "choose how work lands"); err != nil {
			return nil, err
		}
	}
	for _, e := range entries {
		r := routeOf(e)
		if req.Via != "" || req.Into != "" {
			into := req.Into
			r.via = s.Config.PullWay(req.Via)
			if r.via != config.ViaPR {
				if r.target, err = s.BaseOf(ctx, r.target); err != nil {
					return nil, err
				}
			}
			if !git.IsRemote(r.target) || req.Via != config.ViaLocal { // else it is the branch that is checked out
				into = cmp.Or(into, r.target)
			}
			if r.target, err = s.Config.NamedTarget(ctx, s.Layout, req.Via, into); err != nil {
				return nil, err
			}
		}
		routes = append(routes, r)
	}
	return routes, nil
}

// prepareRoutes makes the targets that a request names, and looks at their remotes. A route
// by pr gets the branch that it lands on for its target.
func (s *Service) prepareRoutes(ctx context.Context, who access.Caller, req Request, entries []merge.Entry, routes []route) error {
	prepared := map[route]route{}
	for i, e := range entries {
		r := routes[i]
		if _, done := prepared[r]; done || !s.hasBranch(ctx, e.Branch) { // no target is made for a misspelt branch
			continue
		}
		if req.Into != "" {
			if err := s.Follow(ctx, r.target, routeOf(e).target, e.Gate, req.Note); err != nil {
				return err
			}
		}
		target, err := s.PrepareTarget(ctx, who, Destination{Target: r.target, Via: r.via}, req.Note)
		if err != nil {
			return err
		}
		prepared[r] = r
		if r.via == config.ViaPR {
			prepared[r] = route{target: target}
		}
	}
	for i, r := range routes {
		routes[i] = cmp.Or(prepared[r], r)
	}
	return nil
}

// ensureQueued sees that an entry is in the queue for a target. One that already
// is stays untouched, since another merge may be at work on it.
func (s *Service) ensureQueued(ctx context.Context, who access.Caller, e merge.Entry, r route) (merge.Entry, error) {
	if err := s.Checks.CheckAccepted(ctx, e.Request); err != nil {
		return e, err
	}
	if e.ID != 0 && e.Head != "" && routeOf(e) == r {
		return e, nil
	}
	e.Target, e.Via = r.target, r.via
	e.Auto = e.Auto || e.Via != "" // it may have to be gated again before its push
	verified, err := s.VerifyEntry(ctx, e)
	if err != nil {
		return verified.Entry, err
	}
	if e, err = s.Enqueue(ctx, who, verified); err != nil {
		return e, err
	}
	return e, s.Checks.CheckAccepted(ctx, e.Request) // its request may be new
}

// Verified is an entry that git has been asked about, and that Enqueue takes.
type Verified struct {
	merge.Entry
	work Evidence
}

// VerifyEntry checks that an entry has something to land, and only what it may.
func (s *Service) VerifyEntry(ctx context.Context, e merge.Entry) (v Verified, err error) {
	if v.Entry, err = s.Queue.Verify(ctx, e); err != nil {
		return v, err
	}
	v.work, err = s.evidenceFor(ctx, v.Entry)
	return v, err
}

// Enqueue queues an entry. To ask for an agent's branch to land is to say that its
// task is finished, so the done request is filed if the agent has not done that.
func (s *Service) Enqueue(ctx context.Context, who access.Caller, v Verified) (merge.Entry, error) {
	if err := who.May(access.Work, "queue work"); err != nil {
		return merge.Entry{}, err
	}
	e := v.Entry
	err := s.DB.Write(ctx, func(ctx context.Context) (err error) {
		if e.Request, err = s.ensureDoneRequest(ctx, who, v); err != nil {
			return err
		}
		e, err = s.Queue.Enqueue(ctx, e)
		return err
	})
	return e, err
}

// ensureDoneRequest returns the request that landing an entry will answer, or ""
// if it is no open task's work.
func (s *Service) ensureDoneRequest(ctx context.Context, who access.Caller, v Verified) (string, error) {
	a, err := s.Lifecycle.Author(ctx, v.Entry)
	if err != nil || a.Name == "" {
		return "", err
	}
	card, err := s.Board.Card(ctx, a.Task)
	switch {
	case err != nil || card.Status == board.StatusDone:
		return "", err
	case card.Status == board.StatusCancelled:
		return "", fault.New(fault.Invalid, "%s was cancelled", a.Task).Hint("first run: overstory task restore %s --reason TEXT", a.Task)
	case card.HeldBy == a.Name && card.Pending == board.RequestDone:
		return card.Request, nil
	}
	if err := s.Slinger.Retake(ctx, a.Name); err != nil {
		return "", err
	}
	request := v.work.DoneRequest("queued by "+who.Address(), s.Config.Merge.TestFiles)
	submission := lifecycle.Submission{Agent: a.Name, Entry: v.Entry, Request: request}
	if _, err := s.Lifecycle.Submit(ctx, submission); err != nil {
		return "", err
	}
	card, err = s.Board.Card(ctx, a.Task)
	return card.Request, err
}

// notQueued returns the result of an entry that was refused a place in the queue.
func (s *Service) notQueued(ctx context.Context, e merge.Entry, why error) merge.Result {
	outcome := merge.Refused
	e.Status, e.Problem = merge.StatusFailed, why.Error()
	switch fault.CodeOf(why) {
	case merge.CodeBlocked:
		outcome, e.Status = merge.Blocked, merge.StatusPending
	case merge.CodeNoCommits:
		earlier, _ := s.Queue.List(ctx, merge.Filter{Branch: e.Branch}) // without them, the refusal stands
		for _, landed := range earlier {
			if landed.Status == merge.StatusMerged && landed.Head == e.Head && landed.Target == e.Target {
				outcome, e = merge.Unchanged, landed
			}
		}
	}
	return merge.Result{Entry: e, Outcome: outcome}
}
