package messaging

import (
	"context"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/mail"
)

// TopRung is where the watchdog's ladder ends: one silence after the last nudge.
const TopRung = MaxNudges + 1

// ladder is what is sent on each rung.
var ladder = [TopRung + 1]struct {
	nudge, alarm, severity string
	priority               mail.Priority
}{
	1: {nudge: "You have been silent for a while. Carry on, or say what is in your way."},
	2: {nudge: "You are still silent. If something blocks you, ask your parent by mail."},
	3: {"This is the last nudge, and your parent is being told.", "Worker unresponsive: ", mail.SeverityWarning, mail.High},
	4: {"", "Worker failure: ", mail.SeverityError, mail.Urgent},
}

// SetRung puts an agent on a rung of the watchdog's ladder, and sends what is due
// there. It does nothing if the agent has stirred since it was seen.
func (s *Service) SetRung(ctx context.Context, seen agents.Agent, rung int) error {
	return s.DB.Write(ctx, func(ctx context.Context) error {
		a, err := s.Agents.Get(ctx, seen.Name)
		if err != nil || a.Nudges != seen.Nudges || a.ActiveAt.After(seen.ActiveAt) {
			return err
		}
		a, applied, err := s.State.Offer(ctx, a.Name, agentstate.DecidedOn(seen, agentstate.Nudged{Rung: rung, ActiveAt: seen.ActiveAt}))
		if !applied || rung <= seen.Nudges {
			return err
		}
		if body := ladder[rung].nudge; body != "" {
			if err := s.Outbox.Post(ctx, nudgeOf(a, mail.Program, body)); err != nil {
				return err
			}
			if err := s.logNudge(ctx, a, mail.Program); err != nil {
				return err
			}
		}
		if ladder[rung].alarm == "" {
			return nil
		}
		return s.raiseAlarm(ctx, a)
	})
}

// raiseAlarm escalates a silent agent. That is done for a run's agents too, since
// the run would only show it as working.
func (s *Service) raiseAlarm(ctx context.Context, a agents.Agent) error {
	to, err := s.Lifecycle.Superior(ctx, a)
	if err != nil {
		return err
	}
	step := ladder[a.Nudges]
	facts := fmt.Sprintf("%s has made no progress after %d nudges, and was last active %s ago.",
		a.Name, MaxNudges, s.Now().Sub(a.ActiveAt).Round(time.Second))
	return s.Outbox.Post(ctx, mail.Draft{
		To: to, Type: mail.Escalation, Priority: step.priority, Subject: step.alarm + a.Name,
		Body: facts + fmt.Sprintf(" It is still running. Look with: overstory inspect %[1]s\n"+
			"To replace it: overstory sling --takeover %[1]s --name NAME", a.Name),
		Payload: mail.Payload{Severity: step.severity, TaskID: a.Task, AgentName: a.Name, Context: facts}.JSON(),
	})
}
