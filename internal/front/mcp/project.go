package mcp

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/toolkit/harness"
)

// call is a tool call on the caller's project.
type call struct {
	*app.App
	session harness.Memory
	lead    string // where the caller hears of what it starts
}

// operate offers a tool that works on the project. That is opened for each call,
// as it is for each command, so both see the same configuration and rights.
func operate[In any](s *server, name string, e effect, description string, do func(context.Context, call, In) (any, error)) {
	offer(s, name, e, description, func(ctx context.Context, in In) (any, error) {
		open, startsAgents := app.Open, name == "task" || name == "team_create"
		if place, err := app.Locate(s.Project); err == nil && !place.Initialised() && startsAgents {
			open = func(ctx context.Context, opts app.Options) (*app.App, error) {
				return app.Init(ctx, opts, nil)
			}
		}
		p, err := open(ctx, s.Project)
		if err != nil {
			return nil, err
		}
		s.listen()
		if startsAgents {
			s.brokerGitHub()
		}
		session := s.session()
		answer, err := do(ctx, call{p, session, p.Caller.LeadAddress(session.ID)}, in)
		return answer, errors.Join(err, p.Close())
	})
}

// wakeOnMail has our session woken whenever mail finds it idle, until ctx ends.
// Our own agents have the loop for that.
func (s *server) wakeOnMail(ctx context.Context) {
	place, err := app.Locate(s.Project)
	if err != nil {
		return
	}
	for changes := sqlite.Changes(ctx, place.MailDB()); ; {
		select {
		case <-ctx.Done():
			return
		case <-changes:
		}
		session := s.session()
		if !app.HasDelegated(s.Project, session.ID) {
			continue
		}
		if p, err := app.Open(ctx, s.Project); err == nil {
			// If this fails, the mail comes with the person's next message.
			_ = p.Delegation.WakeLead(ctx, p.Caller, session.Runtime, runtime.Session{Conversation: session.ID, Endpoint: session.Endpoint})
			_ = p.Close()
		}
	}
}

// endSessionIfKilled ends the tasks of a session whose CLI has gone without firing its last hook.
// One that only restarts us is still there.
func (s *server) endSessionIfKilled(ctx context.Context) {
	session := s.session()
	if s.isAgent() || session.ID == "" || !app.HasDelegated(s.Project, session.ID) {
		return
	}
	if !proc.Until(ctx, time.Second, func() bool { return os.Getppid() != s.host }) {
		return
	}
	if p, err := app.Open(ctx, s.Project); err == nil {
		_ = p.Delegation.EndSession(ctx, p.Caller, session.ID) // nobody is left to tell, and status shows them
		_ = p.Close()
	}
}

// asAgent returns what judge says of the calling agent. A person is not judged.
func (s *server) asAgent(ctx context.Context, judge func(*app.App) error) error {
	if !s.isAgent() {
		return nil
	}
	p, err := app.Open(ctx, s.Project)
	if err != nil {
		return err
	}
	return errors.Join(judge(p), p.Close())
}
