// Package scopes gets an agent the files that it turns out to need. It asks; a rule, its
// parent or the owner says yes; and it has each file as soon as no other agent does.
//
// Every step is a scope request on the board, which is also the record of what was
// granted and why.
package scopes

import (
	"context"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/sling"
)

// Service is the scope requests of one project.
type Service struct {
	Config config.Config
	Repo   git.Repo

	DB        *sqlite.DB
	Agents    *agents.Registry
	State     agentstate.Recorder
	Board     *board.Store
	Outbox    *outbox.Outbox
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Guard     *team.Guard
}

// Pending returns the requests that wait, oldest first, and if there are any, who owns what.
func (s *Service) Pending(ctx context.Context) ([]board.Request, Owners, error) {
	pending, err := s.Board.ScopeRequests(ctx)
	if err != nil || len(pending) == 0 {
		return nil, nil, err
	}
	owners, err := s.Slinger.Owners(ctx)
	return pending, owners, err
}

// Due returns the requests that Settle would grant now.
func (s *Service) Due(ctx context.Context) ([]board.Request, error) {
	pending, owners, err := s.Pending(ctx)
	return owners.Due(pending), err
}

// Describe says in a line what a pending request waits for.
func (o Owners) Describe(r board.Request) string {
	wanted := r.Wanted()
	switch owners := o.InTheWayOf(r); {
	case r.Wait == board.WaitOwner:
		because := strings.TrimPrefix(wanted.Because, list(wanted.Files)+" is ")
		return fmt.Sprintf("it asks for %s (%s): %s", list(wanted.Files), because, r.Comment)
	case r.Wait != board.WaitFiles:
		return fmt.Sprintf("it asks for %s: %s", list(wanted.Files), r.Comment)
	case len(owners) == 0:
		return "it is about to get " + list(wanted.Files)
	default:
		return fmt.Sprintf("it gets %s when the work of %s has landed", list(wanted.Files), list(owners))
	}
}

func list(names []string) string { return strings.Join(names, ", ") }
