// Package pulls keeps pull requests in step with the work that is in them. It pushes what has
// passed the gate, brings back what the forge says of it, and sees each to its merge.
//
// Each step can be repeated, and is found to be due by comparing the record with the forge
// and with git. So a process may be killed between any two, and the forge may be down.
package pulls

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/recap"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
	"github.com/overstory-go/overstory/worktree"
)

// Service is the pull requests of one project.
type Service struct {
	Layout layout.Layout
	Config config.Config
	Repo   git.Repo
	Now    func() time.Time

	DB        *sqlite.DB
	Store     pull.Store
	Agents    *agents.Registry
	Board     *board.Store
	Events    *event.Log
	Queue     *merge.Queue
	Trees     *worktree.Manager
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Landing   *landing.Service
	Recaps    *recap.Reader

	// Forge returns the forge of a remote.
	Forge func(ctx context.Context, remote string) (forge.Forge, error)
}

// isWatched reports whether the loop has to look after an open pull. epics are the runs.
func isWatched(p pull.Pull, epics []board.Card) bool {
	return p.Begun() && !p.Resting && !slices.ContainsFunc(epics, func(epic board.Card) bool {
		ours := epic.ID.String() == p.Run || epic.Run.Target == p.Branch && !epic.Run.FollowUp
		return ours && epic.Paused != "" && !epic.Status.Finished()
	})
}

// Poll asks the forges about all open pull requests, does what is due for each, and closes
// the issues of what has landed.
func (s *Service) Poll(ctx context.Context) error {
	return s.sync(ctx, func(pull.Pull) bool { return true })
}

// Flush is Poll for only the pulls that something has happened to here.
func (s *Service) Flush(ctx context.Context) error {
	if w, err := s.Watch(ctx); err != nil || !w.Due() {
		return err
	}
	return s.sync(ctx, func(p pull.Pull) bool { return p.Due > 0 })
}

func (s *Service) sync(ctx context.Context, pick func(pull.Pull) bool) error {
	lock, err := safefile.Acquire(ctx, s.Layout.Lock("forge"))
	if err != nil {
		return err
	}
	defer lock.Release()
	open, err := s.Store.Open(ctx)
	if err != nil {
		return err
	}
	var failures []error
	byBase := map[string][]pull.Pull{}
	for _, p := range open {
		if p.Begun() && pick(p) {
			byBase[p.Base] = append(byBase[p.Base], p)
		}
	}
	for base, pulls := range byBase {
		failures = append(failures, s.syncBase(ctx, base, pulls))
	}
	return errors.Join(append(failures, s.closeIssues(ctx))...)
}

// look is one pass over the pulls of a base.
type look struct {
	*Service
	forge      forge.Forge
	base, name string // the base as a target, and as the forge calls it
	tip        string
	seen       map[int]forge.Pull
	probed     bool // the forge has been asked whether it is down
}

func (s *Service) syncBase(ctx context.Context, base string, pulls []pull.Pull) error {
	l := &look{Service: s, base: base}
	if err := l.begin(ctx, pulls); err != nil {
		return s.noteProblem(ctx, cmp.Or(l.outageBehind(ctx, err), err), pulls...)
	}
	var failures []error
	for i, p := range pulls {
		err := l.tend(ctx, p)
		if outage := l.outageBehind(ctx, err); outage != nil {
			return s.noteProblem(ctx, outage, pulls[i:]...)
		}
		failures = append(failures, s.noteProblem(ctx, err, p))
	}
	if s.Config.Forge.Merge == config.MergeAuto {
		failures = append(failures, l.mergeNext(ctx))
	}
	return errors.Join(failures...)
}

// begin asks the forge about all of the pulls at once, and fetches the base if that has moved.
func (l *look) begin(ctx context.Context, pulls []pull.Pull) error {
	remote, name, err := l.Repo.SplitRemote(ctx, l.base)
	if err != nil {
		return err
	}
	if l.forge, err = l.Forge(ctx, remote); err != nil {
		return err
	}
	var numbers []int
	for _, p := range pulls {
		if p.Number != 0 {
			numbers = append(numbers, p.Number)
		}
	}
	var seen []forge.Pull
	if len(numbers) > 0 {
		if seen, err = l.forge.Pulls(ctx, numbers...); err != nil {
			return err
		}
	}
	l.name, l.seen = name, map[int]forge.Pull{}
	l.tip, _ = l.Repo.Resolve(ctx, git.Branch(l.base)) // then it is fetched
	current := len(seen) > 0
	for _, p := range seen {
		l.seen[p.Number], current = p, current && p.State != forge.Merged && p.BaseTip == l.tip
	}
	if current {
		return nil
	}
	return l.fetchBase(ctx)
}

func (l *look) fetchBase(ctx context.Context) (err error) {
	if err := l.Repo.Fetch(ctx, l.base); err != nil {
		return err
	}
	l.tip, err = l.Repo.Resolve(ctx, git.Branch(l.base))
	return err
}

