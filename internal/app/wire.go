package app

import (
	"context"
	"io"
	"time"

	"github.com/overstory-go/overstory/internal/compat/legacy"
	"github.com/overstory-go/overstory/internal/core/flaky"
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
)

// wire builds the services for one caller, from the bottom up. It opens nothing.
func (c *core) wire(opts Options) *App {
	a := &App{Layout: c.layout, Config: c.config, Now: c.now, core: c, callerEnv: opts.Env}
	note := opts.Note
	if note == nil {
		note = func(string, ...any) {}
	}
	c.wireAgents(a, note)
	c.wireTasks(a, note)
	c.wireMail(a, opts.Handed)
	c.wireRuns(a)
	c.wireSessions(a, note)
	c.wireOversight(a)
	return a
}

func (c *core) wireAgents(a *App, note func(string, ...any)) {
	a.Budget = &budget.Service{
		Layout: c.layout, Config: c.config, Agents: c.agents, Board: c.board, Spend: c.spend, Outbox: c.outbox,
		SessionOf: c.local.Session,
	}
	a.relocate = &relocate.Service{
		Layout: c.layout, Env: c.env, DB: c.db, Agents: c.agents, State: c.state(), Slinger: c.slinger, Lifecycle: c.lifecycle,
	}
	a.Isolation = &isolation.Service{Sandbox: c.sandbox(), Env: c.env, Agents: c.agents, Board: c.board, Queue: c.queue, Note: note}
	a.Checkpoints = &team.Checkpoints{
		Layout: c.layout, Config: c.config, Now: c.now, Agents: c.agents, Board: c.board, Lifecycle: c.lifecycle,
	}
	a.Team = &team.Service{
		Layout: c.layout, Config: c.config, Repo: c.repo, Sites: c.sites,
		DB: c.db, Agents: c.agents, State: c.state(), Board: c.board, Groups: c.groups, Mail: c.mail, Outbox: c.outbox,
		Queue: c.queue, Trees: c.trees, Slinger: c.slinger, Lifecycle: c.lifecycle,
		Providers: c.providers(), Budget: a.Budget, Checkpoints: a.Checkpoints,
		Guard:   &team.Guard{Layout: c.layout, Config: c.config, Home: c.env.Get("HOME"), Slinger: c.slinger, Misconfigured: c.unconfigured()},
		Changes: c.changes, EnsureLoop: c.ensureLoop, Note: note,
	}
	a.outages = &outages.Service{
		Env: c.env, Now: c.now, DB: c.db, State: c.state(), Providers: c.providers(), Events: c.events, Outbox: c.outbox,
		Slinger: c.slinger, Lifecycle: c.lifecycle, Team: a.Team,
	}
}

func (c *core) wireTasks(a *App, note func(string, ...any)) {
	a.Landing = &landing.Service{
		Layout: c.layout, Config: c.config, Repo: c.repo, Now: c.now,
		DB: c.db, Agents: c.agents, Board: c.board, Events: c.events, Queue: c.queue, Trees: c.trees,
		Slinger: c.slinger, Lifecycle: c.lifecycle, Guard: a.Team.Guard, Checks: c.checks, Pulls: c.pulls(), Forge: c.forge,
		Omitted:         func() []string { return issues.DataFiles(c.tracker()) },
		GeneratedOnNode: c.cluster.Generated, Changes: c.changes,
	}
	a.Recaps = &recap.Reader{
		Repo: c.repo, TestFiles: c.config.Merge.TestFiles,
		Agents: c.agents, Board: c.board, Flakes: flaky.Store{DB: c.db}, Pulls: c.pulls(), Queue: c.queue, Slinger: c.slinger,
	}
	a.Pulls = &pulls.Service{
		Layout: c.layout, Config: c.config, Repo: c.repo, Now: c.now,
		DB: c.db, Store: c.pulls(), Agents: c.agents, Board: c.board, Events: c.events, Queue: c.queue, Trees: c.trees,
		Slinger: c.slinger, Lifecycle: c.lifecycle, Landing: a.Landing, Recaps: a.Recaps, Forge: c.forge,
	}
	a.Issues = &issues.Service{
		Layout: c.layout, Tracker: c.tracker,
		DB: c.db, Agents: c.agents, Board: c.board, Outbox: c.outbox, Lifecycle: c.lifecycle, Landing: a.Landing,
	}
	a.Names = &names.Resolver{Layout: c.layout, Repo: c.repo, Agents: c.agents, Board: c.board}
	a.Tasks = &tasks.Reader{Repo: c.repo, Board: c.board, Issues: a.Issues}
	a.Editor = &tasks.Editor{Layout: c.layout, Config: c.config, DB: c.db, Board: c.board, Lifecycle: c.lifecycle}
	a.Work = &tasks.Work{
		Layout: c.layout, Config: c.config, Repo: c.repo, Env: c.env,
		DB: c.db, Agents: c.agents, State: c.state(), Board: c.board, Slinger: c.slinger, Lifecycle: c.lifecycle,
		Team: a.Team, Checks: c.checks, Landing: a.Landing, Issues: a.Issues,
	}
	a.Scopes = &scopes.Service{
		Config: c.config, Repo: c.repo,
		DB: c.db, Agents: c.agents, State: c.state(), Board: c.board, Outbox: c.outbox, Slinger: c.slinger, Lifecycle: c.lifecycle, Guard: a.Team.Guard,
	}
	a.Review = &review.Service{
		Agents: c.agents, Board: c.board, Outbox: c.outbox, Queue: c.queue, Lifecycle: c.lifecycle, Checks: c.checks, Landing: a.Landing, Scopes: a.Scopes,
	}
	a.Reverts = &revert.Service{Config: c.config, Board: c.board, Queue: c.queue, Lifecycle: c.lifecycle, Pulls: a.Pulls}
	a.Groups = &groups.Service{DB: c.db, Board: c.board, Groups: c.groups, Lifecycle: c.lifecycle, Issues: a.Issues, Note: note}
}

