package runtime

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// writeToSocket writes a line to the socket at endpoint.
func writeToSocket(ctx context.Context, endpoint, line string) error {
	if endpoint == "" {
		return fault.New(fault.Unavailable, "the session has not said yet where it listens")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", endpoint)
	if err != nil {
		return notListening(err)
	}
	_, err = fmt.Fprintln(conn, line)
	return errors.Join(err, conn.Close())
}

func notListening(err error) error {
	return fault.New(fault.Unavailable, "the session does not listen: %w", err)
}

// wakePipe is a named pipe on which a background hook of Claude Code waits. It
// wakes a session that bypasses permissions, whose inbox holds every message
// for the person's approval, and rightly so.
type wakePipe string

func wakePipeIn(stateDir string) wakePipe { return wakePipe(filepath.Join(stateDir, "bell")) }

// reset removes the pipe, and makes a new one if it is wanted.
func (b wakePipe) reset(wanted bool) error {
	if err := os.Remove(string(b)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !wanted {
		return nil
	}
	return syscall.Mkfifo(string(b), 0o600)
}

// waitingHook returns the hook. It first opens and closes the pipe, which sends the
// previous one home with nothing, so there is only ever one.
func (b wakePipe) waitingHook() HookGroup {
	const script = `[ -p %[1]s ] && : <>%[1]s && line=$(cat %[1]s) && [ -n "$line" ] || exit 0; echo "$line" >&2; exit 2`
	const threeWeeks = 21 * 24 * 3600 // about the longest timer that JavaScript has
	return HookGroup{[]Hook{{Type: "command", Command: fmt.Sprintf(script, proc.Quote(string(b))), Timeout: threeWeeks, Rewake: true}}}
}

// send hands line to the waiting hook. The error is fs.ErrNotExist if there is no pipe.
func (b wakePipe) send(line string) error {
	pipe, err := os.OpenFile(string(b), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return notListening(err)
	}
	_, err = fmt.Fprintln(pipe, line)
	return errors.Join(err, pipe.Close())
}
