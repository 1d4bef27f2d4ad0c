// Package lifecycle makes every change that spans an agent, its card, its entry in
// the merge queue and mail.
//
// Each transition is one transaction on board.db, which also closes the groups
// that it finishes, writes the log and posts its mail to the outbox. It joins the
// caller's transaction if there is one. After the commit the mail is sent, the
// plan is ticked and a loop is started where one is needed. A failure of those is
// logged, and is no failure of the transition: Recover and the loop make it good.
package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/core/planfile"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// Lifecycle is the transitions of one project.
type Lifecycle struct {
	Layout layout.Layout
	Repo   git.Repo
	Now    func() time.Time

	DB      *sqlite.DB
	Agents  *agents.Registry
	State   agentstate.Recorder
	Board   *board.Store
	Groups  *group.Store
	Events  *event.Log
	Outbox  *outbox.Outbox
	Queue   *merge.Queue
	Pulls   pull.Store
	Slinger *sling.Slinger
	Plans   planfile.Plans

	// ConfiguredGate returns the project's gate as its files have it at this moment.
	ConfiguredGate func() []string
	// Meter records what an agent has spent.
	Meter func(context.Context, agents.Agent) error
	// EnsureLoop starts a loop unless one runs.
	EnsureLoop func() error

	checkedReverts sync.Map // the commits of the reverts that need no recovery
}

// Log adds an event about an agent.
func (l *Lifecycle) Log(ctx context.Context, a agents.Agent, e event.Event) error {
	return l.Events.Add(ctx, agentstate.About(a, e))
}

// LogSaved notes that an agent's work was put under ref, if there is one.
func (l *Lifecycle) LogSaved(ctx context.Context, a agents.Agent, ref string) error {
	if ref == "" {
		return nil
	}
	return l.Log(ctx, a, event.Event{Kind: event.Saved, Text: ref})
}

// Superior returns who hears of an agent's work: its parent, or else a running
// coordinator, or else the owner.
func (l *Lifecycle) Superior(ctx context.Context, a agents.Agent) (string, error) {
	if a.Parent != "" {
		return a.Parent, nil
	}
	running, err := l.Agents.List(ctx, agents.Filter{Running: true})
	for _, other := range running {
		if other.Role == agents.Coordinator && other.Name != a.Name {
			return other.Name, nil
		}
	}
	return mail.Owner, err
}

// TellSuperior posts mail about an agent to its superior. The tasks of a run are
// not reported by mail: the run itself shows what becomes of them, as the queue
// does for its resolvers. An agent that has handed a plan in hears only of its failures.
func (l *Lifecycle) TellSuperior(ctx context.Context, a agents.Agent, d mail.Draft) (err error) {
	if a.Resolves() || a.Run != "" && (a.Parent == "" || d.Type != mail.Error) {
		return nil
	}
	if a.Run != "" {
		d.Body = text.Paragraphs(d.Body, fmt.Sprintf(
			"Try it again with: overstory task resume %[1]s\nOr drop it with: overstory task cancel %[1]s --reason TEXT", a.Task))
	}
	if d.To, err = l.Superior(ctx, a); err != nil {
		return err
	}
	return l.Outbox.Post(ctx, d)
}

// NeedLoop sees that a loop runs once ctx's transaction has committed.
func (l *Lifecycle) NeedLoop(ctx context.Context) {
	l.DB.AfterCommit(ctx, "the loop", func(ctx context.Context) { l.Events.AddFailure(ctx, "the start of the loop", l.EnsureLoop()) })
}

// markRows has the plans follow cards once ctx's transaction has committed. A tick
// that is about to become untrue goes before that too: the loop makes good one that
// a kill has left missing, but would take one too many for the person's own. So the
// transaction fails if such a tick cannot be removed.
func (l *Lifecycle) markRows(ctx context.Context, cards ...board.Card) error {
	reopened := slices.DeleteFunc(slices.Clone(cards), func(c board.Card) bool { return c.Status != board.StatusTodo })
	if err := l.Plans.Untick(ctx, reopened); err != nil {
		return fmt.Errorf("the plan cannot be unticked: %w", err)
	}
	for _, card := range cards {
		if card.Row != "" {
			l.DB.AfterCommit(ctx, ticksOf{card.ParentID}, func(ctx context.Context) {
				l.Events.AddFailure(ctx, "the plan's ticks", l.Plans.Follow(ctx, []board.Card{card}))
			})
		}
	}
	return nil
}

// ticksOf is the key of the ticking of a plan. That reads the whole file and ticks all that
// is due, so once is enough for a batch of landings.
type ticksOf struct{ epic board.ID }
