package safefile

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Sign writes our process id into the lock's file, for Holder. Every holder of a
// path must do so, or none. Where it cannot be written, the holder is not known.
func (l *Lock) Sign() {
	_ = os.WriteFile(l.file.Path(), []byte(strconv.Itoa(os.Getpid())+"\n"), 0o600)
}

// Holder returns the id of the process that holds the lock on path and has signed it,
// or 0. Since the lock is held, that id has not been reused.
func Holder(path string) int {
	if !Held(path) {
		return 0
	}
	data, _ := os.ReadFile(path) // it may not have signed yet
	digits, whole := strings.CutSuffix(string(data), "\n")
	if !whole {
		return 0
	}
	pid, _ := strconv.Atoi(digits)
	return pid
}

// Share takes a lock on path that any number of processes may have at once. It lasts
// until the file is closed, both by us and by any child that we have given it to.
func Share(path string) (*os.File, error) {
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Shared reports whether any process has a share of the lock on path.
func Shared(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // which lets go of it
	for range 3 {                       // what stands in the way only once is someone else's look
		if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			return false
		}
		time.Sleep(time.Millisecond)
	}
	return true
}
