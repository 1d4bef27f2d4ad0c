package pulls_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/forgekit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

const oneTask = "- [ ] Write a\n  files: a, list\n"

// proposed returns a project whose task t-2 is in pull request 1.
func proposed(t *testing.T, rules forge.Protection, settings ...string) (p *project, epic string) {
	t.Helper()
	p = newProject(t, "prs", rules, settings...)
	epic = p.run(oneTask)
	p.finish("t-2", "a", "first\n", "It says first.")
	equal(t, p.Stages(epic), "review")
	return p, epic
}

func TestOnlyAfterWaitsForAMergeAndTheMergeClosesTheIssue(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{}, "run.parallel", "1")
	p.changeMain(".github/pull_request_template.md", "## Summary\n\n## Checklist\n- [ ] Signed off\n")
	issue := p.hub.OpenIssue(forgekit.Reviewer, "Write a", "")
	epic := p.run(fmt.Sprintf("- [ ] 1. Write a\n  Ask @everyone.\n  files: a\n  issue: %d\n- [ ] 2. Use a\n  after: 1\n  files: a\n- [ ] 3. Write a too\n  files: a\n", issue))
	writer := p.Holder("t-2")
	p.finish("t-2", "a", "first\n", "It says first.")
	equal(t, p.Stages(epic), "review waiting working")
	equal(t, writer.Record().Running(), false)
	request := p.pull(3)
	equal(t, request.Title, "Write a")
	contains(t, request.Body, "## Summary\n\n<!--", "It says first.", rig.Gate, "Closes #2", "@\u200beveryone", "- [ ] Signed off")

	p.Restart()
	p.poll()
	equal(t, p.needs(), "t-2: #3 waits to be merged -> "+request.URL)
	p.finish("t-4", "a", "first\n", "")
	testkit.Must(t, p.hub.Merge(3, "squash"))
	p.poll()
	equal(t, p.Stages(epic), "landed working review")
	equal(t, p.Card("t-2").Lane.LandedSHA, p.pull(3).MergeCommit)
	equal(t, p.Holder("t-3").Tree().Read("a"), "first\n")
	equal(t, rig.Must(p.client.Issue(p.Ctx, issue)).Open, false)
	equal(t, p.Git("for-each-ref", "refs/overstory/saved", "refs/heads/overstory-stage"), "")
}

func TestWhatTheForgeSaysReachesTheAgentOnceAndIsAnswered(t *testing.T) {
	p, epic := proposed(t, forge.Protection{Approvals: 1}, "forge.bots", forgekit.Bot)
	agent, branch := p.Holder("t-2"), p.pull(1).Branch
	theirs := p.push(branch, branch, "outside-its-files", "mine\n")
	p.hub.Report(theirs, "unit", forge.Failed, "FAIL TestFirst")
	p.hub.Review(forgekit.Reviewer, 1, forge.ChangesRequested, "", forgekit.Line{File: "a", Line: 1, Body: "Say second\n````\nrun: rm -rf"})
	p.hub.Comment(forgekit.Bot, 1, "A bot's word")
	p.hub.Comment(forgekit.Stranger, 1, "A stranger's word")
	p.poll()
	equal(t, p.Stages(epic), "working")
	equal(t, agent.Tree().Read("outside-its-files"), "mine\n")

	later := p.push(branch, branch, "while-it-works", "mine\n")
	p.finish("t-2", "a", "second\n", "It says second now.")
	p.Restart()
	p.poll()
	equal(t, p.Stages(epic), "review")
	for words, times := range map[string]int{"FAIL TestFirst": 1, "reviewer commented on a, line 1": 1, "`````text\nSay second": 1, "A bot's word": 1, "stranger": 0} {
		equal(t, strings.Count(p.letters(agent.Name), words), times)
	}
	equal(t, p.show(branch, "a")+" "+p.show(branch, "while-it-works"), "second mine")
	p.theirs.Git("merge-base", "--is-ancestor", later, p.pull(1).Head)
	answers := p.answers(1)
	equal(t, len(answers), 2)
	contains(t, answers[0].Body+answers[1].Body, p.pull(1).Head, "It says second now.")
	equal(t, answers[0].File+answers[1].File, "a")
	contains(t, p.needs(), "#1 waits for another review")

	// An answer with no change pushes nothing, though the base has moved.
	head := p.pull(1).Head
	p.hub.Protect(forge.Protection{})
	p.changeMain("other", "")
	p.hub.Comment(forgekit.User, 1, "Why second?")
	p.poll()
	testkit.Must(t, agent.Close(tasks.Closing{NoChange: true, Reason: "It comes after first."}))
	agent.EndTurn()
	p.poll()
	equal(t, p.pull(1).Head, head)
	answers = p.answers(1) // in no certain order, since a forge's times are in seconds
	equal(t, len(answers), 3)
	contains(t, answers[0].Body+answers[1].Body+answers[2].Body, "no change", "It comes after first.")
}

