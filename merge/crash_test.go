package merge_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

// landAsChild is the main function of a process that lands what is pending in
// dir, and kills itself when it comes to step.
func landAsChild(dir, step string) int {
	reach := func(now string) error {
		if now != step {
			return nil
		}
		if err := syscall.Kill(os.Getpid(), syscall.SIGKILL); err != nil {
			return err
		}
		select {} // the signal may take a moment
	}
	ctx := context.Background()
	ledger, err := openLedger(ctx, dir)
	if err == nil {
		ledger.on = reach
		err = os.Setenv("VICTIM", strconv.Itoa(os.Getpid()))
	}
	var queue *merge.Queue
	if err == nil {
		queue, err = merge.Open(ctx, dir, merge.Options{
			Ledger: ledger, ParallelGates: func() int { return 3 },
			Progress: func(now merge.Progress) { _ = reach(string(now.Stage)) },
			Prepare:  func(context.Context, string) error { return reach("prepare") },
			Resolver: resolver{resolve: func(_ context.Context, c merge.Conflict) error {
				return errors.Join(os.WriteFile(filepath.Join(c.Dir, "f"), []byte("half done\n"), 0o644), reach("resolver"))
			}},
		})
	}
	if err == nil {
		_, err = queue.Land(ctx, nil)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func (p *project) child(step string) error {
	self, err := os.Executable()
	if err == nil {
		_, err = proc.Cmd{Args: []string{self, step, "land-in=" + p.Dir}}.Output(p.T.Context())
	}
	return err
}

func (p *project) killedAt(step string) {
	p.T.Helper()
	if err := p.child(step); proc.ExitCode(err) != 128+int(syscall.SIGKILL) {
		p.T.Fatalf("the child was not killed: %v", err)
	}
}

func TestKilledAtEachStep(t *testing.T) {
	const (
		// These run inside the child's own subprocesses, which outlive it.
		kill     = `if test -n "$VICTIM"; then kill -9 $VICTIM; %s; fi`
		linger   = `echo $$ > "$(git rev-parse --git-common-dir)/orphan"; exec sleep 600`
		onMain   = `if grep -q refs/heads/main && test $1 = %s; then ` + kill + `; fi`
		straight = "landing a, landing b, landed a, landed b"
		again    = "landing a, landing b, not a, not b, " + straight
	)
	cases := map[string]struct{ step, hook, script, gate, calls string }{
		"before merging":     {step: "merging", calls: straight},
		"in the set-up":      {step: "prepare", calls: straight},
		"in a commit hook":   {hook: "pre-commit", script: fmt.Sprintf(kill, linger), calls: straight},
		"in the gate":        {gate: fmt.Sprintf(kill, "echo bug > a; "+linger), calls: straight},
		"inside the intent":  {step: "landing b", calls: straight},
		"after the intent":   {step: "landing", calls: again},
		"during the move":    {hook: "reference-transaction", script: fmt.Sprintf(onMain, "prepared", "sleep 0.3"), calls: straight},
		"after the move":     {hook: "reference-transaction", script: fmt.Sprintf(onMain, "committed", ":"), calls: straight},
		"inside the outcome": {step: "landed b", calls: straight},
	}
	for name, c := range cases {
		for _, branch := range []string{"main", "elsewhere"} {
			t.Run(name+"/on "+branch, func(t *testing.T) {
				p := newProject(t, merge.Options{}, nil)
				p.gate = append(p.gate, c.gate)
				p.enqueue(p.branch("a", files{"a": "a"}), p.branch("b", files{"b": "b"}))
				p.Git("switch", "-q", "-C", branch)
				if c.hook != "" {
					p.hook(c.hook, c.script)
				}
				p.killedAt(c.step)
				orphan := filepath.Join(p.Dir, ".git", "orphan")
				lingers := strings.Contains(c.script+c.gate, linger)
				if lingers {
					testkit.Eventually(t, "the orphan is known", func() bool {
						data, _ := os.ReadFile(orphan)
						return len(data) > 0
					})
				}

				p.land(merge.Landed, merge.Landed)
				equal(t, "history", p.subjects(), "Do b, Do a, First commit")
				equal(t, "ledger", p.calls(), c.calls)
				equal(t, "status", p.Git("status", "--porcelain"), "")
				equal(t, "locks", p.sh(`find .git -name '*.lock'`), "")
				p.neverFailed(noBugs)
				if lingers {
					p.awaitEnd(orphan)
				}
			})
		}
	}
}

func TestKilledTogetherWithItsGit(t *testing.T) {
	const (
		// Hooks and filters are children of git.
		both  = `if test -n "$VICTIM"; then kill -9 $VICTIM $PPID; fi`
		onRef = `if grep -q %s && test $1 = prepared && test "$GIT_REFLOG_ACTION" = overstory; then ` + both + `; fi`
	)
	for name, arm := range map[string]func(p *project){
		"before the files": func(p *project) { p.hook("reference-transaction", fmt.Sprintf(onRef, "ORIG_HEAD")) },
		"after the files":  func(p *project) { p.hook("reference-transaction", fmt.Sprintf(onRef, "refs/heads/main")) },
		"among the files": func(p *project) {
			p.Git("config", "filter.fatal.smudge", `if test "$GIT_REFLOG_ACTION" = overstory; then `+both+`; fi; cat`)
		},
		"with main checked out nowhere": func(p *project) {
			p.Git("switch", "-qc", "elsewhere")
			p.hook("reference-transaction", `if grep -q refs/heads/main && test $1 = prepared; then `+both+`; fi`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, merge.Options{}, files{".gitattributes": "m filter=fatal\n", "a": "old\n", "gone": "old\n", "m": "old\n"})
			p.enqueue(p.branch("a", files{"a": "new\n", "b/c": "new\n", "gone": gone, "m": "new\n", "z": "new\n"}))
			p.Write("README.md", "the person's edit\n")
			arm(p)
			before := p.belongings()
			p.killedAt("never")

			testkit.Must(t, p.Recover(t.Context()))
			equal(t, "locks", p.sh(`find .git -name '*.lock'`), "")
			equal(t, "the checkout", p.belongings(), before)
			p.land(merge.Landed)
			equal(t, "status", p.Git("status", "--porcelain"), "M README.md")
		})
	}
}

func TestWhatThePersonDidAfterACrashIsNotTakenBack(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"edited": "old\n", "staged": "old\n", "untouched": "old\n"})
	p.enqueue(p.branch("a", files{"edited": "new\n", "staged": "new\n", "untouched": "new\n"}))
	p.hook("reference-transaction", `if grep -q refs/heads/main && test -n "$VICTIM"; then kill -9 $VICTIM $PPID; fi`)
	p.killedAt("never")
	p.sh(`echo mine | tee -a edited staged; git add staged; touch -d '2099-01-01T00:00:00' .git/index.lock`)

	p.land(merge.Blocked)
	p.sh("rm .git/index.lock") // which fails if it is gone
	mentions(t, p.land(merge.Blocked)[0].Problem, "edited, staged")
	equal(t, "files", p.sh("cat edited untouched; git show :staged"), "new\nmine\nold\nnew\nmine\n")
}

