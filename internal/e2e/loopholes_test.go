package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

// Each test here takes a side road to something that the main road refuses.

func TestMailThatSaysSomethingUntrueIsRefused(t *testing.T) {
	w, sup := newTeam(t)
	task, other := sup.Sling("b1", "echo a > a"), w.Task("Another")
	w.Await("b1", "completed")
	send := func(to, kind, subject string, more ...string) []string {
		return append([]string{"mail", "send", "--to", to, "--type", kind, "--subject", subject, "--body", "So it is"}, more...)
	}
	merged, result := send("sup", "merged", "Merged: `overstory/b1/"+task+"` at last"), send("coordinator", "result", "Batch complete")
	w.Refused("has not landed", merged...)
	sup.Refused("--type status", result...)
	sup.Refused("b1 is on "+task, send("b1", "assign", "Yours", "--payload", `{"beadId":"`+other+`"}`)...)
	w.Refused("still on t-1", send("sup", "dispatch", "Next: "+other)...)

	w.Run("group", "create", "mine", task) // which leaves sup without a group
	sup.Refused("b1 is on "+task, result...)
	sup.Refused("b1 is on "+task, "task", "close", "t-1", "--reason", "All done")

	w.Run("merge", "--all")
	w.Run(merged...)
	sup.Run(result...)
}

func TestMailToAGroupIsCheckedForEachWhoGetsIt(t *testing.T) {
	w, sup := newTeam(t)
	w.Run("coordinator", "start", "--run", stay)
	first, second := sup.Sling("b1", stay), sup.Sling("b2", stay)
	send := func(to, kind string, more ...string) []string {
		return append([]string{"mail", "send", "--to", to, "--type", kind, "--subject", "News", "--body", "So it is"}, more...)
	}
	other := `{"taskId":"` + w.Task("Another") + `"}`
	sup.Refused("b2 is on "+second, send("@builders", "assign", "--payload", `{"taskId":"`+first+`"}`)...)
	sup.Refused("one of: b1, b2", send("@builders", "dispatch", "--payload", other)...)
	w.Refused("still on t-1", send("@supervisors", "dispatch", "--payload", other)...)
	sup.Refused("would be early", send("@coordinator", "result")...)
	equal(t, w.Run("mail", "list", "--json", "--from", "sup"), "[]\n")

	sup.Run(send("@builders", "assign")...)
	contains(t, w.Run("mail", "list", "--json", "--to", "b2"), "overstory/b2/"+second)
}

func TestATakeoverKeepsTheTeamTogether(t *testing.T) {
	w, sup := newTeam(t)
	sup.Sling("b1", stay)
	w.Run("sling", "--takeover", "b1", "--name", "b2", "--run", "until overstory mail list --to b2 | grep -q Go; do sleep 0.1; done; echo a > a")
	contains(t, w.Run("sling", "--takeover", "sup", "--name", "heir", "--run", stay), "heir (supervisor)")
	heir := w.As("heir").In(".overstory/worktrees/heir")
	contains(t, w.Read(".overstory/agents/b2/overlay.md"), "Parent: heir")
	heir.Refused("workers of heir", "task", "close", "t-1", "--reason", "All done")

	heir.Run("mail", "send", "--to", "b2", "--subject", "Go", "--body", "Now")
	w.AwaitLetters(1, "--to", "heir", "--type", "worker_done")
	heir.Run("merge", "--all")
	heir.Run("task", "close", "t-1", "--reason", "All done")
}

func TestACriticalEscalationHoldsWhateverParentIsNamedAndNeedsTheOwner(t *testing.T) {
	w, sup := newTeam(t)
	w.Run("coordinator", "start", "--run", stay)
	sup.Sling("b1", stay)
	sup.Run("mail", "send", "--to", "coordinator", "--subject", "CRITICAL: a leak", "--body", "A key", "--type", "escalation")
	sup.Refused("nothing new starts under sup", "sling", sup.Task("More"), "--name", "b2", "--parent", "orchestrator", "--run", stay)
	w.Refused("nothing new starts under sup", "sling", "--takeover", "b1", "--name", "b2", "--run", stay)
	contains(t, w.Run("status"), "needs you", "CRITICAL: a leak")
}

