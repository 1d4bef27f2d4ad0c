package worktree_test

import (
	"os"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/worktree"
)

const (
	commitOne = "printf one > a; git add a; git commit -qm a; "
	ignored   = "lib/\nbuild/\ndist/\ncoverage/\nnode_modules/\n__pycache__/\nout/*\n*.log\n*.local\n/tool\nthird_party/\n"
)

// ignoring returns a project with the usual ignore rules, and the worktree b.
func ignoring(t *testing.T, options worktree.Options) (project, testkit.Repo) {
	p := newProject(t, options)
	p.Write(".gitignore", ignored)
	p.Write("web/package.json", "{}")
	p.Write("settings.local", "the person's")
	p.Commit("Ignore")
	return p, p.create("b")
}

func (p project) forgetAllButRefs() {
	p.Git("update-ref", "-d", "refs/stash")
	p.Git("-c", "gc.reflogExpire=now", "-c", "gc.reflogExpireUnreachable=now", "gc", "-q", "--prune=now")
}

// unseen are ways to leave a file that says "one" where git status shows nothing.
var unseen = map[string]string{
	"ignored":                   "mkdir web/lib; printf one > web/lib/api.js",
	"in a folder named build":   "mkdir -p src/build; printf one > src/build/plan.ts",
	"on a detached HEAD":        "git switch -qd; " + commitOne + "git switch -q work/b",
	"on a deleted branch":       "git switch -qc side; " + commitOne + "git switch -q work/b; git branch -qD side",
	"stashed":                   "printf one > a; git stash -qu",
	"skip-worktree":             "git update-index --skip-worktree README.md; printf one > README.md",
	"assume-unchanged":          "git update-index --assume-unchanged README.md; printf one > README.md",
	"autostashed":               "printf one > README.md; git -c sequence.editor='echo break >' rebase -qi --autostash HEAD",
	"in an ignored repository":  "git init -q lib; printf one > lib/a",
	"in a tracked folder's git": "cd web; git init -q; " + commitOne + "git rm -q a; git commit -qm gone",
}

func TestWorkThatGitStatusDoesNotShowIsSaved(t *testing.T) {
	for name, script := range unseen {
		t.Run(name, func(t *testing.T) {
			p, tree := ignoring(t, worktree.Options{})
			shell(t, tree.Dir, "set -e; "+script)
			want(t, "status", tree.Git("status", "--porcelain"), "")
			removed, err := p.remove(false)
			testkit.Must(t, err)
			p.wantNoTrace()
			p.forgetAllButRefs()
			p.wantReachable(removed.Saved, "one")
		})
	}
}

func TestAResetSavesEditsThatGitOverlooks(t *testing.T) {
	p, tree := ignoring(t, worktree.Options{})
	shell(t, tree.Dir, unseen["skip-worktree"])
	ref, err := p.trees.Reset(t.Context(), "b", "main")
	testkit.Must(t, err)
	p.wantReachable(ref, "one")
	want(t, "the file", tree.Read("README.md"), "# A project\n")
}

func TestADetachedCommitOutlivesItsFolderWithReflogsOff(t *testing.T) {
	p := newProject(t, worktree.Options{})
	p.Git("config", "core.logAllRefUpdates", "false")
	tree := p.create("b")
	shell(t, tree.Dir, unseen["on a detached HEAD"])
	testkit.Must(t, os.RemoveAll(tree.Dir))
	removed, err := p.remove(false)
	testkit.Must(t, err)
	p.wantReachable(removed.Saved, "one")
}

func TestACommitThatASubmoduleWasMovedAwayFromIsSaved(t *testing.T) {
	p, inner := withSubmodule(t)
	shell(t, inner.Dir, commitOne+"cd ..; git submodule -q update")
	removed, err := p.remove(false)
	testkit.Must(t, err)
	p.wantReachable(removed.Saved, "one")
}

