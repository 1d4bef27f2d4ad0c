package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
)

func TestAFaultSurvivesWrapping(t *testing.T) {
	err := fmt.Errorf("sling: %w", New(NotFound, "no spec: %w", fs.ErrNotExist).Hint("write one").About("a.md"))
	if got, want := err.Error(), "sling: no spec: file does not exist; write one"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if CodeOf(err) != NotFound || !slices.Equal(RefsOf(err), []string{"a.md"}) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got code %q and refs %q", CodeOf(err), RefsOf(err))
	}
	if CodeOf(fs.ErrNotExist) != "" {
		t.Error("a plain error has a code")
	}
}

func TestWhatAnErrorSaysOfItself(t *testing.T) {
	for name, c := range map[string]struct {
		err                error
		refused, retryable bool
	}{
		"none":          {nil, false, false},
		"plain":         {fs.ErrClosed, false, false},
		"too large":     {New(Limit, "too large"), true, false},
		"no slot":       {fmt.Errorf("start: %w", New(Limit, "no slot").ForNow()), true, true},
		"a full disk":   {New(Unavailable, "disk full").AsTrouble(), false, false},
		"a missing CLI": {New(Unavailable, "no codex"), true, false},
	} {
		if Refused(c.err) != c.refused || Retryable(c.err) != c.retryable {
			t.Errorf("%s: refused %v, retryable %v", name, Refused(c.err), Retryable(c.err))
		}
	}
}

func TestASentinelMatchesItsCodeAlone(t *testing.T) {
	err := errors.Join(fs.ErrClosed, fmt.Errorf("sling: %w", New(Limit, "no slot")))
	if !errors.Is(err, Sentinel(Limit)) || errors.Is(err, Sentinel(NotFound)) {
		t.Errorf("%v matches the wrong sentinel", err)
	}
}
