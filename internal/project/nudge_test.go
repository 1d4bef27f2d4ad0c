package project

import (
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/mail"
)

func TestMailThatStaysUnreadNeedsAPerson(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		agent agents.Agent
		age   time.Duration
		want  bool
	}{
		{agents.Agent{Phase: agents.Idle}, time.Minute, true},
		{agents.Agent{Phase: agents.Busy}, time.Minute, true},
		{agents.Agent{Phase: agents.Idle}, time.Second, false},
		{agents.Agent{Phase: agents.Idle, PhaseAt: now}, time.Minute, false},
		{agents.Agent{Phase: agents.Busy, Detail: "Bash go test"}, time.Minute, false},
		{agents.Agent{Phase: agents.Busy, Command: "make"}, time.Minute, false},
		{agents.Agent{Phase: agents.Stopped}, time.Minute, false},
	} {
		c.agent.Name = "b1"
		s := Snapshot{At: now, Agents: []agents.Agent{c.agent}, inboxes: map[string]mail.Inbox{"b1": {Count: 1, Oldest: now.Add(-c.age)}}}
		if needs := s.needs(); (len(needs) == 1 && needs[0].Kind == NeedDelivery) != c.want {
			t.Errorf("%s with mail of %s ago: %v", c.agent.Phase, c.age, needs)
		}
	}
}
