package service_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

const (
	bendSum = "echo 5 > sum; echo 5 > tests/sum"
	bent    = "passes only with its changes to tests/sum"
)

// newTested returns a project whose gate holds the file sum to tests/sum.
func newTested(t *testing.T, settings ...string) *rig.Rig {
	t.Helper()
	r := rig.New(t, append(settings, "project.qualityGates", "cat sum && grep -qf tests/sum sum")...)
	r.Write("sum", "4\n")
	r.Write("tests/sum", "4\n")
	r.Commit("Add up")
	return r
}

// bend has an agent finish with another sum, and a test to match.
func bend(a rig.Agent, sum string) {
	a.Tree().Write("tests/sum", sum+"\n")
	a.Finish("sum", sum+"\n")
}

// withReviewer calls land, and meanwhile plays the reviewer that it starts.
func withReviewer(r *rig.Rig, land func(), play func(rig.Agent)) {
	var landing sync.WaitGroup
	defer landing.Wait()
	landing.Go(land)
	var name string
	testkit.Eventually(r.T, "a reviewer is at work", func() bool {
		for _, a := range rig.Must(r.Agents.List(r.T.Context(), agents.Filter{Running: true})) {
			if checks.IsReviewer(a) && a.Conversation != "" && !r.Team.Slinger.Changing(a.Name) {
				name = a.Name
			}
		}
		return name != ""
	})
	play(r.Agent(name))
}

func verdict(t *testing.T, closing tasks.Closing) func(rig.Agent) {
	return func(reviewer rig.Agent) { testkit.Must(t, reviewer.Close(closing)) }
}

func onlyNeed(r *rig.Rig) status.Need {
	r.T.Helper()
	all := rig.Must(r.Status.Snapshot(r.Ctx, mail.Owner)).Needs
	if len(all) != 1 {
		r.T.Fatalf("want one need, got %+v", all)
	}
	return all[0]
}

func summaryOf(r *rig.Rig, epic string) (marks []string) {
	for _, task := range rig.Must(r.Runs.WindUp(r.Ctx, epic)).Tasks {
		marks = append(marks, fmt.Sprintf("%s {%t %v %v}", task.Stage, task.NoChange, task.Untouched, task.Warnings))
	}
	return marks
}

func TestAReviewerDecidesOnWorkThatIsGreenOnlyByItsTests(t *testing.T) {
	t.Parallel()
	r := newTested(t)
	epic := r.Register("- [ ] Round the sum up\n", board.RunSettings{})
	r.Settle()
	author := r.Holder("t-2")
	bend(author, "5")
	withReviewer(r, r.Settle, func(reviewer rig.Agent) {
		brief := string(rig.Must(os.ReadFile(r.Layout.Overlay(reviewer.Name))))
		contains(t, brief, "Round the sum up", "-4\n+5", "$ cat sum && grep -qf tests/sum sum\n5", "With its own", "task close t-2 --fail")
		write := runtime.Tool{Name: "Bash", Command: "echo 6 > sum"}
		contains(t, fmt.Sprint(reviewer.Hook(runtime.Event{Kind: runtime.PreToolUse, Dir: reviewer.Record().Worktree, Tool: write})), "reviewer")
		equal(t, reviewer.Record().TakesSlot() && reviewer.Record().Run == epic, true)
		equal(t, needs(r), "")
		says(t, reviewer.Close(tasks.Closing{}), "a verdict needs its reason")
		verdict(t, tasks.Closing{Fail: true, Reason: "5 is not round"})(reviewer)
	})
	contains(t, author.BeginTurn(), bent, "review-2 sent it back: 5 is not round", "overstory task close t-2 --fail REASON")

	// The same commit gets no second opinion.
	testkit.Must(t, author.Close(tasks.Closing{}))
	author.EndTurn()
	r.Settle()
	contains(t, author.BeginTurn(), "5 is not round", "Tries left: 1")

	bend(author, "10")
	withReviewer(r, r.Settle, verdict(t, tasks.Closing{Reason: "the task asks for it"}))
	equal(t, r.Read("sum"), "10\n")
	contains(t, summaryOf(r, epic)[0], "landed", bent, "review-2-2 passed it: the task asks for it")
	equal(t, len(rig.Must(r.Agents.List(r.Ctx, agents.Filter{Present: true}))), 0)
}

