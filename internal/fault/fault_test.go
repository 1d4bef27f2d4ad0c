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