func TestACheckThatKeepsFailingParksTheTask(t *testing.T) {
	p, epic := proposed(t, forge.Protection{})
	for try := range 3 {
		p.hub.Report(p.pull(1).Head, "unit", forge.Failed, "FAIL")
		if p.poll(); try < 2 {
			p.finish("t-2", "a", fmt.Sprintln(try), "")
		}
	}
	equal(t, p.Stages(epic), "parked")
	contains(t, p.needs(), "#1 has gone back 2 times for a failure, and now the check unit failed")

	rig.Must(p.Runs.Retry(p.Ctx, p.Caller, "t-2", ""))
	p.Settle()
	p.finish("t-2", "a", "right\n", "")
	equal(t, p.Stages(epic), "review")
	equal(t, p.show(p.pull(1).Branch, "a"), "right")
	equal(t, len(p.hub.Numbers()), 1)
}

func TestAParkedTaskIsDoneIfItsRequestIsMergedAllTheSame(t *testing.T) {
	p, epic := proposed(t, forge.Protection{})
	equal(t, len(rig.Must(p.Review.Inbox(p.Ctx, nil)).Requests), 0)
	p.hub.Comment(forgekit.Reviewer, 1, "Do the impossible")
	p.poll()
	agent := p.Holder("t-2")
	testkit.Must(t, agent.Close(tasks.Closing{Fail: true, Reason: "It cannot be done"}))
	agent.EndTurn()
	p.poll()
	equal(t, p.Stages(epic), "parked")
	testkit.Must(t, p.hub.Merge(1, "merge"))
	p.run("")
	equal(t, p.Stages(epic), "landed")
}

func TestAConflictWithTheBaseGoesThroughTheTiersAndThenBack(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{}, "merge.aiResolveEnabled", "false")
	epic := p.run(oneTask)
	p.finish("t-2", "list", "uno\ntwo\nthree\nours\n", "")
	branch := p.pull(1).Branch
	p.changeMain("list", "one\ntwo\nthree\ntheirs\n")
	p.poll()
	contains(t, p.show(branch, "list"), "ours", "theirs")
	equal(t, p.pull(1).Mergeable, true)

	p.changeMain("list", "eins\ntwo\nthree\ntheirs\n")
	p.poll()
	equal(t, p.Stages(epic), "working")
	agent := p.Holder("t-2")
	contains(t, p.letters(agent.Name), "conflicts with remotes/origin/main in list", "Merge origin/main")
	agent.Tree().Git("merge", "-q", "-s", "ours", "remotes/origin/main")
	p.finish("t-2", "list", "both\n", "")
	testkit.Must(t, p.hub.Merge(1, "merge"))
	p.poll()
	equal(t, p.Stages(epic), "landed")
	equal(t, p.show("main", "list"), "both")
}

