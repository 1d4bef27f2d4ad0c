// Package worker is overstory on a node of a cluster: the job that sees one
// attempt of an agent through, and the hooks and commands of that agent.
//
// A node has no database. It has a clone of the project, in which the agent gets a
// worktree and a pane by the same code as at home. All else is asked of the hub.
package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/site/local"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/nomad"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Worker is one process of an attempt. The processes share what they know through
// small files in the agent's private folder.
type Worker struct {
	exe    string
	env    proc.Env
	name   string
	ticket wire.Ticket
	hub    *wire.Client

	clone layout.Layout
	post  post // zero until the attempt has begun
}

// post is an assignment that has been taken up.
type post struct {
	Agent  wire.Agent // with this node's paths
	Title  string
	Config config.Config
	Paths  []string // pairs of a path on the hub, and what it is here
}

// OnNode reports whether env is that of an agent on a node.
func OnNode(env proc.Env) bool { return env.Get(pane.EnvTicket) != "" }

// Open returns the worker that env belongs to.
func Open(exe string, env proc.Env) (*Worker, error) {
	ticket, err := findTicket(env)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot read the ticket to the hub: %w", err)
	}
	env = env.Without(nomad.EnvSecret)
	if env.Get("HOME") == "" { // as under a service manager, or with cluster.user
		me, err := user.Current()
		if err != nil {
			return nil, fault.New(fault.Unavailable, "the worker's user has no home: %w", err).Hint("name one in cluster.env.HOME")
		}
		env = env.With("HOME="+me.HomeDir, "USER="+me.Username, "LOGNAME="+me.Username)
	}
	env.Adopt()
	cache := ticket.Cache
	if cache == "" {
		users, err := os.UserCacheDir()
		if err != nil {
			return nil, fault.New(fault.Unavailable, "%w", err).Hint("name a folder for the clone in cluster.dir")
		}
		cache = filepath.Join(users, "overstory")
	}
	w := &Worker{exe: exe, env: git.Env(env), name: ticket.Agent, ticket: ticket, hub: wire.Dial(ticket)}
	w.clone = layout.At(safefile.Resolve(filepath.Join(cache, ticket.Clone)))
	return w, w.readState(postFile, &w.post)
}

// findTicket returns the ticket that Nomad has given a job or, in a process of the
// agent's, the one that the job has put in a file. An environment is too easily printed.
func findTicket(env proc.Env) (ticket wire.Ticket, err error) {
	if !OnNode(env) {
		return wire.DecodeTicket(env.Get(nomad.EnvSecret))
	}
	data, err := os.ReadFile(env.Get(pane.EnvTicket))
	return ticket, cmp.Or(err, json.Unmarshal(data, &ticket))
}

// Close closes the connection to the hub.
func (w *Worker) Close() { w.hub.Close() }

// Site returns where the agent runs, and the agent as its hooks have described it.
func (w *Worker) Site() (local.Site, agents.Agent) {
	a := agents.Agent(w.post.Agent)
	var s session
	_ = w.readState(sessionFile, &s) // before its first hook there is none
	a.Conversation, a.Transcript, a.Endpoint = s.Conversation, s.Transcript, s.Endpoint
	return w.siteOf(w.name), a
}

// siteOf gives each agent a tmux server of its own. That is then among its job's
// processes, which Nomad counts and ends together.
func (w *Worker) siteOf(name string) local.Site {
	here := local.New(site.Project{Layout: w.clone, Config: w.post.Config, Exe: w.exe, Env: pane.Anonymous(w.env).With(pane.EnvTicket + "=" + w.path(ticketFile))})
	here.Tmux.Socket += "-" + name[max(0, len(name)-32):] // a socket's path must be short
	return here
}

// localize rewrites the hub's paths in a text to this node's.
func (w *Worker) localize(text string) string {
	return strings.NewReplacer(w.post.Paths...).Replace(text)
}

// The files that an attempt's processes share.
const (
	ticketFile  = "ticket.json"
	postFile    = "post.json"
	sessionFile = "session.json"
	rulesFile   = "rules.json"  // the last that the hub gave
	missedFile  = "missed.json" // the last hook call, if the hub did not get it
	cursorFile  = "usage.json"  // how far spend has been reported
	pushedFile  = "pushed.json" // the work that the hub has
	exitFile    = "exit.json"
)

func (w *Worker) path(file string) string { return filepath.Join(w.clone.Private(w.name), file) }

// readState reads a shared file, and leaves value alone if there is none.
func (w *Worker) readState(file string, value any) error {
	data, err := os.ReadFile(w.path(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or(err, json.Unmarshal(data, value))
}

func (w *Worker) writeState(file string, value any) error {
	data, err := json.Marshal(value)
	if old, _ := os.ReadFile(w.path(file)); err != nil || string(old) == string(data) {
		return err
	}
	return safefile.Write(w.path(file), data, 0o600)
}

// withLock runs fn under one of the clone's locks.
func (w *Worker) withLock(ctx context.Context, name string, fn func() error) error {
	lock, err := safefile.Acquire(ctx, w.clone.Lock(name))
	if err != nil {
		return err
	}
	defer lock.Release()
	return fn()
}
