package executor

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/overstory-go/overstory/internal/config"
)

// reload takes up a changed configuration, and keeps the old one while the new
// one is invalid. It waits until no act is using the project.
func (l *loop) reload(ctx context.Context) {
	if !l.stale() || len(l.underway) > 0 {
		return
	}
	l.configured = l.configWritten()
	fresh, err := l.Reopen(ctx)
	if err != nil {
		err = fmt.Errorf("keeping the earlier one: %w", err)
	} else if fresh != nil {
		l.closeReopened()
		l.Project, l.reopened = fresh, true
	}
	l.complain(ctx, "configuration", err)
}

// stale reports whether the configuration has changed since it was taken up.
func (l *loop) stale() bool { return !l.configWritten().Equal(l.configured) }

func (l *loop) configWritten() (last time.Time) {
	for _, path := range []string{l.Layout.Config(), config.LocalPath(l.Layout.Config())} {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

// closeReopened leaves the project that the loop was given to its owner.
func (l *loop) closeReopened() {
	if l.reopened {
		_ = l.Close() // all that it wrote is committed
	}
}
