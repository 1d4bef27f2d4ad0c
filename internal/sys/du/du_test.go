package du_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/du"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestOnlyWhatWouldBeFreedCounts(t *testing.T) {
	const megabyte = 1 << 20
	tree, store := t.TempDir(), t.TempDir()
	content := make([]byte, megabyte)
	_, _ = rand.Read(content) // it never fails
	for _, file := range []string{filepath.Join(tree, "own"), filepath.Join(store, "shared")} {
		testkit.Must(t, os.WriteFile(file, content, 0o644))
	}
	testkit.Must(t, os.Link(filepath.Join(tree, "own"), filepath.Join(tree, "own-again")))
	testkit.Must(t, os.Link(filepath.Join(store, "shared"), filepath.Join(tree, "shared")))
	testkit.Must(t, os.Symlink(store, filepath.Join(tree, "link")))
	testkit.Must(t, os.WriteFile(filepath.Join(tree, "sparse"), nil, 0o644))
	testkit.Must(t, os.Truncate(filepath.Join(tree, "sparse"), 100*megabyte))

	if alone, both := du.Of(tree)/megabyte, du.Of(tree, store, "missing")/megabyte; alone != 1 || both != 2 {
		t.Errorf("got %d MB, and %d MB with the store", alone, both)
	}
}

func TestSizesReadAsPeopleWriteThem(t *testing.T) {
	for size, want := range map[du.Size]string{0: "0 B", 999: "999 B", 4096: "4.1 kB", 999_700: "1.0 MB", 328_400_000: "328 MB"} {
		if got := size.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