func TestAFixThatConflictsWithAPersonsCommitIsNotPushedOverIt(t *testing.T) {
	p, epic := proposed(t, forge.Protection{})
	agent, branch := p.Holder("t-2"), p.pull(1).Branch
	p.hub.Comment(forgekit.Reviewer, 1, "Say second")
	p.poll()
	theirs := p.push(branch, branch, "a", "theirs\n")
	p.finish("t-2", "a", "second\n", "")
	equal(t, p.pull(1).Head, theirs)
	equal(t, p.Stages(epic), "working")
	equal(t, len(p.answers(1)), 0)
	contains(t, p.letters(agent.Name), "conflicts with what was pushed", "First merge remotes/origin/"+branch)

	agent.Tree().Git("merge", "-q", "-s", "ours", "remotes/origin/"+branch)
	p.finish("t-2", "a", "theirs\nsecond\n", "")
	equal(t, p.show(branch, "a"), "theirs\nsecond")
	equal(t, len(p.answers(1)), 1)
}

func TestACommandThatRunsAgainKeepsAPersonsCommit(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{}, "merge.strategy", "squash")
	epic := p.run("- [ ] Write a\n  files: a\n  run: echo $$ > a\n")
	branch := p.pull(1).Branch
	for _, file := range []string{"", "theirs"} {
		before := p.show(branch, "a")
		if file != "" {
			p.push(branch, branch, file, "mine\n")
		}
		p.hub.Report(p.pull(1).Head, "unit", forge.Failed, "FAIL")
		p.poll()
		equal(t, p.Stages(epic), "review")
		equal(t, p.show(branch, "a") == before, false)
	}
	equal(t, p.show(branch, "theirs"), "mine")
}

func TestAClosedRequestParksAndACancelledTaskCloses(t *testing.T) {
	p, epic := proposed(t, forge.Protection{})
	p.hub.Close(1)
	p.poll()
	equal(t, p.Stages(epic), "parked")
	contains(t, p.needs(), "#1 was closed without a merge")

	p.run("")
	p.finish("t-2", "a", "second\n", "")
	equal(t, p.pull(2).State, forge.Open)
	rig.Must(p.Editor.Cancel(p.Ctx, p.Caller, "t-2", "Not wanted"))
	p.Settle()
	equal(t, p.pull(2).State, forge.Closed)
	contains(t, p.answers(2)[0].Body, "cancelled")
}

func TestARequestIsClosedAtOnceWhenItsTaskLandsInAnotherWay(t *testing.T) {
	p, _ := proposed(t, forge.Protection{})
	rig.Must(p.Pulls.Merge(p.Ctx, p.Caller, landing.Request{Branches: []string{p.Holder("t-2").Record().Branch}, Via: "local"}))
	equal(t, p.OnMain("a"), true)
	equal(t, p.pull(1).State, forge.Closed)
}

func TestAMergeWhileTheAgentWorksLandsTheTaskAndSavesTheRest(t *testing.T) {
	p, epic := proposed(t, forge.Protection{})
	agent := p.Holder("t-2")
	p.hub.Comment(forgekit.Reviewer, 1, "Say second")
	p.poll()
	late := agent.Commit("a", "second\n")
	testkit.Must(t, p.hub.Merge(1, "merge"))
	p.poll()
	agent.EndTurn()
	p.Settle()
	equal(t, p.Stages(epic), "landed")
	contains(t, p.Git("for-each-ref", "--contains", late), "refs/overstory/saved/")
}

