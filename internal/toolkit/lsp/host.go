package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// question is what a Client sends to a host, on a connection of its own.
type question struct {
	Root   string
	Server omo.Server
	Idle   time.Duration // how long the host then waits for the next

	Path   string // the file that it is about
	Method string
	Params object // but for the file
	// Name, if set, is a symbol whose every use the answer must know of.
	Name string
}

type answer struct {
	Result json.RawMessage
	// Partial says that there were too many files with the Name to show to a server that knows only those shown.
	Partial bool
	Code    fault.Code
	Error   string
}

func lockOf(socket string) string { return socket + ".lock" }

// host keeps a language server between questions.
type host struct {
	server *server
	until  time.Time
}

// Host answers the questions that come to socket, one at a time. It returns when none has come
// for as long as the last one said, when their tree is gone, or at once if socket has a host.
func Host(ctx context.Context, socket string) error {
	lock, err := safefile.TryAcquire(lockOf(socket))
	if lock == nil {
		return err
	}
	defer lock.Release()
	h := host{until: time.Now().Add(time.Minute)}
	defer h.stopServer()

	_ = os.Remove(socket) // one that was killed has left it
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // whoever was about to ask starts another host
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for time.Now().Before(h.until) && (h.server == nil || safefile.Exists(h.server.root)) {
		_ = listener.SetDeadline(time.Now().Add(min(2*time.Second, time.Until(h.until)))) // Accept says if it is closed
		client, err := listener.Accept()
		switch {
		case err == nil:
			h.serve(ctx, client)
		case ctx.Err() != nil:
			return nil
		case !os.IsTimeout(err):
			return err
		}
	}
	return nil
}

func (h *host) serve(life context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(life, requestTimeout)
	defer cancel()
	_ = client.SetDeadline(time.Now().Add(requestTimeout))
	var q question
	if json.NewDecoder(client).Decode(&q) != nil {
		return
	}
	a, err := h.answer(ctx, q)
	if life.Err() != nil { // a host ends with the agent that has started it, and the client then starts another
		return
	}
	if err != nil {
		a.Code, a.Error = fault.CodeOf(err), err.Error()
	}
	if ctx.Err() != nil { // it hangs, and would hold up every session
		h.stopServer()
	}
	_ = json.NewEncoder(client).Encode(a) // its client may have given up
	h.until = time.Now()
	if h.server != nil {
		h.until = h.until.Add(q.Idle)
	}
}

// answer asks the server, or a new one if that has gone.
func (h *host) answer(ctx context.Context, q question) (a answer, err error) {
	if h.server != nil {
		if a, err = h.server.answer(ctx, q); !errors.Is(err, errGone) {
			return a, err
		}
		h.stopServer()
	}
	if h.server, err = start(ctx, q.Server, q.Root); err != nil {
		return a, fault.New(fault.Unavailable, "%s did not start: %w", filepath.Base(q.Server.Command[0]), err)
	}
	return h.server.answer(ctx, q)
}

func (h *host) stopServer() {
	if h.server != nil {
		h.server.stop()
		h.server = nil
	}
}
