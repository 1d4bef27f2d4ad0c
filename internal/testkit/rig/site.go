package rig

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Site is a site.Site with no processes. A model that it starts is in its first turn
// and waits for the test to play it. A command waits for RunCommands.
type Site struct {
	// Vet, if not nil, may refuse a launch.
	Vet func(site.Launch) error
	// Missing is a runtime that is not installed.
	Missing string

	rig       *Rig
	resolvers sync.WaitGroup

	mu       sync.Mutex
	alive    map[string]bool
	launches []site.Launch
	woken    []string
}

// Check refuses only the runtime that is Missing.
func (s *Site) Check(_ context.Context, runtime string) error {
	if runtime == s.Missing {
		return fault.New(fault.Unavailable, "%s is not installed", runtime)
	}
	return nil
}

// Start does what a pane and the first hook of its program do.
func (s *Site) Start(_ context.Context, l site.Launch) error {
	if s.Vet != nil {
		if err := s.Vet(l); err != nil {
			return err
		}
	}
	a, ctx := l.Agent, s.rig.T.Context() // a pane outlives its starter
	s.mu.Lock()
	s.alive[a.Name], s.launches = true, append(s.launches, l)
	s.mu.Unlock()
	if err := s.rig.Sessions.Started(ctx, a.Name, a.Session, 0); err != nil {
		return err
	}
	switch {
	case a.Command == "":
		start := runtime.Event{Kind: runtime.SessionStart, Source: "startup", Conversation: "of " + a.Name}
		return s.rig.Sessions.Hook(ctx, access.Agent(a.Name, agents.Role{}), start, runtime.Reply{}, func(runtime.Reply) error { return nil })
	case a.Resolves(): // a landing waits for it, and the test for that
		s.resolvers.Go(func() { s.run(ctx, a) })
	}
	return nil
}

// RunCommands runs the commands that have been started, and returns how many.
func (s *Site) RunCommands() (ran int) {
	for _, a := range Must(s.rig.Agents.List(s.rig.Ctx, agents.Filter{Running: true})) {
		if a.Command != "" && !a.Resolves() && s.Alive(a.Name) {
			s.run(s.rig.Ctx, a)
			ran++
		}
	}
	return ran
}

func (s *Site) run(ctx context.Context, a agents.Agent) {
	defer s.Kill(a.Name)
	var output bytes.Buffer
	status := proc.ExitCode(proc.Shell(a.Worktree, a.Command).Log(ctx, &output))
	err := safefile.Write(filepath.Join(s.rig.Layout.Agent(a.Name), pane.OutputFile), output.Bytes(), 0o600)
	if err == nil {
		err = s.rig.Sessions.Exited(ctx, a.Name, status, nil)
	}
	if err != nil {
		s.rig.T.Errorf("the pane of %s: %v", a.Name, err)
	}
}

// Kill makes an agent's program vanish without a word.
func (s *Site) Kill(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.alive, name)
}

// Alive reports whether an agent has been started, and not ended or killed since.
func (s *Site) Alive(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.alive[name]
}

// Fate returns "", as tmux's site does.
func (s *Site) Fate(string) string { return "" }

// End ends an agent's program.
func (s *Site) End(_ context.Context, a agents.Agent) error {
	s.Kill(a.Name)
	return nil
}

// Wake notes the wake. The test begins the turn.
func (s *Site) Wake(_ context.Context, a agents.Agent, _ string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.woken = append(s.woken, a.Name)
	return nil
}

// Woken returns the agents that have been woken, once for each time.
func (s *Site) Woken() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.woken)
}

// Launches returns all that has been started, oldest first.
func (s *Site) Launches() []site.Launch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.launches)
}

var errNoTerminal = errors.New("the rig has no terminals")

// Screen fails.
func (s *Site) Screen(context.Context, agents.Agent, bool) (string, error) { return "", errNoTerminal }

// Attach fails.
func (s *Site) Attach(context.Context, agents.Agent, io.Reader, io.Writer, io.Writer) error {
	return errNoTerminal
}
