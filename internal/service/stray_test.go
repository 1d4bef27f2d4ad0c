package service_test

import (
	"testing"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

// ignoringRig returns a project that ignores what Python's and Node's usually do.
func ignoringRig(t *testing.T) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.Write(".gitignore", "lib/\ndist/\n__pycache__/\ncoverage/\nnode_modules/\n")
	r.Commit("Ignore")
	return r
}

func runIn(t *testing.T, tree testkit.Repo, script string) {
	t.Helper()
	rig.Must(proc.Shell(tree.Dir, "set -e; "+script).Output(t.Context()))
}

const (
	writeIgnored = "mkdir -p web/lib; echo work > web/lib/api.js"
	commitWork   = "echo work > work; git add work; git commit -qm Work"
	detachedWork = "git switch -qd; " + commitWork + "; git switch -q -"
	buildOutput  = "for d in dist web/dist coverage web/__pycache__ node_modules/a; do mkdir -p $d; echo built > $d/index.js; done"
)

func TestAModelIsToldWhereItLeftItsWork(t *testing.T) {
	r := ignoringRig(t)
	ann := r.Sling(sling.Request{Name: "ann"})
	ann.Commit("first", "")
	for _, c := range []struct{ leave, says, mend string }{
		{writeIgnored, "git add --force -- web/lib/api.js", "git add --force -- web/lib/api.js; git commit -qm Add"},
		{"git update-index --skip-worktree first; echo edit > first", "told to overlook", "git update-index --no-skip-worktree first; git commit -qam Edit"},
		{"git switch -qc side; " + commitWork, "commits on the branch side", "git switch -q -; git merge -q side"},
		{"git -c sequence.editor='echo break >>' rebase -qi HEAD~1", "in the middle of a rebase", "git rebase --continue"},
		{"git switch -qd; git commit -q --amend -m Other --only --allow-empty; touch x; git add x; git commit -qm X; git switch -q -", "on a detached HEAD (now saved as refs/overstory/saved/ann/1)", "true"},
		{"echo later > first; git stash -q", "in the stash (now saved as refs/overstory/saved/ann/2)", "true"},
	} {
		runIn(t, ann.Tree(), c.leave)
		err := ann.Close(tasks.Closing{})
		refused(t, err, landing.CodeStrayWork)
		contains(t, err.Error(), c.says)
		runIn(t, ann.Tree(), c.mend)
	}

	runIn(t, ann.Tree(), "git init -q app; touch app/page; git -C app add page; git -C app -c user.name=T -c user.email=t@example.com commit -qm Start; git add app; git commit -qm App")
	const hint = "git rm --cached app && rm -rf app/.git && git add app"
	says(t, ann.Close(tasks.Closing{}), hint)
	runIn(t, ann.Tree(), hint+"; git commit -qm Files; "+buildOutput)

	testkit.Must(t, ann.Close(tasks.Closing{}))
	mergeAll(r)
	equal(t, r.Git("diff", "--name-only", "main^", "main"), "app/page\nfirst\nweb/lib/api.js\nwork")
}

func TestACommandIsParkedIfItsWorkWouldNotLand(t *testing.T) {
	r := ignoringRig(t)
	cases := []struct{ task, says string }{
		{"files: web/lib/, other\n  run: touch other; " + writeIgnored, "web/lib/api.js"},
		{"run: " + writeIgnored, "web/lib/api.js"},
		{"files: dist/\n  run: " + buildOutput, "dist/index.js"},
		{"run: " + detachedWork, "saved as refs/overstory/saved/"},
		{"run: git switch -qc side; " + commitWork, "on the branch side"},
	}
	var plan string
	for _, c := range cases {
		plan += "- [ ] Task " + c.says + c.task[:9] + "\n  " + c.task + "\n"
	}
	epic := r.Register(plan, board.RunSettings{Optimistic: true})
	r.Settle()
	for i, task := range rig.Must(r.Runs.Report(r.Ctx, epic)).Tasks {
		equal(t, string(task.Stage), "parked")
		contains(t, task.Detail, cases[i].says)
	}
}
