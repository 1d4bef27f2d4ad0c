package tui_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/history"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

const shopPlan = `- [ ] 1. Add the cart
  files: cart, cart_test.go, notes
- [ ] 2. Add the tax
  files: tax
- [ ] 3. Round the sum
  files: sum, sum_test.go
- [ ] 4. Print the invoice
  files: invoice
  after: 2
- [ ] 5. Check the licence
  files: LICENSE
`

// shopGate prints what go test would. TestTax always fails, before a long log, and TestClock
// fails the first time that it sees the cart.
const shopGate = `fail() { printf -- '--- FAIL: %%s (0.00s)\n    shop_test.go:9: %%s\nFAIL\nFAIL\tshop\t0.01s\n' "$1" "$2"; }
if [ -e tax ]; then fail TestTax 'got 119, want 120'; for n in 1 2 3 4 5 6 7 8 9 0 1 2 3 4 5; do echo ok; done; exit 1; fi
if [ -e cart ] && [ ! -e %[1]s ]; then touch %[1]s; fail TestClock 'it is too late'; exit 1; fi
`

// handIn has an agent commit what it has written, close its task and end its turn.
func handIn(t *testing.T, a rig.Agent, summary string) {
	t.Helper()
	a.Tree().Commit("Work")
	testkit.Must(t, a.Close(tasks.Closing{Reason: summary}))
	a.EndTurn()
}

func TestAReportSaysWhatToDoAboutAParkedTaskAFlakeAndAChangedTest(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "project.qualityGates", "sh gate", "prices.dear.output", "10000")
	r.Write("gate", fmt.Sprintf(shopGate, proc.Quote(filepath.Join(t.TempDir(), "flaked"))))
	r.Write("sum_test.go", "want 4\nwant 8\n")
	r.Commit("Open the shop")
	epic := r.Register(shopPlan, board.RunSettings{Parallel: 4})
	r.Settle()
	cart, tax, sum, licence := r.Holder("t-2"), r.Holder("t-3"), r.Holder("t-4"), r.Holder("t-6")
	testkit.Must(t, r.Budget.Charge(r.Ctx, cart.Record(), []runtime.Call{{ID: "1", Model: "dear", Output: 42}}))
	cart.Tree().Write("cart", "one\ntwo\n")
	cart.Tree().Write("cart_test.go", "new\n")
	handIn(t, cart, "The cart keeps its items.\n# Ask @everyone, <b>see</b> ![it](http://a.test/b)\x1b[2J")
	r.Settle()
	sum.Tree().Write("sum", "5\n")
	sum.Tree().Write("sum_test.go", "want 5\nwant 8\n")
	handIn(t, sum, "Sums are rounded up.")
	testkit.Must(t, licence.Close(tasks.Closing{NoChange: true, Reason: "It is fine."}))
	licence.EndTurn()
	r.Settle()
	for try := range 3 {
		tax.BeginTurn()
		tax.Commit("tax", fmt.Sprint(try))
		testkit.Must(t, tax.Close(tasks.Closing{Reason: "Added the tax."}))
		tax.Say("The test wants 20%, but the task says 19%.")
		r.Settle()
	}
	ended := rig.Must(r.Status.ReportOn(r.Ctx, rig.Must(r.Runs.WindUp(r.Ctx, epic))))
	r.Clock.Advance(6 * time.Hour)

	commit := r.Card("t-4").Lane.LandedSHA[:7]
	parked := []string{
		"Needs you\n ✗ 2. Add the tax (t-3, parked)", "│ TestTax (shop)\n │ shop_test.go:9: got 119, want 120\n The gate's whole log is ",
		"> The test wants 20%, but the task says 19%.", "It holds back 4. Print the invoice.", "overstory diff builder-3",
		"overstory retry t-3 --note TEXT", "overstory skip t-3",
	}
	look := []string{
		"Worth a look\n ! 1. Add the cart", "left untouched: notes", "TestClock (shop) failed, and then passed on the same commit", "less ", "/.overstory/logs/gate/",
		"! 3. Round the sum", "changed existing tests: sum_test.go (+1 -1)", "git show --first-parent " + commit + " -- sum_test.go", "overstory revert t-4",
		"! 5. Check the licence", "closed with no change",
	}
	text := reportOf(r, "")
	inOrder(t, text, append(append(parked, look...),
		"Tasks\n ✓ 1. Add the cart (t-2, landed as", "2 files +3 -0 · 1 try · ", "$0.42", "> The cart keeps its items.",
		"✗ 2. Add the tax", "1 file +1 -0 · 3 tries", "✓ 3. Round the sum (t-4, landed as "+commit+")", "> Sums are rounded up.",
		"4. Print the invoice (t-5, held behind task 2)", "Time: ", "Spent: $0.42")...)
	inOrder(t, text, "plan.md ended 6h ago: 3 of 5 tasks landed on main.\n\nNeeds you")
	lacks(t, text, "\x1b", "tests: cart_test.go", "flaky: ", "Nothing in this run")
	inOrder(t, statusOf(r), "parked t-3 (task 2) TestTax (shop) failed", "overstory retry t-3 --note TEXT", "overstory skip t-3", "ended 6h ago", "overstory report plan.md")

	inOrder(t, reportOf(r, "t-4"), "plan.md ended")

	summary := printer().Summary(ended, r.Layout.Root, "overstory run plan.md")
	inOrder(t, summary, append(look, parked...)...)

	report := rig.Must(r.Status.Report(r.Ctx, "plan.md"))
	markdown := tui.Markdown(report, r.Layout.Root)
	inOrder(t, markdown, "# plan.md ended on ", "## Needs you", "on top of main, `sh gate` exited", "````text\n TestTax (shop)", "`overstory skip t-3`", "## Worth a look", "## Tasks",
		"> \\# Ask @\u200beveryone, \\<b\\>see\\</b\\> !\\[it\\](")
	inOrder(t, string(rig.Must(json.Marshal(report))), `"id":"t-2"`, `"change":{"files":2,"added":3,"removed":0},"tries":1`, `"kind":"flake"`, `"untouched":["notes"]`,
		`"id":"t-3"`, `"tests":["TestTax (shop)"]`, `"lastWords":"The test wants`, `"kind":"tests"`, `"state":"ended"`, `"needs":[{"kind":"parked"`)

	rig.Must(r.Runs.Skip(r.Ctx, r.Caller, "t-3"))
	inOrder(t, reportOf(r, ""), "Needs you\nt-3 (task 2) is skipped, and holds back 4. Print the invoice. Bring it back with: overstory retry t-3")
}

