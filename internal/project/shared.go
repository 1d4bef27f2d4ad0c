package project

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/sys/config"
)

// Shared keeps a project open for a process that serves many callers. Given as
// Options.Shared, it makes Open cost next to nothing while the configuration
// stays as it is.
type Shared struct {
	mu      sync.Mutex
	opened  []*Project // under each configuration so far, since a caller may still use any
	written time.Time  // when the newest of those was
}

// lend returns the project as the caller that opts describe may use it.
func (s *Shared) lend(ctx context.Context, opts Options) (*Project, error) {
	newest, err := s.newest(ctx, opts)
	if err != nil {
		return nil, err
	}
	if newest.misconfigured != nil && !opts.Lenient {
		return nil, newest.misconfigured
	}
	p := *newest
	p.opened = nil // closing it leaves the stores open
	p.serve(opts)
	p.Caller, err = p.identify(ctx, opts.Env)
	return &p, err
}

func (s *Shared) newest(ctx context.Context, opts Options) (*Project, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.opened); n > 0 && config.Written(s.opened[n-1].Layout).Equal(s.written) {
		return s.opened[n-1], nil
	}
	place, err := Locate(opts)
	if err != nil {
		return nil, err
	}
	written := config.Written(place)
	p, err := Open(ctx, Options{Dir: opts.Dir, Exe: opts.Exe, Env: opts.Env, Now: opts.Now, Program: true, Lenient: true})
	if err == nil {
		s.opened, s.written = append(s.opened, p), written
	}
	return p, err
}

// Close closes the project, which no caller may use any longer.
func (s *Shared) Close() (err error) {
	for _, p := range s.opened {
		err = errors.Join(err, p.Close())
	}
	return err
}
