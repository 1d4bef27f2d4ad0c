// Package tmux drives a project's own tmux server. It has its own socket and
// configuration, so a person's tmux settings, shell and sessions neither matter
// nor get touched.
package tmux

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

//go:embed tmux.conf
var configuration []byte

// Server is one tmux server, which runs only while it has sessions.
type Server struct {
	Socket string // the name for tmux -L
	Config string // where its configuration is kept
	Env    proc.Env
}

// Of returns a project's server.
func Of(project layout.Layout, env proc.Env) Server {
	return Server{"overstory-" + project.ID(), filepath.Join(project.State, "tmux.conf"), env}
}

// CheckInstalled refuses when there is no tmux to run.
func CheckInstalled() error {
	if proc.Installed("tmux") {
		return nil
	}
	return fault.New(fault.Unavailable, "tmux is not installed").
		Hint("install it with: sudo apt-get install tmux (on macOS: brew install tmux)")
}

// Version returns what tmux says its version is.
func Version(ctx context.Context) (string, error) {
	if err := CheckInstalled(); err != nil {
		return "", err
	}
	out, err := proc.Cmd{Args: []string{"tmux", "-V"}, Dir: "/"}.Output(ctx)
	return string(out), err
}

// SessionName makes a name that tmux keeps as it is and never expands.
func SessionName(parts ...string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, strings.Join(parts, "-"))
}

func (s Server) command(args ...string) proc.Cmd {
	return proc.Cmd{
		Args: append([]string{"tmux", "-u", "-L", s.Socket, "-f", s.Config}, args...),
		Dir:  "/",
		// Whichever call starts the server gives it its environment for good, so
		// that must hold no secret and no agent's identity.
		Env: s.Env.Only("PATH", "HOME", "USER", "TERM", "TERMINFO*", "COLORTERM", "LANG", "LC_*", "TMUX_TMPDIR"),
	}
}

func (s Server) run(ctx context.Context, args ...string) (string, error) {
	out, err := s.command(args...).Output(ctx)
	return string(out), err
}

// Start runs a program, with no shell between, as the one pane of a new
// session. There must be at least two args.
func (s Server) Start(ctx context.Context, session string, args ...string) error {
	if err := safefile.Update(ctx, s.Config, 0o600, func([]byte) ([]byte, error) { return configuration, nil }); err != nil {
		return err
	}
	args = append([]string{"new-session", "-d", "-s", session, "-x", "160", "-y", "48", "--"}, args...)
	var err error
	for range 5 {
		_, err = s.run(ctx, args...)
		if err == nil || ctx.Err() != nil {
			break
		}
		// The server was just exiting with its last session, or an earlier
		// session of this name has not quite gone.
		s.Pane(session).Close(ctx)
	}
	return err
}

// Session is a running session.
type Session struct {
	Name string `json:"name"`
	PID  int    `json:"pid"`
}

// Sessions lists the sessions. A server that does not answer has none.
func (s Server) Sessions(ctx context.Context) []Session {
	out, _ := s.run(ctx, "list-sessions", "-F", "#{pane_pid} #{session_name}")
	sessions := []Session{}
	for line := range strings.Lines(out) {
		pid, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, _ := strconv.Atoi(pid)
		sessions = append(sessions, Session{name, n})
	}
	return sessions
}

// Kill ends the server, if it runs.
func (s Server) Kill(ctx context.Context) {
	_, _ = s.run(ctx, "kill-server")
}

// Attach shows a session on the terminal until the person leaves it. It works
// inside another tmux too.
func (s Server) Attach(ctx context.Context, session string, in io.Reader, out, errOut io.Writer) error {
	cmd := s.command("attach-session", "-t", "="+session)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Foreground = in, out, errOut, true
	if err := cmd.Run(ctx); err != nil {
		return fmt.Errorf("attach to %s: %w", session, err)
	}
	return nil
}
