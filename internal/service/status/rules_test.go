package status

import (
	"errors"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

func TestWhatNeedsThePerson(t *testing.T) {
	now := time.Now()
	one := func(a agents.Agent) []agents.Agent {
		a.Name = "b1"
		return []agents.Agent{a}
	}
	unread := func(a agents.Agent, age time.Duration) Snapshot {
		return Snapshot{Agents: one(a), inboxes: map[string]mail.Inbox{"b1": {Count: 1, Oldest: now.Add(-age)}}}
	}
	boss, idleBoss := agents.Agent{Name: "boss", Phase: agents.Busy}, agents.Agent{Name: "boss", Phase: agents.Idle}
	held := []board.Card{{ID: 2, HeldBy: "b1"}}
	finished := []board.Card{{ID: 2, HeldBy: "b1", Pending: board.RequestDone, Request: "r-1", Lane: &board.Lane{}}}
	question := []mail.Message{{From: "b1", To: "boss", Type: mail.Question}}
	parked := []board.Card{{ID: 2, WorkedBy: "b1", Parked: "why"}}
	queued := merge.Entry{Agent: "b1", Request: "r-1", Status: merge.StatusPending}
	automatic, blocked := queued, queued
	automatic.Auto, blocked.Problem = true, "a file is in the way"

	for name, c := range map[string]struct {
		snapshot Snapshot
		want     NeedKind
	}{
		"mail that an idle agent leaves":   {unread(agents.Agent{Phase: agents.Idle}, time.Minute), NeedDelivery},
		"mail that a busy one leaves":      {unread(agents.Agent{Phase: agents.Busy}, time.Minute), NeedDelivery},
		"fresh mail":                       {unread(agents.Agent{Phase: agents.Idle}, time.Second), ""},
		"mail for one that has just ended": {unread(agents.Agent{Phase: agents.Idle, PhaseAt: now}, time.Minute), ""},
		"mail during a tool call":          {unread(agents.Agent{Phase: agents.Busy, Detail: "Bash go test"}, time.Minute), ""},
		"mail for a command":               {unread(agents.Agent{Phase: agents.Busy, Command: "make"}, time.Minute), ""},
		"mail for one that is stopped":     {unread(agents.Agent{Phase: agents.Stopped}, time.Minute), ""},
		"a dialog":                         {unread(agents.Agent{Phase: agents.Permission}, time.Minute), NeedPermission},

		"a question to one who runs": {Snapshot{Agents: []agents.Agent{boss}, unanswered: question}, ""},
		"a question to nobody":       {Snapshot{unanswered: question}, NeedQuestion},
		"a death":                    {Snapshot{Agents: one(agents.Agent{Phase: agents.Dead}), held: held}, NeedDead},
		"a death under a parent":     {Snapshot{Agents: append(one(agents.Agent{Phase: agents.Dead, Parent: "boss"}), boss), held: held}, ""},
		"who has let it be":          {Snapshot{Agents: append(one(agents.Agent{Phase: agents.Dead, Parent: "boss"}), idleBoss), held: held}, NeedStalled},
		"a parked task":              {Snapshot{Agents: one(agents.Agent{Phase: agents.Stopped}), parked: parked}, NeedParked},
		"one under a parent":         {Snapshot{Agents: append(one(agents.Agent{Phase: agents.Stopped, Parent: "boss"}), boss), parked: parked}, ""},

		"work that lands by itself": {Snapshot{held: finished, Queue: []merge.Entry{automatic}}, ""},
		"work that waits for merge": {Snapshot{held: finished, Queue: []merge.Entry{queued}}, NeedMerge},
		"work that is blocked":      {Snapshot{held: finished, Queue: []merge.Entry{blocked}}, NeedLanding},
		"work that left the queue":  {Snapshot{held: finished, requests: []board.Request{{ID: "r-1", Wait: board.WaitLanding}}}, NeedLanding},
		"work under review":         {Snapshot{held: finished, requests: []board.Request{{ID: "r-1", Wait: board.WaitReview}}}, NeedRequest},
		"an invalid configuration":  {Snapshot{misconfigured: errors.New("line 3")}, NeedConfig},
	} {
		s := c.snapshot
		s.At = now
		s.indexAgents()
		var got NeedKind
		for _, n := range s.needs() {
			got += n.Kind
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
