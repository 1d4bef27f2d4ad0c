// Package ghbroker lets a delegate read GitHub with a token that it does not have. The
// session that delegates has the token, and answers questions on a socket that only its
// user can reach.
package ghbroker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/layout"
)

// Answerer answers a question.
type Answerer func(context.Context, forge.Question) (string, error)

type reply struct {
	Text string // the answer, or with a Code the error
	Code fault.Code
}

// links is the folder with a link to each session's socket. The path of a socket must be
// short, which a project's is not.
func links(project layout.Layout) string { return filepath.Join(project.State, "brokers") }

// Listen begins to take a project's questions, and returns the function that answers them
// until its context ends.
func Listen(project layout.Layout, answer Answerer) (serve func(context.Context), _ error) {
	if err := os.MkdirAll(links(project), 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("/tmp", "overstory-broker-")
	if err != nil {
		return nil, err
	}
	socket, link := filepath.Join(dir, "socket"), filepath.Join(links(project), filepath.Base(dir))
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if err := os.Symlink(socket, link); err != nil {
		return nil, errors.Join(err, listener.Close(), os.Remove(dir))
	}
	return func(ctx context.Context) {
		var calls sync.WaitGroup
		defer calls.Wait()
		defer remove(link, socket)
		context.AfterFunc(ctx, func() { _ = listener.Close() }) // which ends Accept
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			calls.Go(func() { respond(ctx, conn, answer) })
		}
	}, nil
}

// remove clears away a session's socket. Whatever is left is tried again by the next Ask.
func remove(link, socket string) {
	for _, path := range []string{socket, filepath.Dir(socket), link} {
		_ = os.Remove(path)
	}
}

// closing has a connection closed when ctx ends, or at the latest by the function returned.
func closing(ctx context.Context, conn net.Conn) context.CancelFunc {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // nothing more is to be said on it
	return cancel
}

func respond(ctx context.Context, conn net.Conn, answer Answerer) {
	defer closing(ctx, conn)()
	var q forge.Question
	if json.NewDecoder(conn).Decode(&q) != nil {
		return
	}
	text, err := answer(ctx, q)
	r := reply{Text: text}
	if err != nil {
		r = reply{err.Error(), cmp.Or(fault.CodeOf(err), fault.Failed)}
	}
	_ = json.NewEncoder(conn).Encode(r) // the delegate may have ended
}

// Ask puts a question to any session of the project that listens, or else to alone.
func Ask(ctx context.Context, project layout.Layout, q forge.Question, alone Answerer) (string, error) {
	entries, _ := os.ReadDir(links(project)) // then none has ever listened
	for _, entry := range entries {
		link := filepath.Join(links(project), entry.Name())
		socket, err := os.Readlink(link)
		if err != nil {
			continue
		}
		r, err := put(ctx, socket, q)
		switch {
		case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOENT): // its session was killed, or the machine restarted
			remove(link, socket)
		case err == nil && r.Code != "":
			return "", fault.New(r.Code, "%s", r.Text)
		case err == nil:
			return r.Text, nil
		}
	}
	return alone(ctx, q)
}

func put(ctx context.Context, socket string, q forge.Question) (r reply, _ error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return r, err
	}
	defer closing(ctx, conn)()
	if err := json.NewEncoder(conn).Encode(q); err != nil {
		return r, err
	}
	err = json.NewDecoder(conn).Decode(&r)
	return r, err
}
