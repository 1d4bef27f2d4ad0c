package lsp

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
)

// news is what a server has said without being asked.
type news struct {
	published chan json.RawMessage // parameters of textDocument/publishDiagnostics

	mu      sync.Mutex
	loading map[string]string // the titles of the work that it has begun and not ended, by token
	pulls   bool              // it has offered diagnostics on request since it started
}

func newNews() *news {
	return &news{published: make(chan json.RawMessage, 1024), loading: map[string]string{}}
}

// hear takes a server's notification or request. It never waits.
func (n *news) hear(m message) {
	if m.Method == "textDocument/publishDiagnostics" {
		offer(n.published, m.Params)
		return
	}
	var said struct {
		Token         json.RawMessage
		Value         struct{ Kind, Title string }
		Message       string
		Registrations []struct{ Method string }
	}
	_ = json.Unmarshal(m.Params, &said) // any other form says nothing that we need
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range said.Registrations {
		n.pulls = n.pulls || r.Method == diagnosticMethod
	}
	// pyright tells only its log when it has found the project's files.
	const pyright = "pyright"
	switch logged := m.Method == "window/logMessage"; {
	case said.Value.Kind == "begin" && matches(`(?i)load|initializ|index|setting up|fetch|scan`, said.Value.Title):
		n.loading[string(said.Token)] = strings.ToLower(said.Value.Title)
	case said.Value.Kind == "end":
		delete(n.loading, string(said.Token))
	case logged && matches(`^(P|basedp)yright language server`, said.Message):
		n.loading[pyright] = "loading"
	case logged && matches(`^(Found \d+|No) source files?`, said.Message):
		delete(n.loading, pyright)
	}
}

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// isLoading reports whether the server has yet to read the project or, with indexed, to index it.
func (n *news) isLoading(indexed bool) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, title := range n.loading {
		if indexed || !strings.Contains(title, "index") {
			return true
		}
	}
	return false
}

func (n *news) offersDiagnostics() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.pulls
}
