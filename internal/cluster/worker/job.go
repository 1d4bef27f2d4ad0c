package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/nomad"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/tmux"
)

const (
	// heartbeatInterval is how often a worker that has nothing else to say calls the hub.
	heartbeatInterval = 3 * time.Second
	// pushEvery bounds what is lost of a long turn.
	pushEvery = 30 * time.Second
	// firstContactTimeout is how long a new worker tries a hub that it has never reached.
	firstContactTimeout = 20 * time.Second
)

// Run sees the attempt through: it sets the agent up, starts it, keeps the hub
// informed, and hands in its work. When ctx ends, the agent is stopped first.
func (w *Worker) Run(ctx context.Context, version string) error {
	if err := w.awaitHub(ctx, firstContactTimeout); err != nil {
		return err
	}
	as, err := wire.Begin.Call(ctx, w.hub, wire.Arrival{Version: version, Node: w.env.Get(nomad.EnvNode), Allocation: w.env.Get(nomad.EnvAllocation)})
	if err != nil {
		return err
	}
	turn, err := w.claimClone(ctx, as)
	if err != nil {
		return err
	}
	defer turn.Release()
	stopRelay, err := w.startRelay()
	if err != nil {
		return err
	}
	defer stopRelay()

	// Its end is seen through even when Nomad wants us gone, for as long as it lets us.
	ending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(nomad.Grace-5*time.Second, cancel) })
	if err := w.start(ctx, as); err != nil {
		_, left := w.removeAttempt(context.WithoutCancel(ctx), w.name, true)
		return errors.Join(err, left)
	}
	w.superviseAgent(ctx)
	pushed, err := w.reportExit(ending, ctx.Err() != nil)
	saved, left := w.removeAttempt(context.WithoutCancel(ctx), w.name, pushed)
	if saved != "" {
		err = fmt.Errorf("its last work is saved as %s in %s, since the hub did not take it: %w", saved, w.clone.Root, err)
	}
	return errors.Join(err, left)
}

// A relay's socket is not in the clone, whose path may be too long for one.
const relayHome, relayFolder, relaySocket = "/tmp", "overstory-relay-*", "hub"

// startRelay lets the agent's hooks and commands use the job's connection to the hub.
func (w *Worker) startRelay() (stop func(), err error) {
	dir, err := os.MkdirTemp(relayHome, relayFolder)
	if err != nil {
		return nil, err
	}
	w.ticket.Relay = filepath.Join(dir, relaySocket)
	stopRelay, err := w.hub.Relay(w.ticket.Relay)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return func() {
		stopRelay()
		_ = os.Remove(dir) // the socket went with its listener
	}, nil
}

// awaitHub refuses unless the hub answers within timeout.
func (w *Worker) awaitHub(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if _, err := wire.Ask.Call(ctx, w.hub, wire.None{}); fault.CodeOf(err) == wire.CodeOutOfReach {
		return fault.New(fault.Unavailable, "%w", err).Hint("set cluster.listen to an address of the hub's that the nodes can reach")
	}
	return nil // a refusal is an answer too
}

// start sets up the agent's worktree, and opens its pane.
func (w *Worker) start(ctx context.Context, as wire.Assignment) error {
	if err := w.createWorktree(ctx, as); err != nil {
		return err
	}
	if err := w.checkRuntime(ctx); err != nil {
		return err
	}
	if _, err := wire.Tell.Call(ctx, w.hub, wire.Report{Started: true, Generated: w.trees().Generated(ctx, w.post.Agent.Worktree), Output: []byte{}}); err != nil {
		return err
	}
	here, a := w.Site()
	if err := here.Start(ctx, site.Launch{Agent: a, Prompt: w.localize(as.Prompt), Instructions: w.localize(as.Instructions)}); err != nil {
		return err
	}
	if !proc.Until(context.WithoutCancel(ctx), site.BootLimit, func() bool { return here.Alive(a.Name) || w.exited() != nil }) {
		return fault.New(fault.Failed, "the pane of %s did not start", a.Name)
	}
	return nil
}

