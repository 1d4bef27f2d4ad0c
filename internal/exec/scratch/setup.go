package scratch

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
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/exec/fresh"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// preparation is what a scratch worktree remembers of Pool.Prepare.
type preparation struct {
	Commit string   // "" if it has not been prepared
	Key    string   // what Pool.PrepareKey said
	Inputs []string // the tracked files that it read
	Left   []string // what it left that git does not ignore
}

const preparationFile = "overstory-prepared"

// errUnprepared wraps a failure of Pool.Prepare.
var errUnprepared = errors.New("the worktree could not be set up")

func (t *Tree) untracked() fresh.Tree { return fresh.Tree{Bench: t.Bench, Caches: t.pool.Caches} }

// Ready is Checkout, for a worktree that must be able to build. It then holds the
// commit, what set-up makes of that, the caches, and nothing else.
func (t *Tree) Ready(ctx context.Context, commit string) error {
	if err := t.Checkout(ctx, commit); err != nil {
		return err
	}
	if t.pool.Prepare == nil {
		return t.untracked().Empty(ctx)
	}
	if !t.outdated(ctx, commit) {
		if intact, err := t.untracked().Restore(ctx); err != nil || intact {
			return err
		}
	}
	return t.setUp(ctx, commit)
}

// setUp runs Pool.Prepare on a checkout of commit, from nothing.
func (t *Tree) setUp(ctx context.Context, commit string) error {
	gitDir, err := t.GitDir()
	if err != nil {
		return err
	}
	// Forgotten first, so that a set-up that stops halfway is run again.
	record := filepath.Join(gitDir, preparationFile)
	t.at, t.prepared = "", preparation{}
	if err := os.RemoveAll(record); err != nil {
		return err
	}
	if err := t.untracked().Empty(ctx); err != nil {
		return err
	}
	done := preparation{Commit: commit, Key: t.pool.PrepareKey()}
	if done.Key == "" {
		err = t.callPrepare(ctx)
	} else {
		done.Inputs, err = t.untracked().Inputs(ctx, func() error { return t.callPrepare(ctx) })
	}
	if err != nil {
		return err
	}
	if done.Left, err = t.Untracked(ctx); err != nil {
		return err
	}
	t.Keep = done.Left
	if err := t.Checkout(ctx, commit); err != nil { // a set-up may rewrite tracked files
		return err
	}
	if err := t.untracked().Record(ctx); err != nil {
		return err
	}
	data, _ := json.Marshal(done) // strings always marshal
	t.prepared = done
	return safefile.Write(record, data, 0o644)
}

func (t *Tree) callPrepare(ctx context.Context) error {
	limited, cancel := proc.WithAwakeTimeout(ctx, t.pool.Timeout)
	defer cancel()
	err := t.pool.Prepare(limited, t.Dir)
	if err == nil || fault.CodeOf(err) == sandbox.CodeNoSandbox { // the machine's trouble, and not the work's
		return err
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", errUnprepared, err))
}

// outdated reports whether set-up might make something else of commit than it has made.
func (t *Tree) outdated(ctx context.Context, commit string) bool {
	last := t.prepared
	if last.Commit == "" || last.Key != t.pool.PrepareKey() {
		return true
	}
	if last.Commit == commit {
		return false
	}
	changed, err := t.pool.Repo.Changed(ctx, last.Commit, commit)
	if err != nil {
		return true
	}
	shared := scope.Scope(t.pool.SharedFiles)
	var alike []string
	sourceKinds := extensionsOf(shared.Outside(last.Inputs))
	for _, file := range changed {
		info, err := os.Lstat(filepath.Join(t.Dir, file))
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
	before, err := t.pool.Repo.Blobs(ctx, last.Commit, alike)
	return err != nil || slices.ContainsFunc(alike, func(file string) bool { return before[file].ID == "" })
}

func extensionsOf(files []string) map[string]bool {
	extensions := map[string]bool{}
	for _, file := range files {
		extensions[path.Ext(file)] = true
	}
	return extensions
}

// LeftBySetUp reports whether set-up has made a file, which git does not ignore.
func (t *Tree) LeftBySetUp(file string) bool {
	return slices.ContainsFunc(t.Keep, func(left string) bool {
		return strings.HasPrefix(file+"/", strings.TrimSuffix(left, "/")+"/")
	})
}
