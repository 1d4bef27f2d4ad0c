// Package deps runs a project's set-up once for each state of its lock files, and gives
// every worktree in that state a copy-on-write view of the result.
//
// In the sandbox the view is an overlay. Without it, it is a copy whose files share their
// blocks, on a disk that can make one.
package deps

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/exec/fresh"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Tree is a worktree that is to be set up.
type Tree struct {
	Project layout.Layout
	Dir     string
	Command string
	// Copied is the paths of the project's checkout that the worktree has been given.
	Copied []string
	// Scratch says that it is one of the merge queue's. That finds out by access times which
	// files set-up reads, and keeps caches from one use to the next.
	Scratch bool
}

// setUp is one call of SetUp.
type setUp struct {
	Tree
	layered   bool // the view is an overlay
	manifests scope.Scope
	caches    scope.Scope // what a scratch worktree keeps of earlier gates

	files, submodules []string // what git tracks
}

// SetUp has the worktree hold what run makes of it, and calls run only if no earlier result
// will do. It returns the folders that are now overlays, and so look empty from outside.
func (t Tree) SetUp(ctx context.Context, run func() error) (overlays []string, err error) {
	s, err := t.plan(ctx)
	if err != nil {
		return nil, err
	}
	if s == nil {
		return nil, run()
	}
	shelf := shelfOf(t.Project, s.key(ctx))
	if err := os.MkdirAll(string(shelf), 0o700); err != nil {
		return nil, err
	}
	lock, err := safefile.Acquire(ctx, shelf.lock())
	if err != nil {
		return nil, err
	}
	defer lock.Release()

	r, found := shelf.find(s.fingerprint)
	switch {
	case found && r.Private, !found && s.holdsCaches(ctx):
		lock.Release()
		return nil, run()
	case !found:
		if r, err = s.produce(ctx, shelf, run); err != nil || r.Private {
			return nil, err
		}
		defer prune(t.Project, r.dir)
		if !s.layered {
			return nil, nil // it has what it made
		}
	}
	return s.apply(ctx, r)
}

// plan returns how to share the worktree's set-up, or nil if that is not to be done.
func (t Tree) plan(ctx context.Context) (*setUp, error) {
	box, err := sandbox.Of(t.Dir)
	if err != nil {
		return nil, err
	}
	s := &setUp{Tree: t, layered: box != nil && !box.Wrapped()}
	if !s.layered && !hasReflinks(t.Dir) || !sameDisk(t.Dir, string(t.Project.Trees())) {
		return nil, nil
	}
	settings, _ := config.Of(t.Project) // the last valid one will do
	if box != nil {                     // a node has no other
		settings.Sandbox = box.Settings
	}
	// Outside the sandbox a command may do more than we can see, such as make a database.
	if !settings.Sandbox.ShareSetup || !s.layered && t.Command != config.DetectSetup(t.Project.Root) {
		return nil, nil
	}
	s.manifests, s.caches = settings.Merge.SharedFiles, settings.Merge.Caches
	s.files, s.submodules, err = s.bench().Tracked(ctx)
	return s, err
}

func (t Tree) bench() git.Bench {
	return git.Bench{Repo: git.Repo{Dir: t.Dir}, Mark: "OVERSTORY_SETUP=1"}
}

// Forget takes away the view that the worktree at dir has had.
func Forget(project layout.Layout, dir string) error {
	state := sandbox.StateOf(project, dir)
	for _, rel := range state.Layers().Folders {
		if err := safefile.RemoveAll(filepath.Join(dir, rel)); err != nil {
			return err
		}
	}
	return state.SetLayers(sandbox.Layers{})
}

// key names all that set-up is known to depend on before it has run.
func (s *setUp) key(ctx context.Context) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %t %q\n", s.Command, s.layered, s.hashes(s.manifests.Inside(s.files)))
	for _, rel := range s.Copied {
		fmt.Fprintln(sum, rel, stampOf(filepath.Join(s.Project.Root, rel)))
	}
	for _, rel := range s.submodules {
		head, _ := git.Repo{Dir: filepath.Join(s.Dir, rel)}.Resolve(ctx, "HEAD") // one that is empty has none
		fmt.Fprintln(sum, rel, head)
	}
	return fmt.Sprintf("%.10x", sum.Sum(nil))
}

