package nomad

import (
	"cmp"
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/tmux"
)

// This file says where the hub listens, and starts it. The hub is a process of
// its own, because workers must be heard while the loop winds up or has ended.

func (c Cluster) hubFile(name string) string { return filepath.Join(c.Layout.State, "hub"+name) }

// HubLock returns the lock that the project's one hub holds.
func (c Cluster) HubLock() string { return c.Layout.Lock("hub") }

// listeningLock is held while the hub takes calls.
func (c Cluster) listeningLock() string { return c.Layout.Lock("hub-listening") }

// Identity returns the hub's key, which is made on first use.
func (c Cluster) Identity(ctx context.Context) (wire.Identity, error) {
	return wire.LoadIdentity(ctx, c.hubFile(".pem"))
}

// EnsureHub returns once a hub is listening. Call it after recording the agent
// that needs it: a hub looks for agents once more after it lets go.
func (c Cluster) EnsureHub(ctx context.Context) error {
	listening := func() bool { return safefile.Held(c.listeningLock()) }
	if listening() {
		return nil
	}
	log, err := os.OpenFile(c.hubFile(".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the hub has its own copy
	hub, err := proc.Cmd{Args: []string{c.Exe, "hub"}, Dir: c.Layout.Root, Env: c.Env, Stderr: log}.Start(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	var failed atomic.Bool
	go func() { failed.Store(hub.Wait() != nil) }() // one that finds another at work exits with 0
	if proc.Until(ctx, site.BootLimit, func() bool { return listening() || failed.Load() }); listening() {
		return nil
	}
	said, _ := os.ReadFile(log.Name())
	return fault.New(fault.Unavailable, "the hub did not start: %s", strings.TrimPrefix(proc.LastLines(string(said), 1), "overstory: "))
}

// AwaitHubExit waits for a hub that has no workers left to go.
func (c Cluster) AwaitHubExit(ctx context.Context) {
	proc.Until(ctx, site.BootLimit, func() bool { return !safefile.Held(c.HubLock()) })
}

// Listen opens the hub's port. A port that the configuration leaves open is the
// one that it had before, where the workers of team look for it. Another will do
// only if there are none.
func (c Cluster) Listen(ctx context.Context, team []agents.Agent) (_ net.Listener, release func(), err error) {
	host, port := splitAddress(c.Config.Cluster.Listen)
	listen := func(port string) (net.Listener, error) {
		return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	}
	listener, err := listen(cmp.Or(port, c.port(), "0"))
	if err != nil && port == "" && !slices.ContainsFunc(team, func(a agents.Agent) bool { return c.Alive(a.Name) }) {
		listener, err = listen("0")
	}
	if err != nil {
		return nil, nil, fault.New(fault.Unavailable, "%w", err).Hint("free the port, or name another in cluster.listen")
	}
	_, port = splitAddress(listener.Addr().String())
	var lock *safefile.Lock
	if err = safefile.Write(c.hubFile(".port"), []byte(port), 0o600); err == nil {
		lock, err = safefile.Acquire(ctx, c.listeningLock())
	}
	if err != nil {
		_ = listener.Close()
		return nil, nil, err
	}
	return listener, lock.Release, nil
}

// port returns the one that the hub last listened on, or "".
func (c Cluster) port() string {
	port, _ := os.ReadFile(c.hubFile(".port"))
	return string(port)
}

// advertised returns the address at which workers reach a hub that listens on port.
func (c Cluster) advertised(port string) (string, error) {
	settings := c.Config.Cluster
	host, _ := splitAddress(settings.Listen)
	if settings.Advertise != "" {
		var outer string
		host, outer = splitAddress(settings.Advertise)
		port = cmp.Or(outer, port)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		return "", fault.New(fault.Invalid, "the hub listens on every address, so nodes cannot tell which to call").
			Hint("name it with: overstory config set cluster.advertise HOST")
	}
	return net.JoinHostPort(host, port), nil
}

// Examine keeps a hub listening while fn runs, and gives fn a ticket that finds it
// and has no token.
func (c Cluster) Examine(ctx context.Context, fn func(wire.Ticket) error) error {
	lock, err := safefile.Acquire(ctx, c.examinerLock())
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := c.EnsureHub(ctx); err != nil {
		return err
	}
	ticket, err := c.blankTicket(ctx)
	if err != nil {
		return err
	}
	return fn(ticket)
}

// blankTicket returns what the tickets of all workers have in common.
func (c Cluster) blankTicket(ctx context.Context) (t wire.Ticket, err error) {
	identity, err := c.Identity(ctx)
	if err != nil {
		return t, err
	}
	t.Pin, t.Cache = identity.Pin(), c.Config.Cluster.Dir
	t.Clone = tmux.SessionName(c.Config.Project.Name, t.Pin[:10])
	t.Hub, err = c.advertised(c.port())
	return t, err
}

// Examined reports whether the hub is wanted for Examine.
func (c Cluster) Examined() bool { return safefile.Held(c.examinerLock()) }

func (c Cluster) examinerLock() string { return c.Layout.Lock("hub-examiner") }

// splitAddress reads HOST or HOST:PORT. A port of 0 is none.
func splitAddress(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return strings.Trim(address, "[]"), ""
	}
	return host, strings.TrimLeft(port, "0")
}