func TestWhatIsNotWorkIsNotSaved(t *testing.T) {
	p, tree := ignoring(t, worktree.Options{
		Copy:  []string{"settings.local"},
		Setup: "mkdir lib; echo made > lib/client.js; git update-index --skip-worktree README.md; echo local >> README.md",
	})
	for _, file := range strings.Fields(`node_modules/left/index.js web/dist/app.js web/build/app.js build/a.js coverage/index.html
		out/main.js src/__pycache__/a.pyc web/lib/node_modules/x/index.js test.log third_party/CACHEDIR.TAG third_party/a.c`) {
		tree.Write(file, "output")
	}
	tree.Write("tool", "\x7fELF")
	tree.Write(".some_cache/.gitignore", "*")
	tree.Write(".some_cache/data", "cached")
	// A commit that was amended away, and one that was picked onto the branch.
	shell(t, tree.Dir, "set -e; "+commitOne+`git switch -qd; git switch -q work/b; printf two > a; git commit -qam a --amend
		git switch -qd; touch b; git add b; git commit -qm b; git switch -q work/b; git commit -qm c --allow-empty; git cherry-pick HEAD@{2}`)
	p.Git("merge", "-q", "work/b")
	removed, err := p.remove(true)
	testkit.Must(t, err)
	want(t, "saved", removed.Saved, "")
}

func TestOfIgnoredFilesOnlyTheWorkIsSaved(t *testing.T) {
	p, tree := ignoring(t, worktree.Options{Setup: "mkdir lib; touch lib/made.js lib/edited.js"})
	for _, file := range strings.Fields("lib/edited.js lib/new.js build/release.sh build/node_modules/x.js dist/app.js") {
		tree.Write(file, "work")
	}
	removed, err := p.trees.RemoveWithScope(t.Context(), worktree.Removal{Name: "b"}, []string{"build"})
	testkit.Must(t, err)
	want(t, "saved", p.Git("diff", "--name-only", "main", removed.Saved), "build/release.sh\nlib/edited.js\nlib/new.js")
}

func TestARepositoryStartedInAWorktreeIsCommittedAsFiles(t *testing.T) {
	p := newProject(t, worktree.Options{})
	tree := p.create("b")
	shell(t, tree.Dir, "set -e; git init -q empty; touch empty/file; git init -q web; cd web; "+commitOne+"git init -q deep; touch deep/file")
	_, err := p.trees.Commit(t.Context(), "b", "Generate")
	testkit.Must(t, err)
	want(t, "files", p.Git("diff", "--name-only", "main", "work/b"), "empty/file\nweb/a\nweb/deep/file")
	want(t, "status", tree.Git("status", "--porcelain"), "")
}

func TestAWorktreeOfASparseCheckoutHasEveryFile(t *testing.T) {
	p := newProject(t, worktree.Options{})
	p.Write("in/a", "a")
	p.Write("out/b", "b")
	p.Commit("Two folders")
	p.Git("sparse-checkout", "set", "--sparse-index", "in")
	tree := p.create("b")
	tree.Write("out/b", tree.Read("out/b")+"!")
	tree.Commit("Outside the cone")
	want(t, "committed", p.Git("show", "work/b:out/b"), "b!")
	want(t, "the person's cone", p.Git("sparse-checkout", "list"), "in")
}

func TestAHookThatRewritesFilesGetsItsWay(t *testing.T) {
	const format = `grep -q tidy a && exit 0; echo tidy | tee a README.md`
	for name, hook := range map[string]string{"and fails": format + "; exit 1", "and passes": format, "and stages": format + "; git add a; exit 1"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, worktree.Options{})
			tree := p.create("b")
			p.hook(".git/hooks/pre-commit", hook)
			tree.Write("a", "messy")
			_, err := p.trees.Commit(t.Context(), "b", "Write a")
			testkit.Must(t, err)
			want(t, "committed", p.Git("show", "work/b:a"), "tidy")
			want(t, "files", p.Git("diff", "--name-only", "main", "work/b"), "a")
			want(t, "status", tree.Git("status", "--porcelain"), "")
		})
	}
}