func TestACriticalEscalationCatchesAWorkerThatIsBeingSetUp(t *testing.T) {
	w, sup := newTeam(t)
	setup := newLatch(t)
	w.Run("config", "set", "worktrees.setup", setup.Wait())
	sling := sup.Start("sling", sup.Task("More"), "--name", "b1", "--run", stay)
	setup.AwaitReached()
	sup.Run("mail", "send", "--to", "coordinator", "--subject", "CRITICAL: a leak", "--body", "A key", "--type", "escalation")
	setup.Open()
	contains(t, sling.Finish().Err, "nothing new starts under sup")
	equal(t, w.Agent("b1"), agent{})
}

func TestAWorkerThatWasAnsweredOutsideTheThreadIsWatchedAgain(t *testing.T) {
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Run("config", "set", "watchdog.silence", "200ms")
	w.Sling("b1", "overstory mail send --to orchestrator --type question --subject Which --body Which && "+stay)
	w.Run("mail", "read", w.AwaitLetters(1, "--type", "question")[0].ID)
	w.Run("mail", "send", "--to", "b1", "--subject", "That one", "--body", "The first")
	testkit.Eventually(t, "the watchdog reports it", func() bool { return strings.Contains(w.Run("status", "--json"), "Worker failure: b1") })

	w.Run("stop", "b1")
	equal(t, strings.Contains(w.Run("status", "--json"), "Worker failure: b1"), false)
}

func TestARunsBudgetCoversTheAgentsThatItsOwnStart(t *testing.T) {
	w, server := newModelWorld(t, spender(8), "true", "pi")
	dollarACall(w)
	task := w.Task("Work")
	w.Write("plan.md", "- [ ] Lead\n  - role: lead\n  - run: overstory sling "+task+" --name ann && "+stay+"\n")
	w.Start("run", "plan.md", "--budget", "3")
	w.Await("ann", "suspended")
	equal(t, len(server.Requests()), 3)
}

func TestATakeoverDoesNotStartTheBudgetAgain(t *testing.T) {
	w, server := newModelWorld(t, spender(8), "true", "pi")
	dollarACall(w)
	w.Run("config", "set", "budget.agentMaxUsd", "2")
	task := w.Task("Work")
	w.Run("sling", task, "--name", "ann")
	w.Await("ann", "suspended")
	w.Refused("of its budget of $2.00", "sling", "--takeover", "ann", "--name", "bob")
	w.Run("sling", task, "--name", "look", "--capability", "scout", "--run", stay)

	w.Run("stop", "ann")
	w.Run("config", "set", "budget.agentMaxUsd", "3")
	w.Run("sling", "--takeover", "ann", "--name", "bob")
	w.Await("bob", "suspended")
	equal(t, len(server.Requests()), 3)
}

func TestARaisedBudgetDoesNotWaitForAGate(t *testing.T) {
	gating := filepath.Join(t.TempDir(), "gating")
	w, _ := newModelWorld(t, spender(3), "touch "+gating+" && "+stay, "pi")
	dollarACall(w)
	w.Run("config", "set", "merge.auto", "true")
	w.Run("config", "set", "budget.agentMaxUsd", "2")
	w.Sling("slow", "echo a > a", "--files", "a")
	w.Run("sling", w.Task("Work"), "--name", "ann")
	w.Await("ann", "suspended")
	testkit.Eventually(t, "the gate runs", func() bool {
		_, err := os.Stat(gating)
		return err == nil
	})
	w.Run("config", "set", "budget.agentMaxUsd", "50")
	w.Await("ann", "completed")
}
