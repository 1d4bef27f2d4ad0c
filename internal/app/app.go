// Package app opens a project and wires its services together. It holds no rule.
// The stores stay inside it, so a front end can reach them only through a service.
package app

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/exec/broker"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/service/disk"
	"github.com/overstory-go/overstory/internal/service/doctor"
	"github.com/overstory-go/overstory/internal/service/groups"
	"github.com/overstory-go/overstory/internal/service/history"
	"github.com/overstory-go/overstory/internal/service/importer"
	"github.com/overstory-go/overstory/internal/service/isolation"
	"github.com/overstory-go/overstory/internal/service/issues"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/liveplan"
	"github.com/overstory-go/overstory/internal/service/loop"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/moveover"
	"github.com/overstory-go/overstory/internal/service/names"
	"github.com/overstory-go/overstory/internal/service/notify"
	"github.com/overstory-go/overstory/internal/service/outages"
	"github.com/overstory-go/overstory/internal/service/planner"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/internal/service/recap"
	"github.com/overstory-go/overstory/internal/service/relocate"
	"github.com/overstory-go/overstory/internal/service/remote"
	"github.com/overstory-go/overstory/internal/service/revert"
	"github.com/overstory-go/overstory/internal/service/review"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/scopes"
	"github.com/overstory-go/overstory/internal/service/session"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/mail"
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
	// which then stays unread until it is confirmed.
	Handed func(id string)

	// Site, if not nil, runs this machine's agents in place of tmux.
	Site site.Site
	// StartLoop, if not nil, is called in place of starting a loop's process.
	StartLoop func() error
}

// App is an open project, as one caller may use it.
type App struct {
	Layout layout.Layout
	Config config.Config
	Caller access.Caller
	Now    func() time.Time

	Budget      *budget.Service
	Checkpoints *team.Checkpoints
	Delegation  *delegation.Service
	Disk        *disk.Service
	Doctor      *doctor.Project
	Editor      *tasks.Editor
	Groups      *groups.Service
	History     *history.Reader
	Importer    *importer.Service
	Isolation   *isolation.Service
	Issues      *issues.Service
	Landing     *landing.Service
	LivePlans   *liveplan.Service
	Loop        *loop.Service
	Messaging   *messaging.Service
	MoveOver    *moveover.Service
	Names       *names.Resolver
	Notifier    *notify.Notifier
	Planner     *planner.Service
	Progress    *progress.Reader
	Pulls       *pulls.Service
	Recaps      *recap.Reader
	Remote      *remote.Service
	Reverts     *revert.Service
	Review      *review.Service
	Runs        *runs.Service
	Scopes      *scopes.Service
	Sessions    *session.Service
	Status      *status.View
	Tasks       *tasks.Reader
	Team        *team.Service
	Work        *tasks.Work

	callerEnv proc.Env
	outages   *outages.Service
	relocate  *relocate.Service
	core      *core
	borrowed  bool // from a Shared, which closes the stores
}

// ErrOnNode refuses what an agent on a node of a cluster cannot do.
var ErrOnNode error = fault.New(fault.Unavailable, "this cannot be done from a node of the cluster").Hint("ask your parent by mail")

// Locate returns the layout of the project that the caller is in. An agent is in its
// own project wherever it stands.
func Locate(opts Options) (layout.Layout, error) {
	if opts.Env.Get(pane.EnvTicket) != "" {
		return layout.Layout{}, ErrOnNode
	}
	if broker.Inside(opts.Env) {
		return layout.Layout{}, fault.New(fault.Unavailable, "the project cannot be opened in the sandbox")
	}
	return layout.Find(cmp.Or(opts.Env.Get(pane.EnvRoot), opts.Dir))
}

// Open opens an initialised project.
func Open(ctx context.Context, opts Options) (*App, error) {
	if opts.Shared != nil {
		return opts.Shared.appFor(ctx, opts)
	}
	c, err := openCore(ctx, opts)
	if err != nil {
		return nil, err
	}
	a := c.wire(opts)
	c.setServices(a)
	if err := a.admitCaller(ctx, opts); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// admitCaller brings the project's folder up to date, and finds out who the caller is.
func (a *App) admitCaller(ctx context.Context, opts Options) (err error) {
	if err := a.MoveOver.MoveOver(ctx); err != nil {
		return err
	}
	if a.Caller, err = a.core.identify(ctx, opts); err != nil {
		return err
	}
	if !opts.Lenient {
		if err := a.relocate.CheckPlace(ctx); err != nil {
			return err
		}
	}
	_ = a.Layout.Furnish() // a project that cannot be written can still be looked at
	return nil
}

// identify returns the program if opts say so, or the agent that the environment
// names, or the one whose pane we run in. Anyone else is the owner.
func (c *core) identify(ctx context.Context, opts Options) (access.Caller, error) {
	if opts.Program {
		return access.Program(), nil
	}
	name := opts.Env.Get(pane.EnvAgent)
	if name == "" || name == mail.Owner {
		var err error
		if name, err = c.agentOfPane(ctx); err != nil {
			return access.Caller{}, err
		}
	}
	if name == "" {
		return access.Owner(), nil
	}
	a, known, err := fault.Found(c.agents.Get(ctx, name))
	if !known {
		return access.Agent(name, agents.Role{}), err
	}
	role, err := c.slinger.Role(a.Role)
	return access.Agent(name, role), err
}

// agentOfPane returns the agent whose pane this process runs in, or "".
func (c *core) agentOfPane(ctx context.Context) (string, error) {
	running, err := c.agents.List(ctx, agents.Filter{Running: true})
	if err != nil || len(running) == 0 {
		return "", err
	}
	ancestors := proc.Ancestors()
	for _, a := range running {
		if slices.Contains(ancestors, a.PID) && c.sites.Alive(a.Name) {
			return a.Name, nil
		}
	}
	return "", nil
}

// Reopen returns the project under its configuration as it is now, or nil if that
// has not changed. It is for the program's own work.
func (a *App) Reopen(ctx context.Context) (*App, error) {
	if now, err := config.Of(a.Layout); err != nil || reflect.DeepEqual(now, a.Config) {
		return nil, err
	}
	c := a.core
	return Open(ctx, Options{Dir: a.Layout.Checkout, Exe: c.exe, Env: c.env, Now: c.now, Program: true, Site: c.ownSite, StartLoop: c.startLoop})
}

// Close closes the project.
func (a *App) Close() error {
	a.Runs.Leave()
	a.Isolation.Close()
	if a.borrowed {
		return nil
	}
	return a.core.opened.Close()
}
