package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// Memory is what lasts from one hook call of a session to the next.
type Memory struct {
	Runtime  string `json:"runtime"`
	ID       string `json:"id"`
	Root     string `json:"root"`     // where it began
	Endpoint string `json:"endpoint"` // where it can be woken
	// Transcript shows other sessions that it is still at work.
	Transcript string `json:"transcript,omitempty"`
	// Hosts are the processes above its hooks, one of which is the CLI.
	Hosts []int `json:"hosts"`

	omo.Live
	Said      []string `json:"said,omitempty"`      // notices that are not to be repeated
	Commented []string `json:"commented,omitempty"` // files with findings in this turn
	Plan      streak   `json:"plan,omitzero"`
	Loop      streak   `json:"loop,omitzero"`
	Fallback  fallback `json:"fallback,omitzero"`
	Planning  Planning `json:"planning,omitzero"`
}

// Of returns the memory of the session that the process host runs, which is how
// an MCP server learns whose it is. Without hooks there is none, and it is zero.
func Of(env proc.Env, host int) (found Memory) {
	var latest time.Time
	eachMemory(env, func(path string, written time.Time) {
		if m := loadMemory(path); slices.Contains(m.Hosts, host) && written.After(latest) {
			found, latest = m, written
		}
	})
	return found
}

// stateDir is the user's, since a session need not have a project.
func stateDir(env proc.Env) string {
	home := cmp.Or(env.Get("HOME"), os.TempDir())
	return filepath.Join(cmp.Or(env.Get("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "overstory")
}

func memoryFile(env proc.Env, ev runtime.Event) string {
	return filepath.Join(stateDir(env), "sessions", url.PathEscape(ev.Runtime+"-"+ev.Conversation)+".json")
}

func eachMemory(env proc.Env, visit func(path string, written time.Time)) {
	dir := filepath.Join(stateDir(env), "sessions")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			visit(filepath.Join(dir, entry.Name()), info.ModTime())
		}
	}
}

// loadMemory never fails: a session whose memory is lost starts its counts anew.
func loadMemory(path string) (m Memory) {
	data, _ := os.ReadFile(path)
	_ = json.Unmarshal(data, &m)
	return m
}

func removeMemory(env proc.Env, ev runtime.Event) { _ = os.Remove(memoryFile(env, ev)) }

// registerSession records who the session is, and drops what killed sessions left.
func (t *turn) registerSession() {
	eachMemory(t.Env, func(path string, written time.Time) {
		if time.Since(written) > 7*24*time.Hour {
			_ = os.Remove(path)
		}
	})
	root, hosts := omo.Root(t.ev.Dir), proc.Ancestors()
	t.updateMemory(func(m *Memory) {
		m.Runtime, m.ID, m.Endpoint = t.ev.Runtime, t.ev.Conversation, t.ev.Endpoint
		m.Root, m.Hosts = cmp.Or(m.Root, root), hosts[:min(2, len(hosts))]
	})
}

// updateMemory changes the memory. Only a real change is saved, and it is made
// again under the lock, because tools that run side by side have hooks that do.
func (t *turn) updateMemory(change func(*Memory)) {
	before, _ := json.Marshal(t.memory)
	change(&t.memory)
	if after, _ := json.Marshal(t.memory); !bytes.Equal(before, after) {
		t.changes = append(t.changes, change)
	}
}

func saveMemory(ctx context.Context, t *turn) error {
	if t.changes == nil {
		return nil
	}
	path := memoryFile(t.Env, t.ev)
	err := safefile.Update(ctx, path, 0o600, func([]byte) ([]byte, error) {
		m := loadMemory(path)
		for _, change := range t.changes {
			change(&m)
		}
		return json.Marshal(m)
	})
	if err != nil {
		t.reply.Continue = false // a continuation that cannot be counted has no cap
	}
	return err
}
