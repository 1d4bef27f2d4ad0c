package web

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// tick is how often to look for what no process reports, such as a pane that was killed.
const tick = 2 * time.Second

// latestView is the view that all tabs share, so that many cost no more than one.
type latestView struct {
	sync.Mutex
	changes <-chan struct{}
	data    []byte
	tag     string
	read    time.Time
	took    time.Duration
}

// isOutdated reports whether to read the view again. However much changes, that gets no
// more than a fifth of the time, so that the machine is left to the agents.
func (l *latestView) isOutdated() bool {
	age := time.Since(l.read)
	if age < min(4*l.took, time.Second) {
		return false
	}
	select {
	case <-l.changes:
		return true
	default:
		return age >= tick
	}
}

// currentView returns the view as JSON, and a tag that changes with it.
func (s *Server) currentView() (data []byte, tag string, err error) {
	l := &s.latest
	l.Lock()
	defer l.Unlock()
	if l.isOutdated() {
		start := time.Now()
		l.read = time.Time{} // so that a failure is not followed by the old view
		v, err := s.view(s.life)
		if err != nil {
			return nil, "", err
		}
		if l.data, err = json.Marshal(v); err != nil {
			return nil, "", err
		}
		l.tag, l.read, l.took = fmt.Sprintf(`"%.12x"`, sha256.Sum256(l.data)), time.Now(), time.Since(start)
	}
	return l.data, l.tag, nil
}

// serveView answers with the view, unless the page has it already. It gives the time too,
// by which the page's clocks go, so that they stop when we do.
func (s *Server) serveView(w http.ResponseWriter, r *http.Request) {
	data, tag, err := s.currentView()
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", tag)
	w.Header().Set("Overstory-Time", s.project.Now().Format(time.RFC3339Nano))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

// stream sends the view as a server-sent event whenever it has changed. It is for
// other programs: a tab that listened would hold a connection for good.
func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	var last []byte
	for range s.project.Status.Looks(r.Context(), tick) {
		v, err := s.view(r.Context())
		name, value := "view", any(v)
		if err != nil {
			name, value = "failure", err.Error()
		}
		data, _ := json.Marshal(value) // both kinds always can be
		if bytes.Equal(data, last) || r.Context().Err() != nil {
			continue
		}
		last = data
		fmt.Fprintf(w, "retry: 1000\nevent: %s\ndata: %s\n\n", name, data)
		if http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}
