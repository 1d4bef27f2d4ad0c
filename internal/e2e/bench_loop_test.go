package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// planOf returns a world with a plan whose tasks lie in so many chains. Each task
// runs command and edits its chain's file, so the checkout is the same size
// however long the plan is.
func planOf(b *testing.B, tasks, chains int, command string) *world {
	w := benchWorld(b)
	for i := range chains {
		w.Write(fmt.Sprint("f", i), "")
	}
	w.Commit("Files")
	var plan strings.Builder
	for i := 1; i <= tasks; i++ {
		fmt.Fprintf(&plan, "- [ ] %[1]d. Task %[1]d\n  - files: f%[2]d\n  - run: %[3]s; echo %[1]d >> f%[2]d\n", i, i%chains, command)
		if i > chains {
			fmt.Fprintf(&plan, "  - after: %d\n", i-chains)
		}
	}
	w.Write("plan.md", "## TODOs\n"+plan.String())
	return w
}

// timeRun returns how long the world's plan takes.
func (w *world) timeRun(parallel int) time.Duration {
	start := time.Now()
	if o := w.Start("run", "plan.md", "--parallel", fmt.Sprint(parallel)).Finish(); o.Status != 0 {
		w.T.Fatal(proc.LastLines(o.Err, 20), proc.LastLines(o.Out, 20))
	}
	return time.Since(start)
}

func BenchmarkRun(b *testing.B) {
	b.Run("24 tasks against their critical path", func(b *testing.B) {
		report(b, planOf(b, 24, 4, "sleep 3").timeRun(4), 18*time.Second)
	})
	b.Run("a task of 1000 against one of 100", func(b *testing.B) {
		perTask := func(tasks int) time.Duration { return planOf(b, tasks, 100, "true").timeRun(32) / time.Duration(tasks) }
		before, long, after := perTask(100), perTask(1000), perTask(100)
		report(b, long, (before+after)/2)
	})
}

// BenchmarkWake reports the time from the start of mail send until an idle Claude
// Code has put the message to its model.
func BenchmarkWake(b *testing.B) {
	useBuilt(b)
	asked, script := make(chan time.Time, 1), model.Steps()
	w, _ := newModelWorld(b, func(c model.Conversation) model.Step {
		if strings.Contains(c.News(), "Wake up") {
			asked <- time.Now()
		}
		return script(c)
	}, "true", "claude")
	w.Run("coordinator", "start")
	var times []time.Duration
	for range 21 {
		w.Await("coordinator", "idle")
		start := time.Now()
		w.Run("mail", "send", "--to", "coordinator", "--subject", "Wake up", "--body", "Body")
		testkit.Eventually(b, "the model is asked", func() bool { return len(asked) > 0 })
		times = append(times, (<-asked).Sub(start))
	}
	figures(b, map[string]float64{"ms": median(times).Seconds() * 1000, "ms-worst": slices.Max(times).Seconds() * 1000})
}

// asker stands in for Claude Code, fifty of which would fill a machine. It asks
// the owner a question and ends its turn, with a transcript for the loop to meter.
const asker = `#!/bin/sh
transcript=$HOME/$OVERSTORY_AGENT_NAME.jsonl
echo '{"type":"assistant","message":{"id":"'$$'","model":"m","usage":{"input_tokens":1}}}' > "$transcript"
hook() { echo '{"session_id":"s","transcript_path":"'"$transcript"'"}' | overstory hook "$1"; }
hook session-start
overstory mail send --to orchestrator --type question --subject 'Which one?' --body Body
hook stop
exec sleep 86400
`

// BenchmarkIdleLoop reports what the loop uses while it watches 50 idle agents,
// for as long as BENCH_IDLE says.
func BenchmarkIdleLoop(b *testing.B) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("BENCH_IDLE"), "1m"))
	testkit.Must(b, err)
	useBuilt(b)
	w, _ := newModelWorld(b, model.Steps(), "true", "claude")
	cli := filepath.Join(b.TempDir(), "claude")
	testkit.Must(b, os.WriteFile(cli, []byte(asker), 0o755))
	for key, value := range map[string]string{
		"runtime.claude.path": cli, "agents.maxConcurrent": "50",
		"budget.maxUsd": "100", "budget.agentMaxUsd": "10", "notify.command": "true", // each gives a pass more to do
	} {
		w.Run("config", "set", key, value)
	}

	// While the lock is held, sling starts no loop of its own.
	place, err := layout.Find(w.Dir)
	testkit.Must(b, err)
	lock, err := safefile.Acquire(b.Context(), place.Lock("loop"))
	testkit.Must(b, err)
	for i := range 50 {
		w.Run("sling", w.Task(fmt.Sprint("Ask ", i)), "--name", fmt.Sprint("w", i), "--files", fmt.Sprint("f", i))
		w.Await(fmt.Sprint("w", i), "idle")
	}
	lock.Release()
	// An earlier loop runs notify.command for the 50 questions, which is no part of waiting.
	first := w.Start("watch")
	testkit.Eventually(b, "the questions are told", func() bool {
		told, _ := os.ReadFile(filepath.Join(place.State, "notify", "told.json"))
		return strings.Count(string(told), "question") == 50
	})
	first.Signal(syscall.SIGTERM)
	first.Finish()

	start, loop := time.Now(), w.Start("watch")
	var sizes []float64
	for range 20 {
		time.Sleep(length / 20)
		sizes = append(sizes, megabytesOf(b, loop.PID()))
	}
	others := childrensCPU(b)
	loop.Signal(syscall.SIGTERM)
	loop.Finish()
	figures(b, map[string]float64{
		"%-of-a-core":    100 * float64(childrensCPU(b)-others) / float64(time.Since(start)),
		"MB-first-half":  slices.Max(sizes[:10]),
		"MB-second-half": slices.Max(sizes[10:]),
	})
	equal(b, w.Agent("w0").Phase, "idle")
}

// megabytesOf returns a process's resident memory.
func megabytesOf(b *testing.B, pid int) float64 {
	out, err := proc.Cmd{Args: []string{"ps", "-o", "rss=", "-p", fmt.Sprint(pid)}}.Output(b.Context())
	testkit.Must(b, err)
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	testkit.Must(b, err)
	return kibibytes * 1024 / 1e6
}

// childrensCPU returns the CPU time of the processes that we have waited for.
func childrensCPU(b *testing.B) time.Duration {
	var used syscall.Rusage
	testkit.Must(b, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
