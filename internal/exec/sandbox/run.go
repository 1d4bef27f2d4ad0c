package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/gitview"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Job says what a command needs beyond its worktree.
type Job struct {
	Purpose Purpose
	// Runtime names the agent CLI whose state it uses, if any.
	Runtime string
	// Readable and Writable are folders that it would not otherwise see, or change.
	Readable, Writable []string
	// Guest says that its folder is another's, which it may only read.
	Guest bool
	// Interactive says that it draws on the terminal.
	Interactive bool
	// Serve, if not nil, answers those who call on BrokerSocket, until ctx ends.
	Serve func(ctx context.Context, inside Inside)
}

// Inside is a running sandbox, for whoever answers its calls.
type Inside struct {
	Calls net.Listener
	// Root, put before a path of the sandbox's, makes one by which to reach it from outside.
	Root string
	// Sync has the repository and the sandbox's git agree.
	Sync func(context.Context) error
}

// Where things are inside every sandbox.
const (
	BrokerSocket = "/run/overstory/broker"
	// TreePath leads to the worktree. Set-up runs there, so the absolute paths in what it
	// makes are right for every worktree.
	TreePath = "/run/overstory/tree"
)

// syncInterval is how far an agent's git and the repository may be apart in mid-turn.
const syncInterval = time.Second

// run is one command in the sandbox.
type run struct {
	Sandbox
	Job
	env proc.Env
	// outside is our own environment, by which the programs that do the isolating are found.
	// The command's may lead into the worktree.
	outside proc.Env
	tree    git.Checkout
	// ours says that the tree is a worktree which the project made for the command. Nothing
	// that is written to any other lasts.
	ours bool
	// lasting says that the command has the lock on state.
	lasting bool
	state   State
	dir     string // which goes with the command

	mu   sync.Mutex // for view
	view *gitview.View
}

// Run runs cmd in the sandbox, and leaves none of its processes. If the sandbox cannot be
// had, cmd is not started, and the error has no exit code.
func (s Sandbox) Run(ctx context.Context, job Job, cmd proc.Cmd) error {
	outside := proc.Env(os.Environ())
	if cmd.Env == nil {
		cmd.Env = outside
	}
	if err := s.CheckInstalled(outside); err != nil {
		return err
	}
	tree, err := git.Find(cmd.Dir)
	if err != nil {
		return unavailable("%w", err)
	}
	r := &run{Sandbox: s, Job: job, env: cmd.Env, outside: outside, tree: tree, state: StateOf(s.Project, tree.Top)}
	r.ours = !job.Guest && tree.GitDir != tree.CommonDir && (layout.Adopted(tree.GitDir) || safefile.IsUnder(string(s.Project.Trees()), tree.Top))
	var remove func()
	if r.dir, remove, err = r.state.newRun(); remove != nil {
		defer remove()
	}
	if err != nil {
		return unavailable("%w", err)
	}
	if !job.Interactive {
		defer explainRefusals(&cmd)(&err)
	}
	if s.Wrapped() {
		err = r.inWrapper(ctx, cmd)
	} else {
		err = r.inBubblewrap(ctx, cmd)
	}
	return err
}

func (r *run) inBubblewrap(ctx context.Context, cmd proc.Cmd) error {
	lock, err := r.lockState(ctx)
	if err != nil {
		return err
	}
	if r.lasting = lock != nil; r.lasting {
		defer lock.Release()
	}
	if err := r.openView(ctx); err != nil {
		return unavailable("%w", err)
	}
	err = r.confine(ctx, cmd)
	steady := context.WithoutCancel(ctx)
	switch {
	case r.Purpose == Agent && r.ours:
		return errors.Join(err, r.state.collect(steady))
	case r.Purpose == Hook && r.ours: // it may have staged files, or reworded the message
		return errors.Join(err, r.view.Publish(steady))
	}
	return err
}

// lockState returns the lock on the worktree's state, or nil if the command is to do
// without. An overlay's changes can be written through only one mount at a time, and a
// hook or an accept command may well run beside the agent.
func (r *run) lockState(ctx context.Context) (*safefile.Lock, error) {
	switch {
	case r.Purpose == Hook || !r.ours:
		return nil, nil
	case r.Purpose == Gate:
		return safefile.TryAcquire(r.state.lock())
	}
	return safefile.Acquire(ctx, r.state.lock())
}