func (c *core) wireMail(a *App, handed func(id string)) {
	a.Messaging = &messaging.Service{
		Config: c.config, Now: c.now,
		DB: c.db, Agents: c.agents, State: c.state(), Board: c.board, Events: c.events, Groups: c.groups, Mail: c.mail,
		Outbox: c.outbox, Lifecycle: c.lifecycle, Team: a.Team, Work: a.Work,
		Protocol: &messaging.Protocol{
			Config: c.config, DB: c.db, Agents: c.agents, Board: c.board, Mail: c.mail, Outbox: c.outbox,
			Slinger: c.slinger, Lifecycle: c.lifecycle, Team: a.Team, Landing: a.Landing, Issues: a.Issues,
		},
		EnsureLoop: c.ensureLoop, Handed: handed,
	}
}

func (c *core) wireRuns(a *App) {
	a.Progress = &progress.Reader{
		Repo: c.repo, Now: c.now, DB: c.db, Agents: c.agents, Board: c.board, Events: c.events, Queue: c.queue, Spend: c.spend, Slinger: c.slinger,
		Budget: a.Budget, Checks: c.checks, Pulls: a.Pulls, Recaps: a.Recaps, Review: a.Review, Scopes: a.Scopes,
	}
	a.Runs = &runs.Service{
		Layout: c.layout, Config: c.config, Repo: c.repo, Now: c.now,
		DB: c.db, Agents: c.agents, Board: c.board, Events: c.events, History: legacy.History{DB: c.db}, Queue: c.queue,
		Slinger: c.slinger, Lifecycle: c.lifecycle, Budget: a.Budget, Relocate: a.relocate, Team: a.Team, Landing: a.Landing,
		Progress: a.Progress, Pulls: a.Pulls, HaltLoop: c.haltLoop, CloseSites: c.closeSites,
	}
	a.LivePlans = &liveplan.Service{
		Layout: c.layout, Now: c.now, DB: c.db, Board: c.board, Events: c.events, Plans: c.lifecycle.Plans, Runs: a.Runs, Progress: a.Progress,
	}
	a.Importer = &importer.Service{Forge: c.targetForge}
	a.Planner = &planner.Service{
		Layout: c.layout, Agents: c.agents, Board: c.board, Slinger: c.slinger,
		Team: a.Team, Landing: a.Landing, Editor: a.Editor, Messaging: a.Messaging,
	}
}

