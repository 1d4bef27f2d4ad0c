package merge_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/exec/lineup"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

func gatesAtOnce(n int) merge.Options { return merge.Options{ParallelGates: func() int { return n }} }

// latched is a project whose gates wait until they are let go. A gate is known by the
// files of its commit that are named with one letter.
type latched struct {
	*project
	control testkit.Repo
}

func newLatched(t *testing.T, opts merge.Options) latched {
	p := latched{project: newProject(t, opts, nil)}
	p.control = p.At(t.TempDir())
	p.gate[1] = fmt.Sprintf(`at=%[1]s/on-$(echo ? | tr -d ' '); git rev-parse HEAD > $at.commit; echo $$ > $at.new; mv $at.new $at.pid
		until test -e $at.go -o -e %[1]s/all.go; do sleep 0.05; done; %s`, proc.Quote(p.control.Dir), noBugs)
	return p
}

// arrive queues an entry, and lands it in a call of its own, as the loop does. It returns
// what waits for the result.
func (p *project) arrive(e merge.Entry) (result func() merge.Result) {
	p.enqueue(e)
	var results []merge.Result
	var err error
	var call sync.WaitGroup
	call.Go(func() {
		results, err = p.Land(p.T.Context(), func(other merge.Entry) bool { return other.Branch == e.Branch })
	})
	p.T.Cleanup(call.Wait)
	return func() merge.Result {
		call.Wait()
		testkit.Must(p.T, err)
		return append(results, merge.Result{})[0]
	}
}

func (p latched) pidFile(gate string) string { return filepath.Join(p.control.Dir, "on-"+gate+".pid") }

func (p latched) awaitGates(gates ...string) {
	p.T.Helper()
	for _, gate := range gates {
		testkit.Eventually(p.T, "the gate runs on "+gate, func() bool { return exists(p.pidFile(gate)) })
	}
}

func (p latched) letGo(gate string) { p.control.Write("on-"+gate+".go", "") }
func (p latched) letAllGo()         { p.control.Write("all.go", "") }

func TestWorkThatArrivesDuringAGateIsGatedOnTopOfIt(t *testing.T) {
	for _, target := range []string{"main", "remotes/origin/main"} {
		t.Run(target, func(t *testing.T) {
			p := newLatched(t, gatesAtOnce(2))
			home, before := p.Repo, p.tip()
			if target != "main" {
				home = p.At(t.TempDir())
				p.Git("clone", "-q", "--bare", ".", home.Dir)
				p.Git("remote", "add", "-f", "origin", home.Dir)
			}
			a, b := p.branch("a", files{"a": "a"}), p.branch("b", files{"b": "b"})
			a.Target, b.Target = target, target
			first := p.arrive(a)
			p.awaitGates("a")
			second := p.arrive(b)
			p.awaitGates("ab")
			p.letGo("ab")
			p.awaitEnd(p.pidFile("ab"))
			equal(t, "the tip while the first gate runs", home.Git("rev-parse", "main"), before)

			p.letGo("a")
			equal(t, "a's commit", first().Commit+"\n", p.control.Read("on-a.commit"))
			equal(t, "b's commit", second().Commit+"\n", p.control.Read("on-ab.commit"))
			equal(t, "the tip", home.Git("rev-parse", "main"), second().Commit)
			equal(t, "gate runs", p.gateRuns(), 2)
		})
	}
}

func TestWhatStandsOnACulpritIsGatedAgainWithoutIt(t *testing.T) {
	p := newLatched(t, gatesAtOnce(3))
	culprit := p.arrive(p.branch("a", files{"a": "bug"}))
	p.awaitGates("a")
	above := p.arrive(p.branch("b", files{"b": "b"}))
	p.awaitGates("ab")
	rival := p.arrive(p.branch("rival", files{"a": "conflicts with the culprit"}))
	p.letGo("a")
	p.awaitEnd(p.pidFile("ab")) // though nobody let it go
	p.letAllGo()
	equal(t, "the outcomes", fmt.Sprint(culprit().Outcome, " ", above().Outcome, " ", rival().Outcome), "gate_failed landed landed")
	p.neverFailed(noBugs)
}

