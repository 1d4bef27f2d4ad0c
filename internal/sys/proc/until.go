package proc

import (
	"context"
	"time"
)

// Until reports whether done came true within limit. It is for waiting on what
// another process does without a word.
func Until(ctx context.Context, limit time.Duration, done func() bool) bool {
	start := time.Now()
	for pause := time.Millisecond; !done(); pause = min(pause+time.Millisecond, 25*time.Millisecond) {
		if ctx.Err() != nil || time.Since(start) > limit {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
