package safefile

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Watch returns a channel that receives after any of the files is written,
// replaced or removed, until ctx ends. Changes coalesce, and a signal may be
// spurious: look again, then wait again.
//
// If the system has no watches left, or a file's folder is missing, the
// channel ticks instead.
func Watch(ctx context.Context, paths ...string) <-chan struct{} {
	var (
		events   <-chan fsnotify.Event
		failures <-chan error
		tick     <-chan time.Time
	)
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		events, failures = watcher.Events, watcher.Errors
		context.AfterFunc(ctx, func() { _ = watcher.Close() })
	}
	for _, path := range paths {
		if err == nil {
			err = watcher.Add(filepath.Dir(path))
		}
	}
	if err != nil {
		tick = time.Tick(250 * time.Millisecond)
	}

	changed := make(chan struct{}, 1)
	go func() {
		for ctx.Err() == nil {
			select {
			case event := <-events:
				if !slices.Contains(paths, event.Name) {
					continue
				}
			case <-failures: // the queue overflowed, so anything may have changed
			case <-tick:
			case <-ctx.Done():
				return
			}
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	return changed
}