func TestWithoutAVerdictTheOwnerIsAsked(t *testing.T) {
	t.Parallel()
	for why, play := range map[string]func(*rig.Rig, rig.Agent){
		"ended its turn without one": func(_ *rig.Rig, a rig.Agent) { a.EndTurn() },
		"failed: invalid_request":    func(_ *rig.Rig, a rig.Agent) { a.FailTurn("invalid_request") },
		"review-1 dead": func(r *rig.Rig, a rig.Agent) {
			r.Site.Kill(a.Name)
			rig.Must(r.Status.Snapshot(r.Ctx, mail.Owner)) // which notices the death
		},
		"without one": func(_ *rig.Rig, a rig.Agent) {
			rig.Must(a.Send(draft(mail.Owner, mail.WorkerDone, "Done")))
		},
		"did not finish in 1ms": nil,
		"no such CLI":           nil,
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			r := newTested(t)
			bend(r.Sling(sling.Request{Name: "ann"}), "5")
			switch why {
			case "did not finish in 1ms":
				r.Configure("merge.reviewTimeout", "1ms")
			case "no such CLI":
				r.Site.Vet = func(site.Launch) error { return errors.New(why) }
			}
			land := func() { equal(t, mergeAll(r)[0].Outcome, merge.Blocked) }
			if play != nil {
				withReviewer(r, land, func(a rig.Agent) { play(r, a) })
			}
			land()
			need := onlyNeed(r)
			contains(t, need.Detail, bent, "no reviewer gave a verdict", why)
			equal(t, need.Command, "overstory board accept r-1")
			equal(t, r.Read("sum"), "4\n")
			equal(t, rig.Must(r.Review.Accept(r.Ctx, r.Caller, "r-1", "")).Landing.Outcome, merge.Landed)
		})
	}
}

func TestAReviewThatIsInterruptedIsDoneAgain(t *testing.T) {
	t.Parallel()
	r := newTested(t)
	bend(r.Sling(sling.Request{Name: "ann"}), "5")
	ctx, interrupt := context.WithCancel(r.Ctx)
	withReviewer(r, func() { _, _ = r.Landing.Merge(ctx, r.Caller, landing.Request{}) }, func(rig.Agent) { interrupt() })
	says(t, r.Agent("review-1").Close(tasks.Closing{Reason: "too late"}), "no verdict is awaited")
	equal(t, needs(r), "merge queue")
	withReviewer(r, func() { mergeAll(r) }, verdict(t, tasks.Closing{Reason: "so be it"}))
	equal(t, r.Read("sum"), "5\n")
}

func TestUnderHoldOnlyTheOwnerLetsItLand(t *testing.T) {
	t.Parallel()
	r := newTested(t, "merge.weakenedTests", "hold")
	boss := r.Sling(sling.Request{Name: "boss", Role: agents.Coordinator})
	epic := r.Register("- [ ] Round the sum\n", board.RunSettings{})
	r.Settle()
	author := r.Holder("t-2")
	bend(author, "5")
	r.Settle()
	equal(t, r.Stages(epic), "review")
	equal(t, onlyNeed(r).Command, "overstory board accept r-1")
	contains(t, rig.Must(r.Review.Inbox(r.Ctx, nil)).Requests[0].Question.Reason, bent)

	refused(t, failure(r.Review.Accept(r.Ctx, boss.Caller(), "r-1", "")), fault.Forbidden)
	refused(t, failure(r.Landing.Merge(r.Ctx, boss.Caller(), landing.Request{ChangesTests: true})), fault.Forbidden)
	refused(t, failure(r.Editor.Edit(r.Ctx, boss.Caller(), "t-2", board.Patch{Job: &board.Job{ChangesTests: true}})), fault.Forbidden)
	contains(t, rig.Must(r.Landing.Merge(r.Ctx, boss.Caller(), landing.Request{}))[0].Problem, bent, "overstory board accept r-1")

	rig.Must(r.Review.Reject(r.Ctx, r.Caller, "r-1", "Not 5"))
	contains(t, author.BeginTurn(), "Not 5", "overstory task close t-2 --fail REASON")
	bend(author, "10")
	r.Settle()
	equal(t, r.Read("sum"), "4\n")
	equal(t, rig.Must(r.Review.Accept(r.Ctx, r.Caller, "r-2", "")).Landing.Outcome, merge.Landed)
	contains(t, summaryOf(r, epic)[0], bent, "which the owner accepted")
}

func TestNoKillLandsHeldWorkOrLosesItsQuestion(t *testing.T) {
	t.Parallel()
	r := newTested(t, "merge.weakenedTests", "hold")
	bend(r.Sling(sling.Request{Name: "ann"}), "5")
	r.AtEachCommit(func() { mergeAll(r) }, func() {
		equal(t, mergeAll(r)[0].Outcome, merge.Blocked)
		equal(t, onlyNeed(r).Command, "overstory board accept r-1")
	})
}

