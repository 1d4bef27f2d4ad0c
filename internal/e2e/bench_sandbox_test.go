package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// BenchmarkSandboxStart compares the time from sling to the first act of the agent's program.
func BenchmarkSandboxStart(b *testing.B) {
	useBuilt(b)
	withFiles := func(w *world, sandbox bool) {
		for i := range 2000 {
			w.Write(fmt.Sprintf("d%d/f%d.txt", i%50, i), fmt.Sprintln("file", i))
		}
		w.Commit("Files")
		w.Run("config", "set", "agents.maxConcurrent", "128")
		w.Run("config", "set", "sandbox.enabled", fmt.Sprint(sandbox))
	}
	b.Run("a command", func(b *testing.B) {
		const rounds = 21
		start := func(sandbox bool) func() {
			w, n, begun := newWorld(b), 0, make(chan struct{}, 1)
			w.Run("init", "--gate", "true")
			server := w.hostPort(func(string) { begun <- struct{}{} })
			withFiles(w, sandbox)
			for i := range rounds {
				w.Task(fmt.Sprint("Wait ", i))
			}
			return func() {
				n++
				w.Run("sling", fmt.Sprint(n), "--name", fmt.Sprint("w", n), "--run", server.Tell("begun")+"; exec sleep 3600")
				<-begun
			}
		}
		compare(b, rounds, start(true), start(false))
	})
	b.Run("claude", func(b *testing.B) {
		const rounds = 7
		start := func(sandbox bool) func() {
			w, server := newModelWorld(b, model.Steps(model.Hang()), "true", "claude")
			withFiles(w, sandbox)
			for i := range rounds {
				w.Task(fmt.Sprint("Wait ", i))
			}
			n := 0
			return func() {
				n++
				name := fmt.Sprint("w", n)
				w.Run("sling", fmt.Sprint(n), "--name", name)
				testkit.Eventually(b, "it asks the model", func() bool { return len(server.Requests(name)) > 0 })
			}
		}
		compare(b, rounds, start(true), start(false))
	})
}

// BenchmarkSandboxHook compares 20 hook calls that an agent's own shell makes in a row.
func BenchmarkSandboxHook(b *testing.B) {
	const tool = `"tool_name":"Bash","tool_input":{"command":"go test ./... | tail -5"}`
	for event, fields := range map[string]string{"pre-tool-use": tool, "post-tool-use": tool, "user-prompt-submit": `"prompt":"Go on"`} {
		b.Run(event, func(b *testing.B) {
			calls := func(flags ...string) func() {
				w, idle, begin := benchWorld(b), make(chan struct{}), make(chan struct{})
				server := w.hostPort(func(string) {
					idle <- struct{}{}
					select {
					case <-begin:
					case <-b.Context().Done():
					}
				})
				w.Sling("ann", fmt.Sprintf(`echo '{"session_id":"s",%s}' > call; while %s; do for i in $(seq 20); do overstory hook %s < call 2>> errors; done > reply; done`,
					fields, server.Tell("idle"), event), flags...)
				<-idle
				tree := w.At(w.Agent("ann").WorktreePath)
				return func() {
					begin <- struct{}{}
					<-idle
					equal(b, tree.Read("errors"), "")
				}
			}
			compare(b, 15, calls("--sandbox"), calls())
		})
	}
}

// BenchmarkSandboxSetUp starts 20 agents at once on 1 GB of dependencies, in 16,000 files.
// Set-up only unpacks an archive, which is less than any package manager does.
func BenchmarkSandboxSetUp(b *testing.B) {
	const trees = 20
	store := benchWorld(b)
	store.shell(`mkdir deps; for p in $(seq 160); do mkdir deps/$p; head -c 6250000 /dev/urandom | base64 -w0 | head -c 6250000 | split -b 62500 - deps/$p/; done
		tar -cf deps.tar deps; rm -r deps`)
	ready := func(flags ...string) (took time.Duration, megabytes float64) {
		w := benchWorld(b)
		w.Write(".gitignore", "node_modules\n")
		w.Commit("Ignore")
		w.Run("config", "set", "worktrees.setup", fmt.Sprintf(`mkdir node_modules && tar -C node_modules -xf "%s/deps.tar"`, store.Dir))
		var begun, started sync.WaitGroup
		server := w.hostPort(func(string) { begun.Done() })
		for i := range trees {
			w.Task(fmt.Sprint("Wait ", i))
		}
		w.shell("sync")
		start := time.Now()
		begun.Add(trees)
		for i := range trees {
			command := "test -s node_modules/deps/160/aa && " + server.Tell("begun") + "; exec sleep 3600"
			started.Go(func() {
				if o := w.Try(append([]string{"sling", fmt.Sprint(i + 1), "--name", fmt.Sprint("w", i), "--run", command}, flags...)...); o.Status != 0 {
					b.Error(o)
					begun.Done()
				}
			})
		}
		begun.Wait()
		took = time.Since(start)
		started.Wait()
		used, _, _ := strings.Cut(w.shell("du -sk ~/.local/state 2>/dev/null; true"), "\t")
		kilobytes, err := strconv.Atoi(used)
		testkit.Must(b, err)
		w.Run("stop", "--all")
		return took, float64(kilobytes) / 1000
	}
	shared, sharedSize := ready("--sandbox")
	each, eachSize := ready()
	figures(b, map[string]float64{
		"s": shared.Seconds(), "s-each": each.Seconds(), "x-sooner": float64(each) / float64(shared),
		"MB": sharedSize, "MB-each": eachSize, "%-of-disk": 100 * sharedSize / eachSize,
	})
}
