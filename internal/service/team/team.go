// Package team starts, stops, resumes and cleans agents for a caller, on top of
// package sling. It also keeps their checkpoints, says what their guard allows, and
// does what the loop decides about them.
package team

import (
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
	"github.com/overstory-go/overstory/worktree"
)

// Service is the agents of one project.
type Service struct {
	Layout layout.Layout
	Config config.Config
	Repo   git.Repo
	Sites  site.Sites

	DB        *sqlite.DB
	Agents    *agents.Registry
	State     agentstate.Recorder
	Board     *board.Store
	Groups    *group.Store
	Mail      *mail.Store
	Providers provider.Store
	Outbox    *outbox.Outbox
	Queue     *merge.Queue
	Trees     *worktree.Manager
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle

	Budget      *budget.Service
	Checkpoints *Checkpoints
	Guard       *Guard

	// Changes returns a channel that receives when the project may have changed.
	Changes    func(context.Context) <-chan struct{}
	EnsureLoop func() error
	// Note is told what the person should know and did not ask for.
	Note func(format string, args ...any)
}

// List returns the agents as they are now, of one role if that is given. Unless
// all is set, it returns only those that run.
func (s *Service) List(ctx context.Context, role string, all bool) ([]agents.Agent, error) {
	if role != "" {
		if _, err := s.Slinger.Role(role); err != nil {
			return nil, err
		}
	}
	if err := s.Lifecycle.Reap(ctx); err != nil {
		return nil, err
	}
	team, err := s.Agents.List(ctx, agents.Filter{Running: !all})
	return slices.DeleteFunc(team, func(a agents.Agent) bool { return role != "" && a.Role != role }), err
}

// Roles returns the built-in roles and the project's own.
func (s *Service) Roles() ([]agents.Role, error) {
	return agents.LoadRoles(s.Layout.Abs(s.Config.Agents.BaseDir))
}

// Directed returns the named agent, if the caller may do what to it.
func (s *Service) Directed(ctx context.Context, who access.Caller, name, what string) (agents.Agent, error) {
	a, err := s.Agents.Get(ctx, name)
	if err != nil {
		return a, err
	}
	return a, who.MayDirect(a, what)
}

// Widen adds files to what an agent owns, and tells it.
func (s *Service) Widen(ctx context.Context, who access.Caller, name string, files []string) (agents.Agent, error) {
	a, err := s.Directed(ctx, who, name, "widen the files of")
	if err != nil {
		return agents.Agent{}, err
	}
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		if a, err = s.Slinger.Widen(ctx, name, files); err != nil {
			return err
		}
		if _, err := s.Board.Edit(ctx, board.Program(), a.Task, board.Patch{Paths: &a.Files}); err != nil {
			return err
		}
		return s.Outbox.Post(ctx, mail.Draft{
			From: who.Address(), To: name, Subject: "You own more files", Body: "Your files are now: " + strings.Join(a.Files, ", "),
		})
	})
	if err != nil || a.Cleared {
		return a, err
	}
	return a, s.Slinger.Rebrief(ctx, a)
}
