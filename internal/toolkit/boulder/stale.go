package boulder

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// StaleAfter returns how long a work may show no activity.
func StaleAfter(env proc.Env) time.Duration {
	ms, err := strconv.ParseFloat(strings.TrimSpace(env.Get("OMO_BOULDER_STALE_WORK_THRESHOLD_MS")), 64)
	if err == nil && ms > 0 && ms < 1e12 {
		return time.Duration(ms * float64(time.Millisecond))
	}
	return 6 * time.Hour
}

// Transcripts says where the sessions' transcripts are.
type Transcripts struct {
	Of  func(session string) string // a session's file, or "" if it is not known
	Dir string                      // where to search for the others
}

// PauseStale pauses the active works whose sessions seem to have died: neither
// the work nor a transcript of theirs has changed for the time after. It writes
// only if there is one, and it never fails, because nothing that a caller does
// next depends on it.
func (s Store) PauseStale(ctx context.Context, after time.Duration, transcripts Transcripts) {
	limit := s.now().Time().Add(-after)
	stale := func(w Work) bool {
		return w.Status == Active && !w.UpdatedAt.Time().After(limit) && !w.StartedAt.Time().After(limit) &&
			!s.activeSince(w, limit, transcripts)
	}
	if !slices.ContainsFunc(s.Read().Works(), stale) {
		return
	}
	_ = s.update(ctx, func(state *State) error {
		for _, w := range state.works {
			if stale(*w) {
				w.Status, w.StaleSince = Paused, s.now()
			}
		}
		return nil
	})
}

// activeSince looks at the known files, then in Dir and in those of its folders
// that are named after the work's own checkout: an agent's home holds thousands
// of others.
func (s Store) activeSince(w Work, since time.Time, transcripts Transcripts) bool {
	for _, session := range w.Sessions {
		if info, err := os.Stat(transcripts.Of(session)); err == nil && info.ModTime().After(since) {
			return true
		}
	}
	entries, _ := os.ReadDir(transcripts.Dir)
	for _, entry := range entries {
		if name := normalizePath(entry.Name()); entry.IsDir() && name != "" && (name == normalizePath(s.Root) || name == normalizePath(w.Worktree)) {
			inner, _ := os.ReadDir(filepath.Join(transcripts.Dir, entry.Name()))
			entries = append(entries, inner...)
		}
	}
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if !slices.ContainsFunc(w.Sessions, func(session string) bool { return isTranscript(entry.Name(), session) }) {
			return false
		}
		info, err := entry.Info()
		return err == nil && info.ModTime().After(since)
	})
}

func isTranscript(file, session string) bool {
	_, id, _ := strings.Cut(session, ":")
	return strings.HasSuffix("_"+file, "_"+id+".jsonl")
}

// normalizePath returns what every CLI's encoding of a path has in common.
func normalizePath(path string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToLower(r)
		}
		return -1
	}, path)
}
