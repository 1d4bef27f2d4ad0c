// Package loop keeps a project moving. Each pass reads the Facts, has the pure
// Decide turn them into Actions, and carries those out. It calls no model.
//
// A project has one loop at a time, held by a file lock. Nothing in its Memory has
// to survive, so any process can take over from one that was killed.
package loop

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/service/issues"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/liveplan"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/notify"
	"github.com/overstory-go/overstory/internal/service/outages"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/internal/service/relocate"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/scopes"
	"github.com/overstory-go/overstory/internal/service/session"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/looplock"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// tick is how often the loop looks without being told to. Only what no process
// reports waits for it, such as a pane that was killed.
const tick = time.Second

// restingTick takes its place while every agent waits to be spoken to, as a team
// may all night.
const restingTick = 5 * tick

// ticksBetweenNotices is how many resting ticks go by between looks for notices, which cost
// more than the rest of a pass. While nothing is recorded, only time brings new ones.
const ticksBetweenNotices = 3

// Service is the loop of one project, under one configuration.
type Service struct {
	Layout layout.Layout
	Config config.Config
	Repo   git.Repo
	Now    func() time.Time

	Agents     *agents.Registry
	Board      *board.Store
	Events     *event.Log
	Queue      *merge.Queue
	Slinger    *sling.Slinger
	Lifecycle  *lifecycle.Lifecycle
	Budget     *budget.Service
	Relocate   *relocate.Service
	Team       *team.Service
	Upkeep     *team.Upkeep
	Landing    *landing.Service
	Pulls      *pulls.Service
	Issues     *issues.Service
	Messaging  *messaging.Service
	Runs       *runs.Service
	Scopes     *scopes.Service
	LivePlans  *liveplan.Service
	Delegation *delegation.Service
	Sessions   *session.Service
	Outages    *outages.Service
	Status     *status.View
	Progress   *progress.Reader
	Notifier   *notify.Notifier

	// Changes returns a channel that receives when the project may have changed.
	Changes    func(context.Context) <-chan struct{}
	EnsureLoop func() error
	EnsureHub  func(context.Context) error
	// LacksToken reports whether work goes to a remote, and this process has no token for that.
	LacksToken func() bool
	// Reopen returns the loop under the configuration as it is now, and what closes
	// that. It returns nil if the configuration has not changed.
	Reopen func(context.Context) (*Service, io.Closer, error)
}

// Watch is the project's loop until nothing is left to watch. It returns at once if
// there is one already.
func (s *Service) Watch(ctx context.Context) error {
	defer looplock.Of(s.Layout).Promise()()
	for {
		lock, err := looplock.Of(s.Layout).TryTake()
		if lock == nil {
			return err
		}
		err = NewRunner(s).run(ctx, true)
		lock.Release()
		if errors.Is(err, errHalted) || ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		// Whoever brought work while we held the lock started no loop for it.
		if f, err := s.readStores(ctx); err != nil || !f.hasWork() || s.yields(f) {
			return err
		}
	}
}

// Begin calls approve, which begins a run, and returns the id of the last event before
// that: a loop in another process takes the run up at once. Run or Leave must follow.
func (s *Service) Begin(ctx context.Context, approve func() error) (seen int64, err error) {
	defer looplock.Of(s.Layout).Promise()()
	if seen, err = s.Events.Last(ctx); err != nil {
		return 0, err
	}
	return seen, approve()
}

// Leave gives up the runs that this process attends without stopping them, and sees
// that a loop goes on with them in the background.
func (s *Service) Leave(ctx context.Context) error {
	defer looplock.Of(s.Layout).Promise()()
	s.Runs.Leave()
	return s.handOver(ctx)
}

// ErrLeft, as the cause with which Run's context ends, has Run leave the run to the
// background and not stop it. Run then returns it.
var ErrLeft = errors.New("the run was left to the background")

// Run sees an approved epic through, until it is over or ctx ends, and returns how
// it stands then. Meanwhile this process is the project's loop, or follows the one
// that is and takes over if that goes.
//
// show is called with each look, and with the run's events since the last, or at
// first with those after seen.
func (s *Service) Run(ctx context.Context, epic string, seen int64, show func(progress.Report, []event.Event)) (progress.Report, error) {
	defer looplock.Of(s.Layout).Promise()()
	look := func(ctx context.Context, r progress.Report) error {
		events, err := s.Events.List(ctx, event.Filter{After: seen})
		if len(events) > 0 {
			seen = events[len(events)-1].ID
		}
		show(r, slices.DeleteFunc(events, func(e event.Event) bool {
			return e.Run != epic && e.Kind != event.Failure && e.Kind != event.Budget && e.Kind != event.Recovered
		}))
		return err
	}

	leading, resign := context.WithCancel(ctx)
	led := make(chan error, 1)
	go func() {
		defer resign() // with the loop halted or broken, there is nothing to wait for
		led <- s.lead(leading)
	}()
	over, followErr := s.follow(leading, epic, look)
	resign()
	leadErr := <-led
	if gone := s.Relocate.CheckStillThere(); gone != nil {
		return progress.Report{}, gone
	}

	left, watching := errors.Is(context.Cause(ctx), ErrLeft), ctx
	ctx = context.WithoutCancel(ctx)
	if r, _ := s.Progress.Report(ctx, epic); left && !r.Over() {
		return r, cmp.Or(s.Leave(ctx), ErrLeft)
	}

	windUp := s.Runs.WindUp
	if over && leadErr == nil && watching.Err() == nil {
		windUp = s.Runs.WindUpIfOver
	}
	r, windUpErr := windUp(ctx, epic)
	if errors.Is(windUpErr, runs.ErrGoesOn) {
		return s.Run(watching, epic, seen, show)
	}

	// Each of these is due whatever has failed before it.
	notifyErr := s.Notifier.Notify(ctx)
	lookErr := look(ctx, r)
	handOverErr := s.handOver(ctx)
	return r, errors.Join(followErr, leadErr, windUpErr, notifyErr, lookErr, handOverErr)
}

// lead is the loop whenever nobody else is, until ctx ends or it is halted.
func (s *Service) lead(ctx context.Context) error {
	looplock.Of(s.Layout).Wake()
	lock, err := looplock.Of(s.Layout).Take(ctx)
	if err == nil {
		defer lock.Release()
		err = NewRunner(s).run(ctx, false)
	}
	if ctx.Err() != nil || errors.Is(err, errHalted) {
		return nil
	}
	return err
}

// follow looks at a run after every change, until it is over or ctx ends.
func (s *Service) follow(ctx context.Context, epic string, look func(context.Context, progress.Report) error) (over bool, err error) {
	for range s.Status.Looks(ctx, tick) {
		r, err := s.Progress.Report(ctx, epic)
		if err == nil {
			_, err = s.Runs.Attend(r.Epic.ID) // whoever did may have been killed
		}
		if err == nil {
			err = look(ctx, r)
		}
		if ctx.Err() != nil {
			return false, nil
		}
		if err != nil || r.Over() {
			return err == nil, err
		}
	}
	return false, nil
}

// handOver leaves a loop behind if others still need one.
func (s *Service) handOver(ctx context.Context) error {
	if f, err := s.readStores(ctx); err != nil || !f.hasWork() {
		return err
	}
	return s.EnsureLoop()
}
