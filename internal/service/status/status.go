// Package status tells how a project stands: a snapshot with what needs the person, and
// one agent or task in detail.
package status

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/compat/legacy"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/service/outages"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/internal/service/scopes"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// View looks at one project. Anyone may.
type View struct {
	Layout layout.Layout
	Config config.Config
	Repo   git.Repo
	Now    func() time.Time

	DB         *sqlite.DB
	Agents     *agents.Registry
	Board      *board.Store
	Events     *event.Log
	History    legacy.History
	Mail       *mail.Store
	Queue      *merge.Queue
	Spend      *spend.Store
	Works      boulder.Store
	Lifecycle  *lifecycle.Lifecycle
	Budget     *budget.Service
	Team       *team.Service
	Outages    *outages.Service
	Checks     *checks.Service
	Pulls      *pulls.Service
	Progress   *progress.Reader
	Scopes     *scopes.Service
	Delegation *delegation.Service

	// Changes returns a channel that receives when the project may have changed.
	Changes func(context.Context) <-chan struct{}
	// CheckStillThere refuses once the project has been moved or removed.
	CheckStillThere func() error
	// Patience is how late a look may be before what a view shows counts as stale.
	Patience time.Duration
}

// AgentsAsRecorded returns every agent, without a look at whether it still runs.
func (v *View) AgentsAsRecorded(ctx context.Context) ([]agents.Agent, error) {
	return v.Agents.List(ctx, agents.Filter{})
}

// Branches returns the repository's local branches.
func (v *View) Branches(ctx context.Context) ([]string, error) {
	heads, err := v.Repo.Heads(ctx)
	return slices.Sorted(maps.Keys(heads)), err
}
