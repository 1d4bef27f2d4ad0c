package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/mail"
)

func TestTheHubLosesNoCall(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	hubLoad{workers: 20, rounds: 6, relayed: true}.run(w)
}

// BenchmarkHub has 500 workers call the built program's hub once a second each. It
// compares hooks that call through their worker's relay with hooks that connect anew.
func BenchmarkHub(b *testing.B) {
	load := hubLoad{workers: 500, rounds: 20, period: time.Second}
	anew := load.run(benchWorld(b))
	load.relayed = true
	relayed := load.run(benchWorld(b))
	ms := func(sorted []time.Duration, share float64) float64 {
		return sorted[int(share*float64(len(sorted)-1))].Seconds() * 1000
	}
	figures(b, map[string]float64{
		"ms-median": ms(relayed, 0.5), "ms-p99": ms(relayed, 0.99), "ms-median-anew": ms(anew, 0.5), "ms-p99-anew": ms(anew, 0.99),
		"x": ms(relayed, 0.99) / ms(anew, 0.99),
	})
}

// hubLoad is simulated workers on loopback. Each makes one call in each round, with a
// client of its own as a hook's process has, while the loop watches them.
type hubLoad struct {
	workers, rounds int
	period          time.Duration // of a round
	relayed         bool
}

// run checks that each call takes effect once, and returns their latencies in order. A
// latency counts from when the call was due.
func (load hubLoad) run(w *world) []time.Duration {
	t, workers := w.T, load.workers
	// While Nomad gives no answer, every attempt lives on.
	nomad := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer nomad.Close()
	w.Env = w.Env.With("NOMAD_ADDR=" + nomad.URL)
	defer w.Run("stop", "--all")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	p, err := app.Open(ctx, app.Options{Dir: w.Dir, Exe: programPath(t), Env: w.Env})
	testkit.Must(t, err)
	defer func() { _ = p.Close() }()

	tickets := make([]wire.Ticket, workers)
	testkit.Must(t, p.Remote.Cluster.Examine(ctx, func(wire.Ticket) (err error) {
		for i := 0; i < workers && err == nil; i++ {
			now := time.Now()
			a := agents.Agent{
				Name: fmt.Sprint("w", i), Session: "s", Role: agents.Builder, Runtime: "claude", On: agents.Nomad, Node: "simulated", Launches: 1,
				Files: []string{fmt.Sprint("f", i)}, Worktree: filepath.Join(w.Dir, "none"), Target: "main", Conversation: "c",
				Phase: agents.Busy, StartedAt: now, LaunchedAt: now, PhaseAt: now, ActiveAt: now,
			}
			if _, tickets[i], err = p.Remote.Cluster.Issue(ctx, site.Launch{Agent: a}); err == nil {
				err = p.Remote.Agents.Add(ctx, a)
			}
		}
		return err
	}))
	w.Run("watch", "--background")

	hook := func(kind runtime.Kind) func(*wire.Client, string) error {
		return func(c *wire.Client, mark string) error {
			_, err := wire.Hook.Call(ctx, c, wire.HookCall{Event: runtime.Event{Kind: kind, Tool: runtime.Tool{Name: "Bash", Command: mark}}})
			return err
		}
	}
	kinds := []func(*wire.Client, string) error{
		hook(runtime.PreToolUse),
		hook(runtime.PostToolUse),
		func(c *wire.Client, mark string) error {
			_, err := wire.Run.Call(ctx, c, wire.Command{Args: []string{"mail", "send", "--to", mail.Owner, "--subject", mark}, Body: []byte("Hello")})
			return err
		},
	}
	sockets := socketDir(t)
	for i := 0; load.relayed && i < workers; i++ {
		job, socket := wire.Dial(tickets[i]), filepath.Join(sockets, fmt.Sprint(i))
		defer job.Close()
		stop, err := job.Relay(socket)
		testkit.Must(t, err)
		defer stop()
		_, err = wire.Ask.Call(ctx, job, wire.None{}) // a job has connected before its agent starts
		testkit.Must(t, err)
		tickets[i].Relay = socket
	}
	var calls sync.WaitGroup
	latencies, start := make([]time.Duration, workers*load.rounds), time.Now()
	for worker, ticket := range tickets {
		calls.Go(func() {
			for n := worker; n < len(latencies); n += workers {
				due := start.Add(time.Duration(n) * load.period / time.Duration(workers))
				time.Sleep(time.Until(due))
				client := wire.Dial(ticket)
				if err := kinds[n%len(kinds)](client, fmt.Sprint("call-", n)); err != nil {
					t.Error(err)
				}
				latencies[n] = time.Since(due)
				client.Close()
			}
		})
	}
	calls.Wait()

	// Each call has left one message or one event.
	effects := map[string]int{}
	messages, err := p.Messaging.List(ctx, mail.Filter{To: mail.Owner})
	testkit.Must(t, err)
	for _, m := range messages {
		effects[m.Subject]++
	}
	events, err := p.History.Log(ctx, event.Filter{Kinds: []event.Kind{event.ToolStart, event.ToolEnd}})
	testkit.Must(t, err)
	for _, e := range events {
		effects[strings.TrimPrefix(e.Text, "Bash ")]++
	}
	for n := range latencies {
		if times := effects[fmt.Sprint("call-", n)]; times != 1 {
			t.Errorf("call %d took effect %d times", n, times)
		}
	}
	slices.Sort(latencies)
	return latencies
}
