package merge_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

// settingUp returns options whose set-up is a script, and counts its runs.
func settingUp(script string, runs *int) merge.Options {
	return merge.Options{
		SharedFiles: []string{"manifest"},
		PrepareKey:  func() string { return script },
		Prepare: func(ctx context.Context, dir string) error {
			*runs++
			return proc.Shell(dir, script).Run(ctx)
		},
	}
}

const buildAndRun = "mkdir -p out && cp src/* out/ && cd out && for f in *.sh; do sh -e $f || exit; done"

func TestOutputOfAnEarlierGateHidesNoFault(t *testing.T) {
	p := newProject(t, merge.Options{}, files{".gitignore": "out/\n", "src/main.sh": ". ./lib.sh", "src/lib.sh": "true"})
	p.gate = []string{buildAndRun}
	equal(t, "passed", p.check(p.gate...).Passed, true)
	p.enqueue(p.branch("rename", files{"src/lib.sh": gone, "src/util.sh": "true"}))
	p.land(merge.GateFailed)
}

func TestOutputOfRejectedWorkBlocksNoOther(t *testing.T) {
	p := newProject(t, merge.Options{}, files{".gitignore": "out/\n", "src/main.sh": "true"})
	p.gate = []string{buildAndRun}
	p.enqueue(p.branch("bad", files{"src/test.sh": "false"}), p.branch("good", files{"src/more.sh": "true"}))
	p.land(merge.GateFailed, merge.Landed)
	equal(t, "passed", p.check(p.gate...).Passed, true)
}

func TestEachGateSeesWhatSetUpMadeAndNoMore(t *testing.T) {
	for mischief, setUps := range map[string]int{
		"true":                          1,
		"touch deps/lib/added top.log":  1,
		"mkdir -p empty deps/new/inner": 1,
		"git init -q deps/clone":        1,
		"mkdir -p out/ro; touch out/ro/f; chmod 500 out/ro": 1,
		"ln -s ../src deps/link":                            1,
		"echo changed > deps/lib/file":                      2,
		"chmod +x deps/lib/file":                            2,
		"rm deps/lib/file":                                  2,
		"rm -r deps; ln -s src deps":                        2,
	} {
		t.Run(mischief, func(t *testing.T) {
			runs := 0
			p := newProject(t, settingUp("mkdir -p deps/lib; echo made > deps/lib/file", &runs), files{".gitignore": "deps\nout\n*.log\n", "src/a": "a"})
			const look = "find . ! -name .git | sort; ls -l deps/lib/file | cut -c-10; cat deps/lib/file src/a; false"
			first := p.check(look).Output
			equal(t, "passed", p.check(mischief).Passed, true)
			equal(t, "what the next gate sees", p.check(look).Output, first)
			equal(t, "set-ups", runs, setUps)
		})
	}
}

func TestCachesAloneOutliveAGateAndASetUp(t *testing.T) {
	runs := 0
	opts := settingUp("mkdir -p deps; xargs -I{} touch deps/{} < manifest", &runs)
	opts.Caches = []string{"**/deps/.cache", "out/objects"}
	p := newProject(t, opts, files{".gitignore": "deps\nout\n", "manifest": "old\n"})
	p.check("mkdir -p deps/.cache out/objects; touch deps/.cache/a out/objects/b out/program")
	const look = "find deps out -type f | sort; false"
	equal(t, "files", p.check(look).Output, "deps/.cache/a\ndeps/old\nout/objects/b")
	commit(p.Repo, "Change a dependency", files{"manifest": "new\n"})
	equal(t, "files", p.check(look).Output, "deps/.cache/a\ndeps/new\nout/objects/b")
	equal(t, "set-ups", runs, 2)
}

func TestWhatSetUpBuildsFromSourcesIsOfTheCommit(t *testing.T) {
	runs := 0
	p := newProject(t, settingUp("mkdir dist; cat src/*.c > dist/all", &runs), files{".gitignore": "dist\n", "src/a.c": "fine\n"})
	p.gate = []string{"! grep bug dist/all"}
	for i, change := range []files{{"src/a.c": "bug\n"}, {"src/b.c": "bug\n"}} {
		equal(t, "passed", p.check(p.gate...).Passed, true)
		p.enqueue(p.branch(fmt.Sprint("b", i), change))
		p.land(merge.GateFailed)
	}
}