func TestATaskThatIsGivenUpShowsTheGateThatItFailed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "project.qualityGates", "test ! -e bad || { echo FAIL: TestTax; exit 1; }")
	r.Register("- [ ] Add the tax\n", board.RunSettings{})
	r.Settle()
	tax := r.Holder("t-2")
	tax.Finish("bad", "")
	r.Settle()
	testkit.Must(t, tax.Close(tasks.Closing{Fail: true, Reason: "The test is wrong."}))
	inOrder(t, reportOf(r, ""), "Add the tax (task 1, t-2, parked)\n The test is wrong.\n", "│ FAIL: TestTax\n The gate's whole log is")
}

func TestAReportNamesWhatAModelResolvedAndFilesBeyondATasksOwn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "merge.strategy", "squash")
	r.Write("a", "old\n")
	r.Commit("Write a")
	r.Register("- [ ] Change a\n  files: a\n", board.RunSettings{})
	r.Settle()
	r.Write("a", "theirs\n")
	r.Git("commit", "-qam", "Change a too")
	r.Holder("t-2").Tree().Write(".gitignore", "out\n")
	r.Holder("t-2").Finish("a", "ours\n")
	var landing sync.WaitGroup
	landing.Go(r.Settle)
	var resolver rig.Agent
	testkit.Eventually(t, "a resolver is at work", func() bool {
		for _, a := range rig.Must(r.Agents.List(r.Ctx, agents.Filter{Running: true})) {
			if a.Resolves() && a.Conversation != "" && !r.Team.Slinger.Changing(a.Name) {
				resolver = r.Agent(a.Name)
			}
		}
		return resolver.Name != ""
	})
	inOrder(t, statusOf(r), "resolving a conflict of t-2")
	resolver.Tree().Write("a", "theirs\nours\n")
	testkit.Must(t, resolver.Close(tasks.Closing{}))
	landing.Wait()
	inOrder(t, reportOf(r, ""), "Nothing in this run needs you.", "a model resolved its conflict in a\n Read it: git show", "changed files beyond its own: .gitignore", "2 files +2 -0")
}

func TestAReportIsOfOneRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for ref, want := range map[string]string{"": "no plan has been run here", "other.md": "other.md is neither a run nor a plan"} {
		_, err := r.Status.Report(r.Ctx, ref)
		inOrder(t, fmt.Sprint(err), want)
	}
	epic := r.Register("- [x] 1. Write a\n- [ ] 2. Write b\n", board.RunSettings{Review: true})
	r.Settle()
	r.Holder("t-3").Finish("b", "")
	r.Settle()
	rig.Must(r.Sling(sling.Request{Name: "asker"}).Send(mail.Draft{To: mail.Owner, Type: mail.Question, Subject: "Which port?", Body: "Say"}))
	text := reportOf(r, epic)
	inOrder(t, text, "plan.md is running: 1 of 2", "It is waiting for your word on t-3 (task 2).", "Outside it, 1 thing needs you: overstory status",
		"? 2. Write b (t-3, request)", "overstory diff builder-3", "overstory board accept r-1", "overstory board reject r-1", "1. Write a (t-2, ticked in the plan)")
	lacks(t, text, "Which port?")
}