// awaitEnd waits until the process whose id is in a file no longer runs.
func (p *project) awaitEnd(pidFile string) {
	p.T.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(p.At("/").Read(pidFile)))
	testkit.Must(p.T, err)
	testkit.Eventually(p.T, "the process has ended", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // in a container, nobody may reap it
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestKilledWithAResolverAtWork(t *testing.T) {
	p := newProject(t, merge.Options{Resolver: resolver{resolve: writes(files{"f": "ours theirs\n"})}}, files{"f": "old\n"})
	p.enqueue(p.branch("a", files{"f": "theirs\n"}))
	commit(p.Repo, "Ours", files{"f": "ours\n"})
	p.killedAt("resolver")
	equal(t, "status", p.only().Status, merge.StatusMerging)

	testkit.Must(t, p.Recover(t.Context()))
	equal(t, "status", p.only().Status, merge.StatusPending)
	equal(t, "the saved work", p.Git("show", keptRef(t, p.only().Problem)+":f"), "half done")
	p.land(merge.Landed)
}

func TestProcessesLandAtOnce(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	for i := range 6 {
		p.enqueue(p.branch(fmt.Sprint("b", i), files{fmt.Sprint(i): "fine"}))
	}
	p.enqueue(p.branch("culprit", files{"x": "bug"}))
	done := make(chan error)
	for range 2 {
		go func() { done <- p.child("never") }()
		go func() {
			_, err := p.Land(t.Context(), nil)
			done <- err
		}()
	}
	for range 4 {
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
	equal(t, "history", p.subjects(), "Do b5, Do b4, Do b3, Do b2, Do b1, Do b0, First commit")
	equal(t, "settlements", strings.Count(p.calls(), "landed")+strings.Count(p.calls(), "gate_failed"), 7)
}
