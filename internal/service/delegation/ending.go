package delegation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// This file ends delegates before they have finished, and forgets those that are over.

// Cancel stops a task's agent and cancels its card. Its work is kept.
func (s *Service) Cancel(ctx context.Context, who access.Caller, lead, ref, reason string) (Outcome, error) {
	d, err := s.findDelegate(ctx, lead, ref, "")
	if err != nil {
		return Outcome{}, err
	}
	if d.lead != lead && ref != d.task && ref != d.agent { // each lead picks its own names
		return Outcome{}, fault.New(fault.NotFound, "this session has no task called %q", ref).Hint("to stop that of another, give its id, %s", d.task)
	}
	if who.Name() == d.lead { // which may be a delegate, with no other right over agents
		who = access.Program()
	}
	if err := s.dismiss(ctx, who, d, cmp.Or(reason, "cancelled by "+lead)); err != nil {
		return Outcome{}, err
	}
	return s.outcome(ctx, d)
}

// dismiss ends a delegate that has not finished, and those that it has started. Its
// worktree stays if it holds work.
func (s *Service) dismiss(ctx context.Context, who access.Caller, d delegate, why string) error {
	if err := who.May(access.Manage, "cancel "+d.name); err != nil {
		return err
	}
	if _, err := s.DB.Exec(ctx, `UPDATE delegates SET queued = 'null' WHERE agent = ? AND queued != 'null'`, d.agent); err != nil {
		return err
	}
	a, known, err := fault.Found(s.Team.Directed(ctx, who, d.agent, "cancel"))
	if err != nil || a.Done {
		return err
	}
	if known {
		if a, err = s.Team.End(ctx, a, agents.Stopped, why); err != nil || a.Done { // it may just have finished
			return err
		}
	}
	started, err := s.delegates(ctx, `lead = ?`, d.agent)
	for _, other := range started {
		err = errors.Join(err, s.dismiss(ctx, access.Program(), other, why))
	}
	if err != nil {
		return err
	}
	// Nothing of it is queued, and its lead needs no telling.
	if err := s.Board.CancelUnfinished(ctx, d.task, why); err != nil && fault.CodeOf(err) != fault.NotFound {
		return err
	}
	if known && !a.Cleared && !team.HasWorked(ctx, a) {
		if err := s.Team.Discard(ctx, a); err != nil {
			return err
		}
	}
	return s.Lifecycle.CloseGroups(ctx)
}

// sessionEnded is why the tasks of a session that has ended are dismissed.
const sessionEnded = "its session has ended"

// EndSession has the loop dismiss what a session of the person's has started, unless that was to
// outlive it. It does not wait, since a CLI that exits gives its hooks little time.
func (s *Service) EndSession(ctx context.Context, who access.Caller, conversation string) error {
	if err := who.May(access.Own, "end a session"); err != nil {
		return err
	}
	return s.DB.Write(ctx, func(ctx context.Context) error {
		started, err := s.delegates(ctx, `lead = ? AND NOT outlives`, who.LeadAddress(conversation))
		if err != nil {
			return err
		}
		for _, d := range started {
			a, card, err := s.recordsOf(ctx, d)
			if err != nil {
				return err
			}
			if a.Done || card.ID == 0 || card.Status.Finished() {
				continue
			}
			s.Lifecycle.NeedLoop(ctx)
			if _, err := s.DB.Exec(ctx, `UPDATE delegates SET deadline = ?, why = ? WHERE agent = ?`, sqlite.Time(new(s.Now())), sessionEnded, d.agent); err != nil {
				return err
			}
		}
		return nil
	})
}

// forgetOld forgets the tasks that have been over for longer than task.ttl_ms. What it cannot
// clear away is logged and tried the next time, since the caller came for something else.
func (s *Service) forgetOld(ctx context.Context, limits omo.Task) {
	if limits.TTLMs > 0 {
		s.Lifecycle.Events.AddFailure(ctx, "the forgetting of old tasks", s.forgetOlder(ctx, time.Duration(limits.TTLMs)*time.Millisecond))
	}
}

// forgetOlder removes the worktrees and the rows of the tasks that have been over for longer than
// ttl. Work that has not landed is saved to a ref, and the cards stay.
func (s *Service) forgetOlder(ctx context.Context, ttl time.Duration) error {
	all, err := s.delegates(ctx, `true`)
	if err != nil {
		return err
	}
	present := map[string]agents.Agent{}
	inUse := map[string]bool{} // by task, or by team, which goes whole
	for _, d := range all {
		a, card, err := s.recordsOf(ctx, d)
		if err != nil {
			return err
		}
		old := card.ID == 0 || card.Status.Finished() && s.Now().Sub(card.MovedAt) > ttl
		if !old || a.Running() {
			inUse[cmp.Or(d.team, d.task)] = true
		} else if a.Task == d.task && !a.Cleared {
			present[d.task] = a
		}
	}
	for _, d := range all {
		if inUse[cmp.Or(d.team, d.task)] {
			continue
		}
		var failure error
		if a, ok := present[d.task]; ok {
			failure = s.Team.Discard(ctx, a)
		}
		if failure == nil {
			_, failure = s.DB.Exec(ctx, `DELETE FROM delegates WHERE agent = ?`, d.agent)
		}
		err = errors.Join(err, failure)
	}
	return err
}
