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
	pid int
	state
	marked bool
	exempt bool // it has the mark's name with no value
}

// state is what the system tells anyone of a live process.
type state struct {
	parent, session int
	suspended       bool
}

// newEntry returns the row of a process whose environment is in env, with a NUL
// after each variable.
func newEntry(pid int, s state, env []byte, mark string) entry {
	name, _, _ := strings.Cut(mark, "=")
	all := "\x00" + string(env)
	return entry{pid, s, strings.Contains(all, "\x00"+mark+"\x00"), strings.Contains(all, "\x00"+name+"=\x00")}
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
//
// But macOS hides the environment of Apple's own programs, the shells among them.
// So whatever is in a session that one of those processes leads counts too, as does
// what is in a session that one of hosts leads. The hosts themselves do not.
func Marked(mark string, hosts ...int) ([]int, error) {
	rows, err := table(mark)
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var found []int
	seen, under := map[int]bool{}, map[int][]int{}
	for _, row := range rows {
		switch {
		case row.exempt:
		case row.marked, row.session > 0 && row.session != row.pid && slices.Contains(hosts, row.session):
			found, seen[row.pid] = append(found, row.pid), true
		default:
			under[row.parent] = append(under[row.parent], row.pid)
			under[row.session] = append(under[row.session], row.pid)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, pid := range under[found[i]] {
			if !seen[pid] {
				found, seen[pid] = append(found, pid), true
			}
		}
	}
	return slices.DeleteFunc(found, func(pid int) bool { return pid == os.Getpid() }), nil
}

// EndMarked ends the processes that Marked finds and returns when they are
// gone. They get SIGTERM, and SIGKILL if they outstay a short grace.
func EndMarked(ctx context.Context, mark string, hosts ...int) error {
	ctx, cancel := context.WithTimeout(ctx, 5*grace)
	defer cancel()
	deadline := time.Now().Add(grace)
	var told []int
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		found, err := Marked(mark, hosts...)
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

// parentOf returns the parent of a live process, or -1 if it has exited.
func parentOf(pid int) int {
	s, alive := stateOf(pid)
	if !alive {
		return -1
	}
	return s.parent
}