// fingerprint is the same for two worktrees only if the set-up that gave r would make the
// same of both. It could not read a file that is new, but might if that is of a kind
// that it has read.
func (s *setUp) fingerprint(r result) string {
	kinds := map[string]bool{}
	for _, file := range s.manifests.Outside(r.Inputs) {
		kinds[path.Ext(file)] = true
	}
	alike := slices.DeleteFunc(slices.Clone(s.files), func(file string) bool {
		return !kinds[path.Ext(file)] && !slices.ContainsFunc(r.Made, func(made string) bool { return strings.HasPrefix(file+"/", made+"/") })
	})
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", s.hashes(r.Inputs), alike)))
}

// hashes has "" for a file that has gone. It reads the others as set-up would, so the merge queue sees the same.
func (s *setUp) hashes(files []string) []string {
	hashes := make([]string, len(files))
	for i, file := range files {
		content, _ := os.ReadFile(filepath.Join(s.Dir, file))
		info, err := os.Stat(filepath.Join(s.Dir, file))
		if err == nil {
			hashes[i] = fmt.Sprintf("%s %t %x", file, info.Mode()&0o100 != 0, sha256.Sum256(content))
		}
	}
	return hashes
}

// produce calls run, and puts what that has made on the shelf.
func (s *setUp) produce(ctx context.Context, shelf shelf, run func() error) (r result, err error) {
	tracked := s.stamps(slices.Concat(s.files, s.submodules))
	others, err := s.bench().Others(ctx)
	if err != nil {
		return r, err
	}
	before := s.stamps(others)
	if r.Inputs, err = (fresh.Tree{Bench: s.bench()}).Reads(ctx, run); err != nil {
		return r, err
	}
	if others, err = s.bench().Others(ctx); err != nil {
		return r, err
	}
	r.Made = s.changed(others, before)
	// An edit to a tracked file belongs to the worktree that has it.
	r.Private = len(s.changed(slices.Concat(s.files, s.submodules), tracked)) > 0 || s.leadsBack(r.Made)
	if r.Private {
		r.Inputs, r.Made = nil, nil
	}
	r.Fingerprint = s.fingerprint(r)
	if !s.Scratch { // the merge queue would take this for reading
		if err := s.bench().Refresh(ctx); err != nil {
			return r, err
		}
	}
	if r.dir, err = os.MkdirTemp(string(shelf), ""); err != nil {
		return r, err
	}
	if err := s.store(ctx, &r); err != nil {
		return r, err
	}
	return r, r.save()
}

func (s *setUp) stamps(paths []string) map[string]string {
	stamps := make(map[string]string, len(paths))
	for _, rel := range paths {
		stamps[rel] = stampOf(filepath.Join(s.Dir, rel))
	}
	return stamps
}

// changed returns those of paths that are not as before says.
func (s *setUp) changed(paths []string, before map[string]string) []string {
	return slices.DeleteFunc(paths, func(rel string) bool {
		was, existed := before[rel]
		return existed && was == stampOf(filepath.Join(s.Dir, rel))
	})
}

// store moves what set-up has made from the worktree into r.
func (s *setUp) store(ctx context.Context, r *result) error {
	for _, rel := range r.Made {
		from, to := filepath.Join(s.Dir, rel), r.path(rel)
		if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
			return err
		}
		if !s.layered {
			// Whether a disk shares blocks is only known by trying.
			if r.Private = r.Private || copyAll(ctx, from, to, true) != nil; ctx.Err() != nil {
				return ctx.Err()
			}
			continue
		}
		if isLarge(from) {
			r.Overlays = append(r.Overlays, rel)
		}
		if err := os.Rename(from, to); err != nil {
			return err
		}
	}
	if caches := sandbox.StateOf(s.Project, s.Dir).Caches(); s.layered && !r.Private && safefile.Exists(caches) {
		return os.Rename(caches, r.layers().Caches()) // as go mod download fills them
	}
	return nil
}

// apply gives the worktree r.
func (s *setUp) apply(ctx context.Context, r result) ([]string, error) {
	for _, rel := range r.Made {
		to := filepath.Join(s.Dir, rel)
		if err := errors.Join(safefile.RemoveAll(to), os.MkdirAll(filepath.Dir(to), 0o755)); err != nil {
			return nil, err
		}
		var err error
		if slices.Contains(r.Overlays, rel) {
			err = os.Mkdir(to, 0o755)
		} else {
			err = copyAll(ctx, r.path(rel), to, !s.layered)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot give the worktree the %s of an earlier set-up: %w", rel, err)
		}
	}
	if !s.layered {
		return nil, nil
	}
	return r.Overlays, sandbox.StateOf(s.Project, s.Dir).SetLayers(r.layers())
}
