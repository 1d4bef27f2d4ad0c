package service_test

import (
	"io"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/stray"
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
	follow := func(hint string) {
		call := runtime.Event{Kind: runtime.PreToolUse, Dir: ann.Tree().Dir, Tool: runtime.Tool{Name: "Bash", Command: hint}}
		if reply := ann.Hook(call); reply.Decision == runtime.Deny {
			t.Errorf("the guards deny %q: %s", hint, reply.Reason)
		}
		runIn(t, ann.Tree(), hint)
	}
	for _, c := range []struct{ leave, says, mend string }{
		{writeIgnored, "git add --force -- web/lib/api.js", "git add --force -- web/lib/api.js; git commit -qm Add"},
		{"git update-index --skip-worktree first; echo edit > first", "told to overlook", "git update-index --no-skip-worktree first; git commit -qam Edit"},
		{"git switch -qc side; " + commitWork, "commits on the branch side", "git switch -q " + ann.Record().Branch + "; git merge -q side"},
		{"git -c sequence.editor='echo break >>' rebase -qi HEAD~1", "in the middle of a rebase", "git rebase --continue"},
		{"git switch -qd; touch x; git add x; git commit -qm X; git switch -q -", "on a detached HEAD (now saved as refs/overstory/saved/ann/1)", "git cherry-pick refs/overstory/saved/ann/1"},
		{"git switch -qd; touch y; git add y; git commit -qm Y; git switch -q -", "saved/ann/2", "git merge -q refs/overstory/saved/ann/2"},
		{"echo later > first; git stash -q", "in the stash (now saved as refs/overstory/saved/ann/3)", "true"},
	} {
		runIn(t, ann.Tree(), c.leave)
		err := ann.Close(tasks.Closing{})
		refused(t, err, landing.CodeStrayWork)
		contains(t, err.Error(), c.says)
		follow(c.mend)
	}

	runIn(t, ann.Tree(), "git init -q app; touch app/page; git -C app add page; git -C app -c user.name=T -c user.email=t@example.com commit -qm Start; git add app; git commit -qm App")
	err := ann.Close(tasks.Closing{})
	says(t, err, "app is a repository of its own")
	_, hint, _ := strings.Cut(err.Error(), "commit after: ")
	follow(hint + "; git commit -qm Files")
	runIn(t, ann.Tree(), buildOutput)

	testkit.Must(t, ann.Close(tasks.Closing{}))
	mergeAll(r)
	equal(t, r.Git("diff", "--name-only", "main^", "main"), "app/page\nfirst\nweb/lib/api.js\nwork\nx\ny")
}

