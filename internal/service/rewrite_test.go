package service_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

// shell runs a script in a checkout.
func shell(repo testkit.Repo, script string) {
	repo.T.Helper()
	testkit.Must(repo.T, proc.Shell(repo.Dir, "set -e; "+script).Run(repo.T.Context()))
}

const (
	twoCommands = "- [ ] Write a\n  - run: echo a > a\n- [ ] Write b\n  - run: echo b > b; git add b; git commit -qm Begin; echo c > c\n"
	// pullRebase is what git pull --rebase does when the remote has a new commit.
	pullRebase = `git switch -qc upstream $(git rev-list --max-parents=0 main); touch theirs; git add theirs; git commit -qm Theirs; git switch -q main; git rebase -q upstream`
)

func TestLandingsAreFoundAgainAfterTheirTargetIsRewritten(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ strategy, script string }{
		"merges rebased":       {"merge", pullRebase},
		"squashes rebased":     {"squash", pullRebase},
		"reworded":             {"merge", `git commit -q --amend -m Better`},
		"squashed by a person": {"merge", `git reset -q --soft HEAD~2; git commit -qm All`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, "merge.strategy", c.strategy)
			epic := r.Register(twoCommands, board.RunSettings{})
			r.Settle()
			shell(r.Repo, c.script)

			equal(t, needs(r), "")
			equal(t, r.Stages(epic), "landed landed")
			for _, task := range rig.Must(r.Progress.Report(r.Ctx, epic)).Tasks {
				contains(t, r.Git("rev-list", "main"), task.Commit)
			}
			rig.Must(r.Reverts.Revert(r.Ctx, r.Caller, rig.Must(r.Reverts.Plan(r.Ctx, r.Caller, "t-3")), ""))
			equal(t, [3]bool{r.OnMain("a"), r.OnMain("b"), r.OnMain("c")}, [3]bool{true, false, false})
			equal(t, strings.Contains(needs(r), "parked"), false)
		})
	}
}

func TestATaskIsLandedOnlyWhileTheTargetHasItsWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ away, back string }{
		"reset, and that undone": {`git reset -q --hard HEAD~1`, `git reset -q --hard ORIG_HEAD`},
		"committed anew":         {`git reset -q --soft HEAD~1`, `git commit -qm Mine`},
		"reverted by hand":       {`git revert --no-edit -m 1 HEAD`, `git revert --no-edit HEAD`},
		"run again":              {`git reset -q --hard HEAD~1`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			epic := r.Register(twoCommands, board.RunSettings{})
			r.Settle()

			shell(r.Repo, c.away)
			equal(t, needs(r), "parked t-3")
			contains(t, r.Card("t-3").Parked, "main no longer has its work")
			r.Settle()
			equal(t, r.Stages(epic), "landed parked")
			equal(t, r.OnMain("b"), false)
			contains(t, r.Read("plan.md"), "[x] Write a", "[ ] Write b")

			if c.back == "" {
				r.Register("", board.RunSettings{})
			}
			shell(r.Repo, c.back)
			r.Settle()
			equal(t, needs(r), "")
			equal(t, r.Stages(epic), "landed landed")
			equal(t, r.OnMain("b"), true)
			contains(t, r.Read("plan.md"), "[x] Write a", "[x] Write b")
		})
	}
}

func TestWorkUnderWayOutlivesARebaseOfItsTarget(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Sling(sling.Request{Name: "ann"}).Finish("a", "a")
	mergeAll(r)
	bob := r.Sling(sling.Request{Name: "bob", Files: []string{"b"}})
	bob.Commit("b", "b")
	shell(r.Repo, pullRebase)

	cy := r.Sling(sling.Request{Name: "cy", Takeover: bob.Name})
	equal(t, strings.Count(rig.Must(r.Team.Diff(r.Ctx, cy.Name, false)), "diff --git"), 1)
	testkit.Must(t, cy.Close(tasks.Closing{}))
	equal(t, strings.Join(mergeAll(r)[0].Files, " "), "b")
	equal(t, r.Git("log", "--format=%s", "main"), "The task of bob\nWrite a\nTheirs\n"+r.Git("log", "--max-parents=0", "--format=%s", "main"))
}

func TestDeniedPathsAndCopiedFilesDoNotLand(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "worktrees.copy", "go.work", "guards.deny", `[{path: ".github/**"}, {path: docs, roles: [scout]}]`)
	r.Write(".github/ci.yml", "on: push")
	r.Write(".gitignore", "go.work\n")
	r.Commit("Set up")
	r.Write("go.work", "SECRET")
	ann := r.Sling(sling.Request{Name: "ann"})

	shell(ann.Tree(), `git rm -qr .github; git add -f go.work; git commit -qm Tidy`)
	says(t, ann.Close(tasks.Closing{}), "no agent's work may: .github/ci.yml, go.work")
	shell(ann.Tree(), `git restore --source=main --staged --worktree -- .github go.work`)
	ann.Finish("docs/page", "")
	mergeAll(r)
	equal(t, r.OnMain("docs/page"), true)
	equal(t, r.Git("log", "--format=%s", "main", "--", "go.work"), "")
}

func TestATaskThatChangesNothingHasToPassItsAcceptCommand(t *testing.T) {
	t.Parallel()
	for name, review := range map[string]bool{"unreviewed": false, "reviewed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			epic := r.Register("- [ ] Wanted\n  - run: true\n  - files: a\n  - accept: test -f wanted\n"+
				"- [ ] There\n  - run: true\n  - files: b\n  - accept: test -f README.md\n"+
				"- [ ] Said to be there\n  - files: c\n  - accept: test -f wanted\n", board.RunSettings{Review: review})
			r.Settle()
			model := r.Holder("t-4")
			testkit.Must(t, model.Close(tasks.Closing{NoChange: true, Reason: "It is there"}))
			model.EndTurn()
			r.Settle()
			equal(t, r.Stages(epic), "parked landed working")
			contains(t, model.BeginTurn(), "it changes nothing", "`test -f wanted` exited with 1")
			equal(t, strings.Count(r.Read("plan.md"), "[x]"), 1)
		})
	}
}

func TestASummaryDoesNotCountALandingThatWasJustResetAway(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] Write\n  run: touch a\n", board.RunSettings{})
	r.Settle()
	r.Git("update-ref", "refs/heads/main", "main^")
	equal(t, string(rig.Must(r.Runs.WindUp(r.Ctx, epic)).Tasks[0].Stage), "parked")
}
