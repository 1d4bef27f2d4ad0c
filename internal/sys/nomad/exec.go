package nomad

import (
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/term"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Exec runs a command beside the program of an allocation, with its environment,
// and returns the exit status. If in is a terminal, the command gets one too.
func (c Client) Exec(ctx context.Context, allocation string, args []string, in io.Reader, out, errOut io.Writer) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var a *api.Allocation
	if err := c.request(ctx, "find an allocation", func(ctx context.Context) (err error) {
		a, _, err = c.api.Allocations().Info(allocation, queryOptions(ctx, ""))
		return err
	}); err != nil {
		return 0, err
	}
	var sizes <-chan api.TerminalSize
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		was, err := term.MakeRaw(int(file.Fd()))
		if err != nil {
			return 0, err
		}
		defer func() { _ = term.Restore(int(file.Fd()), was) }() // a terminal that has gone needs none
		sizes = sizesOf(ctx, int(file.Fd()))
	}
	status, err := withHandshakeLimit(ctx, in, func(in io.Reader) (int, error) {
		return c.api.Allocations().Exec(ctx, a, task, sizes != nil, args, in, out, errOut, sizes, queryOptions(ctx, ""))
	})
	if err != nil {
		return 0, fault.New(fault.Unavailable, "cannot run a command on the node %s: %w", a.NodeName, err)
	}
	return status, nil
}

// withHandshakeLimit runs exec, and gives up on it if it has not connected when ctx ends
// or within requestTimeout. Nomad's client opens its WebSocket with no deadline, and
// heeds its context only after that, which is when it first reads its input.
func withHandshakeLimit(ctx context.Context, in io.Reader, exec func(io.Reader) (int, error)) (int, error) {
	type result struct {
		status int
		err    error
	}
	connected, ended := make(chan struct{}), make(chan result, 1)
	go func() {
		status, err := exec(firstRead{in, sync.OnceFunc(func() { close(connected) })})
		ended <- result{status, err}
	}()
	var r result
	select {
	case r = <-ended:
	case <-connected:
		r = <-ended
	case <-ctx.Done():
		r.err = ctx.Err()
	case <-time.After(requestTimeout):
		r.err = context.DeadlineExceeded
	}
	return r.status, r.err
}

// firstRead is a reader that says when it is read.
type firstRead struct {
	io.Reader
	tell func()
}

func (r firstRead) Read(p []byte) (int, error) {
	r.tell()
	return r.Reader.Read(p)
}

// sizesOf sends a terminal's size, and again whenever that changes.
func sizesOf(ctx context.Context, fd int) <-chan api.TerminalSize {
	sizes, resized := make(chan api.TerminalSize), make(chan os.Signal, 1)
	resized <- syscall.SIGWINCH
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		defer signal.Stop(resized)
		for {
			select {
			case <-resized:
			case <-ctx.Done():
				return
			}
			width, height, _ := term.GetSize(fd) // zero leaves it as it is
			select {
			case sizes <- api.TerminalSize{Width: width, Height: height}:
			case <-ctx.Done():
			}
		}
	}()
	return sizes
}
