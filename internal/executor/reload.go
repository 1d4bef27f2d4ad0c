package executor

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/internal/sys/config"
)

// reload returns the loop under the newest configuration that is valid.
func (l *loop) reload(ctx context.Context) *loop {
	if l.stale() {
		l.configured = config.Written(l.Layout)
		fresh, err := l.newest().Reopen(ctx)
		if err != nil {
			err = fmt.Errorf("keeping the earlier one: %w", err)
		} else if fresh != nil {
			l.reopened = append(l.reopened, fresh)
		}
		l.complain(ctx, "configuration", err)
	}
	if len(l.underway) == 0 {
		l.closeReopened(1)
	}
	return l.newest()
}

func (l *loop) newest() *loop {
	if len(l.reopened) == 0 {
		return l
	}
	return &loop{l.reopened[len(l.reopened)-1], l.state}
}

// stale reports whether the configuration has changed since it was taken up.
func (l *loop) stale() bool { return !config.Written(l.Layout).Equal(l.configured) }

// closeReopened closes the projects that the loop has opened, but for the newest
// few. It leaves the one that it was given to its owner.
func (l *loop) closeReopened(keep int) {
	for len(l.reopened) > keep {
		_ = l.reopened[0].Close() // all that it wrote is committed
		l.reopened = l.reopened[1:]
	}
}
