package speculate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/speculate"
)

func TestMoreTreesFindACulpritInFewerRounds(t *testing.T) {
	for trees, most := range map[int]int{1: 4, 3: 2, 15: 1} {
		for culprit := range 16 {
			trials := make([]speculate.Trial, 16)
			trials[15] = speculate.Failed
			rounds, step := 0, speculate.Next(trials, trees)
			for ; !step.Over; step = speculate.Next(trials, trees) {
				if trials[step.Start[0]] != speculate.Doubted { // the culprit's second run is no part of the search
					rounds++
				}
				for _, i := range step.Start {
					trials[i] = trials[i].Started().Ended(i < culprit)
				}
			}
			if step.Green != culprit || rounds > most {
				t.Errorf("with %d trees, %d rounds found %d for %d", trees, rounds, step.Green, culprit)
			}
		}
	}
}

func TestGatesOutsideWhatIsInDoubtAreEnded(t *testing.T) {
	const u, r = speculate.Untried, speculate.Running
	step := speculate.Next([]speculate.Trial{r, speculate.Passed, u, r, u, speculate.Doubted, r, speculate.Failed}, 5)
	if got := fmt.Sprint(step.End, step.Start); got != "[0 6] [2 4]" {
		t.Errorf("it ends and starts %s", got)
	}
}

// world is a queue without git. A commit is a text that lists the entries in it, and that no
// other commit has. An entry is bad if its number ends in 3.
type world struct {
	*testing.T
	random *rand.Rand
	trees  int
	flaky  bool

	tip     string
	commits int
	pending []int64
	line    []*batch

	passed   map[string]bool
	failures map[string]int
	fate     map[int64]string
}

// batch acts on the package's answers as package merge does, and checks nothing for itself.
type batch struct {
	speculate.Place
	base   string
	stack  []string
	trials []speculate.Trial
}

const target = "main"

func isBad(entry int64) bool { return entry%10 == 3 }

func (w *world) commit(parent string, entry int64) string {
	w.commits++
	if isBad(entry) {
		parent += " bug"
	}
	return fmt.Sprintf("%s %d@%d", parent, entry, w.commits)
}

func placesOf(line []*batch) (places []speculate.Place) {
	for _, b := range line {
		places = append(places, b.Place)
	}
	return places
}

// spare returns how many trees no batch has: each has one, and one more for each further gate.
func (w *world) spare() int {
	n := w.trees
	for _, b := range w.line {
		n -= max(1, len(b.running()))
	}
	return n
}

func (b *batch) running() (places []int) {
	for i, trial := range b.trials {
		if trial == speculate.Running || trial == speculate.Rerunning {
			places = append(places, i)
		}
	}
	return places
}

func (w *world) join() {
	line := placesOf(w.line)
	entries := slices.DeleteFunc(slices.Clone(w.pending), func(e int64) bool { return !speculate.MayJoin(line, target, e) })
	if len(entries) == 0 || w.spare() == 0 {
		return
	}
	b := &batch{Place: speculate.Place{Target: target, Entries: entries}, base: speculate.Base(line, target, w.tip), trials: make([]speculate.Trial, len(entries))}
	b.Top = b.base
	for _, e := range entries {
		b.Top = w.commit(b.Top, e)
		b.stack = append(b.stack, b.Top)
	}
	w.line = append(w.line, b)
}

func (w *world) endAGate(b *batch) {
	running := b.running()
	if len(running) == 0 {
		return
	}
	i := running[w.random.IntN(len(running))]
	passed := !strings.Contains(b.stack[i], "bug") && (!w.flaky || w.random.IntN(5) > 0)
	if b.trials[i] = b.trials[i].Ended(passed); passed {
		w.passed[b.stack[i]] = true
	} else {
		w.failures[b.stack[i]]++
	}
}

