package service_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

func TestMergeReadyCannotComeEarly(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	b1 := sup.Sling(sling.Request{Name: "b1", Files: []string{"a"}})
	ready, done := draft("coordinator", mail.MergeReady, "Merge ready: overstory/b1/t-2"), draft("sup", mail.WorkerDone, "Done")

	says(t, failure(b1.Send(done)), "no commits")
	b1.Tree().Write("a", "")
	says(t, failure(b1.Send(done)), "uncommitted")
	b1.Commit("stray", "")
	says(t, failure(b1.Send(done)), "stray")
	b1.Tree().Git("rm", "-q", "stray")
	b1.Tree().Commit("Only a")
	says(t, failure(b1.Send(withPayload(done, `{"beadId":"t-2","exitCode":1}`))), "exitCode is 1")
	says(t, failure(sup.Send(ready)), "has not finished")
	equal(t, subjects(r, mail.Filter{}), "")

	rig.Must(b1.Send(done))
	contains(t, string(rig.Must(sup.Send(ready)).Messages[0].Payload), `"agentName":"b1"`, `"filesModified":["a"]`)
	equal(t, mergeAll(r)[0].Outcome, merge.Landed)
}

func TestMailThatSaysSomethingUntrueIsRefused(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	sup.Sling(sling.Request{Name: "b1"}).Finish("a", "")
	other := r.Task("Another")
	merged, result := draft("sup", mail.Merged, "Merged: `overstory/b1/t-2` at last"), draft(mail.Owner, mail.Result, "Batch complete")

	says(t, send(r, merged), "has not landed")
	says(t, failure(sup.Send(result)), "--type status")
	says(t, failure(sup.Send(withPayload(draft("b1", mail.Assign, "Yours"), `{"beadId":"`+other+`"}`))), "b1 is on t-2")
	says(t, send(r, draft("sup", mail.Dispatch, "Next: "+other)), "still on t-1")

	rig.Must(r.Groups.Create(r.Ctx, r.Caller, "mine", []string{"t-2"}, false)) // which leaves sup without a group
	says(t, failure(sup.Send(result)), "b1 is on t-2")
	says(t, sup.Close(tasks.Closing{}), "b1 is on t-2")

	mergeAll(r)
	testkit.Must(t, send(r, merged))
	rig.Must(sup.Send(result))
}

func TestMailToAGroupIsCheckedForEachWhoGetsIt(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	r.Sling(sling.Request{Name: "coordinator", Role: agents.Coordinator})
	sup.Sling(sling.Request{Name: "b1"})
	sup.Sling(sling.Request{Name: "b2"})
	other := `{"taskId":"` + r.Task("Another") + `"}`
	says(t, failure(sup.Send(withPayload(draft("@builders", mail.Assign, "News"), `{"taskId":"t-2"}`))), "b2 is on t-3")
	says(t, failure(sup.Send(withPayload(draft("@builders", mail.Dispatch, "News"), other))), "one of: b1, b2")
	says(t, send(r, withPayload(draft("@supervisors", mail.Dispatch, "News"), other)), "still on t-1")
	says(t, failure(sup.Send(draft("@coordinator", mail.Result, "News"))), "would be early")
	refused(t, failure(sup.Send(draft("@scouts", mail.Status, "News"))), fault.NotFound)
	equal(t, subjects(r, mail.Filter{From: "sup"}), "")

	rig.Must(sup.Send(draft("@builders", mail.Assign, "News")))
	contains(t, string(r.Messages(mail.Filter{To: "b2"})[0].Payload), "overstory/b2/t-3")
}

func TestNudgingCannotGoOn(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	sup.Sling(sling.Request{Name: "b1"})
	nudge := func(who access.Caller) error {
		ctx, cancel := context.WithCancel(r.Ctx)
		var reader sync.WaitGroup
		defer reader.Wait()
		defer cancel()
		reader.Go(func() {
			if r.Mail.Wait(ctx, "b1") == nil {
				r.Agent("b1").BeginTurn()
			}
		})
		nudged, err := r.Messaging.Nudge(r.Ctx, who, "b1", "", "Report, please")
		equal(t, nudged.Delivered, err == nil)
		return err
	}
	for range messaging.MaxNudges {
		testkit.Must(t, nudge(sup.Caller()))
	}
	says(t, nudge(sup.Caller()), "escalate instead")
	for range messaging.MaxNudges + 1 { // the owner is not limited
		testkit.Must(t, nudge(r.Caller))
	}

	escalation := mail.Draft{To: mail.Owner, Type: mail.Escalation, Priority: mail.Urgent, Subject: "Worker failure: b1", Body: "Silent"}
	contains(t, string(rig.Must(sup.Send(escalation)).Messages[0].Payload), `"severity":"error"`, `"beadId":"t-2"`, `"context":"Silent"`)
	escalation.Subject = "Error: the spec contradicts itself" // it names no worker
	contains(t, string(rig.Must(sup.Send(escalation)).Messages[0].Payload), `"beadId":"t-1"`)
	testkit.Must(t, nudge(sup.Caller()))
}

