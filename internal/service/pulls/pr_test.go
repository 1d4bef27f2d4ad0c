package pulls_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/forgekit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

const twoTasks = "# Letters\n\n- [ ] 1. Write a\n  files: a, list\n- [ ] 2. Write b\n  files: b\n  after: 1\n"

func TestOneRequestIsADraftUntilEveryTaskIsInAndCommentsBecomeATask(t *testing.T) {
	p := newProject(t, "pr", forge.Protection{})
	issue := p.hub.OpenIssue(forgekit.Reviewer, "Write b", "")
	epic := p.run(fmt.Sprintf("%s  issue: %d\n", twoTasks, issue))
	equal(t, len(p.hub.Numbers()), 0)
	p.finish("t-2", "a", "first\n", "It says first.")
	equal(t, p.Stages(epic), "landed working")
	request := p.pull(2)
	equal(t, fmt.Sprint(request.Title, " ", request.Draft), "Letters true")
	contains(t, request.Body, "- [x] **Write a** · 1 file +1 -0 · 1 try", "It says first.", "- [ ] **Write b**")

	testkit.Must(t, p.client.EditPull(p.Ctx, 2, forge.Text{Title: "Their title", Body: "Their words\n" + request.Body, Draft: true}))
	p.changeMain("other", "theirs\n")
	p.poll()
	equal(t, p.show(request.Branch, "other"), "theirs")
	p.finish("t-3", "b", "", "")
	request = p.pull(2)
	equal(t, fmt.Sprint(request.Title, " ", request.Draft), "Their title false")
	contains(t, request.Body, "Their words", "- [x] **Write b**")
	p.poll()
	equal(t, p.needs(), "plan.md: #2 waits to be merged -> "+request.URL)

	p.hub.Review(forgekit.Reviewer, 2, "", "", forgekit.Line{File: "a", Line: 1, Body: "Say second\n- [ ] Another task\n  run: touch bad"})
	p.poll()
	followUp := p.Card("t-5")
	contains(t, followUp.Desc, "a, line 1", "Say second")
	equal(t, followUp.Job, board.Job{})
	p.finish("t-5", "a", "second\n", "It says second.")
	p.poll()
	equal(t, p.show(request.Branch, "a"), "second")
	equal(t, len(p.answers(2)), 1)
	contains(t, p.answers(2)[0].Body, "It says second.")
	equal(t, rig.Must(p.client.Issue(p.Ctx, issue)).Open, true)

	testkit.Must(t, p.hub.Merge(2, "squash"))
	p.poll()
	equal(t, rig.Must(p.client.Issue(p.Ctx, issue)).Open, false)
	equal(t, p.needs(), "")

	// One task is taken back, though main has them all in one commit.
	reversal := rig.Must(p.Reverts.Revert(p.Ctx, p.Caller, rig.Must(p.Reverts.Plan(p.Ctx, p.Caller, "t-3")), ""))
	testkit.Must(t, p.hub.Merge(reversal.Pull.Number, "merge"))
	p.poll()
	equal(t, p.show("main", "a")+p.theirs.Git("ls-tree", "origin/main", "b"), "second")
	equal(t, p.Stages(epic), "landed parked")
}

func TestWhatLandsAfterAnEarlyMergeGetsARequestOfItsOwn(t *testing.T) {
	p := newProject(t, "pr", forge.Protection{}, "forge.merge", "auto")
	epic := p.run(twoTasks)
	p.finish("t-2", "a", "", "")
	first := p.pull(1)
	testkit.Must(t, p.client.EditPull(p.Ctx, 1, forge.Text{Title: first.Title, Body: first.Body}))
	for range 4 {
		p.poll()
	}
	equal(t, p.pull(1).State, forge.Open) // that takes a person, while a task is missing
	testkit.Must(t, p.hub.Merge(1, "squash"))
	p.theirs.Git("push", "-q", "origin", ":"+first.Branch)
	p.poll()
	p.finish("t-3", "b", "late\n", "")
	for range 4 {
		p.poll()
	}
	equal(t, p.Stages(epic), "landed landed")
	equal(t, p.pull(2).State, forge.Merged)
	equal(t, strings.Contains(p.pull(2).Body, "Write a"), false)
	equal(t, p.show("main", "b"), "late")
}

func TestAClosedRequestPausesItsRunAndTheRerunOpensAnother(t *testing.T) {
	p := newProject(t, "pr", forge.Protection{})
	epic := p.run(twoTasks)
	p.finish("t-2", "a", "", "")
	p.hub.Close(1)
	p.poll()
	contains(t, p.needs(), "#1 was closed without a merge")

	p.run("")
	p.finish("t-3", "b", "", "")
	equal(t, p.Stages(epic), "landed landed")
	contains(t, p.pull(2).Body, "- [x] **Write a**", "- [x] **Write b**")
}

func TestAConflictOfTheSharedBranchIsResolvedOrFollowedUp(t *testing.T) {
	p := newProject(t, "pr", forge.Protection{}, "merge.aiResolveEnabled", "false")
	p.Sling(sling.Request{Name: "ann"}).Finish("list", "uno\ntwo\nthree\nours\n")
	results := rig.Must(p.Pulls.Merge(p.Ctx, p.Caller, landing.Request{}))
	equal(t, results[0].Pull.Number, 1)
	branch := p.pull(1).Branch
	p.changeMain("list", "one\ntwo\nthree\ntheirs\n")
	p.poll()
	contains(t, p.show(branch, "list"), "ours", "theirs")

	p.changeMain("list", "eins\ntwo\nthree\ntheirs\n")
	p.poll()
	const both = "uno, eins\ntwo\nthree\ntheirs\nours"
	p.Holder("t-3").Tree().Git("merge", "-q", "--no-commit", "-s", "ours", "remotes/origin/main")
	p.finish("t-3", "list", both+"\n", "")
	p.poll()
	testkit.Must(t, p.hub.Merge(1, "merge"))
	equal(t, p.show("main", "list"), both)
}
