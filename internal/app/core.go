package app

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/legacy"
	"github.com/overstory-go/overstory/internal/compat/tracker"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/core/planfile"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/core/wiring"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/site/local"
	nomadsite "github.com/overstory-go/overstory/internal/exec/site/nomad"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/service/issues"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
	"github.com/overstory-go/overstory/worktree"
)

// core is what all callers of an open project share: its stores, and what is built
// directly on them.
type core struct {
	layout        layout.Layout
	config        config.Config
	misconfigured error // why config is the last valid one, and not the file's
	repo          git.Repo
	exe           string
	env           proc.Env // the opener's, without an agent's identity
	now           func() time.Time

	local     local.Site
	cluster   nomadsite.Cluster
	sites     site.Sites
	ownSite   site.Site    // Options.Site
	startLoop func() error // Options.StartLoop

	opened sqlite.Stores
	db     *sqlite.DB
	agents *agents.Registry
	board  *board.Store
	events *event.Log
	groups *group.Store
	mail   *mail.Store
	spend  *spend.Store
	trees  *worktree.Manager

	outbox    *outbox.Outbox
	queue     *merge.Queue
	slinger   *sling.Slinger
	lifecycle *lifecycle.Lifecycle

	// The queue, the slinger and the lifecycle call back into the services, which
	// are built on them. They use those of the first App, which setServices sets.
	services *App
	resolver *landing.Resolver
	checks   *checks.Service

	forges forges
}

func openCore(ctx context.Context, opts Options) (*core, error) {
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
	_, _ = place.ClaimTrees(ctx, opts.Env) // whoever makes a tree tries again, and says what is wrong
	c := &core{
		layout: place, repo: git.Repo{Dir: place.Root}, exe: opts.Exe, env: git.Env(pane.Anonymous(opts.Env)), now: opts.Now,
		ownSite: opts.Site, startLoop: opts.StartLoop, lifecycle: new(lifecycle.Lifecycle), resolver: new(landing.Resolver), checks: new(checks.Service),
	}
	if c.now == nil {
		c.now = time.Now
	}
	c.config, c.misconfigured = config.Of(place)
	if err := c.checkConfig(opts); err != nil {
		return nil, err
	}
	if err := c.sandbox().Update(); err != nil {
		return nil, err
	}
	project := site.Project{Layout: place, Config: c.config, Exe: c.exe, Env: c.env}
	c.local, c.cluster = local.New(project), nomadsite.Cluster{Project: project}
	c.sites = site.Sites{Local: c.local, Cluster: c.cluster}
	if c.ownSite != nil {
		c.sites.Local = c.ownSite
	}
	if c.trees, err = wiring.OpenTrees(place, c.config, c.env); err != nil {
		return nil, err
	}
	if err := c.openStores(ctx); err != nil {
		return nil, errors.Join(err, c.opened.Close())
	}
	c.build()
	return c, nil
}

// checkConfig refuses an invalid configuration to the person, who can mend it. Agents go
// on under the last valid one.
func (c *core) checkConfig(opts Options) error {
	agent := opts.Env.Get(pane.EnvAgent)
	if opts.Lenient || agent != "" && agent != mail.Owner && c.unconfigured() == nil {
		return nil
	}
	return c.misconfigured
}

// unconfigured returns what is wrong with the configuration if no earlier one stands in.
func (c *core) unconfigured() error {
	if c.misconfigured != nil && config.HasLastValid(c.layout) {
		return nil
	}
	return c.misconfigured
}

func (c *core) openStores(ctx context.Context) error {
	path := c.layout.BoardDB()
	var openers []sqlite.Opener
	for _, schema := range []sqlite.Schema{
		outbox.Schema, outbox.WarningSchema, planfile.Schema, delegation.Schema, landing.TrialSchema, checks.Schema, issues.Schema, legacy.HistorySchema,
		provider.Schema, pull.Schema,
	} {
		openers = append(openers, sqlite.Into(&c.db, func() (*sqlite.DB, error) { return sqlite.Open(ctx, path, schema) }))
	}
	return c.opened.Open(append(openers,
		sqlite.Into(&c.agents, func() (*agents.Registry, error) { return agents.Open(ctx, path) }),
		sqlite.Into(&c.events, func() (*event.Log, error) { return event.Open(ctx, path, c.now) }),
		sqlite.Into(&c.groups, func() (*group.Store, error) { return group.Open(ctx, path, c.now) }),
		sqlite.Into(&c.board, func() (*board.Store, error) {
			return board.Open(ctx, path, board.Options{Now: c.now, MaxLanes: c.config.Lanes()})
		}),
		sqlite.Into(&c.spend, func() (*spend.Store, error) { return spend.Open(ctx, path, c.spendOptions()) }),
		sqlite.Into(&c.mail, func() (*mail.Store, error) { return mail.Open(ctx, c.layout.MailDB(), mail.Options{Now: c.now}) }),
		sqlite.Into(&c.queue, func() (*merge.Queue, error) { return merge.Open(ctx, c.layout.Root, c.queueOptions()) }),
	)...)
}