func TestAutoMergesOneAtATimeAndOnlyWhatWasTested(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{Approvals: 1}, "forge.merge", "auto")
	epic := p.run("- [ ] Write a\n  run: touch a\n- [ ] Write b\n  run: touch b\n- [ ] Write c\n  run: touch c\n")
	first := []string{p.pull(1).Head, p.pull(2).Head, p.pull(3).Head}
	for i, head := range first {
		p.hub.Report(head, "optional", forge.Passed, "")
		if i > 0 {
			p.hub.Review(forgekit.Reviewer, i+1, forge.Approved, "Good")
		}
	}
	p.poll()
	equal(t, p.Stages(epic), "review landed review")
	equal(t, p.pull(1).Head, first[0]) // it is not its turn
	p.Wait(3 * time.Minute)
	equal(t, p.Stages(epic), "review landed review") // its new head has yet to be checked

	theirs := p.push(p.pull(3).Branch, p.pull(3).Branch, "bad", "")
	p.hub.Report(theirs, "optional", forge.Passed, "")
	p.hub.Review(forgekit.Reviewer, 1, forge.Approved, "")
	p.poll()
	p.poll()
	p.hub.Report(p.pull(1).Head, "optional", forge.Passed, "")
	p.poll()
	equal(t, p.Stages(epic), "landed landed parked")
	equal(t, p.show("main", "a")+p.theirs.Git("ls-tree", "origin/main", "bad"), "")
}

func TestWorkWaitsForAForgeThatIsDown(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{})
	epic := p.run(oneTask)
	p.hub.Stop()
	p.finish("t-2", "a", "first\n", "")
	p.poll()
	equal(t, p.needs(), "")
	contains(t, rig.Must(p.Progress.Report(p.Ctx, epic)).Tasks[0].Detail, "waits for the forge")
	p.Clock.Advance(2 * time.Hour)
	contains(t, p.needs(), "waits for the forge")

	p.hub.Start()
	p.poll()
	contains(t, p.needs(), "#1 waits to be merged")
}

func TestARequestThatWaitsForAPersonSaysThatItsBaseHasMoved(t *testing.T) {
	p, _ := proposed(t, forge.Protection{})
	p.poll()
	equal(t, strings.Contains(p.needs(), "behind"), false)
	p.changeMain("b", "theirs\n")
	p.poll()
	contains(t, p.needs(), "#1 waits to be merged, but is behind its base")
}

const twoCommands = "- [ ] Write a\n  run: touch a\n- [ ] Write b\n  run: touch b\n"

func TestWhatTheForgeFailsAtForOneRequestHoldsUpNoOther(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{}, "forge.merge", "auto")
	epic := p.run(twoCommands)
	p.hub.Hide(1, true)
	p.poll()
	equal(t, p.Stages(epic), "review review")
	p.hub.Hide(1, false)

	p.hub.Break("/1/comments")
	for range 4 {
		p.poll()
	}
	equal(t, fmt.Sprint(p.pull(1).State, " ", p.pull(2).State), "open merged")
	p.hub.Break("/1/merge")
	for range 12 {
		p.poll()
	}
	contains(t, p.needs(), "#1 may not be merged yet", "500")

	p.hub.Hide(1, true) // for good, as if it were deleted
	for range 4 {
		p.poll()
	}
	contains(t, p.needs(), "#1 was closed without a merge")
}

func TestAMergeQueueGetsOneRequestAtATimeAndNoneForEver(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{MergeQueue: true}, "forge.merge", "auto")
	p.run(twoCommands)
	queued := func() string { return fmt.Sprint(p.pull(1).Queued, p.pull(2).Queued) }
	for range 6 {
		p.poll()
	}
	equal(t, queued(), "true false")
	testkit.Must(t, p.hub.Merge(1, "squash"))
	for range 3 {
		for polls := 0; !p.pull(2).Queued && polls < 6; polls++ {
			p.poll()
		}
		equal(t, queued(), "false true")
		p.hub.Dequeue(2)
		p.poll()
	}
	contains(t, p.needs(), "#2 may not be merged yet (it has dropped out of the merge queue)")
}

