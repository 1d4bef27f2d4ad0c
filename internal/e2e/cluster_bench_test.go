//go:build cluster

package e2e

import (
	"context"
	"fmt"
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

// BenchmarkHub has 500 simulated workers call the built program's hub once a second
// each, on loopback, while the loop watches them. A latency counts from when the call
// was due. A worker keeps its connection; a hook's process has to make its own.
func BenchmarkHub(b *testing.B) {
	b.Run("kept connections", func(b *testing.B) { benchmarkHub(b, false) })
	b.Run("a connection for each call", func(b *testing.B) { benchmarkHub(b, true) })
}

func benchmarkHub(b *testing.B, reconnect bool) {
	const workers, seconds = 500, 20
	requireOffline(b)
	w := benchWorld(b)
	// Nothing answers there, and while Nomad is silent every attempt lives on.
	w.Env = w.Env.With("NOMAD_ADDR=http://127.0.0.1:1")
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	p, err := app.Open(ctx, app.Options{Dir: w.Dir, Exe: programPath(b), Env: w.Env})
	testkit.Must(b, err)
	defer func() { _ = p.Close() }()

	tickets := make([]wire.Ticket, workers)
	testkit.Must(b, p.Remote.Cluster.Examine(ctx, func(wire.Ticket) (err error) {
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
	var calls sync.WaitGroup
	latencies, start := make([]time.Duration, workers*seconds), time.Now()
	for worker, ticket := range tickets {
		calls.Go(func() {
			client := wire.Dial(ticket)
			defer client.Close()
			for n := worker; n < len(latencies); n += workers {
				due := start.Add(time.Duration(n) * time.Second / workers)
				time.Sleep(time.Until(due))
				if err := kinds[n%len(kinds)](client, fmt.Sprint("call-", n)); err != nil {
					b.Error(err)
				}
				if latencies[n] = time.Since(due); reconnect {
					client.Close()
				}
			}
		})
	}
	calls.Wait()

	// Each call has left one message or one event.
	effects := map[string]int{}
	messages, err := p.Messaging.List(ctx, mail.Filter{To: mail.Owner})
	testkit.Must(b, err)
	for _, m := range messages {
		effects[m.Subject]++
	}
	events, err := p.History.Log(ctx, event.Filter{Kinds: []event.Kind{event.ToolStart, event.ToolEnd}})
	testkit.Must(b, err)
	for _, e := range events {
		effects[strings.TrimPrefix(e.Text, "Bash ")]++
	}
	lost := 0
	for n := range latencies {
		if times := effects[fmt.Sprint("call-", n)]; times == 0 {
			lost++
		} else if times > 1 {
			b.Errorf("call %d took effect %d times", n, times)
		}
	}
	equal(b, lost, 0)
	slices.Sort(latencies)
	ms := func(share float64) float64 { return latencies[int(share*float64(len(latencies)-1))].Seconds() * 1000 }
	figures(b, map[string]float64{"calls": float64(len(latencies)), "lost": float64(lost), "ms-median": ms(0.5), "ms-p99": ms(0.99), "ms-max": ms(1)})
}