func TestAGateIsEndedOnceItNoLongerMatters(t *testing.T) {
	p := newLatched(t, merge.Options{})
	withdrawn := p.arrive(p.branch("a", files{"a": "a"}))
	p.awaitGates("a")
	testkit.Must(t, p.Withdraw(t.Context(), "a"))
	equal(t, "the outcome", withdrawn().Outcome, "")

	overtaken := p.arrive(p.branch("b", files{"b": "b"}))
	p.awaitGates("b")
	commit(p.Repo, "By hand", files{"m": "mine"})
	p.letGo("bm")
	equal(t, "the outcome", overtaken().Outcome, merge.Landed)
}

func TestWorkBehindAKilledProcessLandsWithoutIt(t *testing.T) {
	p := newLatched(t, gatesAtOnce(2))
	p.gate[0] += `; test -z "$VICTIM" || echo $VICTIM > ` + proc.Quote(p.control.Dir+"/victim")
	p.enqueue(p.branch("a", files{"a": "a"}))
	killed := make(chan error)
	go func() { killed <- p.child("never") }()
	p.awaitGates("a")
	behind := p.arrive(p.branch("b", files{"b": "b"}))
	p.awaitGates("ab")
	p.sh("kill -9 " + p.control.Read("victim"))
	<-killed

	p.letGo("b")
	equal(t, "the outcome", behind().Outcome, merge.Landed)
	p.awaitEnd(p.pidFile("a"))
	p.letAllGo()
	p.land(merge.Landed)
	equal(t, "history", p.subjects(), "Do a, Do b, First commit")
}

// reviewingA is a Check that wants a review of the branch a, which never ends.
type reviewingA struct{}

func (reviewingA) Judge(_ context.Context, c merge.Change) (merge.Verdict, error) {
	if c.Branch == "a" {
		return merge.Verdict{Decision: merge.Review}, nil
	}
	return merge.Verdict{}, nil
}

func (reviewingA) Review(ctx context.Context, _ merge.Change) error {
	<-ctx.Done()
	return nil
}

func TestNothingIsBuiltOnWorkThatHasYetToBeReviewed(t *testing.T) {
	opts := gatesAtOnce(2)
	opts.Check = reviewingA{}
	p := newLatched(t, opts)
	p.arrive(p.branch("a", files{"a": "a"}))
	p.awaitGates("a")
	second := p.arrive(p.branch("b", files{"b": "b"}))
	p.awaitGates("b")
	p.letAllGo()
	equal(t, "the outcome", second().Outcome, merge.Landed)
	equal(t, "gate runs", p.gateRuns(), 2)
}

func TestARedBatchIsBisectedInParallel(t *testing.T) {
	p := newLatched(t, gatesAtOnce(3))
	p.enqueue(p.branch("a", files{"a": "a"}), p.branch("b", files{"b": "bug"}), p.branch("c", files{"c": "c"}), p.branch("d", files{"d": "d"}))
	done := make(chan error)
	go func() {
		_, err := p.Land(t.Context(), nil)
		done <- err
	}()
	p.letGo("abcd")
	p.awaitGates("a", "ab", "abc")
	p.letGo("ab")
	p.awaitEnd(p.pidFile("abc")) // what lies above a failure tells nothing
	p.letAllGo()
	testkit.Must(t, <-done)
	equal(t, "history", p.subjects(), "Do d, Do c, Do a, First commit")
}

