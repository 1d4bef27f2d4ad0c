package deps

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// result is what one run of set-up has made.
type result struct {
	Inputs      []string // the tracked files that it read
	Fingerprint string
	Made        []string // the topmost untracked paths
	Overlays    []string // those of Made that are too large to copy
	// Private says that it is of no use to another worktree, so each runs its own.
	Private bool
	At      time.Time

	dir string
}

// shelfLife bounds how long a result is given out. It also depends on what no file of the
// project's shows: the toolchain, and the registry where there is no lock file.
const shelfLife = 24 * time.Hour

const resultFile = "result.json"

func (r result) layers() sandbox.Layers { return sandbox.Layers{Dir: r.dir, Folders: r.Overlays} }

func (r result) path(rel string) string { return filepath.Join(r.layers().Tree(), rel) }

// save comes last, so a result that was cut short is never found.
func (r result) save() error {
	r.At = time.Now()
	data, _ := json.Marshal(r) // strings always marshal
	return safefile.Write(filepath.Join(r.dir, resultFile), data, 0o600)
}

// shelf is the folder of the results for one state of the lock files.
type shelf string

func shelfOf(project layout.Layout, key string) shelf {
	return shelf(filepath.Join(string(project.Trees()), "setups", key))
}

func shelves(project layout.Layout) (all []shelf) {
	entries, _ := os.ReadDir(string(shelfOf(project, ""))) // there may be none
	for _, entry := range entries {
		if entry.IsDir() {
			all = append(all, shelfOf(project, entry.Name()))
		}
	}
	return all
}

// lock is held by whoever makes, takes or removes one of its results.
func (s shelf) lock() string { return string(s) + ".lock" }

// results returns all its folders. One that was cut short has no time.
func (s shelf) results() (all []result) {
	entries, _ := os.ReadDir(string(s)) // what cannot be read is made again
	for _, entry := range entries {
		r := result{dir: filepath.Join(string(s), entry.Name())}
		data, _ := os.ReadFile(filepath.Join(r.dir, resultFile))
		_ = json.Unmarshal(data, &r)
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b result) int { return b.At.Compare(a.At) })
	return all
}

func (s shelf) find(fingerprint func(result) string) (result, bool) {
	for _, r := range s.results() {
		if time.Since(r.At) < shelfLife && r.Fingerprint == fingerprint(r) {
			return r, true
		}
	}
	return result{}, false
}

// prune removes the results that no worktree shows, but for the one in fresh, whose
// shelf we have locked, and the latest other. A task that changes the lock files is then no
// reason to install the target's again.
func prune(project layout.Layout, fresh string) {
	own := shelf(filepath.Dir(fresh))
	var all []result
	for _, s := range shelves(project) { // after any failure here, the next set-up tries again
		if s != own {
			lock, _ := safefile.TryAcquire(s.lock())
			if lock == nil {
				continue
			}
			defer lock.Release()
		}
		all = append(all, s.results()...)
	}
	inUse := append(sandbox.LayersInUse(project), fresh)
	all = slices.DeleteFunc(all, func(r result) bool { return slices.Contains(inUse, r.dir) })
	slices.SortFunc(all, func(a, b result) int { return b.At.Compare(a.At) })
	for i, r := range all {
		if i > 0 || time.Since(r.At) > shelfLife {
			_ = discard(r.dir)
		}
	}
}

// discard removes a result. Its record goes first, so that half of it is never given out.
func discard(dir string) error {
	if err := os.RemoveAll(filepath.Join(dir, resultFile)); err != nil {
		return err
	}
	return safefile.RemoveAll(dir)
}

// Stored is the folder of a result of set-up.
type Stored struct {
	Dir   string
	InUse bool // a worktree shows it, or is being set up from its shelf
}

// Results returns the results of set-up that a project keeps.
func Results(project layout.Layout) (all []Stored) {
	shown := sandbox.LayersInUse(project)
	for _, s := range shelves(project) {
		for _, r := range s.results() {
			all = append(all, Stored{r.dir, slices.Contains(shown, r.dir) || safefile.Held(s.lock())})
		}
	}
	return all
}

// Remove removes one of Results, or reports false if it is in use.
func Remove(project layout.Layout, dir string) (removed bool, err error) {
	lock, err := safefile.TryAcquire(shelf(filepath.Dir(dir)).lock())
	if lock == nil {
		return false, err
	}
	defer lock.Release()
	if slices.Contains(sandbox.LayersInUse(project), dir) {
		return false, nil
	}
	return true, discard(dir)
}