func TestTimeGoesToWorkGatesProvidersAndThePerson(t *testing.T) {
	t.Parallel()
	r, gate := newLatchedRig(t)
	gate.open()
	epic := r.Register("- [ ] Write a\n", board.RunSettings{Review: true})
	r.Settle()
	a := r.Holder("t-2")
	r.Clock.Advance(10 * time.Minute) // work
	a.HitLimit(time.Hour)
	r.Clock.Advance(time.Hour) // the provider
	a.BeginTurn()
	rig.Must(a.Send(mail.Draft{To: mail.Owner, Type: mail.Question, Subject: "Which?", Body: "Say"}))
	a.EndTurn()
	r.Clock.Advance(2 * time.Hour) // the person
	rig.Must(r.Messaging.Reply(r.Ctx, r.Caller, r.Messages(mail.Filter{To: mail.Owner})[0].ID, "", "That one"))
	a.BeginTurn()
	r.Clock.Advance(5 * time.Minute) // work
	a.Finish("a", "")
	gate.hold(r.Settle, func() { r.Clock.Advance(2 * time.Minute) }) // the gate's verdict, for the review
	r.Clock.Advance(3 * time.Hour)                                   // the review
	lacks(t, statusOf(r), "gating")
	rig.Must(r.Review.Accept(r.Ctx, r.Caller, "t-2", ""))
	r.Clock.Advance(8 * time.Hour) // after the end

	report := rig.Must(r.Status.Report(r.Ctx, epic))
	minutes := func(m progress.Millis) progress.Millis { return m / 60_000 }
	spent := *report.Time
	inOrder(t, fmt.Sprintf("%d %d %d %d of %d.", minutes(spent.Work), minutes(spent.Gates), minutes(spent.Providers), minutes(spent.You), minutes(spent.Total)), "15 2 60 300 of 377.")
	inOrder(t, reportOf(r, ""), "1 try · 17m", "waited 1h00m for its provider · waited 5h00m for you", "Time: 6h17m in all: work 15m")
	var stages []progress.Stage
	for _, span := range rig.Must(r.Status.Overview(r.Ctx, r.Caller)).Timeline["t-2"] {
		stages = append(stages, span.Stage)
	}
	inOrder(t, fmt.Sprint(stages), "working provider working review working review gate review]")
}

func TestANightInWhichNothingRanIsNotWork(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(r *rig.Rig, epic string){
		"a stop":         func(r *rig.Rig, epic string) { rig.Must(r.Runs.WindUp(r.Ctx, epic)) },
		"a dead machine": func(r *rig.Rig, _ string) { r.Site.Kill("builder-2") },
	} {
		r := rig.New(t)
		epic := r.Register("- [ ] Write a\n", board.RunSettings{})
		r.Settle()
		r.Clock.Advance(time.Minute)
		r.Holder("t-2").UseTool()
		stop(r, epic)
		r.Clock.Advance(8 * time.Hour)
		r.Register("", board.RunSettings{})
		r.Settle()
		r.Holder("t-2").Finish("a", "")
		r.Settle()
		inOrder(t, name+"\n"+reportOf(r, ""), "Time: 8h01m in all: work 1m", "you 8h00m")
	}
}

func TestAPromptAndARequestForFilesTakeThePersonsTime(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "agents.scopeRequests", "ask")
	r.Register("- [ ] Write a\n  files: a\n", board.RunSettings{})
	r.Settle()
	a := r.Holder("t-2")
	a.Hook(runtime.Event{Kind: runtime.PermissionRequest, Tool: runtime.Tool{Name: "Bash", Command: "make"}})
	r.Clock.Advance(time.Hour)
	a.UseTool()
	rig.Must(r.Scopes.Request(r.Ctx, a.Caller(), []string{"b"}, "the task needs it"))
	r.Clock.Advance(5 * time.Minute)
	a.EndTurn()
	r.Clock.Advance(2 * time.Hour)
	inOrder(t, reportOf(r, ""), "work 5m", "you 3h00m")
}

func TestAParkedCommandReadsTheSameEverywhere(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] 1. Write a\n  run: touch a\n- [ ] 2. Write b\n  after: 1\n", board.RunSettings{Gate: []string{"test ! -e a"}})
	r.Settle()
	inOrder(t, reportOf(r, ""), "The gate's whole log is", "run its command again: overstory retry t-2\n")
	inOrder(t, printer().Worktrees(rig.Must(r.Team.Worktrees(r.Ctx))), "builder-2 stopped")

	rig.Must(r.Disk.FreeLogs(r.Caller))
	lacks(t, reportOf(r, ""), "The gate's whole log is")
	rig.Must(r.Runs.Skip(r.Ctx, r.Caller, "t-2"))
	r.Settle()
	inOrder(t, statusOf(r), "plan.md has ended with work left")
}

func TestCostsAndLandingsHaveLabels(t *testing.T) {
	t.Parallel()
	p := printer()
	p.LabelOf = func(name string) string { return map[string]string{"t-3": "2"}[name] }
	costs := history.Costs{By: spend.Task, Rows: []spend.Total{{Name: "t-3", Calls: 1}}, Total: spend.Total{Calls: 1}}
	inOrder(t, p.Costs(costs), "t-3 (task 2)")
	var landed pulls.Result
	landed.Outcome, landed.Branch, landed.Task, landed.Target = merge.Landed, "tax", "t-3", "main"
	inOrder(t, p.Landings([]pulls.Result{landed}), "Landed tax (task 2) on main")
}
