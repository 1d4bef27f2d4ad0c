package project

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/nomad"
)

// This file holds the registry against what Nomad says of each job.

// Cluster returns the site of the agents that run on Nomad.
func (p *Project) Cluster() site.Cluster { return p.sites.Cluster }

// RemoteTeam returns the agents that need a hub: those on the cluster that are
// running, or have yet to send their last work.
func (p *Project) RemoteTeam(ctx context.Context) ([]agents.Agent, error) {
	team, err := p.Agents.List(ctx, agents.Filter{Present: true})
	return slices.DeleteFunc(team, func(a agents.Agent) bool {
		return !a.Remote() || !a.Running() && !p.Cluster().Alive(a.Name)
	}), err
}

// FollowJobs ends the attempts whose jobs are over, notes why others wait, and
// removes the jobs that no attempt is left for.
func (p *Project) FollowJobs(ctx context.Context, client nomad.Client) error {
	cluster := p.Cluster()
	prefix, err := cluster.JobPrefix(ctx)
	if err != nil {
		return err
	}
	team, err := p.RemoteTeam(ctx)
	if err != nil {
		return err
	}
	// An attempt is recorded before its job is submitted. So a job may be missed
	// only if its starter had gone before Nomad was asked, and may be removed only
	// by the attempts as they are after that.
	attempts, submitted := make([]site.Attempt, len(team)), make([]bool, len(team))
	for i, a := range team {
		if attempts[i], err = cluster.Attempt(a.Name); err != nil {
			return err
		}
		submitted[i] = !p.slinger.Changing(a.Name)
	}
	jobs, err := client.States(ctx, prefix)
	if err != nil {
		return err
	}
	for i, attempt := range attempts {
		switch state, listed := jobs[attempt.Job]; {
		case !attempt.Live():
		case listed:
			err = errors.Join(err, p.followJob(ctx, client, team[i], attempt, state))
		case attempt.Cluster != nomad.Named():
			err = errors.Join(err, fault.New(fault.Invalid, "%s runs on the Nomad at %s, and the NOMAD_ variables name %s", attempt.Agent, attempt.Cluster, nomad.Named()))
		case submitted[i]: // its secret may have got there without it
			err = errors.Join(err, client.Forget(ctx, attempt.Job), cluster.Revoke(ctx, attempt, "Nomad does not have its job"))
		}
	}
	for job := range jobs {
		if attempt, unread := cluster.Attempt(site.AgentOf(job, prefix)); unread == nil && attempt.Job != job {
			err = errors.Join(err, client.Forget(ctx, job))
		}
	}
	return errors.Join(err, p.Reap(ctx))
}

// outOfReach is the Detail of an agent whose node Nomad has not heard from.
const outOfReach = "its node is out of reach"

func (p *Project) followJob(ctx context.Context, client nomad.Client, a agents.Agent, attempt site.Attempt, job nomad.State) error {
	switch job.Stage {
	case nomad.Lost:
		return errors.Join(p.excuse(ctx, attempt), p.Cluster().Revoke(ctx, attempt, "Nomad has lost its node, "+job.Node))
	case nomad.Exited: // a worker that reports its exit has ended its attempt by now
		why := strings.TrimPrefix(client.Complaint(ctx, job), "overstory: ")
		return p.Cluster().Revoke(ctx, attempt, clip(strings.TrimPrefix("on "+job.Node+", "+why, "on , ")))
	}
	show := func(a *agents.Agent) {
		switch {
		case !a.Running():
		case job.Stage == nomad.OutOfReach:
			a.Detail = outOfReach
		case a.Detail == outOfReach:
			a.Detail = ""
		case a.Node == "" && job.Why != "":
			a.Detail = "waiting for a node: " + job.Why
		case a.Node == "":
			a.Detail = ""
		case attempt.Started && a.Detail == "" && p.Now().Sub(a.LaunchedAt) > site.BootLimit:
			a.Balk(p.Now())
		}
	}
	shown := a
	if show(&shown); shown.Detail == a.Detail {
		return nil
	}
	_, _, err := found(p.Agents.Update(ctx, a.Name, func(now *agents.Agent) error {
		if now.Session == a.Session {
			show(now)
		}
		return nil
	}))
	return err
}

// maxExcuses is how many launches an agent gets when its nodes fail. The task may
// be what brings them down.
const maxExcuses = 3

// excuse keeps a failure of the cluster from being held against an agent.
func (p *Project) excuse(ctx context.Context, attempt site.Attempt) error {
	_, _, err := found(p.Agents.Update(ctx, attempt.Agent, func(a *agents.Agent) error {
		if !attempt.Started { // set-up can bring a node down too
			a.Launches++
		}
		if a.Running() && a.Launches <= maxExcuses {
			a.Reminders = 0
		}
		return nil
	}))
	return err
}

// unplacedAgents is a rule of Snapshot.Needs. While others are at work on the
// cluster, they will make room.
func unplacedAgents(s Snapshot) []Need {
	i := slices.IndexFunc(s.Agents, agents.Agent.Queued)
	if i < 0 || slices.ContainsFunc(s.Agents, func(a agents.Agent) bool { return a.Remote() && a.Running() && !a.Queued() }) {
		return nil
	}
	a := s.Agents[i]
	return []Need{{
		Kind: NeedPlacement, Subject: a.Name, Text: strings.TrimPrefix(a.Detail, "waiting for a node: "),
		Command: commandLine("doctor", "--category", "cluster"), Agent: a.Name, Since: a.PhaseAt,
	}}
}
