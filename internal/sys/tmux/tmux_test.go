package tmux

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

func newServer(t *testing.T) Server {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "ov") // a socket's path must be short
	testkit.Must(t, err)
	s := Server{"test", filepath.Join(dir, "tmux.conf"), proc.Env(os.Environ()).With("TMUX_TMPDIR=" + dir)}
	t.Cleanup(func() {
		s.Kill(context.Background())
		_ = os.RemoveAll(dir)
	})
	return s
}

func TestANameNeverFindsALongerOne(t *testing.T) {
	s := newServer(t)
	testkit.Must(t, s.Start(t.Context(), "b10", "sleep", "600"))
	s.Pane("b1").Close(t.Context())
	if _, err := s.Pane("b1").Screen(t.Context()); err == nil || len(s.Sessions(t.Context())) != 1 {
		t.Errorf("b1 found b10: %v, %v", err, s.Sessions(t.Context()))
	}
}

func TestTypedTextIsNotReadByTmux(t *testing.T) {
	const text = `#(echo ran) #{pane_id} ; kill-server ;`
	s := newServer(t)
	testkit.Must(t, s.Start(t.Context(), "echo", "sed", "s/^/got /"))
	testkit.Must(t, s.Pane("echo").Type(t.Context(), text, 0))
	testkit.Eventually(t, "the program has the text as it was", func() bool {
		screen, _ := s.Pane("echo").Screen(t.Context())
		return strings.Contains(screen, "got "+text)
	})
}