func TestWhatLandsWithAWarningOrWithout(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		policy, plan string
		review       bool
		warning      string
	}{
		"a command's work":       {"review", "  run: " + bendSum, false, bent},
		"a model's under warn":   {"warn", "", false, bent},
		"what the owner read":    {"review", "", true, "which the owner accepted"},
		"a task that may change": {"hold", "  tests: change", false, "{false [] []}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTested(t, "merge.weakenedTests", c.policy)
			epic := r.Register("- [ ] Round the sum\n"+c.plan, board.RunSettings{Review: c.review})
			r.Settle()
			if r.Stages(epic) == "working" {
				bend(r.Holder("t-2"), "5")
			}
			if c.review {
				rig.Must(r.Review.Accept(r.Ctx, r.Caller, "t-2", ""))
			}
			r.Settle()
			contains(t, summaryOf(r, epic)[0], "landed", c.warning)
		})
	}
}

func TestAPersonsOwnBranch(t *testing.T) {
	t.Parallel()
	r := newTested(t)
	mergeSum := func(sum string, allow bool) merge.Result {
		r.Git("switch", "-qC", "mine")
		r.Write("sum", sum)
		r.Write("tests/sum", sum)
		r.Git("commit", "-qm", "Round", "sum", "tests/sum")
		r.Git("switch", "-q", "main")
		return rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{Branches: []string{"mine"}, ChangesTests: allow}))[0]
	}
	contains(t, strings.Join(mergeSum("5", false).Warnings, ""), bent)

	r.Configure("merge.weakenedTests", "hold")
	equal(t, mergeSum("6", true).Outcome, merge.Landed)
	contains(t, mergeSum("7", false).Problem, bent, "overstory merge --branch mine --tests change")
	equal(t, onlyNeed(r).Command, "overstory merge --branch mine --tests change")
	rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{Branches: []string{"mine"}, ChangesTests: true}))
	equal(t, r.Read("sum")+needs(r), "7")
}

func TestOnlyTheOwnerSlingsATaskThatMayChangeTests(t *testing.T) {
	t.Parallel()
	r := newTested(t, "merge.weakenedTests", "hold")
	sup := r.Sling(sling.Request{Name: "sup", Role: agents.Supervisor})
	refused(t, failure(r.TrySling(sup.Caller(), sling.Request{Name: "bob", Admit: r.Editor.SetChangesTests(sup.Caller(), true)})), fault.Forbidden)
	bend(r.Sling(sling.Request{Name: "ann", Admit: r.Editor.SetChangesTests(r.Caller, true)}), "5")
	equal(t, mergeAll(r)[0].Outcome, merge.Landed)
}

func TestAgentReviewReadsEveryTask(t *testing.T) {
	t.Parallel()
	r := newTested(t, "agents.maxConcurrent", "1")
	epic := r.Register("- [ ] Write a\n\n  It must rhyme.\n- [ ] Touch b\n  run: touch b\n", board.RunSettings{AgentReview: true})
	r.Register("", board.RunSettings{}) // a flag that is forgotten lifts no safeguard
	r.Settle()
	author := r.Holder("t-2")
	author.Finish("a", "orange")
	withReviewer(r, r.Settle, func(reviewer rig.Agent) {
		contains(t, string(rig.Must(os.ReadFile(r.Layout.Overlay(reviewer.Name)))), "It must rhyme.", "+orange", "does all that the task says")
		verdict(t, tasks.Closing{Fail: true, Reason: "nothing rhymes with that"})(reviewer)
	})
	contains(t, author.BeginTurn(), "nothing rhymes with that")
	author.Finish("a", "red, bed")
	withReviewer(r, r.Settle, func(reviewer rig.Agent) {
		verdict(t, tasks.Closing{Reason: "it rhymes"})(reviewer)
		testkit.Eventually(t, "the first review is over", func() bool { return reviewer.Record().Cleared })
		withReviewer(r, func() {}, verdict(t, tasks.Closing{Reason: "b is there"}))
	})
	equal(t, fmt.Sprint(summaryOf(r, epic)), "[landed {false [] []} landed {false [] []}]")
}

func TestTheSummaryMarksWhatWasLeftAlone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register(`- [ ] Some of it
  files: a, b, docs/, lib/*.go
  run: mkdir lib; touch a lib/x.go
- [ ] None of it
  files: c
  run: true
- [ ] Only a look
  role: scout
  run: true
`, board.RunSettings{})
	r.Settle()
	equal(t, fmt.Sprint(summaryOf(r, epic)), "[landed {false [b docs] []} landed {true [] []} landed {false [] []}]")
}
