package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/scopes"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

const planOfAAndB = "- [ ] 1. Write a\n  files: a\n- [ ] 2. Write b\n  files: b\n"

// startAAndB returns a run whose agents own the files a and b.
func startAAndB(r *rig.Rig) (epic string, a, b rig.Agent) {
	epic = r.Register(planOfAAndB, board.RunSettings{})
	r.Settle()
	return epic, r.Holder("t-2"), r.Holder("t-3")
}

func tryToAsk(r *rig.Rig, a rig.Agent, files ...string) (scopes.Answer, error) {
	return r.Scopes.Request(r.Ctx, a.Caller(), files, "the task needs it")
}

func ask(r *rig.Rig, a rig.Agent, files ...string) scopes.Answer {
	return rig.Must(tryToAsk(r, a, files...))
}

// denial returns why an agent may not run a command, or "".
func denial(a rig.Agent, command string) string {
	return a.Hook(runtime.Event{Kind: runtime.PreToolUse, Dir: a.Record().Worktree, Tool: runtime.Tool{Name: "Bash", Command: command}}).Reason
}

func TestAFreeFileIsGrantedAtOnceAndReported(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register(planOfAAndB+"- [ ] 3. Write c\n  files: c\n", board.RunSettings{Parallel: 2})
	r.Settle()
	a, b := r.Holder("t-2"), r.Holder("t-3")
	contains(t, denial(a, "echo > c"), "overstory scope request c --why")
	a.Commit("c", "by a\n")
	says(t, a.Close(tasks.Closing{}), "overstory scope request c --why")

	for range 2 { // to ask again changes nothing
		equal(t, fmt.Sprint(ask(r, a, "./c", a.Record().Worktree+"/new_test.go", "a", "go.mod")), "{[c new_test.go a go.mod] [] main []}")
	}
	equal(t, denial(a, "echo > c"), "")
	contains(t, a.Tree().Read(layout.OverlayPath), "new_test.go")
	granted := rig.Must(r.Events.List(r.Ctx, event.Filter{Kinds: []event.Kind{event.Granted}}))
	equal(t, len(granted), 1)
	equal(t, granted[0].Run+" "+granted[0].Text, epic+" c, new_test.go: the task needs it")

	// The task that lists c had not begun, and now waits for it.
	b.Finish("b", "")
	r.Settle()
	equal(t, r.Stages(epic), "working landed waiting")
	a.Finish("a", "")
	r.Settle()
	c := r.Holder("t-4")
	equal(t, c.Tree().Read("c"), "by a\n")
	c.Finish("c", "by both\n")
	r.Settle()
	report := rig.Must(r.Runs.WindUp(r.Ctx, epic))
	equal(t, report.Complete(), true)
	equal(t, fmt.Sprint(report.Tasks[0].Granted), "[{[c new_test.go] the task needs it}]")
}

func TestAGrantSaysWhenTheTargetHasANewerFile(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	_, a, b := startAAndB(r)
	b.Finish("b", "")
	r.Settle()
	equal(t, fmt.Sprint(ask(r, a, "b", "c").Stale), "[b]")
}

func TestAGrantOutlivesAParkedAttempt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic, a, b := startAAndB(r)
	ask(r, a, "c")
	a.Commit("c", "")
	testkit.Must(t, a.Close(tasks.Closing{Fail: true, Reason: "stuck"}))
	b.Finish("b", "")
	r.Settle()
	rig.Must(r.Runs.WindUp(r.Ctx, epic))
	r.Register("", board.RunSettings{})
	r.Settle()
	r.Holder("t-2").Finish("a", "")
	r.Settle()
	equal(t, r.OnMain("c"), true)
}

func TestSomeFilesAreNobodysToAskFor(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".overstory/config.local.yaml", "guards:\n  deny:\n    - path: db\n")
	r.Restart()
	_, a, _ := startAAndB(r)
	for file, why := range map[string]string{
		"db/1.sql": "forbids changes to db", "../x": "outside the repository", "/etc/passwd": "outside the repository",
		".overstory/config.yaml": "own state", ".claude/settings.json": "hooks off", "plan.md": "running plan",
	} {
		says(t, failure(tryToAsk(r, a, "fine", file)), why)
	}
	says(t, failure(tryToAsk(r, a, ",")), "no file is named")
	says(t, failure(r.Scopes.Request(r.Ctx, a.Caller(), []string{"fine"}, " ")), "reason")
	equal(t, fmt.Sprint(a.Record().Files), "[a]")
	says(t, failure(tryToAsk(r, r.Sling(sling.Request{Name: "eye", Role: "scout"}), "fine")), "changes no files")
	says(t, failure(r.Scopes.Request(r.Ctx, r.Caller, []string{"fine"}, "why")), "scope add")
	a.Finish("a", "")
	says(t, failure(tryToAsk(r, a, "fine")), "is closed")
}

