package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

// unevenChains are the seconds that each task of four chains takes.
var unevenChains = [][]float64{{0.5, 1, 0.5, 1.5, 1}, {1.5, 2, 1, 2.5, 0.5}, {3, 0.5, 2, 1, 2.5}, {2, 3, 2.5, 1.5, 3}}

// BenchmarkGatesAtOnce compares a plan whose gate takes longer than its tasks with its
// critical path: the check of the target, and then the longest chain with a gate for each task.
func BenchmarkGatesAtOnce(b *testing.B) {
	const gate = 4.0
	var plan strings.Builder
	var critical float64
	for chain, tasks := range unevenChains {
		length := gate
		for i, seconds := range tasks {
			n := chain*len(tasks) + i + 1
			fmt.Fprintf(&plan, "- [ ] %[1]d. Task %[1]d\n  - files: f%[2]d\n  - run: sleep %[3]g; echo %[1]d >> f%[2]d\n", n, chain, seconds)
			if i > 0 {
				fmt.Fprintf(&plan, "  - after: %d\n", n-1)
			}
			length += seconds + gate
		}
		critical = max(critical, length)
	}
	for _, gates := range []string{"1", "4"} {
		b.Run(gates+" against the critical path", func(b *testing.B) {
			useBuilt(b)
			w := newWorld(b)
			w.Run("init", "--gate", fmt.Sprint("sleep ", gate))
			w.Run("config", "set", "merge.parallelGates", gates)
			w.Write("plan.md", "## TODOs\n"+plan.String())
			report(b, w.timeRun(len(unevenChains)), time.Duration(critical*float64(time.Second)))
		})
	}
}

// BenchmarkFlakyGate runs 100 tasks under a gate that fails ten of every hundred runs, at
// random, and under one that never does. They are in one chain, so that each is gated
// by itself and no batch hides a failure. A parked task fails it. BENCH_SEED picks other runs.
func BenchmarkFlakyGate(b *testing.B) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("BENCH_SEED"), "1"), 10, 64)
	testkit.Must(b, err)
	run := func(inAHundred int) (runs, failures, sentBack float64) {
		random, dice := rand.New(rand.NewPCG(seed, 0)), testkit.Repo{T: b, Dir: b.TempDir()}
		var throws strings.Builder
		for range 10 {
			for _, n := range random.Perm(100) {
				fmt.Fprintln(&throws, n >= inAHundred)
			}
		}
		dice.Write("throws", throws.String())
		dice.Write("thrown", "")
		w := planOf(b, 100, 1, "true")
		gate := fmt.Sprintf(`cd %s; $(sed -n "$(($(wc -l < thrown) + 1))p" throws | tee -a thrown)`, proc.Quote(dice.Dir))
		o := w.Start("run", "plan.md", "--gate", gate).Finish()
		if o.Status != 0 {
			b.Fatal(proc.LastLines(o.Err, 20), proc.LastLines(o.Out, 20))
		}
		thrown := dice.Read("thrown")
		return float64(strings.Count(thrown, "\n")), float64(strings.Count(thrown, "false")), float64(strings.Count(o.Err, " returned "))
	}
	steady, _, _ := run(0)
	runs, failures, sentBack := run(10)
	figures(b, map[string]float64{"gate-runs": runs, "failures": failures, "sent-back": sentBack, "x": runs / steady})
}

// BenchmarkWaitingLanding reports what the loop and its git commands use while a landing waits
// for the owner's edit, in a repository of 50,000 files.
func BenchmarkWaitingLanding(b *testing.B) {
	w := benchWorld(b)
	for i := range 50_000 {
		w.Write(fmt.Sprintf("d%d/f%d", i%500, i), "")
	}
	w.Commit("Files")
	branchWith(w, "theirs", "README.md")
	w.Write("README.md", "mine")
	queue, err := merge.Open(b.Context(), w.Dir, merge.Options{})
	testkit.Must(b, err)
	_, err = queue.Enqueue(b.Context(), merge.Entry{Branch: "theirs", Target: "main", Auto: true})
	testkit.Must(b, errors.Join(err, queue.Close()))

	start, loop := time.Now(), w.Start("watch")
	time.Sleep(time.Minute)
	others := childrensCPU(b)
	loop.Signal(syscall.SIGTERM)
	loop.Finish()
	figures(b, map[string]float64{"%-of-a-core": 100 * float64(childrensCPU(b)-others) / float64(time.Since(start))})
	contains(b, w.Run("status", "--json"), "landing would overwrite")
}
