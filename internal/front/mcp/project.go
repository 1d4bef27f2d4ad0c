package mcp

import (
	"context"
	"errors"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/project"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/toolkit/harness"
)

// call is a tool call on the caller's project.
type call struct {
	*project.Project
	session harness.Memory
	lead    string // where the caller hears of what it starts
}

// operate offers a tool that works on the project. That is opened for each call,
// as it is for each command, so both see the same configuration and rights.
func operate[In any](s *server, name string, e effect, description string, do func(context.Context, call, In) (any, error)) {
	offer(s, name, e, description, func(ctx context.Context, in In) (any, error) {
		open := project.Open
		if place, err := project.Locate(s.Project); err == nil && !place.Initialised() && (name == "task" || name == "team_create") {
			open = func(ctx context.Context, opts project.Options) (*project.Project, error) {
				return project.Init(ctx, opts, nil)
			}
		}
		p, err := open(ctx, s.Project)
		if err != nil {
			return nil, err
		}
		s.listen()
		session := s.session()
		answer, err := do(ctx, call{p, session, p.Caller.LeadAddress(session.ID)}, in)
		return answer, errors.Join(err, p.Close())
	})
}

// wakeOnMail has our session woken whenever mail finds it idle, until ctx ends.
// Our own agents have the loop for that.
func (s *server) wakeOnMail(ctx context.Context) {
	place, err := project.Locate(s.Project)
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
		if !project.Leads(s.Project, session.ID) {
			continue
		}
		if p, err := project.Open(ctx, s.Project); err == nil {
			// If this fails, the mail comes with the person's next message.
			_ = p.WakeLead(ctx, session.Runtime, runtime.Session{Conversation: session.ID, Endpoint: session.Endpoint})
			_ = p.Close()
		}
	}
}

// asAgent returns what judge says of the calling agent. A person is not judged.
func (s *server) asAgent(ctx context.Context, judge func(*project.Project) error) error {
	if !s.isAgent() {
		return nil
	}
	p, err := project.Open(ctx, s.Project)
	if err != nil {
		return err
	}
	return errors.Join(judge(p), p.Close())
}
