package proc

import (
	"strings"
	"sync"
)

// Tail is a writer that keeps only the end of what it is given. It is safe
// for concurrent use.
type Tail struct {
	mu    sync.Mutex
	limit int
	buf   []byte
}

// NewTail returns a Tail that keeps the last limit bytes.
func NewTail(limit int) *Tail { return &Tail{limit: limit} }

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buf = append(t.buf, p...)
	if len(t.buf) > 2*t.limit {
		t.buf = t.buf[:copy(t.buf, t.buf[len(t.buf)-t.limit:])]
	}
	return len(p), nil
}

// String returns what was kept, as valid UTF-8.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.buf[max(0, len(t.buf)-t.limit):]), "")
}

// LastLines returns the last n lines of a program's output, without the
// blank ones at its end.
func LastLines(output string, n int) string {
	lines := strings.Split(strings.TrimRight(output, " \t\r\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