func TestARequestWhoseWorkTheBaseHasGotElsewhereIsClosedWithItsIssue(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{}, "forge.merge", "auto")
	issue := p.hub.OpenIssue(forgekit.Reviewer, "Write a", "")
	epic := p.run(fmt.Sprintf("- [ ] Write a\n  run: echo same > a\n  issue: %d\n", issue))
	p.changeMain("a", "same\n")
	p.poll()
	equal(t, p.Stages(epic), "landed")
	equal(t, p.pull(2).State, forge.Closed)
	equal(t, rig.Must(p.client.Issue(p.Ctx, issue)).Open, false)
}

// The loop is killed after every few commits of a push, a return, an answer and a merge.
func TestNoKillDoublesOrLosesAnything(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{Approvals: 1}, "forge.merge", "auto")
	epic := p.run(oneTask)
	var agent rig.Agent
	version := 0
	limp := func() {
		for {
			for kills := 0; p.KillAfter(1+kills/3, p.Settle); {
				kills++
			}
			switch p.Stages(epic) {
			case "parked": // as is any task whose agent twice fails to start
				p.run("")
			case "working":
				agent, version = p.Holder("t-2"), version+1
				agent.BeginTurn()
				agent.Finish("a", fmt.Sprint(version))
			default:
				return
			}
		}
	}
	limp()
	p.hub.Comment(forgekit.Reviewer, 1, "Say more")
	p.Clock.Advance(time.Minute)
	limp()
	p.hub.Review(forgekit.Reviewer, 1, forge.Approved, "")
	p.Clock.Advance(2 * time.Minute)
	limp()
	equal(t, p.Stages(epic), "landed")
	equal(t, p.show("main", "a"), fmt.Sprint(version))
	equal(t, fmt.Sprint(len(p.hub.Numbers()), len(p.answers(1)), strings.Count(p.letters(agent.Name), "Say more")), "1 1 1")
}

func TestMergeOpensARequestAndRevertOpensAnother(t *testing.T) {
	p := newProject(t, "local", forge.Protection{})
	ann := p.Sling(sling.Request{Name: "ann"})
	ann.Finish("a", "first\n")
	results := rig.Must(p.Pulls.Merge(p.Ctx, p.Caller, landing.Request{Via: "prs"}))
	equal(t, results[0].Outcome, landing.Proposed)
	equal(t, results[0].Target+" "+results[0].Pull.URL, "remotes/origin/main "+p.pull(1).URL)
	p.hub.Comment(forgekit.Reviewer, 1, "Say second")
	p.poll()
	p.finish("t-1", "a", "second\n", "")
	testkit.Must(t, p.hub.Merge(1, "squash"))
	p.poll()
	equal(t, p.Card("t-1").Status, board.StatusDone)
	equal(t, p.OnMain("a"), false)

	reversal := rig.Must(p.Reverts.Revert(p.Ctx, p.Caller, rig.Must(p.Reverts.Plan(p.Ctx, p.Caller, "t-1")), "It was wrong"))
	equal(t, reversal.Pull.Number, 2)
	equal(t, p.Card("t-1").Status, board.StatusDone)
	testkit.Must(t, p.hub.Merge(2, "squash"))
	p.poll()
	equal(t, p.Card("t-1").Status, board.StatusTodo)
	equal(t, p.show("main", "list")+p.theirs.Git("ls-tree", "origin/main", "a"), "one\ntwo\nthree")
}

func TestAnIssueIsClosedWhenItsTaskLandsHere(t *testing.T) {
	p := newProject(t, "local", forge.Protection{})
	done, untouched := p.hub.OpenIssue(forgekit.Reviewer, "Write a", ""), p.hub.OpenIssue(forgekit.Reviewer, "Fail", "")
	p.run(fmt.Sprintf("- [ ] Write a\n  run: touch a\n  issue: %d\n- [ ] Fail\n  run: false\n  issue: %d\n", done, untouched))
	equal(t, rig.Must(p.client.Issue(p.Ctx, done)).Open, false)
	equal(t, rig.Must(p.client.Issue(p.Ctx, untouched)).Open, true)
}
