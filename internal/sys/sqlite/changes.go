package sqlite

import (
	"context"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Changes returns a channel that receives after any process commits a change to
// one of the databases at paths, until ctx ends. Call it before the first look,
// and treat a signal as a hint to look again.
func Changes(ctx context.Context, paths ...string) <-chan struct{} {
	bells := make([]string, len(paths))
	for i, path := range paths {
		bells[i] = bell(path)
		_ = os.MkdirAll(filepath.Dir(bells[i]), 0o700) // without it, Watch ticks instead
	}
	return safefile.Watch(ctx, bells...)
}

// Changes is the function Changes for this database alone.
func (db *DB) Changes(ctx context.Context) <-chan struct{} { return Changes(ctx, db.path) }

// bell is a file that is written after each commit. The log itself cannot be
// watched: it is written before the commit becomes visible. Each bell has a
// folder to itself, because a watch reports on the whole folder.
func bell(database string) string { return filepath.Join(database+"-changes", "bell") }

func (f *file) ring() {
	if bell, err := os.OpenFile(bell(f.path), os.O_CREATE|os.O_WRONLY, 0o600); err == nil { // else nobody ever listened
		_, _ = bell.Write([]byte{'\n'})
		_ = bell.Close()
	}
}
