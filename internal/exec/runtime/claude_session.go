package runtime

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// claudeProjects returns where Claude Code keeps transcripts, in a folder for
// each folder that it was started in.
func claudeProjects(env proc.Env) string {
	return filepath.Join(cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), filepath.Join(env.Get("HOME"), ".claude")), "projects")
}

// LatestClaudeUsage returns the model calls of the latest Claude Code session
// that was started in dir.
func LatestClaudeUsage(dir string, env proc.Env) ([]Call, error) {
	folder := filepath.Join(claudeProjects(env), regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(dir, "-"))
	entries, _ := os.ReadDir(folder) // without it there has been no session
	var latest string
	var written time.Time
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".jsonl" && info.ModTime().After(written) {
			latest, written = filepath.Join(folder, entry.Name()), info.ModTime()
		}
	}
	if latest == "" {
		return nil, fault.New(fault.NotFound, "Claude Code has no session in %s", dir).Hint("see what agents have spent with: overstory costs")
	}
	calls, _, err := claude{}.Usage(Session{Transcript: latest}, "")
	return calls, err
}
