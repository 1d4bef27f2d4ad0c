// Package isolation turns a project's sandbox on and off.
//
// Work that was begun in the sandbox is also gated and landed there, whatever a later
// command says or forgets to say. So the sandbox stays on until that work is over.
package isolation

import (
	"context"
	"os"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
)

// Service is the sandbox of one project.
type Service struct {
	Sandbox sandbox.Sandbox
	Env     proc.Env

	Agents *agents.Registry
	Board  *board.Store
	Queue  *merge.Queue

	Note func(format string, args ...any)

	asking *os.File // our share of askedLock
}

// askedLock is shared by the commands that have asked for the sandbox. They may not have
// recorded any work yet.
func (s *Service) askedLock() string { return s.Sandbox.Project.Lock("sandbox-asked") }

// Choose is for a command that is about to start work. wanted is what it says of the
// sandbox, or nil. It reports whether that is on.
func (s *Service) Choose(ctx context.Context, who access.Caller, wanted *bool) (on bool, err error) {
	if err := who.May(access.Work, "choose the sandbox"); err != nil {
		return false, err
	}
	if other := s.Sandbox.OtherHolder(); other != "" {
		return true, fault.New(fault.Invalid, "the project in %s has the sandbox on, and shares this repository", other).
			Hint("when its work is over, run there: overstory merge --all --sandbox=false")
	}
	enabled, on := s.Sandbox.Settings.Enabled, sandbox.On(s.Sandbox.Project)
	refused := wanted != nil && !*wanted
	switch {
	case refused && enabled:
		return true, fault.New(fault.Invalid, "sandbox.enabled is on").Hint("turn it off with: overstory config set sandbox.enabled false")
	case refused && on:
		if err := who.May(access.Own, "turn the sandbox off"); err != nil {
			return true, err
		}
	case !refused && (enabled || wanted != nil):
		return true, s.turnOn(ctx)
	case !on || !who.IsOwner():
		return on, nil
	}
	return s.turnOff(ctx, refused)
}

func (s *Service) turnOn(ctx context.Context) (err error) {
	lock, err := safefile.Acquire(ctx, s.Sandbox.Project.Lock("sandbox"))
	if err != nil {
		return err
	}
	defer lock.Release()
	if s.asking, err = safefile.Share(s.askedLock()); err != nil {
		return err
	}
	// An agent that runs in it is proof enough, and a trial would cost as much as a start.
	running, err := s.Agents.List(ctx, agents.Filter{Running: true})
	if err != nil {
		return err
	}
	if sandbox.On(s.Sandbox.Project) && len(running) > 0 {
		return s.Sandbox.CheckInstalled(s.Env)
	}
	if err := s.Sandbox.Check(ctx, s.Env); err != nil {
		return err
	}
	if len(running) > 0 {
		s.Note("warning: %s was started without the sandbox, and stays outside it until it is stopped and resumed", running[0].Name)
	}
	return s.Sandbox.TurnOn()
}

// turnOff ends the sandbox unless it still has work, and reports whether it is on. If the
// owner insists, only a worktree that could not do without it is a reason.
func (s *Service) turnOff(ctx context.Context, insisted bool) (on bool, err error) {
	lock, err := safefile.Acquire(ctx, s.Sandbox.Project.Lock("sandbox"))
	if err != nil {
		return true, err
	}
	defer lock.Release()
	present, err := s.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return true, err
	}
	if insisted {
		if i := slices.IndexFunc(present, s.dependsOnSandbox); i >= 0 {
			return true, fault.New(fault.Invalid, "the sandbox cannot be turned off, since %s runs in it or has its dependencies there", present[i].Name).
				Hint("let it finish, or put its work away with: overstory stop %s --clean-worktree", present[i].Name)
		}
		return false, s.Sandbox.TurnOff()
	}
	work, err := s.unfinished(ctx, present)
	if err != nil {
		return true, err
	}
	if work == "" {
		return false, s.Sandbox.TurnOff()
	}
	s.Note("The sandbox stays on, since %s. To end it now, pass --sandbox=false.", work)
	return true, s.Sandbox.CheckInstalled(s.Env)
}

func (s *Service) dependsOnSandbox(a agents.Agent) bool {
	return a.Running() || a.Landed == "" && sandbox.StateOf(s.Sandbox.Project, a.Worktree).Layers().Dir != ""
}

// unfinished says what work may have been begun in the sandbox, or returns "".
func (s *Service) unfinished(ctx context.Context, present []agents.Agent) (string, error) {
	if safefile.Shared(s.askedLock()) {
		return "another command has asked for it", nil
	}
	if i := slices.IndexFunc(present, func(a agents.Agent) bool { return a.Running() || !a.ReadOnly && a.Landed == "" }); i >= 0 {
		return "the work of " + present[i].Name + " has not landed", nil
	}
	entries, err := s.Queue.List(ctx, merge.Filter{Open: true})
	if len(entries) > 0 || err != nil {
		return "work waits in the merge queue", err
	}
	runs, err := s.Board.Runs(ctx)
	if slices.ContainsFunc(runs, func(run board.Card) bool { return !run.Status.Finished() }) {
		return "a run is unfinished", err
	}
	return "", err
}

// Available reports whether the sandbox is off and would work, so that it is worth suggesting.
func (s *Service) Available(ctx context.Context) bool {
	return !sandbox.On(s.Sandbox.Project) && s.Sandbox.Check(ctx, s.Env) == nil
}

// Close lets the sandbox be turned off again, as far as this command is concerned.
func (s *Service) Close() {
	if s.asking != nil {
		_ = s.asking.Close() // it is a lock
	}
}