func TestACommandIsParkedIfItsWorkWouldNotLand(t *testing.T) {
	r := ignoringRig(t)
	cases := []struct{ task, says string }{
		{"files: web/lib/, other\n  run: touch other; " + writeIgnored, "web/lib/api.js"},
		{"run: " + writeIgnored, "web/lib/api.js"},
		{"files: conf/\n  run: mkdir -p conf/lib; touch conf/lib/local.json", "conf/lib/local.json"},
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
	report := rig.Must(r.Runs.WindUp(r.Ctx, epic))
	for i, task := range report.Tasks {
		equal(t, string(task.Stage), "parked")
		contains(t, task.Detail, cases[i].says)
	}
	equal(t, report.Tasks[len(cases)-1].OffBranch, "on the branch side")
}

func TestWhatALandedTaskLeftIsSavedAndNamed(t *testing.T) {
	r := ignoringRig(t)
	epic := r.Register(`
- [ ] Build
  files: a, dist/
  run: touch a; mkdir node_modules; touch node_modules/x.js
- [ ] Build more
  files: b
  run: touch b; `+buildOutput+`
- [ ] Write an ignored file
  files: web/
  run: `+writeIgnored+`; touch web/index.js
- [ ] Commit elsewhere
  files: c
  run: `+detachedWork+`; touch c
- [ ] Generate
  files: app/
  run: git init -q app; cd app; touch page; git add page; git -c user.name=T -c user.email=t@example.com commit -qm Scaffold
- [ ] Go on after closing
  files: d
`, board.RunSettings{Parallel: 4})
	r.Settle()
	last := r.Holder("t-7")
	last.Finish("d", "")
	last.Commit("d", "an afterthought")
	r.Settle()

	report := rig.Must(r.Runs.WindUp(r.Ctx, epic))
	equal(t, report.Complete(), true)
	equal(t, r.Git("diff", "--name-only", "main~6", "main"), "a\napp/page\nb\nc\nd\nweb/index.js")
	var saved []string
	for _, task := range report.Tasks {
		for _, work := range task.Saved {
			saved = append(saved, work.Files...)
			for _, commit := range work.Commits {
				r.Git("merge-base", "--is-ancestor", commit.SHA, work.Ref)
				saved = append(saved, commit.Subject)
			}
		}
	}
	equal(t, strings.Join(saved, ", "), "web/lib/api.js, Work, Scaffold, Write d")
	equal(t, strings.Count(r.Git("for-each-ref", "refs/overstory/saved"), "refs/"), 4)
}

func TestAFileInAnOutputFolderIsSavedIfItsTaskSpeaksOfIt(t *testing.T) {
	r := ignoringRig(t)
	epic := r.Register("- [ ] Add `coverage/merge.sh`, for dist/index.js.\n  run: touch a; mkdir coverage dist; touch coverage/merge.sh dist/index.js\n", board.RunSettings{})
	r.Settle()
	saved := rig.Must(r.Runs.WindUp(r.Ctx, epic)).Tasks[0].Saved
	equal(t, len(saved), 1)
	equal(t, strings.Join(saved[0].Files, " "), "coverage/merge.sh")
}

func TestASaveIsNamedThoughWhoeverMadeItWasKilled(t *testing.T) {
	r := ignoringRig(t)
	epic := r.Register("- [ ] Write\n  files: a\n", board.RunSettings{})
	r.Settle()
	holder := r.Holder("t-2")
	runIn(t, holder.Tree(), "touch draft")
	ref := rig.Must(r.Landing.Trees.Save(r.Ctx, holder.Record().Name)) // with no word in the log
	saved := rig.Must(r.Runs.WindUp(r.Ctx, epic)).Tasks[0].Saved
	equal(t, len(saved), 1)
	equal(t, saved[0].Ref+" "+strings.Join(saved[0].Files, " "), ref+" draft")
}

func TestARemoteAgentsUnseenWorkReachesTheHub(t *testing.T) {
	r := rig.New(t)
	r.Write(".gitignore", "lib/\ndist/\n")
	r.Commit("Ignore")
	ann := r.Sling(sling.Request{Name: "ann"})
	worker, branch := dial(t, startHub(t, r, ann)), ann.Record().Branch
	node := r.At(t.TempDir())
	node.Git("clone", "-q", "-b", branch, "-c", "user.name=Test", "-c", "user.email=test@example.com", r.Dir, ".")
	push := func(script string) {
		runIn(t, node, script)
		work := rig.Must(stray.Tree{Dir: node.Dir, Branch: branch}.State(r.Ctx))
		pack := rig.Must(wire.Attach(func(out io.Writer) error { return git.Repo{Dir: node.Dir}.Pack(r.Ctx, out, []string{work.Files}, nil) }))
		defer pack.Close()
		rig.Must(wire.Push.Call(r.Ctx, worker, wire.Delivery{Branch: branch, Work: work, Attachment: pack}))
	}
	ignored := func() string { return ann.Tree().Git("ls-files", "--others", "web", "dist") }

	push(writeIgnored + "; touch web/lib/gone.js; mkdir dist; touch dist/out.js")
	equal(t, ignored(), "web/lib/api.js\nweb/lib/gone.js")
	equal(t, r.Git("for-each-ref", "refs/overstory/saved"), "")
	push("rm web/lib/gone.js; " + detachedWork)
	equal(t, ignored(), "web/lib/api.js")
	contains(t, r.Git("log", "--format=%s", "--glob=refs/overstory/saved/nodes"), "\nWork\n")
	says(t, failure(r.Landing.Verify(r.Ctx, ann.Record(), landing.Claim{NoChange: true})), "web/lib/api.js")
}
