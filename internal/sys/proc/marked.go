package proc

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// entry is one row of the process table.
type entry struct {
	pid, parent int
	marked      bool
	exempt      bool // it has the mark's name with no value
}

// newEntry returns the row of a process whose environment is in env, with a NUL
// after each variable.
func newEntry(pid, parent int, env []byte, mark string) entry {
	name, _, _ := strings.Cut(mark, "=")
	all := "\x00" + string(env)
	return entry{pid, parent, strings.Contains(all, "\x00"+mark+"\x00"), strings.Contains(all, "\x00"+name+"=\x00")}
}

type markKey struct{}

// WithMark returns a context under which each program that is started gets mark
// in its environment.
func WithMark(ctx context.Context, mark string) context.Context {
	return context.WithValue(ctx, markKey{}, mark)
}

// Marked returns the live processes whose environment holds mark, a
// NAME=value entry, and their descendants. We are never among them, nor is a
// descendant that was started with NAME set to nothing.
//
// A mark finds what a process id cannot: children that left their group or
// lost their parent. And unlike an id it is never reused.
func Marked(mark string) ([]int, error) {
	rows, err := table(mark)
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var found []int
	children := map[int][]int{}
	for _, row := range rows {
		if row.marked {
			found = append(found, row.pid)
		} else if !row.exempt {
			children[row.parent] = append(children[row.parent], row.pid)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return slices.DeleteFunc(found, func(pid int) bool { return pid == os.Getpid() }), nil
}

// EndMarked ends the processes that Marked finds and returns when they are
// gone. They get SIGTERM, and SIGKILL if they outstay a short grace.
func EndMarked(ctx context.Context, mark string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*grace)
	defer cancel()
	deadline := time.Now().Add(grace)
	var told []int
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		found, err := Marked(mark)
		if err != nil {
			return err
		}
		// An unmarked child drops out of Marked when its parent dies.
		told = slices.DeleteFunc(told, func(pid int) bool { return parentOf(pid) < 0 })
		for _, pid := range found {
			if !slices.Contains(told, pid) {
				told = append(told, pid)
				_ = syscall.Kill(pid, syscall.SIGTERM) // it may have just exited
			}
		}
		if len(told) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			for _, pid := range told {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("processes %v did not end: %w", told, ctx.Err())
		case <-time.After(pause):
		}
	}
}

// Ancestors returns our parent, its parent, and so on up to but not
// including the first process.
func Ancestors() []int {
	var pids []int
	for pid := os.Getppid(); pid > 1; pid = parentOf(pid) {
		pids = append(pids, pid)
	}
	return pids
}
