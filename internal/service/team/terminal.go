package team

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Attach shows an agent's pane on the terminal until the person leaves it.
func (s *Service) Attach(ctx context.Context, name string, in io.Reader, out, errOut io.Writer) error {
	a, err := s.Agents.Get(ctx, name)
	if err != nil {
		return err
	}
	if !s.Sites.Alive(name) {
		return fault.New(fault.Invalid, "%s is not running", name).Hint("bring it back with: overstory resume %s", name)
	}
	return s.Sites.For(a).Attach(ctx, a, in, out, errOut)
}

// Screen returns what an agent's terminal shows or, after it has ended, the last
// that it printed.
func (s *Service) Screen(ctx context.Context, name string) (string, error) {
	a, err := s.Agents.Get(ctx, name)
	if err != nil {
		return "", err
	}
	if a.Running() {
		if screen, err := s.Sites.For(a).Screen(ctx, a, false); err == nil {
			return strings.TrimRight(screen, "\n "), nil
		}
	}
	return pane.LastOutput(s.Layout.Agent(a.Name), 200), nil
}

// LastOutput returns the last lines of an agent's pane, or of what was kept of it.
func (s *Service) LastOutput(ctx context.Context, a agents.Agent, lines int) string {
	if lines == 0 {
		return ""
	}
	if a.Running() && a.Command == "" { // a command's output is kept as it comes
		if screen, err := s.Sites.For(a).Screen(ctx, a, true); err == nil {
			return proc.LastLines(screen, lines)
		}
	}
	return pane.LastOutput(s.Layout.Agent(a.Name), lines)
}

// LastActive returns when an agent last showed that it works. Output counts only
// for a command, since an interface that hangs still spins.
func (s *Service) LastActive(a agents.Agent) time.Time {
	if a.Command != "" {
		info, err := os.Stat(filepath.Join(s.Layout.Agent(a.Name), pane.OutputFile))
		if err == nil && info.ModTime().After(a.ActiveAt) {
			return info.ModTime()
		}
	}
	return a.ActiveAt
}