func (c *core) wireSessions(a *App, note func(string, ...any)) {
	a.Delegation = &delegation.Service{
		Layout: c.layout, Config: c.config, Env: c.env,
		DB: c.db, Agents: c.agents, Board: c.board, Groups: c.groups, Mail: c.mail, Outbox: c.outbox, Lifecycle: c.lifecycle,
		Team: a.Team, Landing: a.Landing, Editor: a.Editor, Work: a.Work, Messaging: a.Messaging, Changes: c.changes,
		Now: c.now, Spend: c.spend,
	}
	a.Sessions = &session.Service{
		Layout: c.layout, Config: c.config,
		DB: c.db, Agents: c.agents, State: c.state(), Mail: c.mail, Slinger: c.slinger, Lifecycle: c.lifecycle,
		Budget: a.Budget, Team: a.Team, Guard: a.Team.Guard, Checkpoints: a.Checkpoints, Landing: a.Landing,
		Groups: a.Groups, Messaging: a.Messaging, Delegation: a.Delegation, Outages: a.outages,
	}
	a.Remote = &remote.Service{
		Layout: c.layout, Config: c.config, Repo: c.repo, Cluster: c.cluster, Now: c.now,
		DB: c.db, Agents: c.agents, State: c.state(), Board: c.board, Events: c.events, Outbox: c.outbox, Trees: c.trees,
		Slinger: c.slinger, Lifecycle: c.lifecycle, Budget: a.Budget, Guard: a.Team.Guard, Messaging: a.Messaging, Sessions: a.Sessions,
	}
	a.MoveOver = &moveover.Service{
		Layout: c.layout, Config: c.config, Repo: c.repo, Now: c.now,
		DB: c.db, Agents: c.agents, State: c.state(), Board: c.board, Events: c.events, Groups: c.groups, History: legacy.History{DB: c.db},
		Mail: c.mail, Queue: c.queue, Spend: c.spend, Slinger: c.slinger, Landing: a.Landing, Issues: a.Issues, Note: note,
	}
}

func (c *core) wireOversight(a *App) {
	a.Status = &status.View{
		Layout: c.layout, Config: c.config, Repo: c.repo, Now: c.now,
		DB: c.db, Agents: c.agents, Board: c.board, Events: c.events, History: legacy.History{DB: c.db},
		Mail: c.mail, Queue: c.queue, Spend: c.spend, Works: c.works(), Outages: a.outages, Lifecycle: c.lifecycle,
		Budget: a.Budget, Team: a.Team, Checks: c.checks, Progress: a.Progress, Pulls: a.Pulls, Scopes: a.Scopes, Changes: c.changes,
		Delegation: a.Delegation, CheckStillThere: a.relocate.CheckStillThere, Patience: 5 * time.Second,
	}
	a.History = &history.Reader{
		Layout: c.layout, Env: c.env, Now: c.now, Agents: c.agents, Board: c.board, Events: c.events, Groups: c.groups,
		Imported: legacy.History{DB: c.db}, Spend: c.spend, Budget: a.Budget, Status: a.Status,
	}
	a.Notifier = &notify.Notifier{Layout: c.layout, Config: c.config, Env: c.env, Events: c.events, Status: a.Status}
	a.Disk = &disk.Service{Layout: c.layout, Config: c.config, Repo: c.repo, Agents: c.agents, Queue: c.queue, Trees: c.trees, Slinger: c.slinger}
	a.Doctor = &doctor.Project{
		Layout: c.layout, Config: c.config, Repo: c.repo, Tmux: c.local.Tmux, Sandbox: c.sandbox(), Cluster: c.cluster, Now: c.now,
		DB: c.db, Agents: c.agents, Board: c.board, Events: c.events, Mail: c.mail, Queue: c.queue, Spend: c.spend, Trees: c.trees,
		Slinger: c.slinger, Lifecycle: c.lifecycle, Relocate: a.relocate, Disk: a.Disk, Team: a.Team, Runs: a.Runs, Remote: a.Remote,
		EnsureLoop: c.ensureLoop, HaltLoop: c.haltLoop, Forge: c.targetForge,
	}
	a.Loop = &loop.Service{
		Layout: c.layout, Config: c.config, Repo: c.repo, Now: c.now,
		Agents: c.agents, Board: c.board, Events: c.events, Queue: c.queue, Slinger: c.slinger, Lifecycle: c.lifecycle,
		Budget: a.Budget, Relocate: a.relocate, Team: a.Team, Landing: a.Landing, Issues: a.Issues, Messaging: a.Messaging,
		Runs: a.Runs, Scopes: a.Scopes, LivePlans: a.LivePlans, Delegation: a.Delegation, Status: a.Status, Sessions: a.Sessions, Outages: a.outages,
		Progress: a.Progress, Notifier: a.Notifier, Pulls: a.Pulls, LacksToken: c.lacksToken,
		Upkeep: &team.Upkeep{
			Config: c.config, Now: c.now, Sites: c.sites,
			DB: c.db, Agents: c.agents, State: c.state(), Board: c.board, Outbox: c.outbox, Trees: c.trees,
			Lifecycle: c.lifecycle, Budget: a.Budget, Team: a.Team,
		},
		Changes: c.changes, EnsureLoop: c.ensureLoop, EnsureHub: c.cluster.EnsureHub, Reopen: a.reopenLoop,
	}
}

func (a *App) reopenLoop(ctx context.Context) (*loop.Service, io.Closer, error) {
	fresh, err := a.Reopen(ctx)
	if fresh == nil {
		return nil, nil, err
	}
	return fresh.Loop, fresh, nil
}