// tend does what is due for one pull.
func (l *look) tend(ctx context.Context, p pull.Pull) (err error) {
	if p, err = l.reread(ctx, p); err != nil {
		return err
	}
	t, err := l.taskOf(ctx, p)
	if err != nil {
		return err
	}
	if over, err := l.end(ctx, p, t); over || err != nil {
		return err
	}
	epics, err := l.Board.Runs(ctx)
	if err != nil {
		return err
	}
	due := p.Due
	p.Resting = t.parked
	if isWatched(p, epics) {
		for _, step := range []func(context.Context, pull.Pull, task) (pull.Pull, error){l.publish, l.describe, l.listen, l.answer, l.followUp, l.followBase} {
			if p, err = step(ctx, p, t); err != nil || !p.Open() {
				return err
			}
		}
	} else if !t.parked {
		return nil // what is due stays so until its run goes on
	}
	_, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) {
		p.Due = max(p.Due-due, 0)
		if p.Due == 0 {
			p.Resting = t.parked
		}
	})
	return err
}

// reread returns a pull as it is now. An update of it that has been withdrawn is forgotten.
func (l *look) reread(ctx context.Context, p pull.Pull) (_ pull.Pull, err error) {
	if p, err = l.Store.Get(ctx, p.ID); err != nil || p.Updating == "" {
		return p, err
	}
	err = l.DB.Write(ctx, func(ctx context.Context) error {
		open, err := l.Queue.List(ctx, merge.Filter{Open: true, Branch: p.Lane()})
		if err != nil {
			return err
		}
		p, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) {
			if len(open) == 0 {
				p.Updating, p.Compared = "", ""
			}
		})
		return err
	})
	return p, err
}

// task is where the work of a pull stands here. It has no card if the pull is shared, or
// is of a person's own branch.
type task struct {
	card   board.Card
	parked bool
	waits  bool // for the forge, and for nothing here
}

func (s *Service) taskOf(ctx context.Context, p pull.Pull) (t task, err error) {
	if p.Task != "" {
		if t.card, _, err = fault.Found(s.Board.Card(ctx, p.Task)); err != nil {
			return t, err
		}
	}
	lane := p.Lane()
	if t.card.Lane != nil {
		lane = t.card.Lane.Branch
	}
	queued, err := s.Queue.List(ctx, merge.Filter{Open: true, Branch: lane})
	t.parked = t.card.ID != 0 && t.card.HeldBy == ""
	t.waits = len(queued) == 0 && (t.card.ID == 0 || t.card.Pending == board.RequestDone)
	return t, err
}

// isOutage reports whether an error is the forge's, and is likely to pass by itself.
func isOutage(err error) bool {
	return fault.CodeOf(err) == forge.Down || fault.CodeOf(err) == forge.RateLimited
}

// outageBehind returns the outage that a failure comes from, if any other pull would meet it
// too. The forge is asked, since git does not tell an outage from a refusal, and a forge may
// fail for one request alone.
func (l *look) outageBehind(ctx context.Context, failure error) error {
	code := fault.CodeOf(failure)
	if code == forge.RateLimited {
		return failure
	}
	if failure == nil || code != "" && code != forge.Down || l.forge == nil || l.probed {
		return nil
	}
	l.probed = true
	if _, err := l.forge.Repository(ctx); isOutage(err) {
		return err
	}
	return nil
}

// noteProblem records how a look at pulls has ended, and returns its error.
func (s *Service) noteProblem(ctx context.Context, problem error, pulls ...pull.Pull) error {
	if ctx.Err() != nil || fault.Retryable(problem) {
		return problem
	}
	for _, p := range pulls {
		if problem == nil && p.Problem.Why == "" {
			continue
		}
		if _, err := s.Store.Update(ctx, p.ID, func(p *pull.Pull) {
			since := cmp.Or(p.Problem.Since, s.Now())
			p.Problem = pull.Problem{}
			if problem != nil {
				p.Problem = pull.Problem{Why: problem.Error(), Since: since, Outage: isOutage(problem)}
			}
		}); err != nil {
			return errors.Join(problem, err)
		}
	}
	return problem
}

// log adds an event about a pull.
func (s *Service) log(ctx context.Context, p pull.Pull, kind event.Kind, text string) error {
	e := event.Event{Kind: kind, Task: p.Task, Run: p.Run, Text: text}
	if kind == event.Warning {
		e.Level = event.Warn
	}
	if p.Shared {
		epics, err := s.runsOf(ctx, p)
		if err != nil {
			return err
		}
		if len(epics) > 0 {
			e.Run = epics[len(epics)-1].ID.String()
		}
	}
	return s.Events.Add(ctx, e)
}

// runsOf returns the runs that land on a shared pull's branch, but for its follow-ups.
func (s *Service) runsOf(ctx context.Context, p pull.Pull) ([]board.Card, error) {
	epics, err := s.Board.Runs(ctx)
	return slices.DeleteFunc(epics, func(epic board.Card) bool { return epic.Run.Target != p.Branch || epic.Run.FollowUp }), err
}

// lastEntry returns the entry that was last gated for a pull, or that last landed on a
// shared one's branch. Its ID is 0 if there is none.
func (s *Service) lastEntry(ctx context.Context, p pull.Pull) (last merge.Entry, err error) {
	target, filter := p.Stage(), merge.Filter{Branch: p.Source}
	if p.Shared {
		target = p.Branch
	}
	entries, err := s.Queue.List(ctx, filter)
	for _, e := range entries {
		if e.Target == target && e.Status == merge.StatusMerged {
			last = e
		}
	}
	return last, err
}