func TestWhatJudgesTheCodeIsTheOwnersToGive(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "agents.timeLimit", "1m") // which their wait does not count against
	commitFile(r, "old_test.go")
	boss := r.Sling(sling.Request{Name: "boss", Role: agents.Coordinator})
	boss.EndTurn()
	epic, a, b := startAAndB(r)
	answer := ask(r, a, "old_test.go", "c")
	equal(t, fmt.Sprint(answer.Granted, answer.Waiting), "[c] [{r-2 [old_test.go] orchestrator old_test.go is an existing test []}]")
	ask(r, b, ".github/workflows/ci.yml")
	a.EndTurn()
	b.EndTurn()
	r.Wait(2 * time.Minute)
	equal(t, r.Stages(epic), "review review")
	equal(t, needs(r), "request t-2, request t-3")
	equal(t, subjects(r, mail.Filter{To: a.Name})+subjects(r, mail.Filter{To: b.Name}), "")
	says(t, failure(r.Review.Accept(r.Ctx, boss.Caller(), "r-2", "")), "may not grant r-2")

	rig.Must(r.Review.Accept(r.Ctx, r.Caller, "t-2", "Only the first case"))
	rig.Must(r.Review.Reject(r.Ctx, r.Caller, "r-3", "Leave CI alone"))
	r.Settle()
	equal(t, needs(r), "")
	contains(t, a.BeginTurn(), "You may now change old_test.go", "Only the first case")
	contains(t, b.BeginTurn(), "You may not change .github/workflows/ci.yml", "Leave CI alone")
	equal(t, denial(a, "echo > old_test.go"), "")
	contains(t, denial(b, "echo > .github/workflows/ci.yml"), "not among your files")
	equal(t, r.Stages(epic), "working working")
}

func TestUnderAskEveryFileIsTheOwnersToGive(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "agents.scopeRequests", "ask")
	epic, a, _ := startAAndB(r)
	equal(t, ask(r, a, "c").Waiting[0].Because, "agents.scopeRequests is ask")
	equal(t, needs(r), "request t-2")

	// To finish without it takes the request back.
	a.Finish("a", "")
	equal(t, needs(r), "")
	r.Settle()
	equal(t, r.Stages(epic), "landed working")
}

func TestAnAgentWaitsForAnOwnedFileAndIsWokenOnTheNewTip(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before func(rig.Agent)
		merged bool
	}{
		"with a commit":          {func(a rig.Agent) { a.Commit("a", "mine") }, true},
		"with an edit":           {func(a rig.Agent) { a.Tree().Write("a", "mine") }, true},
		"with a commit and edit": {func(a rig.Agent) { a.Commit("a", ""); a.Tree().Write("a", "mine") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			epic := r.Register(planOfAAndB+"- [ ] 3. Change b\n  files: b\n- [ ] 4. Write d\n  files: d\n", board.RunSettings{Parallel: 2})
			r.Settle()
			a, b := r.Holder("t-2"), r.Holder("t-3")
			c.before(a)
			equal(t, fmt.Sprint(ask(r, a, "b").Waiting), "[{r-1 [b]   [builder-3]}]")
			a.EndTurn()
			r.Wait(2 * time.Minute)
			equal(t, r.Stages(epic), "waiting working waiting working") // another has its slot
			equal(t, fmt.Sprint(r.Site.Woken())+needs(r), "[]")

			r.Restart()
			b.Finish("b", "theirs\n")
			r.Holder("t-5").Finish("d", "")
			r.Settle()
			equal(t, r.Stages(epic), "working landed waiting landed") // it comes before a new task
			equal(t, fmt.Sprint(r.Site.Woken()), "[builder-2]")
			equal(t, a.Tree().Read("a"), "mine")
			if c.merged {
				contains(t, a.BeginTurn(), "You may now change b", "merged into your branch")
			} else {
				contains(t, a.BeginTurn(), "You may now change b", "git merge main")
				a.Tree().Commit("Keep my edit")
				a.Tree().Git("merge", "-q", "--no-edit", "main")
			}
			a.Finish("b", a.Tree().Read("b")+"mine\n")
			r.Settle()
			equal(t, r.Git("show", "main:b"), "theirs\nmine")
		})
	}
}

