package remote

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/exec/site"
	nomadsite "github.com/overstory-go/overstory/internal/exec/site/nomad"
	"github.com/overstory-go/overstory/internal/sys/nomad"
)

// This file holds the registry against what Nomad says of each job.

// Team returns the agents that need a hub: those on the cluster that are
// running, or have yet to send their last work.
func (s *Service) Team(ctx context.Context) ([]agents.Agent, error) {
	members, err := s.Agents.List(ctx, agents.Filter{Present: true})
	return slices.DeleteFunc(members, func(a agents.Agent) bool {
		return !a.Remote() || !a.Running() && !s.Cluster.Alive(a.Name)
	}), err
}

// FollowJobs ends the attempts whose jobs are over, notes why others wait, and
// removes the jobs that no attempt is left for.
func (s *Service) FollowJobs(ctx context.Context, client nomad.Client) error {
	cluster := s.Cluster
	prefix, err := cluster.JobPrefix(ctx)
	if err != nil {
		return err
	}
	members, err := s.Team(ctx)
	if err != nil {
		return err
	}
	// An attempt is recorded before its job is submitted. So a job may be missed
	// only if its starter had gone before Nomad was asked, and may be removed only
	// by the attempts as they are after that.
	attempts, submitted := make([]nomadsite.Attempt, len(members)), make([]bool, len(members))
	for i, a := range members {
		if attempts[i], err = cluster.Attempt(a.Name); err != nil {
			return err
		}
		submitted[i] = !s.Slinger.Changing(a.Name)
	}
	jobs, err := client.States(ctx, prefix)
	if err != nil {
		return err
	}
	for i, attempt := range attempts {
		switch state, listed := jobs[attempt.Job]; {
		case !attempt.Live():
		case listed:
			err = errors.Join(err, s.followJob(ctx, client, members[i], attempt, state))
		case attempt.Cluster != nomad.Named():
			err = errors.Join(err, fault.New(fault.Invalid, "%s runs on the Nomad at %s, and the NOMAD_ variables name %s", attempt.Agent, attempt.Cluster, nomad.Named()))
		case submitted[i]: // its secret may have got there without it
			err = errors.Join(err, client.Forget(ctx, attempt.Job), cluster.Revoke(ctx, attempt, "Nomad does not have its job"))
		}
	}
	for job := range jobs {
		if attempt, unread := cluster.Attempt(nomadsite.AgentOf(job, prefix)); unread == nil && attempt.Job != job {
			err = errors.Join(err, client.Forget(ctx, job))
		}
	}
	return errors.Join(err, s.Lifecycle.Reap(ctx))
}

func (s *Service) followJob(ctx context.Context, client nomad.Client, a agents.Agent, attempt nomadsite.Attempt, job nomad.State) error {
	switch job.Stage {
	case nomad.Lost:
		if err := s.resetRetriesAfterNodeLoss(ctx, attempt); err != nil {
			return err
		}
		return s.Cluster.Revoke(ctx, attempt, "Nomad has lost its node, "+job.Node)
	case nomad.Exited: // a worker that reports its exit has ended its attempt by now
		why := strings.TrimPrefix(client.Complaint(ctx, job), "overstory: ")
		return s.Cluster.Revoke(ctx, attempt, text.Clip(strings.TrimPrefix("on "+job.Node+", "+why, "on , ")))
	}
	if newsOf(a, attempt, job, s.Now()) == nil { // which spares the write lock
		return nil
	}
	return s.DB.Write(ctx, func(ctx context.Context) error {
		now, known, err := fault.Found(s.Agents.Get(ctx, a.Name))
		if !known || now.Session != a.Session {
			return err
		}
		if news := newsOf(now, attempt, job, s.Now()); news != nil {
			_, _, err = s.State.Offer(ctx, a.Name, news)
		}
		return err
	})
}

// outOfReach is the Detail of an agent whose node Nomad has not heard from.
const outOfReach = "its node is out of reach"

// newsOf returns what a job that is not over adds to its agent's record, or nil.
func newsOf(a agents.Agent, attempt nomadsite.Attempt, job nomad.State, now time.Time) agentstate.Event {
	detail := a.Detail
	switch {
	case !a.Running():
	case job.Stage == nomad.OutOfReach:
		detail = outOfReach
	case a.Detail == outOfReach:
		detail = ""
	case a.Node == "" && job.Why != "":
		detail = "waiting for a node: " + job.Why
	case a.Node == "":
		detail = ""
	case a.Phase == agents.Starting && attempt.Started && a.Detail == "" && now.Sub(a.LaunchedAt) > site.BootLimit:
		return agentstate.Stalled{}
	}
	if detail == a.Detail {
		return nil
	}
	return agentstate.JobSeen{Detail: detail}
}

// resetRetriesAfterNodeLoss keeps a failure of the cluster from being held against
// an agent.
func (s *Service) resetRetriesAfterNodeLoss(ctx context.Context, attempt nomadsite.Attempt) error {
	_, _, err := fault.Found(s.State.Record(ctx, attempt.Agent, agentstate.NodeLost{Started: attempt.Started}))
	return err
}

// RemoveClones has the nodes remove their clones of the project, and logs those that stay.
func (s *Service) RemoveClones(ctx context.Context) {
	if err := s.Cluster.RemoveClones(ctx); err != nil {
		s.LogFailure(ctx, err)
	}
}

// LogFailure logs a failure of the hub's own, where nobody waits to be told.
func (s *Service) LogFailure(ctx context.Context, err error) {
	s.Events.AddFailure(ctx, "the hub", err)
}
