package proc

import (
	"context"
	"errors"
	"testing"
	"time"
)

// It suspends the whole test binary, so it does not run beside the others.
func TestTimeSpentSuspendedIsNotCounted(t *testing.T) {
	ctx, cancel := WithAwakeTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if err := Shell("", "kill -STOP $PPID; sleep 2.1; kill -CONT $PPID; sleep 0.1").Run(ctx); err != nil {
		t.Fatal(err)
	}
	if err := Shell("", "sleep 600").Run(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("the limit ended it with %v", err)
	}
}