func TestASilentWorkerIsNudgedEachQuarterOfAnHourAndThenReported(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	quiet := sup.Sling(sling.Request{Name: "quiet"})
	alarms := mail.Filter{To: "sup", Type: mail.Escalation}
	sent := func() string { return fmt.Sprint(len(r.Messages(mail.Filter{To: "quiet"})), len(r.Messages(alarms))) }
	r.Wait(14 * time.Minute)
	equal(t, sent(), "0 0")
	r.Wait(3 * time.Minute)
	for _, nudgesAndAlarms := range []string{"1 0", "2 0", "3 1", "3 2", "3 2"} {
		equal(t, sent(), nudgesAndAlarms)
		r.Wait(15 * time.Minute)
	}
	equal(t, subjects(r, alarms), "Worker unresponsive: quiet\nWorker failure: quiet")
	failed, unresponsive := r.Messages(alarms)[0], r.Messages(alarms)[1]
	contains(t, string(unresponsive.Priority)+string(unresponsive.Payload), "high", `"severity":"warning"`)
	contains(t, string(failed.Priority)+string(failed.Payload), "urgent", `"severity":"error"`)
	equal(t, quiet.Record().State(), "stalled")
	equal(t, r.Site.Alive("quiet"), true)
	equal(t, subjects(r, mail.Filter{To: "sup", Type: mail.HealthCheck}), "") // it waits for its worker
}

func TestAWorkerThatWasAnsweredOutsideTheThreadIsWatchedAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "watchdog.silence", "20s")
	question := rig.Must(r.Sling(sling.Request{Name: "b1"}).Send(draft(mail.Owner, mail.Question, "Which?"))).Messages[0]
	rig.Must(r.Messaging.Read(r.Ctx, r.Caller, question.ID))
	r.Wait(2 * time.Minute)
	equal(t, subjects(r, mail.Filter{To: "b1"}), "")

	testkit.Must(t, send(r, draft("b1", mail.Status, "That one")))
	r.Wait(2 * time.Minute)
	contains(t, subjects(r, mail.Filter{Type: mail.Escalation}), "Worker failure: b1")
	contains(t, needs(r), "escalation")
	stop(r, "b1")
	equal(t, strings.Contains(needs(r), "escalation"), false)
}

func TestAMailLoopIsStoppedUntilTheOwnerReplies(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ann, bob := r.Sling(sling.Request{Name: "ann"}).Caller(), r.Sling(sling.Request{Name: "bob"}).Caller()
	thank := func(from, to access.Caller) error {
		return failure(r.Messaging.Send(r.Ctx, from, draft(to.Name(), mail.Status, "Thanks")))
	}
	for range 10 {
		testkit.Must(t, thank(ann, bob))
		testkit.Must(t, thank(bob, ann))
	}
	for range 2 {
		says(t, thank(ann, bob), "mailed each other 20 times")
	}
	equal(t, needs(r), "question ann")
	need := rig.Must(r.Status.Snapshot(r.Ctx, mail.Owner)).Needs[0]
	equal(t, need.Text, "Mail loop between ann and bob")
	reply(r, need.Message)
	testkit.Must(t, thank(ann, bob))
}

func TestNothingStartsUnderACriticalEscalation(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	r.Sling(sling.Request{Name: "coordinator", Role: agents.Coordinator})
	sup.Sling(sling.Request{Name: "b1"})
	task := r.Task("More")
	id := rig.Must(sup.Send(draft("coordinator", mail.Escalation, "CRITICAL: a leak"))).Messages[0].ID
	equal(t, needs(r), "escalation sup") // though its recipient runs

	for _, start := range []struct {
		who access.Caller
		req sling.Request
	}{
		{sup.Caller(), sling.Request{Name: "b2", Task: task}},
		{sup.Caller(), sling.Request{Name: "b2", Task: task, Parent: mail.Owner}},
		{r.Caller, sling.Request{Name: "b2", Task: task, Parent: "sup"}},
		{r.Caller, sling.Request{Name: "b2", Takeover: "b1"}},
	} {
		says(t, failure(r.TrySling(start.who, start.req)), "nothing new starts under sup", id)
	}
	r.Sling(sling.Request{Name: "elsewhere"})

	rig.Must(r.Messaging.Reply(r.Ctx, sup.Caller(), id, "", "Never mind"))
	refused(t, failure(r.TrySling(sup.Caller(), sling.Request{Name: "b2", Task: task})), team.CodeEscalated)
	reply(r, id)
	sup.Sling(sling.Request{Name: "b2", Task: task})
}

func TestACriticalEscalationCatchesAWorkerThatIsBeingSetUp(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	held := filepath.Join(t.TempDir(), "held")
	r.Configure("worktrees.setup", fmt.Sprintf("touch %[1]s; while [ -e %[1]s ]; do sleep 0.02; done", proc.Quote(held)))
	started := make(chan error, 1)
	go func() { started <- failure(r.TrySling(sup.Caller(), sling.Request{Name: "b1"})) }()
	testkit.Eventually(t, "its set-up runs", func() bool { return safefile.Exists(held) })
	rig.Must(sup.Send(draft("coordinator", mail.Escalation, "CRITICAL: a leak")))
	testkit.Must(t, os.Remove(held))
	refused(t, <-started, team.CodeEscalated)
	refused(t, failure(r.Agents.Get(r.Ctx, "b1")), fault.NotFound)
}

func TestMailIsThereAsSoonAsTheChangeThatItReports(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	post := func(subject string) {
		equal(t, r.KillAfter(1, func() { testkit.Must(t, r.Messaging.Outbox.Post(r.Ctx, draft(mail.Owner, "", subject))) }), true)
	}
	post("Checked")
	testkit.Must(t, r.Messaging.Deliver(r.Ctx, r.Caller, mail.Owner, 1000, func(rendered string, _ []mail.Message) error {
		contains(t, rendered, "Checked")
		return nil
	}))
	post("Listed")
	equal(t, len(rig.Must(r.Messaging.List(r.Ctx, mail.Filter{}))), 2)
}