func (r *run) openView(ctx context.Context) (err error) {
	dir := filepath.Join(r.dir, "view")
	if r.Purpose == Agent && r.ours {
		if err := r.state.collect(ctx); err != nil {
			return err
		}
		dir = r.state.agentView()
	}
	r.view, err = gitview.Create(dir, r.tree, git.Repo{Dir: r.Project.Root})
	return err
}

func (r *run) sync(ctx context.Context) error {
	if !r.ours {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.view == nil { // the agent has exited
		return nil
	}
	return r.view.Sync(context.WithoutCancel(ctx))
}

// launcher starts bubblewrap deaf to the signals that are meant for the command, which
// would otherwise be killed before it could heed them. Bubblewrap's own complaints go to a
// file, and Enter gives the command its stderr back.
const launcher = `trap '' HUP INT QUIT TERM; exec 4>&2 2>"$0"; exec "$@"`

// confine runs cmd under bubblewrap. Our own program runs first there: see Enter.
func (r *run) confine(ctx context.Context, cmd proc.Cmd) error {
	mounts, err := r.mounts()
	if err != nil {
		return unavailable("%w", err)
	}
	door, theirs, err := socketPair()
	if err != nil {
		return unavailable("%w", err)
	}
	defer func() { _ = door.Close() }() // it has nothing to flush

	dir, complaints := cmd.Dir, filepath.Join(r.dir, "bwrap.log")
	if r.Purpose == SetUp {
		dir = TreePath
	}
	bwrap, _ := r.outside.LookPath("bwrap")
	cmd.Args = slices.Concat(
		[]string{"/bin/sh", "-c", launcher, complaints, bwrap, "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc"},
		[]string{"--cap-drop", "ALL", "--die-with-parent"}, mounts, []string{"--chdir", dir, "--", r.Exe, "confined", "enter"}, cmd.Args,
	)
	cmd.Env, cmd.Files = r.environment(), []*os.File{theirs}

	runtime.LockOSThread() // to bubblewrap, its parent has died when this thread has
	defer runtime.UnlockOSThread()
	process, err := cmd.Start(ctx)
	_ = theirs.Close()
	if err != nil {
		return unavailable("%w", err)
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	closeAll, err := r.admit(serving, door)
	defer closeAll()
	if err == nil {
		return process.Wait()
	}
	_, _ = door.Close(), process.Wait() // it exits when the door is shut
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if said, _ := os.ReadFile(complaints); errors.Is(err, errNoWord) {
		return explainFailure("bubblewrap", string(said))
	}
	return err
}

// admit connects a sandbox that has come up, and lets its command start.
func (r *run) admit(ctx context.Context, door *net.UnixConn) (closeAll func(), err error) {
	var closers []func()
	closeAll = func() {
		for _, closeOne := range slices.Backward(closers) {
			closeOne()
		}
	}
	ports := r.hostPorts()
	hello, err := greet(door, request{Ports: ports, Broker: r.Serve != nil})
	if err != nil {
		return closeAll, err
	}
	closers = append(closers, hello.close)
	for _, listener := range hello.ports {
		go forward(ctx, listener)
	}
	if r.online() {
		disconnect, err := r.connect(ctx, hello.network)
		if err != nil {
			return closeAll, err
		}
		closers = append(closers, disconnect)
	}
	if r.Serve != nil {
		root := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), hello.root.Fd())
		go r.Serve(ctx, Inside{Calls: hello.broker, Root: root, Sync: r.sync})
		go r.keepInSync(ctx)
		closers = append(closers, r.stopSyncing)
	}
	_, err = door.Write([]byte{1})
	return closeAll, err
}

func (r *run) keepInSync(ctx context.Context) {
	for ticks := time.Tick(syncInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			_ = r.sync(ctx) // the agent's next command is told what still fails
		}
	}
}

func (r *run) stopSyncing() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.view = nil
}
