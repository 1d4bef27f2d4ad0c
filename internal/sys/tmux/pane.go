package tmux

import (
	"context"
	"strings"
	"time"
)

// Pane is the one pane of a session.
type Pane struct {
	server  Server
	session string
}

// Pane returns the pane of the named session.
func (s Server) Pane(session string) Pane { return Pane{s, session} }

// target matches the whole name: without the "=", b1 would also find b10.
// Pane ids would do no better, since a new server hands them out again.
func (p Pane) target() string { return "=" + p.session + ":" }

// Screen returns the visible text.
func (p Pane) Screen(ctx context.Context) (string, error) {
	return p.server.run(ctx, "capture-pane", "-p", "-t", p.target())
}

// History returns the text that scrolled away, and then the visible text.
func (p Pane) History(ctx context.Context) (string, error) {
	return p.server.run(ctx, "capture-pane", "-p", "-J", "-S", "-", "-t", p.target())
}

// Attended reports whether a person is attached, or has left the pane scrolled.
func (p Pane) Attended(ctx context.Context) (bool, error) {
	out, err := p.server.run(ctx, "list-panes", "-t", p.target(), "-F", "#{session_attached}#{pane_in_mode}")
	return strings.Trim(out, "0\n") != "", err
}

// Type pastes line, if there is one, and presses Enter after pause.
func (p Pane) Type(ctx context.Context, line string, pause time.Duration) error {
	// The text travels on stdin, where tmux looks for no ";" and no "#(".
	paste := p.server.command("load-buffer", "-b", p.session, "-", ";", "paste-buffer", "-d", "-p", "-b", p.session, "-t", p.target())
	paste.Stdin = strings.NewReader(line)
	if line != "" {
		if _, err := paste.Output(ctx); err != nil {
			return err
		}
	}
	time.Sleep(pause)
	_, err := p.server.run(context.WithoutCancel(ctx), "send-keys", "-t", p.target(), "Enter")
	return err
}

// Close ends the session, if it exists.
func (p Pane) Close(ctx context.Context) {
	_, _ = p.server.run(ctx, "kill-session", "-t", "="+p.session)
}