// Host is the life of an agent's pane: it runs the program, and leaves word of its exit.
func (w *Worker) Host(ctx context.Context, launch pane.Launch) error {
	status, err := launch.Run(ctx)
	exit := wire.Exit{Status: status, HungUp: errors.Is(err, pane.ErrHungUp)}
	if err != nil {
		exit.Problem = proc.Redact(err.Error())
	}
	return w.writeState(exitFile, exit)
}

func (w *Worker) exited() (exit *wire.Exit) {
	_ = w.readState(exitFile, &exit) // a pane that was killed leaves none
	return exit
}

// superviseAgent keeps the hub informed until the agent's pane has gone, or the
// agent is to be stopped.
func (w *Worker) superviseAgent(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	informed := make(chan struct{})
	go func() {
		defer close(informed)
		defer cancel()
		w.sendHeartbeats(ctx)
	}()
	here := w.siteOf(w.name)
	proc.Until(ctx, math.MaxInt64, func() bool { return !here.Alive(w.name) })
	cancel()
	<-informed
}

// sendHeartbeats calls the hub at each heartbeatInterval, until that wants the
// agent stopped. What fails is tried again with the next: a hub that is out of
// reach stops nothing.
func (w *Worker) sendHeartbeats(ctx context.Context) {
	var shown time.Time    // when the output that the hub has was written
	var failedAt time.Time // of the last turn that was reported as failed
	pushedAt := time.Now()
	for ticks := time.Tick(heartbeatInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		rules, err := w.refreshRules(ctx)
		if rules.Stop || fault.CodeOf(err) == wire.CodeRevoked {
			return
		}
		_ = w.resendMissedHook(ctx)
		failedAt = w.reportFailure(ctx, failedAt)
		if time.Since(pushedAt) > pushEvery && w.Push(ctx) == nil {
			pushedAt = time.Now()
		}
		var news wire.Report
		output, written := w.output(64 << 10)
		if written.After(shown) {
			news.Output = output
		}
		if w.sendReport(ctx, news) == nil {
			shown = written
		}
	}
}

// output returns the end of what the agent has printed, and when it last did.
func (w *Worker) output(limit int64) (data []byte, written time.Time) {
	file, err := os.Open(filepath.Join(w.clone.Agent(w.name), pane.OutputFile))
	if err != nil {
		return nil, written
	}
	defer func() { _ = file.Close() }() // it was only read
	if info, err := file.Stat(); err == nil {
		data, _ = io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-limit), limit))
		written = info.ModTime()
	}
	return data, written
}

// reportExit ends what is left of the agent, and sends its work and its exit. It
// reports whether the hub has all the work.
func (w *Worker) reportExit(ctx context.Context, evicted bool) (pushed bool, err error) {
	here, a := w.Site()
	exit := cmp.Or(w.exited(), &wire.Exit{Status: -1, HungUp: true, Evicted: evicted}) // first: how it takes being ended says nothing
	if err := here.End(ctx, a); err != nil {
		return false, err
	}
	output, _ := w.output(pane.MaxOutput)
	// The commit is made here, where the repository's hooks find their tools. If they
	// say no, the hub finds the work uncommitted and parks the task.
	if *exit == (wire.Exit{}) && a.Command != "" && !a.ReadOnly {
		if _, err := w.trees().Commit(ctx, a.Name, w.post.Title); err != nil {
			output = fmt.Appendln(output, proc.Redact(err.Error()))
		}
	}
	if err := w.Push(ctx); err != nil {
		return false, err
	}
	err = w.sendReport(ctx, wire.Report{Output: output, Exit: exit})
	if fault.CodeOf(err) == wire.CodeRevoked {
		err = nil // an earlier try has ended the attempt, or else the hub has
	}
	return true, err
}

// Check refuses unless this node could take a worker of the hub's release.
func (w *Worker) Check(ctx context.Context, version, hubVersion string) error {
	_, noGit := git.Version(ctx)
	if err := errors.Join(wire.CheckVersion(hubVersion, version), noGit, tmux.CheckInstalled(), os.MkdirAll(w.clone.Root, 0o700)); err != nil {
		return err
	}
	return w.awaitHub(ctx, 5*time.Second)
}
