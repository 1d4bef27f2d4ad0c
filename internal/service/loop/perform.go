package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/service/outages"
	"github.com/overstory-go/overstory/merge"
)

// perform carries out an action. landable returns the entries that may land at the
// moment when it is called.
func (s *Service) perform(ctx context.Context, action Action, landable func() []int64) (err error) {
	switch a := action.(type) {
	case Start:
		if a.Doubted != "" {
			err = s.Outages.CheckUsable(ctx, a.Doubted)
		}
		if err == nil {
			err = s.Runs.StartTask(ctx, a.Epic, a.Card, a.StandIn)
		}
	case CountStart:
		_, err = s.Board.CountStart(ctx, a.Epic.String(), a.Failure)
	case Unstick:
		err = s.Runs.Unstick(ctx, a.Run)
	case Tick:
		err = s.Lifecycle.Plans.Tick(ctx, a.Epic)
	case Finish:
		err = s.Runs.FinishUnattended(ctx, a.Epic)
	case Land:
		_, err = s.Landing.Land(ctx, picker(a.Entries, landable))
	case Try:
		_, err = s.Landing.Try(ctx, a.Entry)

	case Remind:
		err = s.remind(ctx, a.Agent, a.Work)
	case Retire:
		if !s.Issues.ClosedBy(ctx, a.Agent) {
			err = s.Upkeep.Retire(ctx, a.Agent)
		}
	case CarryOn:
		err = s.Outages.CarryOn(ctx, a.Agent)
	case FailOver:
		err = s.Outages.FailOver(ctx, a.Agent, a.Runtime)
	case Expire:
		err = s.Upkeep.Expire(ctx, a.Agent)
	case Audit:
		err = errors.Join(s.Upkeep.Audit(ctx, a.Agent), s.Sessions.NoticeFailure(ctx, a.Agent)) // neither depends on the other
	case EndSuspended:
		_, err = s.Slinger.Stop(ctx, a.Agent.Name, a.Phase, a.Agent.Detail)
	case Unsuspend:
		_, err = s.Team.Relaunch(ctx, a.Agent)
	case Discard:
		err = s.Team.Discard(ctx, a.Agent)
	case TendDelegate:
		err = s.Delegation.Do(ctx, a.Chore)
	case SetRung:
		err = s.Messaging.SetRung(ctx, a.Agent, a.Rung)
	case GrantFiles:
		err = s.Scopes.Settle(ctx, a.Request)
	case MoveToTip:
		err = s.Upkeep.MoveTo(ctx, a.Agent, a.Tip)
	case Wake:
		err = s.Upkeep.Wake(ctx, a.Agent)
		if fault.Refused(err) && fault.CodeOf(err) == fault.Unavailable { // there was no safe way in, which status shows
			err = fault.New(fault.Unavailable, "%w", err).ForNow()
		}

	case DiscountClockJump:
		err = s.Upkeep.DiscountClockJump(ctx, a.From, a.To)
	case EndOutage:
		err = s.Outages.End(ctx, a.Outage, a.Answered)
	case EnsureHub:
		err = s.EnsureHub(ctx)
	case SyncTracker:
		if a.Pull {
			err = s.Issues.Pull(ctx)
		}
		err = errors.Join(err, s.Issues.Push(ctx))
	case SyncForge:
		if a.Poll {
			return s.Pulls.Poll(ctx)
		}
		err = s.Pulls.Flush(ctx)
	case Return:
		err = s.Pulls.Return(ctx, a.Pull, a.Agent)
	case Notify:
		err = s.Notifier.Notify(ctx)
	default:
		err = fmt.Errorf("there is no way to perform a %T", action)
	}
	return err
}

// remind has an agent go on with its task. One whose CLI could not start again, as when
// that is logged out, waits for it at no cost.
func (s *Service) remind(ctx context.Context, a agents.Agent, work string) error {
	if s.Issues.ClosedBy(ctx, a) {
		return nil
	}
	if !a.Running() && !a.Remote() && a.Command == "" {
		if err := s.Outages.CheckUsable(ctx, outages.ProviderOf(a)); err != nil {
			return err
		}
	}
	return s.Upkeep.Remind(ctx, a, work)
}

// picker returns the choice of a landing that was begun for its own entries. It
// takes along all that is landable when its turn comes, so that what finished during
// one gate shares the next. It does so only while one of its own is landable, or in
// a long run no landing would end.
func picker(own []int64, landable func() []int64) func(merge.Entry) bool {
	taken := map[int64]bool{}
	return func(e merge.Entry) bool {
		now := landable()
		mayLand := func(id int64) bool { return slices.Contains(now, id) }
		taken[e.ID] = mayLand(e.ID) && (taken[e.ID] || slices.ContainsFunc(own, mayLand))
		return taken[e.ID]
	}
}