func TestSetUpIsRepeatedWhenItsKeyChangesAndNotForOtherFiles(t *testing.T) {
	runs, key := 0, "one"
	opts := settingUp("mkdir node_modules; cp manifest node_modules", &runs)
	opts.PrepareKey = func() string { return key }
	p := newProject(t, opts, files{".gitignore": "node_modules\n", "manifest": "1", "src/a": "a"})
	for _, name := range []string{"a", "b"} {
		p.enqueue(p.branch(name, files{"src/" + name: "new"}))
		p.land(merge.Landed)
	}
	equal(t, "set-ups", runs, 1)
	key = "two"
	p.check("true")
	equal(t, "set-ups", runs, 2)
}

func TestAGateLeavesNothingInASubmodule(t *testing.T) {
	library := testkit.NewRepo(t)
	var p *project
	p = newProject(t, merge.Options{Prepare: func(ctx context.Context, dir string) error {
		return git.Repo{Dir: dir}.FillSubmodules(ctx, p.Dir)
	}}, nil)
	p.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.Dir, "lib")
	p.Commit("Add a library")
	for _, mischief := range []string{"touch lib/built", "echo changed > lib/README.md"} {
		equal(t, "passed", p.check(mischief).Passed, true)
		equal(t, "the submodule", p.check("ls lib; cat lib/README.md; false").Output, "README.md\n# A project")
	}
}

func TestAPassOfAnEarlierVersionDoesNotCount(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	e := p.branch("a", files{"a": "bug"})
	key := sha256.Sum256(fmt.Appendf(nil, "%s %q", p.Git("rev-parse", "a^{tree}"), e.Gate))
	_, err := p.ledger.db.Exec(t.Context(), `INSERT INTO merge_passes (run) VALUES (?)`, fmt.Sprintf("%x", key))
	testkit.Must(t, err)
	p.enqueue(e)
	p.land(merge.GateFailed)
}

func TestScratchWorktreesInTheCheckoutAreClearedAway(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	old := layout.At(p.Dir).Path("scratch")
	for _, name := range []string{"landing", "resolve-1"} {
		p.Git("worktree", "add", "-q", "--detach", filepath.Join(old, name))
	}
	testkit.Must(t, os.WriteFile(filepath.Join(old, ".gitignore"), []byte("*\n"), 0o644))
	equal(t, "where the gate ran", p.check("pwd; false").Output, p.scratch())
	equal(t, "the old folder is there", exists(old), false)
	equal(t, "git knows of it", strings.Contains(p.Git("worktree", "list"), old), false)
}

func TestBytecodeIsKeptOnlyOfInstalledPackages(t *testing.T) {
	runs := 0
	const sites = "env/site-packages"
	opts := settingUp("mkdir -p "+sites+"/$(cat manifest)/__pycache__; touch "+sites+"/$(cat manifest)/__pycache__/a.pyc", &runs)
	p := newProject(t, opts, files{".gitignore": "env\n__pycache__\n", "manifest": "old"})
	p.check("mkdir __pycache__; touch __pycache__/own.pyc; echo new > " + sites + "/old/__pycache__/a.pyc")
	const look = "find . -name '*.pyc'; false"
	equal(t, "bytecode", p.check(look).Output, "./"+sites+"/old/__pycache__/a.pyc")
	equal(t, "set-ups", runs, 1)
	commit(p.Repo, "Change a dependency", files{"manifest": "new"})
	equal(t, "bytecode", p.check(look).Output, "./"+sites+"/new/__pycache__/a.pyc")
}

func TestAGateHasAStashOfItsOwn(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.Write("README.md", "private")
	p.Git("stash", "-q")
	theirs := p.Git("stash", "list", "--format=%H")
	mentions(t, p.check("git stash; git stash pop; false").Output, "No stash entries found")
	equal(t, "the stash", p.Git("stash", "list", "--format=%H"), theirs)
}

func TestAGateThatNamesTheCheckoutJudgesTheCommit(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"state": "good"})
	p.gate = []string{"cd " + proc.Quote(p.Dir) + " && grep -q good state"}
	p.enqueue(p.branch("harmless", files{"notes": ""}), p.branch("broken", files{"state": "bad"}))
	p.land(merge.Landed, merge.GateFailed)
}
