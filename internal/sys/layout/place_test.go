package layout

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

// A link that is not resolved stands in for a disk that ignores case.
func TestAProjectHasOneIDHoweverItIsSpelled(t *testing.T) {
	dir := t.TempDir()
	lower, upper, elsewhere := At(filepath.Join(dir, "one")), At(filepath.Join(dir, "other")), At(filepath.Join(dir, "moved"))
	testkit.Must(t, os.MkdirAll(lower.State, 0o700))
	testkit.Must(t, os.Symlink(lower.Root, upper.Root))
	released := func(l Layout) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(l.State))) }
	check := func(l Layout, want string, wantMoved bool) Layout {
		t.Helper()
		former, moved := l.FormerPlace()
		if l.ID() != want || moved != wantMoved {
			t.Fatalf("%s has the id %s, and moved is %v; want %s and %v", l.Root, l.ID(), moved, want, wantMoved)
		}
		return former
	}

	// The agents of a release that are still running have the id of the spelling in use.
	testkit.Must(t, os.WriteFile(lower.placeFile(), fmt.Appendf(nil, `{"Root":%q,"State":%q}`, upper.Root, upper.State), 0o600))
	check(lower, released(lower), false)
	check(upper, released(lower), false)

	testkit.Must(t, os.Rename(lower.Root, elsewhere.Root))
	if former := check(elsewhere, released(elsewhere), true); former.ID() != released(lower) {
		t.Error("what was started before the move cannot be found")
	}
}