func (c *core) spendOptions() spend.Options {
	prices := map[string]spend.Price{}
	for model, price := range c.config.Prices {
		prices[model] = spend.Price(price)
	}
	return spend.Options{Prices: prices}
}

func (c *core) queueOptions() merge.Options {
	m := c.config.Merge
	return merge.Options{
		Env: c.env, Now: c.now, GateTimeout: m.GateTimeout, Strategy: m.Strategy, Message: string(m.Message), SharedFiles: m.SharedFiles,
		ParallelGates: c.parallelGates, Retries: m.Retries,
		AutoResolve: m.AutoResolveEnabled, Regenerate: m.Regenerate,
		Resolver: c.resolver, ResolveTimeout: math.MaxInt64, RedoTimeout: math.MaxInt64, // it keeps the time, which stops for a provider
		Check: c.checks, TestFiles: m.TestFiles,
		Prepare: c.trees.Prepare, PrepareKey: func() string { return wiring.SetUpKey(c.layout, c.config) }, Caches: m.Caches,
		Ledger:   lifecycle.Ledger{Lifecycle: c.lifecycle},
		Progress: func(progress merge.Progress) { c.services.Landing.LogProgress(progress) },
	}
}

// build makes what stands directly on the stores.
func (c *core) build() {
	c.outbox = &outbox.Outbox{DB: c.db, Mail: c.mail, Events: c.events}
	c.slinger = sling.New(wiring.Sling{
		Layout: c.layout, Config: c.config, Sites: c.sites,
		DB: c.db, Agents: c.agents, Board: c.board, Groups: c.groups, Trees: c.trees,
		Died: c.lifecycle.Died, Cleared: c.lifecycle.Cleared, Proposed: c.pulls().Proposed,
		Route: func(ctx context.Context, target string) (string, error) {
			return c.services.Landing.RouteDefault(ctx, target)
		},
	}, sling.Options{
		Exe: c.exe, Env: c.env, Now: c.now,
		Admit: func(ctx context.Context, a agents.Agent) error { return c.services.Team.Admit(ctx, a) },
	})
	*c.lifecycle = lifecycle.Lifecycle{
		Layout: c.layout, Repo: c.repo, Now: c.now,
		DB: c.db, Agents: c.agents, State: c.state(), Board: c.board, Groups: c.groups, Events: c.events,
		Outbox: c.outbox, Queue: c.queue, Pulls: c.pulls(), Slinger: c.slinger,
		Plans:          planfile.Plans{Layout: c.layout, DB: c.db, Board: c.board, Works: c.works(), CommitTicks: c.config.Run.CommitTicks},
		ConfiguredGate: c.configuredGate, EnsureLoop: c.ensureLoop,
		Meter: func(ctx context.Context, a agents.Agent) error { return c.services.Budget.Meter(ctx, a) },
	}
}

// setServices gives the core the services that it calls back into.
func (c *core) setServices(services *App) {
	c.services = services
	*c.checks = checks.Service{
		Config: c.config, Repo: c.repo, DB: c.db, Board: c.board, Queue: c.queue, Pulls: c.pulls(), Lifecycle: c.lifecycle, Team: services.Team,
	}
	*c.resolver = landing.Resolver{
		Config: c.config, Agents: c.agents, Board: c.board, Pulls: c.pulls(), Slinger: c.slinger, Lifecycle: c.lifecycle, Team: services.Team, Checks: c.checks,
	}
}

func (c *core) state() agentstate.Recorder { return agentstate.Recorder{Agents: c.agents, Now: c.now} }

func (c *core) pulls() pull.Store { return pull.Store{DB: c.db} }

func (c *core) lacksToken() bool {
	return c.repo.WithholdsTokens() && !slices.ContainsFunc(git.ForgeTokens, func(name string) bool { return c.env.Get(name) != "" })
}

func (c *core) sandbox() sandbox.Sandbox {
	return sandbox.Sandbox{Project: c.layout, Exe: c.exe, Settings: c.config.Sandbox}
}

// parallelGates is asked at each round, since the loop outlives the sandbox's being turned on.
func (c *core) parallelGates() int {
	return c.config.ParallelGates(sandbox.HasNamespaces(c.layout))
}

func (c *core) works() boulder.Store { return boulder.Store{Root: c.layout.Root, Now: c.now} }

func (c *core) tracker() tracker.Tracker { return tracker.Of(c.layout.Root, c.config, c.env) }

func (c *core) configuredGate() []string {
	now, _ := config.Of(c.layout) // the last valid one will do
	return now.Gate()
}

// changes returns a channel that receives after any process has changed either
// database, until ctx ends. Call it before the first look.
func (c *core) changes(ctx context.Context) <-chan struct{} {
	return sqlite.Changes(ctx, c.layout.BoardDB(), c.layout.MailDB())
}

func (c *core) providers() provider.Store {
	return provider.Store{DB: c.db, Backoff: c.config.Watchdog.Backoff}
}
