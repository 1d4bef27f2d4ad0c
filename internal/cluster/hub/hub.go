// Package hub answers the workers of a project's cluster, and follows their jobs
// in Nomad. A route makes one call: no rule lives here, and no state that a
// restart would lose.
//
// A project has one hub at a time, held by a file lock. Whoever needs it starts
// it. It exits when no worker is left and no loop could start another, and has the
// nodes remove their clones as it goes.
package hub

import (
	"context"
	"errors"
	"log"
	"os"
	"sync/atomic"
	"time"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/service/remote"
	"github.com/overstory-go/overstory/internal/sys/looplock"
	"github.com/overstory-go/overstory/internal/sys/nomad"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Hub is one run of the hub.
type Hub struct {
	Project app.Options // with Shared, since each call opens it
	// Command runs a command line as the calling agent.
	Command func(context.Context, *remote.Call, wire.Call, wire.Command) (wire.Outcome, error)
	Log     *log.Logger

	used *atomic.Bool // by a worker, whose node then has a clone
}

// Run is the project's hub for as long as one is needed. It returns at once if
// there is one already.
func (h Hub) Run(ctx context.Context, p *app.App) error {
	h.used = new(atomic.Bool)
	for {
		lock, err := safefile.TryAcquire(p.Remote.Cluster.HubLock())
		if lock == nil {
			return err
		}
		err = h.serve(ctx, p)
		lock.Release()
		// Whoever brought a worker while we held the lock started no hub for it.
		if err != nil || ctx.Err() != nil {
			return err
		}
		if !needed(ctx, p) {
			if h.used.Load() && safefile.Exists(p.Layout.BoardDB()) {
				p.Remote.RemoveClones(ctx)
			}
			return nil
		}
	}
}

func needed(ctx context.Context, p *app.App) bool {
	if _, err := os.Stat(p.Layout.BoardDB()); err != nil {
		return false // the project has been removed or moved
	}
	team, err := p.Remote.Team(ctx)
	return err != nil || len(team) > 0 || p.Remote.Cluster.Examined()
}

func (h Hub) serve(ctx context.Context, p *app.App) error {
	// A hub that was started again may be asked for after its settings have changed.
	if fresh, _ := p.Reopen(ctx); fresh != nil {
		defer func() { _ = fresh.Close() }() // all that it wrote is committed
		p = fresh
	}
	cluster := p.Remote.Cluster
	identity, err := cluster.Identity(ctx)
	if err != nil {
		return err
	}
	team, err := p.Remote.Team(ctx)
	if err != nil {
		return err
	}
	listener, release, err := cluster.Listen(ctx, team)
	if err != nil {
		return err
	}
	server := &wire.Server{Identity: identity, Log: h.Log, Admit: func(agent, token string) error {
		_, err := cluster.Admit(agent, token)
		if err == nil {
			h.used.Store(true)
		}
		return err
	}}
	h.route(server)

	serving, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		defer stop()
		served <- server.Serve(serving, listener)
	}()
	err = cluster.Nomad(func(client nomad.Client) error {
		h.follow(serving, p, client)
		return nil
	})
	release()
	stop()
	return errors.Join(err, <-served)
}

// period is how often Nomad is asked about the jobs.
const period = time.Second

// follow keeps up with Nomad until the hub is done with, and once more to remove the
// last job. While Nomad does not answer, every attempt lives on.
func (h Hub) follow(ctx context.Context, p *app.App, client nomad.Client) {
	var logged string
	for ticks := time.Tick(period); ; {
		moreMayCome := h.used.Load() && looplock.Of(p.Layout).Held()
		last := !moreMayCome && !needed(ctx, p)
		if err := p.Remote.FollowJobs(ctx, client); err == nil {
			logged = ""
		} else if ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			p.Remote.LogFailure(ctx, err)
		}
		if last {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
