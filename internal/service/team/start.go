package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/sling"
)

// CodeEscalated refuses a start under an agent whose critical escalation is open.
const CodeEscalated fault.Code = "escalated"

// CheckStart refuses a request that the caller may not make, or not now.
func (s *Service) CheckStart(ctx context.Context, who access.Caller, req sling.Request) error {
	if err := who.May(access.Manage, "start agents"); err != nil {
		return err
	}
	if req.Yolo {
		if err := who.May(access.Own, "bypass an agent CLI's permissions"); err != nil {
			return err
		}
	}
	return s.CheckUnescalated(ctx, who.Name())
}

// Start starts an agent for the caller, and sees that a loop watches it. Its task,
// if it has one, is a card.
func (s *Service) Start(ctx context.Context, who access.Caller, req sling.Request) (agents.Agent, error) {
	if err := s.CheckStart(ctx, who, req); err != nil {
		return agents.Agent{}, err
	}
	if err := s.Repo.CheckUsable(ctx); err != nil {
		return agents.Agent{}, err
	}
	if role, err := s.Slinger.Role(cmp.Or(req.Role, agents.Builder)); err == nil && !role.ReadOnly() {
		if err := s.Repo.CheckSigning(ctx); err != nil {
			return agents.Agent{}, err
		}
	}
	if err := s.Lifecycle.Reap(ctx); err != nil {
		return agents.Agent{}, err
	}
	target, err := s.Config.NamedTarget(ctx, s.Layout, "", req.Target)
	if err != nil {
		return agents.Agent{}, err
	}
	req.Target = target
	req.Caller, req.Vet = who.Name(), s.Guard.vetCommand
	a, err := s.Slinger.Sling(ctx, req)
	if err != nil {
		return a, err
	}
	if req.Takeover != "" {
		err = s.inheritWorkers(ctx, a, req.Takeover)
	}
	return a, errors.Join(err, s.EnsureLoop())
}

// StartNumbered starts an agent of the program's own under name or, if that has
// been used, under the first of name-2, name-3 and so on that has not.
func (s *Service) StartNumbered(ctx context.Context, req sling.Request, name string) (agents.Agent, error) {
	for attempt := 1; ; attempt++ {
		req.Name = name
		if attempt > 1 {
			req.Name += fmt.Sprintf("-%d", attempt)
		}
		if _, used, _ := fault.Found(s.Agents.Get(ctx, req.Name)); used {
			continue
		}
		if a, err := s.Slinger.Sling(ctx, req); fault.CodeOf(err) != fault.Duplicate {
			return a, err
		}
	}
}

// WhenSlotFrees calls start until it is not refused for want of a slot. If ctx ends
// first, the last refusal stands.
func (s *Service) WhenSlotFrees(ctx context.Context, start func() (agents.Agent, error)) (agents.Agent, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changes := s.Changes(watching)
	for {
		a, err := start()
		noSlot := fault.Retryable(err) && fault.CodeOf(err) == fault.Limit
		if !noSlot || ctx.Err() != nil {
			return a, err
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return a, err
		}
	}
}

// Admit refuses to start an agent that has nothing left to spend, or a new one
// under a critical escalation. Package sling asks it of every start.
func (s *Service) Admit(ctx context.Context, a agents.Agent) error {
	if a.Launches == 0 {
		if err := s.CheckUnescalated(ctx, a.Parent); err != nil {
			return err
		}
	}
	b, err := s.Budget.Exhausted(ctx, a)
	if b != nil {
		return b.Refusal()
	}
	return err
}

// CheckUnescalated refuses while the named agent, or one above it, waits for the
// answer to a critical escalation.
func (s *Service) CheckUnescalated(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	open, err := s.Mail.Unanswered(ctx)
	if err != nil {
		return err
	}
	for seen := map[string]bool{"": true}; !seen[name]; {
		for _, m := range open {
			if m.From == name && m.Critical() {
				return fault.New(CodeEscalated, "nothing new starts under %s until %q is answered", name, text.Summary(m.Subject)).
					Hint("%s or the owner answers it with: overstory mail reply %s --body TEXT", m.To, m.ID).About(m.ID)
			}
		}
		a, _, err := fault.Found(s.Agents.Get(ctx, name))
		if err != nil {
			return err
		}
		seen[name], name = true, a.Parent
	}
	return nil
}
