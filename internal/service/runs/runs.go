// Package runs is the life of a run: a plan or an epic is checked and approved, its
// tasks are started, and it is paused and wound up. Package loop
// decides when.
package runs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/compat/legacy"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/internal/service/relocate"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// Service is the runs of one project.
type Service struct {
	Layout layout.Layout
	Config config.Config
	Repo   git.Repo
	Now    func() time.Time

	DB        *sqlite.DB
	Agents    *agents.Registry
	Board     *board.Store
	Events    *event.Log
	History   legacy.History
	Queue     *merge.Queue
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Budget    *budget.Service
	Relocate  *relocate.Service
	Team      *team.Service
	Progress  *progress.Reader
	Landing   *landing.Service
	Pulls     *pulls.Service

	// HaltLoop returns once the loop has ended.
	HaltLoop func(context.Context) error
	// CloseSites ends the tmux server, and waits for the hub to go.
	CloseSites func(context.Context)

	attended attendance
}

// StartTask starts an agent on a ready task of a run. A model goes on from what an
// earlier attempt left, in that conversation if it can; a command starts afresh.
// standIn, unless it is "", is the runtime to use in place of the task's own.
func (s *Service) StartTask(ctx context.Context, epic, card board.Card, standIn string) error {
	if err := s.Board.CanStart(ctx, card.ID.String()); err != nil {
		return err // before anything of an earlier attempt is touched
	}
	manager, err := s.managerOf(ctx, epic)
	if err != nil {
		return err
	}
	run, job := epic.Run, card.Job
	req := sling.Request{
		Task: card.TaskID(), Run: epic.ID.String(), Files: card.Paths, Target: run.Target, Parent: manager,
		Role: cmp.Or(job.Role, agents.Builder), Command: job.Command, Yolo: run.Mode == board.ModeYolo,
		Runtime: cmp.Or(job.Runtime, run.Runtime), Model: cmp.Or(job.Model, run.Model), On: cmp.Or(run.On, site.Here),
		Reasoning: cmp.Or(job.Reasoning, run.Reasoning), ContextSize: run.ContextSize,
	}
	if standIn != "" {
		req.Runtime, req.Model, req.DefaultModel = standIn, "", true
	}
	earlier, tried, err := fault.Found(s.Agents.Get(ctx, card.WorkedBy))
	if err != nil {
		return err
	}
	if tried && earlier.Task == req.Task && !earlier.Cleared {
		if job.Command == "" && !earlier.ReadOnly && earlier.Landed == "" && earlier.Target == run.Target {
			req.Takeover = earlier.Name
		} else if err := s.Team.Discard(ctx, earlier); err != nil {
			return err
		}
	}
	if continued, err := s.continueParked(ctx, earlier, card, req); continued || err != nil {
		return err
	}

	_, err = s.Team.StartNumbered(ctx, req, fmt.Sprintf("%s-%d", req.Role, card.ID))
	switch code := fault.CodeOf(err); {
	case code == sling.CodeRunSpent:
		return s.pauseSpent(ctx, req.Run, err)
	case code == fault.Limit && !fault.Retryable(err):
		return s.parkUnstartable(ctx, agents.Agent{Task: req.Task, Run: req.Run, Parent: manager}, err)
	}
	return err
}

// parkUnstartable parks a task that is too large ever to start. The rest of its
// run is not at fault, and goes on.
func (s *Service) parkUnstartable(ctx context.Context, unborn agents.Agent, cause error) error {
	why := "it cannot be started: " + cause.Error()
	return s.DB.Write(ctx, func(ctx context.Context) error {
		if _, err := s.Board.Park(ctx, board.Program(), unborn.Task, why); err != nil {
			return err
		}
		if err := s.Lifecycle.Log(ctx, unborn, event.Event{Kind: event.Parked, Level: event.Error, Text: why}); err != nil {
			return err
		}
		return s.Lifecycle.TellSuperior(ctx, unborn, mail.Draft{Type: mail.Error, Priority: mail.High, Subject: text.Summary("Failed: " + unborn.Task + ": " + why), Body: why})
	})
}

// pauseSpent pauses a run that has started all the agents that it may, once those
// have landed what they can.
func (s *Service) pauseSpent(ctx context.Context, run string, refusal error) error {
	return s.DB.Write(ctx, func(ctx context.Context) error {
		r, err := s.Progress.Report(ctx, run)
		if err != nil {
			return err
		}
		if r.Count(progress.Working, progress.Review, progress.Landing) > 0 {
			return fault.New(fault.Limit, "%v", refusal).ForNow()
		}
		_, err = s.Board.PauseRun(ctx, run, refusal.Error())
		return err
	})
}
