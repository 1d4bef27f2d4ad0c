package project

import (
	"context"
	"errors"
	"os"
	"reflect"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
	"github.com/overstory-go/overstory/worktree"
)

// Options say who opens a project, and from where.
type Options struct {
	Dir     string           // anywhere in the project
	Exe     string           // this program
	Version string           // of this program
	Env     proc.Env         // the caller's
	Now     func() time.Time // nil is time.Now
	// Note, if not nil, is told what the person should know and did not ask for.
	Note func(format string, args ...any)

	// Program opens it for the program's own work, which no agent's rights limit.
	Program bool
	// Lenient carries on with the last valid configuration if the file is invalid,
	// and in a repository that has been moved.
	Lenient bool
	// Shared, if not nil, has the project open already.
	Shared *Shared
	// Handed, if not nil, is given the id of each message that the caller takes,
	// which then stays unread until ConfirmMail.
	Handed func(id string)
}

// Project is an open project. Front ends may read its stores. They change one
// only through a method or, for the board, inside ChangeBoard.
type Project struct {
	Layout layout.Layout
	Config config.Config
	Caller Caller
	Now    func() time.Time
	Repo   git.Repo
	Tmux   tmux.Server

	Agents *agents.Registry
	Board  *board.Store
	Events *event.Log
	Groups *group.Store
	Mail   *mail.Store
	Queue  *merge.Queue
	Spend  *spend.Store
	Trees  *worktree.Manager

	exe     string
	env     proc.Env // the caller's, without an agent's identity
	note    func(format string, args ...any)
	db      *sqlite.DB
	slinger *sling.Slinger
	sites   site.Sites
	handed  func(id string)
	opened  sqlite.Stores

	misconfigured error // why Config is the last valid one, and not the file's
}

// ErrOnNode refuses what an agent on a node of a cluster cannot do.
var ErrOnNode error = fault.New(fault.Unavailable, "this cannot be done from a node of the cluster").Hint("ask your parent by mail")

// Locate returns the layout of the project that the caller is in. An agent is
// in its own project wherever it stands.
func Locate(opts Options) (layout.Layout, error) {
	if opts.Env.Get(pane.EnvTicket) != "" {
		return layout.Layout{}, ErrOnNode
	}
	if root := opts.Env.Get(pane.EnvRoot); root != "" {
		return layout.Find(root)
	}
	return layout.Find(opts.Dir)
}

