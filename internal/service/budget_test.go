package service_test

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// newPricedRig returns a project in which a token of the model "dear" costs a dollar.
func newPricedRig(t *testing.T, settings ...string) *rig.Rig {
	t.Helper()
	return rig.New(t, append(settings, "prices.dear.output", "1000000")...)
}

// spend has an agent make a model call of that price and then ask for a tool. It
// reports whether the agent was halted there.
func spend(r *rig.Rig, a rig.Agent, dollars int64) (halted bool) {
	r.T.Helper()
	testkit.Must(r.T, r.Budget.Charge(r.Ctx, a.Record(), []runtime.Call{{ID: rand.Text(), Model: "dear", Output: dollars}}))
	return a.UseTool().Halt
}

func TestAnAgentIsSuspendedAtItsLimitAndGoesOnWhenThatIsRaised(t *testing.T) {
	t.Parallel()
	for key, need := range map[string]string{"budget.maxUsd": "budget project", "budget.agentMaxUsd": "budget agent ann"} {
		r := newPricedRig(t, key, "10")
		ann := r.Sling(sling.Request{Name: "ann"})
		warnings := func() int { return len(r.Messages(mail.Filter{To: mail.Owner})) }
		equal(t, spend(r, ann, 7), false)
		equal(t, warnings(), 0)
		for range 2 {
			equal(t, spend(r, ann, 1), false)
		}
		equal(t, warnings(), 1)

		ann.Tree().Write("draft", "")
		equal(t, spend(r, ann, 1), true)
		r.Settle()
		equal(t, ann.Record().Phase, agents.Suspended)
		equal(t, r.Site.Alive("ann"), false)
		equal(t, warnings(), 2)
		contains(t, subjects(r, mail.Filter{To: mail.Owner}), "Budget past 80%", "Budget used up")
		equal(t, needs(r), need)
		says(t, failure(r.Team.Resume(r.Ctx, r.Caller, "ann")), "of its budget of $10.00", "config set "+key)
		equal(t, failure(r.TrySling(r.Caller, sling.Request{Name: "bob", Command: "true"})) == nil, key == "budget.agentMaxUsd")

		testkit.Must(t, r.SetConfig(r.Ctx, key, "50"))
		r.Settle()
		launches := r.Site.Launches()
		contains(t, launches[len(launches)-1].Prompt, "You were interrupted", "draft")
		equal(t, ann.UseTool().Decision, runtime.Allow)
	}
}

func TestAnIdleAgentIsNotWokenOverBudget(t *testing.T) {
	t.Parallel()
	r := newPricedRig(t, "budget.maxUsd", "1")
	sue := r.Sling(sling.Request{Name: "sue", Role: agents.Supervisor})
	testkit.Must(t, r.Budget.Charge(r.Ctx, sue.Record(), []runtime.Call{{ID: "last", Model: "dear", Output: 1}}))
	sue.EndTurn()
	testkit.Must(t, send(r, draft("sue", mail.Status, "Wake up")))
	r.Settle()
	equal(t, sue.Record().Phase, agents.Suspended)
	equal(t, len(r.Site.Woken()), 0)

	stop(r, "sue") // so that no higher limit brings it back
	r.Configure("budget.maxUsd", "50")
	r.Settle()
	equal(t, sue.Record().Phase, agents.Stopped)
}

func TestARunsBudgetCoversTheAgentsThatItsOwnStart(t *testing.T) {
	t.Parallel()
	r := newPricedRig(t)
	epic := r.Register("- [ ] Lead\n  role: lead\n- [ ] Later\n  files: b\n  run: touch b\n", board.RunSettings{BudgetUSD: 3, Parallel: 1})
	r.Settle()
	ann, outsider := r.Holder("t-2").Sling(sling.Request{Name: "ann"}), r.Sling(sling.Request{Name: "outsider"})
	equal(t, spend(r, outsider, 9), false)
	equal(t, spend(r, ann, 2), false)
	equal(t, spend(r, ann, 1), true)
	equal(t, r.Stages(epic), "working held")
	equal(t, rig.Must(r.Progress.Report(r.Ctx, epic)).OverBudget[0].Raise, "overstory run --resume --budget USD")
}

func TestATakeoverDoesNotStartTheBudgetAgain(t *testing.T) {
	t.Parallel()
	r := newPricedRig(t, "budget.agentMaxUsd", "2")
	ann := r.Sling(sling.Request{Name: "ann"})
	equal(t, spend(r, ann, 2), true)
	r.Settle()
	takeover := sling.Request{Name: "bob", Takeover: "ann"}
	says(t, failure(r.TrySling(r.Caller, takeover)), "of its budget of $2.00")
	equal(t, spend(r, r.Sling(sling.Request{Name: "look", Role: "scout", Task: ann.Record().Task}), 1), false)
	stop(r, "ann")
	r.Configure("budget.agentMaxUsd", "3")
	equal(t, spend(r, r.Sling(takeover), 1), true)
}

// This one runs the loop itself, since a step waits for its gate.
func TestARaisedBudgetDoesNotWaitForAGate(t *testing.T) {
	t.Parallel()
	gating := filepath.Join(t.TempDir(), "gating")
	r := newPricedRig(t, "merge.auto", "true", "budget.agentMaxUsd", "2",
		"project.qualityGates", fmt.Sprintf("[%q]", "touch "+proc.Quote(gating)+" && sleep 600"))
	r.Sling(sling.Request{Name: "slow", Files: []string{"a"}}).Finish("a", "")
	ann := r.Sling(sling.Request{Name: "ann"})
	equal(t, spend(r, ann, 2), true)

	var loop sync.WaitGroup
	t.Cleanup(loop.Wait)
	loop.Go(func() { _ = r.Loop.Watch(t.Context()) }) // what it has done is what counts
	testkit.Eventually(t, "the gate runs", func() bool { return safefile.Exists(gating) && !r.Site.Alive("ann") })
	testkit.Must(t, r.SetConfig(r.Ctx, "budget.agentMaxUsd", "50"))
	testkit.Must(t, send(r, draft("ann", mail.Status, "News"))) // which spares the wait for a tick
	testkit.Eventually(t, "ann is back", func() bool { return ann.Record().Phase == agents.Busy })
}

func TestTheOwnerIsToldOnceOfAModelWithoutAPrice(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "budget.maxUsd", "1")
	ann := r.Sling(sling.Request{Name: "ann"})
	for range 2 {
		equal(t, spend(r, ann, 5), false)
	}
	r.Settle()
	equal(t, subjects(r, mail.Filter{To: mail.Owner}), "dear has no price, so budgets charge it at the highest known rate: $30 for a million tokens in, $180 out")
}