// act has the batch at a place in the line take its next step, and reports whether it leaves.
func (w *world) act(at int) (leaves bool) {
	b := w.line[at]
	standing := speculate.StandingOf(placesOf(w.line[:at]), target, b.base, w.tip)
	if standing == speculate.Void || slices.ContainsFunc(b.Entries, func(e int64) bool { return w.fate[e] == "withdrawn" }) {
		return true
	}
	green := len(b.stack)
	switch top := &b.trials[green-1]; *top {
	case speculate.Untried, speculate.Doubted:
		*top = top.Started()
		return false
	case speculate.Running, speculate.Rerunning:
		return false
	case speculate.Failed:
		step := speculate.Next(b.trials, w.spare()+1-min(1, len(b.running())))
		for _, i := range step.Start {
			b.trials[i] = b.trials[i].Started()
		}
		for _, i := range step.End {
			if w.random.IntN(2) == 0 { // else its verdict may come first
				b.trials[i] = b.trials[i].Abandoned()
			}
		}
		if b.Top = ""; !step.Over {
			return false
		}
		green = step.Green
		b.Top = append([]string{b.base}, b.stack...)[green]
	}
	if standing == speculate.First {
		w.conclude(b, green)
	}
	return standing == speculate.First
}

func (w *world) conclude(b *batch, green int) {
	if b.base != w.tip {
		w.Fatalf("a batch on %q acts, though the tip is %q", b.base, w.tip)
	}
	if green > 0 {
		if w.tip = b.stack[green-1]; !w.passed[w.tip] {
			w.Fatalf("the target has moved to %q, which never passed", w.tip)
		}
	}
	for _, e := range b.Entries[:green] {
		w.settle(e, "landed")
	}
	if green == len(b.stack) {
		return
	}
	culprit := b.Entries[green]
	if failures := w.failures[b.stack[green]]; failures < 2 || !w.flaky && !isBad(culprit) {
		w.Fatalf("%d is blamed for %q, after %d failures", culprit, b.stack[green], failures)
	}
	w.settle(culprit, "sent back")
}

func (w *world) settle(entry int64, fate string) {
	if w.fate[entry] != "" {
		w.Fatalf("%d is %s after it was %s", entry, fate, w.fate[entry])
	}
	w.fate[entry], w.pending = fate, slices.DeleteFunc(w.pending, func(e int64) bool { return e == entry })
}

// step does one thing at random. Mishaps stop after a while, so that the queue must empty.
func (w *world) step(mishaps bool) {
	at := w.random.IntN(max(1, len(w.line)))
	switch n := w.random.IntN(100); {
	case n < 20 || len(w.line) == 0:
		w.join()
	case n < 22 && mishaps: // a kill
		w.line = slices.Delete(w.line, at, at+1)
	case n < 24 && mishaps && len(w.pending) > 0:
		w.settle(w.pending[w.random.IntN(len(w.pending))], "withdrawn")
	case n < 25 && mishaps: // the owner's own commit
		w.tip = w.commit(w.tip, 0)
	case n < 50:
		w.endAGate(w.line[at])
	case w.act(at):
		w.line = slices.Delete(w.line, at, at+1)
	}
	if w.spare() < 0 {
		w.Fatal("more gates run than there are trees")
	}
}

func TestTheTargetMovesOnlyToTheCommitThatPassed(t *testing.T) {
	const entries = 30
	longest := 0
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &world{
				T: t, random: rand.New(rand.NewPCG(seed, 0)), trees: 1 + int(seed%5), flaky: seed%2 == 0, tip: "start",
				passed: map[string]bool{}, failures: map[string]int{}, fate: map[int64]string{},
			}
			for steps, arrived := 0, int64(0); len(w.fate) < entries; steps++ {
				if arrived < entries && w.random.IntN(8) == 0 {
					arrived++
					w.pending = append(w.pending, arrived)
				}
				if steps > 20_000 {
					t.Fatalf("%v never land", w.pending)
				}
				w.step(arrived < entries)
				longest = max(longest, len(w.line))
			}
			for entry, fate := range w.fate {
				if times := strings.Count(w.tip, fmt.Sprintf(" %d@", entry)); times > 1 || (times == 1) != (fate == "landed") {
					t.Errorf("%d was %s, and the target has it %d times", entry, fate, times)
				}
			}
		})
	}
	if longest < 5 {
		t.Errorf("no more than %d batches were ever gated at once", longest)
	}
}
