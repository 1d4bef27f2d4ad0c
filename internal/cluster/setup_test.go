// These tests run a real hub and real workers on this machine. Only Nomad is a stand-in,
// so they need no root.
package cluster_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/front/cli"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

// program is the test binary, which is overstory when it is given a command.
var program = rig.Must(os.Executable())

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(cli.Run(context.Background(), cli.System{Args: os.Args, Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
	}
	testkit.Isolate()
	proc.Env(os.Environ()).Without("NOMAD_*").Adopt()
	m.Run()
}

// node is where workers run. It has a home and tmux sockets of its own.
type node struct {
	home string
	env  proc.Env
}

func newNode(t *testing.T) node {
	home := rig.Must(os.MkdirTemp("", "node")) // t.TempDir is too long for a socket's path
	t.Cleanup(func() { testkit.Must(t, os.RemoveAll(home)) })
	env := proc.Env(os.Environ()).Only("PATH").With(testkit.Env...)
	return node{home, env.With("HOME="+home, "TMUX_TMPDIR="+home)}
}

// cluster is a project whose hub is listening. The test steps its loop.
type cluster struct {
	*rig.Rig
	node  node
	nomad *fakeNomad
}

func newCluster(t *testing.T) *cluster {
	if err := tmux.CheckInstalled(); err != nil {
		t.Skip(err)
	}
	c := &cluster{node: newNode(t)}
	c.nomad = startNomad(t, c.node)
	c.Rig = rig.New(t)
	// With these held, the hub starts no loop, and stays while it has no worker.
	for _, lock := range []string{c.Layout.LoopLock(), c.Layout.Lock("hub-examiner")} {
		t.Cleanup(rig.Must(safefile.Acquire(c.Ctx, lock)).Release)
	}

	ctx, stop := context.WithCancel(context.WithoutCancel(c.Ctx))
	log := rig.Must(os.Create(filepath.Join(t.TempDir(), "hub.log")))
	sys := cli.System{Args: []string{"overstory", "hub"}, Env: c.Options("").Env.With(pane.EnvRoot + "=" + c.Dir), Stdout: log, Stderr: log}
	var hub sync.WaitGroup
	hub.Go(func() {
		if status := cli.Run(ctx, sys); status != 0 {
			t.Errorf("the hub exited with %d: %s", status, rig.Must(os.ReadFile(log.Name())))
		}
	})
	t.Cleanup(func() {
		c.nomad.workers.Wait() // they hand in their work as they end
		stop()
		hub.Wait()
		testkit.Must(t, log.Close())
	})
	c.await("the hub listens", func() bool { return safefile.Held(c.Layout.Lock("hub-listening")) })
	return c
}

// await waits until done reports true, or the test has failed.
func (c *cluster) await(what string, done func() bool) {
	c.T.Helper()
	testkit.Eventually(c.T, what, func() bool { return c.T.Failed() || done() })
	if c.T.Failed() {
		c.T.FailNow()
	}
}

// remoteAgent is an agent on the node, whose commands the test types.
type remoteAgent struct {
	rig.Agent              // as the hub has it, so its Tree is the mirror
	onNode    testkit.Repo // its worktree
	env       proc.Env
	ticket    wire.Ticket
}

// startAnn starts a builder named ann on the node. Its own program only waits.
func (c *cluster) startAnn() remoteAgent {
	said := filepath.Join(c.node.home, "ann.env")
	command := "env > ~/env && mv ~/env " + proc.Quote(said) + " && exec sleep 600"
	a := remoteAgent{Agent: c.Sling(sling.Request{Name: "ann", On: agents.Nomad, Command: command})}
	c.await("its program runs", func() bool {
		data, err := os.ReadFile(said)
		a.env = strings.Split(strings.TrimSpace(string(data)), "\n")
		return err == nil
	})
	a.onNode = c.At(a.env.Get(pane.EnvWorktree))
	testkit.Must(c.T, json.Unmarshal(rig.Must(os.ReadFile(a.env.Get(pane.EnvTicket))), &a.ticket))
	return a
}

// run runs a command of overstory's on the node.
func (a remoteAgent) run(stdout io.Writer, args ...string) error {
	return proc.Cmd{
		Args: append([]string{program}, args...), Dir: a.onNode.Dir, Env: a.env,
		Stdin: strings.NewReader("{}"), Stdout: stdout, Stderr: a.onNode.T.Output(), // a hook reads its event from stdin
	}.Run(a.onNode.T.Context())
}

// dial returns a client of the hub, with none of the checks that a worker makes first.
func dial(t *testing.T, ticket wire.Ticket) *wire.Client {
	client := wire.Dial(ticket)
	t.Cleanup(client.Close)
	return client
}
