package safefile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock is an exclusive lock on a path. The kernel releases it when its holder
// dies, so it is never stale, and a held lock proves that its holder lives.
type Lock struct{ file *flock.Flock }

// Acquire waits for the lock on path, creating the file and the two folders above
// it. It makes no more, or a repository that was moved would grow back.
func Acquire(ctx context.Context, path string) (*Lock, error) {
	for _, dir := range []string{filepath.Dir(filepath.Dir(path)), filepath.Dir(path)} {
		if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, err
		}
	}
	return acquire(ctx, path, os.O_CREATE|os.O_RDONLY)
}

// AcquireFolder waits for the lock on a folder, which leaves no file in it.
func AcquireFolder(ctx context.Context, dir string) (*Lock, error) {
	return acquire(ctx, dir, os.O_RDONLY)
}

func acquire(ctx context.Context, path string, flag int) (*Lock, error) {
	file := flock.New(path, flock.SetFlag(flag))
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		ok, err := file.TryLock()
		if ok {
			return &Lock{file}, nil
		}
		if err != nil {
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("lock %s: %w", path, ctx.Err())
		case <-time.After(pause):
		}
	}
}

// TryAcquire takes the lock on path, or returns nil if someone holds it.
func TryAcquire(path string) (*Lock, error) {
	for {
		// With a context that has ended, Acquire tries exactly once.
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		lock, err := Acquire(ended, path)
		if !errors.Is(err, context.Canceled) {
			return lock, err
		}
		if Held(path) {
			return nil, nil
		}
		// It was only someone's look through Held that stood in the way.
	}
}

// Release gives the lock up. It may be called twice.
func (l *Lock) Release() {
	_ = l.file.Unlock() // closing the file releases it even if this fails
}

// Held reports whether a process, ours included, holds the lock on path. If that
// cannot be told, as when we are out of descriptors, it is taken to be held.
func Held(path string) bool {
	file := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := file.TryRLock()
	_ = file.Unlock()
	return !free && !errors.Is(err, os.ErrNotExist)
}
