package safefile_test

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestALockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "locks", "one")
	first, err := safefile.TryAcquire(path)
	testkit.Must(t, err)
	if second, err := safefile.TryAcquire(path); first == nil || second != nil || err != nil || !safefile.Held(path) {
		t.Fatalf("got %v and %v, %v", first, second, err)
	}
	if first.Release(); safefile.Held(path) {
		t.Error("it is held after its release")
	}
}

func TestUpdatesLoseNothingAndLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "count"), filepath.Join(dir, "link")
	testkit.Must(t, os.WriteFile(path, []byte("0"), 0o700))
	testkit.Must(t, os.Symlink("count", link))
	var writers sync.WaitGroup
	for range 16 {
		writers.Go(func() {
			if err := safefile.Update(t.Context(), link, 0o644, func(old []byte) ([]byte, error) {
				n, err := strconv.Atoi(string(old))
				return []byte(strconv.Itoa(n + 1)), err
			}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	data, _ := os.ReadFile(path)
	info, _ := os.Stat(path)
	if files, _ := os.ReadDir(dir); string(data) != "16" || info.Mode().Perm() != 0o700 || len(files) != 2 {
		t.Errorf("got %q with mode %v among %v", data, info.Mode(), files)
	}
}
