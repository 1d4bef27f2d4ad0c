package merge_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

func (p *project) check(gate ...string) merge.GateResult {
	p.T.Helper()
	result, err := p.CheckTarget(p.T.Context(), "main", gate)
	testkit.Must(p.T, err)
	return result
}

func (p *project) scratch() string {
	return filepath.Join(layout.At(p.Dir).Trees().Scratch(), "gate-1")
}

func TestCheckTarget(t *testing.T) {
	p := newProject(t, merge.Options{Env: []string{"PATH=" + os.Getenv("PATH"), "GREETING=hello"}}, nil)
	p.Write("uncommitted", "")
	equal(t, "passed", p.check(`test $GREETING = hello`, "test ! -e uncommitted").Passed, true)

	result := p.check("true", "no-such-program", "echo unreached")
	equal(t, "passed", result.Passed, false)
	equal(t, "command", result.Command, "no-such-program")
	mentions(t, result.Output, "not found")

	found, err := layout.Find(p.scratch())
	testkit.Must(t, err)
	equal(t, "the scratch worktree's project", found.Root, p.Dir)
}

func TestGateHasATimeLimit(t *testing.T) {
	p := newProject(t, merge.Options{GateTimeout: 50 * time.Millisecond}, nil)
	result := p.check("sleep 600")
	equal(t, "passed", result.Passed, false)
	mentions(t, p.At("/").Read(result.Log), "did not finish")
}

func TestGateLeavesNoProcess(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	equal(t, "passed", p.check("sleep 600 >/dev/null 2>&1 & echo $! > "+proc.Quote(p.runs)).Passed, true)
	p.awaitEnd(p.runs)
}

func TestLogKeepsStartAndEnd(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	result := p.check("echo sta''rt; yes noise | head -c 10000000; echo fin''ish; false")
	log := p.At("/").Read(result.Log)
	mentions(t, log, "start", "bytes left out", "finish")
	if len(log) > 9<<20 || len(result.Output) > 8<<10 || !strings.HasSuffix(result.Output, "finish") {
		t.Errorf("the log has %d bytes and the output %d", len(log), len(result.Output))
	}
}

func TestGateCannotChangeWhatLands(t *testing.T) {
	for _, mischief := range []string{
		"echo bug > a; echo bug > litter; git add -A; git commit -qm Mischief",
		"git switch -qC mischief; touch litter",
		"rm .git",
		`rm -rf "$PWD"`,
	} {
		t.Run(mischief, func(t *testing.T) {
			p := newProject(t, merge.Options{}, nil)
			p.gate = []string{"test ! -e litter", noBugs, mischief}
			p.Write("README.md", "mine")
			for _, name := range []string{"a", "b"} {
				p.enqueue(p.branch(name, files{name: name}))
				p.land(merge.Landed)
			}
			equal(t, "history", p.subjects(), "Do b, Do a, First commit")
			equal(t, "files", p.Read("a")+p.Read("README.md"), "amine")
			equal(t, "status", p.Git("status", "--porcelain"), "M README.md")
		})
	}
}

func TestScratchStaysWarmAndPrepared(t *testing.T) {
	prepared := 0
	p := newProject(t, merge.Options{SharedFiles: []string{"manifest"}, Caches: []string{"cache"}, Prepare: func(ctx context.Context, dir string) error {
		prepared++
		return proc.Shell(dir, "echo secret > '.env [local]'; cp manifest installed; echo rewritten > README.md").Run(ctx)
	}}, files{".gitignore": "cache\n", "manifest": "1"})
	p.gate = []string{"test -e '.env [local]' && cmp manifest installed && git diff --exit-code && printf x >> cache"}
	for i, step := range []struct {
		change   files
		prepared int
		cache    string
	}{{files{"a": "a"}, 1, "x"}, {files{"b": "b"}, 1, "xx"}, {files{"manifest": "2"}, 2, "xxx"}, {files{"c": "c"}, 3, "x"}} {
		if step.cache == "x" {
			testkit.Must(t, os.RemoveAll(string(layout.At(p.Dir).Trees())))
		}
		p.enqueue(p.branch(fmt.Sprint("b", i), step.change))
		p.land(merge.Landed)
		equal(t, "set-ups", prepared, step.prepared)
		equal(t, "cache", p.At(p.scratch()).Read("cache"), step.cache)
	}
	equal(t, "files", p.Git("ls-files"), ".gitignore\nREADME.md\na\nb\nc\nmanifest")
}

func TestWhatASetUpLeftDoesNotLandWithAResolution(t *testing.T) {
	work := then(writes(files{"menu": menu("fish and chips"), ".env": "changed"}), runs("git add -A && git commit -qm All"))
	for name, r := range map[string]resolver{"resolve": {resolve: work}, "redo": {redo: work}} {
		t.Run(name, func(t *testing.T) {
			p := collide(t, merge.Options{Resolver: r, Prepare: func(_ context.Context, dir string) error {
				return os.WriteFile(filepath.Join(dir, ".env"), []byte("secret"), 0o600)
			}})
			p.land(merge.Landed, merge.Landed)
			equal(t, "commits with .env", p.Git("log", "--branches", "--glob=refs/overstory", "--", ".env"), "")
		})
	}
}

func TestFailedSetUpFailsTheGateAndBlamesNobody(t *testing.T) {
	p := newProject(t, merge.Options{Prepare: func(context.Context, string) error { return errors.New("no network") }}, nil)
	mentions(t, p.check("true").Output, "no network")
	p.enqueue(p.branch("a", files{"a": "a"}))
	mentions(t, p.land(merge.Blocked)[0].Output, "no network")
}

func TestGateSeesAllOfASparseCheckout(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"in/f": "f", "out/f": "f"})
	p.gate = []string{"test -e out/f -a -e out/g"}
	p.enqueue(p.branch("a", files{"out/g": "g"}))
	p.Git("sparse-checkout", "set", "in")
	p.land(merge.Landed)
	equal(t, "out in the checkout", exists(filepath.Join(p.Dir, "out")), false)
}
