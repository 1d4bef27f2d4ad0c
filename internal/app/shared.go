package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/sys/config"
)

// Shared keeps a project open for a process that serves many callers. Given as
// Options.Shared, it makes Open cost next to nothing while the configuration stays
// as it is.
type Shared struct {
	mu      sync.Mutex
	opened  []*App    // under each configuration so far, since a caller may still use any
	written time.Time // when the newest of those was
}

// appFor returns the project as the caller that opts describe may use it.
func (s *Shared) appFor(ctx context.Context, opts Options) (*App, error) {
	c, err := s.newest(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := c.checkConfig(opts); err != nil {
		return nil, err
	}
	a := c.wire(opts)
	a.borrowed = true
	a.Caller, err = c.identify(ctx, opts)
	return a, err
}

func (s *Shared) newest(ctx context.Context, opts Options) (*core, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.opened); n > 0 && config.Written(s.opened[n-1].Layout).Equal(s.written) {
		return s.opened[n-1].core, nil
	}
	place, err := Locate(opts)
	if err != nil {
		return nil, err
	}
	written := config.Written(place)
	a, err := Open(ctx, Options{
		Dir: opts.Dir, Exe: opts.Exe, Env: opts.Env, Now: opts.Now, Program: true, Lenient: true, Site: opts.Site, StartLoop: opts.StartLoop,
	})
	if err != nil {
		return nil, err
	}
	s.opened, s.written = append(s.opened, a), written
	return a.core, nil
}

// Close closes the project, which no caller may use any longer.
func (s *Shared) Close() (err error) {
	for _, a := range s.opened {
		err = errors.Join(err, a.Close())
	}
	return err
}
