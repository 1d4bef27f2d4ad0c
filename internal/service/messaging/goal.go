package messaging

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/mail"
)

// GiveGoal sends a coordinator a goal. The owner's stays in its assignment and its
// checkpoint until it reports a result.
func (s *Service) GiveGoal(ctx context.Context, who access.Caller, name, goal string) error {
	if who.Has(access.Own) {
		a, err := s.State.Record(ctx, name, agentstate.GoalGiven{Text: goal})
		if err != nil {
			return err
		}
		if err := rebrief(ctx, s.Team, a); err != nil {
			return err
		}
	}
	_, err := s.Send(ctx, who, mail.Draft{To: name, Subject: "Your goal", Body: goal, Priority: mail.High})
	return err
}

// prepareResult has a result for the owner mark its sender's oldest open goal as reached.
// The last one is not while its sender has work under way.
func (p *Protocol) prepareResult(ctx context.Context, m message) (effect, error) {
	if err := p.checkResult(ctx, m); err != nil {
		return nil, err
	}
	a, _, err := fault.Found(p.Agents.Get(ctx, m.From))
	open := a.OpenGoals()
	if len(open) == 0 || m.To != mail.Owner {
		return nil, err
	}
	if len(open) == 1 {
		if err := p.Lifecycle.CheckWorkersDone(ctx, a); fault.CodeOf(err) == lifecycle.CodeGroupOpen {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context) error {
		a, err := p.Lifecycle.State.Record(ctx, a.Name, agentstate.GoalReached{Result: text.Summary(m.Subject)})
		if err != nil {
			return err
		}
		return rebrief(ctx, p.Team, a)
	}, nil
}

// rebrief puts an agent's goals into its assignment and its checkpoint.
func rebrief(ctx context.Context, t *team.Service, a agents.Agent) error {
	if err := t.Slinger.Rebrief(ctx, a); err != nil {
		return err
	}
	return t.Checkpoints.NoteProgress(ctx, a, "")
}