func TestTwoThatWaitForEachOtherBothLand(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("a", "one\n\n\n\ntwo\n")
	r.Commit("Write a")
	epic, a, b := startAAndB(r)
	a.Commit("a", "ONE\n\n\n\ntwo\n")
	ask(r, a, "b")
	a.EndTurn()
	equal(t, fmt.Sprint(ask(r, b, "a").Granted), "[a]")
	b.Commit("a", "one\n\n\n\nTWO\n")

	// The loan goes with the task.
	heir := r.Sling(sling.Request{Name: "heir", Takeover: b.Name})
	rig.Must(r.Team.Widen(r.Ctx, r.Caller, heir.Name, []string{"c"}))
	heir.Finish("b", "")
	r.Settle()
	contains(t, a.BeginTurn(), "You may now change b")
	a.Finish("b", "both")
	r.Settle()
	equal(t, r.Stages(epic), "landed landed")
	equal(t, r.Git("show", "main:a"), "ONE\n\n\n\nTWO")
}

func TestAWaitingAgentLeavesItsSlotToTheOwnerOfTheFile(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "agents.maxConcurrent", "1")
	b := r.Sling(sling.Request{Name: "b", Files: []string{"b"}})
	stop(r, b.Name)
	a := r.Sling(sling.Request{Name: "a"})
	equal(t, fmt.Sprint(ask(r, a, "b", "c")), "{[c] [] main [{r-1 [b]   [b]}]}")
	a.EndTurn()
	equal(t, needs(r), "paused t-2")
	says(t, failure(r.TrySling(r.Caller, sling.Request{Name: "new"})), "agents.maxConcurrent")

	rig.Must(r.Team.Resume(r.Ctx, r.Caller, b.Name))
	b.Finish("b", "")
	mergeAll(r)
	r.Settle()
	contains(t, a.BeginTurn(), "You may now change b")
	equal(t, denial(a, "touch b c"), "")
}

func TestASlungWorkerAsksItsParent(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	other := r.Sling(sling.Request{Name: "other", Role: agents.Supervisor})
	worker := sup.Sling(sling.Request{Name: "b1", Files: []string{"a"}})
	sup.EndTurn()
	equal(t, ask(r, worker, "c").Waiting[0].Decider, "sup")
	worker.EndTurn()
	equal(t, needs(r), "")
	contains(t, sup.BeginTurn(), "b1 asks for c", "the task needs it", "overstory board accept r-1")
	sup.EndTurn()
	equal(t, needs(r), "request t-3") // its parent has let it lie

	says(t, failure(r.Review.Accept(r.Ctx, other.Caller(), "r-1", "")), "not its worker")
	says(t, failure(r.Review.Accept(r.Ctx, worker.Caller(), "r-1", "")), "may not")
	rig.Must(r.Review.Accept(r.Ctx, sup.Caller(), "r-1", ""))
	r.Settle()
	contains(t, worker.BeginTurn(), "You may now change c")

	// To give a file answers the request for it.
	ask(r, worker, "d")
	rig.Must(r.Team.Widen(r.Ctx, sup.Caller(), worker.Name, []string{"d"}))
	r.Settle()
	equal(t, len(rig.Must(r.Board.Inbox(r.Ctx))), 0)
	equal(t, subjects(r, mail.Filter{To: worker.Name}), "You may now change c\nYou own more files")
}

func TestLogsAndIgnoreRulesNeedNoRequest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".gitignore", "/old\n")
	r.Write("sub/kept.log", "")
	r.Commit("Ignore old")
	epic, a, b := startAAndB(r)
	equal(t, denial(a, "make 2>&1 | tee test.log; cd sub && make > build.out; echo /a.bin >> ../.gitignore"), "")
	equal(t, denial(a, "make | tee test.log"), "")
	contains(t, denial(a, "make > sub/kept.log"), "not among your files")
	a.Tree().Write("test.log", "ok")
	a.Tree().Write("sub/build.out", "ok")
	a.Finish(".gitignore", "/old\n/a.bin\n")
	b.Finish(".gitignore", "/old\n/b.bin\n")
	r.Settle()
	equal(t, r.Stages(epic), "landed landed")
	equal(t, strings.Join(strings.Fields(r.Git("ls-tree", "-r", "--name-only", "main")), " "), ".gitignore .overstory/config.yaml README.md sub/kept.log")
	equal(t, r.Git("show", "main:.gitignore"), "/old\n/a.bin\n/b.bin")
}