func TestARevertWaitsForTheGateThatIsUnderWay(t *testing.T) {
	p := newLatched(t, gatesAtOnce(2))
	old := commit(p.Repo, "Old", files{"old": "old"})
	landed := p.arrive(p.branch("a", files{"a": "a"}))
	p.awaitGates("a")
	done := make(chan error)
	go func() {
		_, err := p.Revert(t.Context(), merge.Reversal{Target: "main", Commits: []merge.Commit{{SHA: old, Title: "Old"}}})
		done <- err
	}()
	testkit.Eventually(t, "the revert is in the line", func() bool {
		places, _ := lineup.Line{Layout: layout.At(p.Dir)}.Places()
		return len(places) == 2
	})
	p.letGo("a")
	equal(t, "the outcome", landed().Outcome, merge.Landed)
	testkit.Must(t, <-done)
	equal(t, "history", p.subjects(), `Revert "Old", Do a, Old, First commit`)
}

var (
	crowds    = flag.Int("crowds", 1, "how many seeds TestACrowdOfLandings takes")
	crowdSeed = flag.Uint64("crowd-seed", 1, "the first of them")
)

// The same promise as package speculate tests on a model, with git and processes.
func TestACrowdOfLandingsMovesTheTargetOnlyToWhatPassed(t *testing.T) {
	for seed := *crowdSeed; seed < *crowdSeed+uint64(*crowds); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			opts, random := gatesAtOnce(3), rand.New(rand.NewPCG(seed, 0))
			p := newProject(t, opts, nil)
			p.gate = []string{"sleep 0.2", noBugs, "git rev-parse HEAD^{tree} >> " + proc.Quote(p.runs)}
			start, want := p.tip(), []string{"README.md"}
			var landings sync.WaitGroup
			for i := range 8 {
				name, content := fmt.Sprint("f", i), []string{"bug", "fine", "fine", "fine"}[random.IntN(4)]
				p.enqueue(p.branch(name, files{name: content}))
				killedAt := []string{"never", "never", "never", "gating", "landing", "landed " + name}[random.IntN(6)]
				landings.Go(func() {
					if err := p.child(killedAt); err != nil && proc.ExitCode(err) != 128+int(syscall.SIGKILL) {
						t.Error(err)
					}
				})
				if random.IntN(5) == 0 && p.Withdraw(t.Context(), name) == nil && !strings.Contains(p.calls(), "landed "+name) {
					continue
				}
				if content == "fine" {
					want = append(want, name)
				}
			}
			landings.Wait()
			_, err := p.Land(t.Context(), nil)
			testkit.Must(t, err)

			equal(t, "the files", p.Git("ls-files"), strings.Join(want, "\n"))
			equal(t, "the landings on record", strings.Count(p.calls(), "landed "), len(want)-1)
			for tip := range strings.FieldsSeq(p.Git("log", "-g", "--format=%H", "main")) {
				if tip != start && !strings.Contains(p.At("/").Read(p.runs), p.Git("rev-parse", tip+"^{tree}")) {
					t.Errorf("main once pointed at %s, which never passed", tip)
				}
			}
		})
	}
}

func TestTwoThatFailOnlyTogetherAreNamed(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.gate = []string{noBugs, "! test -e b -a -e c", "! test -e mine -a -e d"}
	early := []merge.Entry{p.branch("c", files{"c": "c"}), p.branch("d", files{"d": "d"}), p.branch("bad", files{"bad": "bug"})}
	p.enqueue(p.branch("a", files{"a": "a"}), p.branch("b", files{"b": "b"}))
	p.land(merge.Landed, merge.Landed)
	commit(p.Repo, "By hand", files{"mine": "mine"})
	p.enqueue(p.branch("z", files{"z": "z"}))
	p.enqueue(early...)
	results := p.land(merge.Landed, merge.GateFailed, merge.GateFailed, merge.GateFailed)
	mentions(t, results[1].Problem, "it and task-b (Do b) each pass alone, but fail together")
	equal(t, "what c, d and bad fail with", results[1].FailsWith+","+results[2].FailsWith+","+results[3].FailsWith, "task-b,,")
}
