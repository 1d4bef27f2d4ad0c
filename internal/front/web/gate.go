package web

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/overstory-go/overstory/merge"
)

// How long a request waits for the gate, and how long the gate goes on once nobody asks.
const (
	gatePatience  = time.Second
	gateAbandoned = 4 * time.Second
)

// trials are the gates that run for open reviews, by request.
type trials struct {
	sync.Mutex
	running map[string]*trial
}

type trial struct {
	abandon *time.Timer
	done    chan struct{}
	verdict *merge.GateResult
	err     error
}

// gate answers with the gate's verdict on a request's work or, if that takes long, says to
// ask again.
func (s *Server) gate(r *http.Request) (any, error) {
	t := s.trial(r.PathValue("id"))
	select {
	case <-t.done:
		return map[string]any{"running": false, "verdict": t.verdict}, t.err
	case <-time.After(gatePatience):
		return map[string]any{"running": true}, nil
	}
}

// trial returns the trial of a request, which it starts if none runs. A review that was
// closed must not keep landings waiting, so a trial ends when it is no longer asked for.
func (s *Server) trial(request string) *trial {
	s.trials.Lock()
	defer s.trials.Unlock()
	if t := s.trials.running[request]; t != nil {
		t.abandon.Reset(gateAbandoned)
		return t
	}
	ctx, cancel := context.WithCancel(s.life)
	t := &trial{abandon: time.AfterFunc(gateAbandoned, cancel), done: make(chan struct{})}
	if s.trials.running == nil {
		s.trials.running = map[string]*trial{}
	}
	s.trials.running[request] = t
	s.chores.Go(func() {
		defer cancel()
		t.verdict, t.err = s.project.Review.TryGate(ctx, request)
		s.trials.Lock()
		defer s.trials.Unlock()
		delete(s.trials.running, request)
		close(t.done)
	})
	return t
}
