package merge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/exec/fresh"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// preparation is what a scratch worktree remembers of Options.Prepare.
type preparation struct {
	Commit string   // "" if it has not been prepared
	Key    string   // what Options.PrepareKey said
	Inputs []string // the tracked files that it read
	Left   []string // what it left that git does not ignore
}

const preparationFile = "overstory-prepared"

// errUnprepared wraps a failure of Options.Prepare.
var errUnprepared = errors.New("the worktree could not be set up")

func (q *Queue) prepareKey() string {
	if q.opts.PrepareKey == nil {
		return ""
	}
	return q.opts.PrepareKey()
}

func (s *scratch) untracked() fresh.Tree { return fresh.Tree{Bench: s.Bench, Caches: s.q.opts.Caches} }

// ready is checkout, for a worktree that must be able to build. It then holds the
// commit, what set-up makes of that, the caches, and nothing else.
func (s *scratch) ready(ctx context.Context, commit string) error {
	if err := s.checkout(ctx, commit); err != nil {
		return err
	}
	if s.q.opts.Prepare == nil {
		return s.untracked().Empty(ctx)
	}
	if !s.outdated(ctx, commit) {
		if intact, err := s.untracked().Restore(ctx); err != nil || intact {
			return err
		}
	}
	return s.setUp(ctx, commit)
}

// setUp runs Options.Prepare on a checkout of commit, from nothing.
func (s *scratch) setUp(ctx context.Context, commit string) error {
	gitDir, err := s.GitDir()
	if err != nil {
		return err
	}
	// Forgotten first, so that a set-up that stops halfway is run again.
	record := filepath.Join(gitDir, preparationFile)
	s.at, s.prepared = "", preparation{}
	if err := os.RemoveAll(record); err != nil {
		return err
	}
	if err := s.untracked().Empty(ctx); err != nil {
		return err
	}
	done := preparation{Commit: commit, Key: s.q.prepareKey()}
	if done.Key == "" {
		err = s.callPrepare(ctx)
	} else {
		done.Inputs, err = s.untracked().Inputs(ctx, func() error { return s.callPrepare(ctx) })
	}
	if err != nil {
		return err
	}
	if done.Left, err = s.Untracked(ctx); err != nil {
		return err
	}
	s.Keep = done.Left
	if err := s.checkout(ctx, commit); err != nil { // a set-up may rewrite tracked files
		return err
	}
	if err := s.untracked().Record(ctx); err != nil {
		return err
	}
	data, _ := json.Marshal(done) // strings always marshal
	s.prepared = done
	return safefile.Write(record, data, 0o644)
}

func (s *scratch) callPrepare(ctx context.Context) error {
	limited, cancel := proc.WithAwakeTimeout(ctx, s.q.opts.GateTimeout)
	defer cancel()
	if err := s.q.opts.Prepare(limited, s.Dir); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", errUnprepared, err))
	}
	return nil
}

// outdated reports whether set-up might make something else of commit than it has made.
func (s *scratch) outdated(ctx context.Context, commit string) bool {
	last := s.prepared
	if last.Commit == "" || last.Key != s.q.prepareKey() {
		return true
	}
	if last.Commit == commit {
		return false
	}
	changed, err := s.q.repo.Changed(ctx, last.Commit, commit)
	if err != nil {
		return true
	}
	shared := scope.Scope(s.q.opts.SharedFiles)
	var alike []string
	sourceKinds := extensionsOf(shared.Outside(last.Inputs))
	for _, file := range changed {
		info, err := os.Lstat(filepath.Join(s.Dir, file))
		isSubmodule := err == nil && info.IsDir()
		if isSubmodule || shared.Covers(file) || slices.Contains(last.Inputs, file) {
			return true
		}
		if sourceKinds[path.Ext(file)] {
			alike = append(alike, file)
		}
	}
	if len(alike) == 0 {
		return false
	}
	// Set-up could not read a file that is new, but may well read it now.
	before, err := s.q.repo.Blobs(ctx, last.Commit, alike)
	return err != nil || slices.ContainsFunc(alike, func(file string) bool { return before[file].ID == "" })
}

func extensionsOf(files []string) map[string]bool {
	extensions := map[string]bool{}
	for _, file := range files {
		extensions[path.Ext(file)] = true
	}
	return extensions
}
