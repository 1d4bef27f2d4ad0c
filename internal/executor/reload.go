package executor

import (
	"context"
	"fmt"
	"os"
)

// reload takes up a changed configuration, and keeps the old one while the new
// one is invalid. It waits until no act is using the project.
func (l *loop) reload(ctx context.Context) {
	info, err := os.Stat(l.Layout.Config())
	if err != nil || info.ModTime().Equal(l.configured) || len(l.underway) > 0 {
		return
	}
	l.configured = info.ModTime()
	fresh, err := l.Reopen(ctx)
	if err != nil {
		err = fmt.Errorf("keeping the earlier one: %w", err)
	} else if fresh != nil {
		l.closeReopened()
		l.Project, l.reopened = fresh, true
	}
	l.complain(ctx, "configuration", err)
}

// closeReopened leaves the project that the loop was given to its owner.
func (l *loop) closeReopened() {
	if l.reopened {
		_ = l.Close() // all that it wrote is committed
	}
}
