package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// TakeSlot waits until ctx ends for one of n slots, in which a command may run
// beside the others. It returns nil if none came free.
func TakeSlot(ctx context.Context, project layout.Layout, n int) (*safefile.Lock, error) {
	for slot := 0; ; slot++ {
		lock, err := safefile.TryAcquire(project.Lock(fmt.Sprint("accept-", slot%n)))
		if lock != nil || err != nil {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, nil
		case <-time.After(50 * time.Millisecond):
		}
	}
}