// Open opens an initialised project.
func Open(ctx context.Context, opts Options) (*Project, error) {
	if opts.Shared != nil {
		return opts.Shared.lend(ctx, opts)
	}
	place, err := Locate(opts)
	if err != nil {
		return nil, err
	}
	if !place.Initialised() {
		return nil, fault.New(fault.Unavailable, "overstory is not set up in %s", place.Root).Hint("run: overstory init")
	}
	if err := os.MkdirAll(place.State, 0o700); err != nil {
		return nil, err
	}
	p := &Project{
		Layout: place, Now: opts.Now, Repo: git.Repo{Dir: place.Root}, Tmux: tmux.Of(place, opts.Env),
		exe: opts.Exe, env: git.Env(pane.Anonymous(opts.Env)),
	}
	p.serve(opts)
	if p.Now == nil {
		p.Now = time.Now
	}
	if p.Config, p.misconfigured = config.Of(place); p.misconfigured != nil && !opts.Lenient {
		return nil, p.misconfigured
	}
	p.sites = site.Of(site.Project{Layout: place, Config: p.Config, Exe: p.exe, Env: p.env})
	if err = p.openStores(ctx); err == nil {
		err = p.moveOver(ctx)
	}
	if err == nil && !opts.Program {
		p.Caller, err = p.identify(ctx, opts.Env)
	}
	if err == nil && !opts.Lenient {
		err = p.checkPlace(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	_ = furnish(place) // a project that cannot be written can still be looked at
	return p, nil
}

// serve says where what is meant for the caller goes.
func (p *Project) serve(opts Options) {
	if p.handed, p.note = opts.Handed, opts.Note; p.note == nil {
		p.note = func(string, ...any) {}
	}
}

func (p *Project) openStores(ctx context.Context) error {
	path := p.Layout.BoardDB()
	err := p.opened.Open(
		sqlite.Into(&p.db, func() (*sqlite.DB, error) { return sqlite.Open(ctx, path, outboxSchema) }),
		sqlite.Into(new(*sqlite.DB), func() (*sqlite.DB, error) { return sqlite.Open(ctx, path, delegateSchema) }),
		sqlite.Into(new(*sqlite.DB), func() (*sqlite.DB, error) { return sqlite.Open(ctx, path, trialSchema) }),
		sqlite.Into(new(*sqlite.DB), func() (*sqlite.DB, error) { return sqlite.Open(ctx, path, warningSchema) }),
		sqlite.Into(new(*sqlite.DB), func() (*sqlite.DB, error) { return sqlite.Open(ctx, path, mirrorSchema) }),
		sqlite.Into(new(*sqlite.DB), func() (*sqlite.DB, error) { return sqlite.Open(ctx, path, importSchema) }),
		sqlite.Into(&p.Agents, func() (*agents.Registry, error) { return agents.Open(ctx, path) }),
		sqlite.Into(&p.Events, func() (*event.Log, error) { return event.Open(ctx, path, p.Now) }),
		sqlite.Into(&p.Groups, func() (*group.Store, error) { return group.Open(ctx, path, p.Now) }),
		sqlite.Into(&p.Board, func() (*board.Store, error) {
			return board.Open(ctx, path, board.Options{Now: p.Now, MaxLanes: p.Config.Lanes()})
		}),
		sqlite.Into(&p.Spend, func() (*spend.Store, error) { return spend.Open(ctx, path, p.spendOptions()) }),
		sqlite.Into(&p.Mail, func() (*mail.Store, error) { return mail.Open(ctx, p.Layout.MailDB(), mail.Options{Now: p.Now}) }),
		sqlite.Into(&p.Queue, func() (*merge.Queue, error) { return merge.Open(ctx, p.Layout.Root, p.queueOptions()) }),
		sqlite.Into(&p.slinger, func() (*sling.Slinger, error) {
			return sling.Open(ctx, p.Layout.Checkout, sling.Options{Exe: p.exe, Env: p.env, Now: p.Now, Admit: p.admit})
		}),
	)
	if err == nil {
		p.Trees = p.slinger.Worktrees()
	}
	return err
}

// Reopen returns the project under its configuration as it is now, or nil if
// that has not changed. It is for the program's own work.
func (p *Project) Reopen(ctx context.Context) (*Project, error) {
	if now, err := config.Of(p.Layout); err != nil || reflect.DeepEqual(now, p.Config) {
		return nil, err
	}
	return Open(ctx, Options{Dir: p.Layout.Checkout, Exe: p.exe, Env: p.env, Now: p.Now, Program: true})
}

// Close closes the project.
func (p *Project) Close() error { return p.opened.Close() }

// Changes returns a channel that receives after any process has changed either
// database, until ctx ends. Call it before the first look.
func (p *Project) Changes(ctx context.Context) <-chan struct{} {
	return sqlite.Changes(ctx, p.Layout.BoardDB(), p.Layout.MailDB())
}

// Read runs fn on one snapshot of everything but mail.
func (p *Project) Read(ctx context.Context, fn func(context.Context) error) error {
	return p.db.Read(ctx, fn)
}

// record adds an event about an agent.
func (p *Project) record(ctx context.Context, a agents.Agent, e event.Event) error {
	e.Agent, e.Task, e.Run = a.Name, a.Task, a.Run
	return p.Events.Add(ctx, e)
}

// found turns "there is no such thing" into an answer.
func found[T any](value T, err error) (T, bool, error) {
	if fault.CodeOf(err) == fault.NotFound {
		return value, false, nil
	}
	return value, err == nil, err
}

func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
