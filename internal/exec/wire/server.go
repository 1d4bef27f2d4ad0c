package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Server is the hub's end.
type Server struct {
	Identity Identity
	// Admit refuses a token that is not that of the agent's present attempt.
	Admit func(agent, token string) error
	Log   *log.Logger

	routes  http.ServeMux
	journal *journal
	turns   chan struct{}
}

// Call is a call that has been admitted.
type Call struct {
	ID, Agent, Token string
	// Interrupted says that it was sent before and has no answer on record, so it may have
	// taken effect in whole or in part.
	Interrupted bool
	// Gone is done when the worker no longer waits for the answer.
	Gone context.Context
}

// maxCall bounds a call with its attachment.
const maxCall = 2 << 30

// Handle has the server answer the route with answer. That runs to its end even if
// the worker has gone, and its result is kept for when the worker asks again.
func (r Route[In, Out]) Handle(s *Server, answer func(context.Context, Call, In) (Out, error)) {
	s.routes.HandleFunc("POST "+r.Path, func(w http.ResponseWriter, request *http.Request) {
		ctx := context.WithoutCancel(request.Context())
		call := Call{
			ID: request.Header.Get(callHeader), Agent: request.Header.Get(agentHeader),
			Token: strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "), Gone: request.Context(),
		}
		defer s.acquireSlot()()
		if err := s.Admit(call.Agent, call.Token); err != nil {
			s.Log.Printf("refused %s from %s: %v", r.Path, request.RemoteAddr, err)
			if fault.CodeOf(err) == CodeRevoked {
				refuse(w, http.StatusUnauthorized, err)
			} else { // the trouble is ours, and the worker is to try again
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return
		}
		in, err := decode[In](http.MaxBytesReader(w, request.Body, maxCall))
		if err != nil {
			refuse(w, http.StatusBadRequest, fault.New(fault.Invalid, "the hub cannot read the call: %w", err))
			return
		}
		defer release(in)

		var out Out
		if r.Reads {
			out, err = answer(ctx, call, in)
		} else {
			age, _ := time.ParseDuration(request.Header.Get(ageHeader)) // a first try has none
			out, err = answerOnce(s.journal.entry(call, age), func(interrupted bool) (Out, error) {
				call.Interrupted = interrupted
				return answer(ctx, call, in)
			})
		}
		if err != nil {
			refuse(w, http.StatusUnprocessableEntity, err)
			return
		}
		defer release(out)
		respond(w, out)
	})
}

// maxConcurrentCalls is how many calls are worked on side by side. The writes of
// more would only wait for each other, each with a connection to the database.
const maxConcurrentCalls = 8

// acquireSlot waits until a call may be worked on, and returns how to end its turn. A
// call that takes long, as one that waits for mail does, goes on without one.
func (s *Server) acquireSlot() (end func()) {
	s.turns <- struct{}{}
	leave := sync.OnceFunc(func() { <-s.turns })
	overdue := time.AfterFunc(time.Second/2, leave)
	return func() {
		overdue.Stop()
		leave()
	}
}

func refuse(w http.ResponseWriter, status int, err error) {
	w.WriteHeader(status)
	respond(w, refusal{cmp.Or(fault.CodeOf(err), fault.Failed), err.Error()})
}

func respond[T any](w io.Writer, message T) {
	body, err := encode(message)
	if err == nil {
		_, err = io.Copy(w, body)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // so that the worker does not take a part for the whole
	}
}

// Serve answers calls until ctx ends, and then for a moment those under way.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	s.journal, s.turns = newJournal(), make(chan struct{}, maxConcurrentCalls)
	server := &http.Server{
		Handler: &s.routes, ErrorLog: s.Log, HTTP2: keepAlive(), ReadHeaderTimeout: 30 * time.Second, IdleTimeout: time.Minute,
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{s.Identity.certificate}, SessionTicketsDisabled: true},
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(listener, "", "") }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := server.Shutdown(ending); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
