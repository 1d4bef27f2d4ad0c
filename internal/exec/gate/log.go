package gate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

const (
	logHead  = 8 << 20   // bytes of a log that are written as they come
	logTail  = 256 << 10 // bytes of its end that are added if there was more
	logsKept = 200
)

// Log is a file that keeps the start and the end of what it is given.
type Log struct {
	file *os.File
	size int
	tail *proc.Tail
	err  error
}

// NewLog starts a log in dir whose name begins with prefix, and removes those
// whose names sort first when there are too many.
func NewLog(dir, prefix string) (*Log, error) {
	old, _ := os.ReadDir(dir) // old logs are no reason to fail
	old = slices.DeleteFunc(old, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) != ".log" })
	for _, e := range old[:max(0, len(old)-logsKept+1)] {
		_ = os.Remove(filepath.Join(dir, e.Name()))
	}
	file, err := os.CreateTemp(dir, prefix+"-*.log")
	if err == nil {
		_ = unix.Flock(int(file.Fd()), unix.LOCK_EX) // only so that whoever clears logs away sees that it is in use
	}
	return &Log{file: file, tail: proc.NewTail(logTail)}, err
}

// Path returns where the log is.
func (l *Log) Path() string { return l.file.Name() }

// Write never fails, so that a full disk does not look like a failed test. Close
// reports it.
func (l *Log) Write(p []byte) (int, error) {
	head := min(len(p), max(0, logHead-l.size))
	l.size += len(p)
	if l.err == nil {
		_, l.err = l.file.Write(p[:head])
	}
	_, _ = l.tail.Write(p[head:])
	return len(p), nil
}

// Close adds the end of what did not fit.
func (l *Log) Close() error {
	if left := l.size - logHead - logTail; left > 0 {
		fmt.Fprintf(l.file, "\n[%d bytes left out]\n", left)
	}
	_, err := l.file.WriteString(l.tail.String())
	return errors.Join(l.err, err, l.file.Close())
}
