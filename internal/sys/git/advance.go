package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// operations are the things that a person can be in the middle of, by the file
// that each leaves in a checkout's git folder.
var operations = []struct {
	file, name string
	isRef      bool // so that in a reftable it is no file
}{
	{"rebase-merge", "rebase", false},
	{"rebase-apply", "rebase", false},
	{"MERGE_HEAD", "merge", false},
	{"CHERRY_PICK_HEAD", "cherry-pick", true},
	{"REVERT_HEAD", "revert", true},
	{"sequencer", "cherry-pick", false},
	{"BISECT_START", "bisect", false},
}

func operationFiles() []string {
	var files []string
	for _, op := range operations {
		files = append(files, op.file)
	}
	return files
}

// Holder is a checkout that has a branch checked out.
type Holder struct {
	Repo
	GitDir    string
	Operation string // what it is in the middle of, such as "rebase", or ""
}

// Holders returns the checkouts of a branch. One that is rebasing or bisecting
// the branch counts, though its HEAD is detached.
func (r Repo) Holders(ctx context.Context, branch string) ([]Holder, error) {
	trees, err := r.Worktrees(ctx)
	// The listing fails on a worktree that is being added at that moment.
	for pause := 5 * time.Millisecond; failedWith(err, "/commondir") && pause < time.Second; pause *= 2 {
		time.Sleep(pause)
		trees, err = r.Worktrees(ctx)
	}
	var holders []Holder
	for _, tree := range trees {
		dir := tree.Path
		if own, err := Find(r.Dir); err == nil && dir == own.GitDir {
			dir = own.Top // git lists a submodule's checkout by its git folder
		}
		found, err := Find(dir)
		if _, gone := os.Stat(filepath.Join(dir, ".git")); err != nil || gone != nil {
			continue // there are no files to keep in step
		}
		if tree.Branch == branch || returnsTo(found.GitDir, branch) {
			holders = append(holders, Holder{Repo{dir}, found.GitDir, Repo{dir}.Operation(ctx)})
		}
	}
	return holders, err
}

// Operation returns what the checkout is in the middle of, such as "rebase", or "".
func (r Repo) Operation(ctx context.Context) string {
	here, err := Find(r.Dir)
	if err != nil {
		return ""
	}
	for _, op := range operations {
		_, err := os.Stat(filepath.Join(here.GitDir, op.file))
		if op.isRef && hasReftable(here.GitDir) {
			_, err = r.Resolve(ctx, op.file)
		}
		if err == nil {
			return op.name
		}
	}
	return ""
}

// returnsTo reports whether an unfinished rebase or bisect counts on branch
// staying where it is.
func returnsTo(gitDir, branch string) bool {
	for _, file := range []string{"rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START"} {
		data, _ := os.ReadFile(filepath.Join(gitDir, file)) // usually there is none
		if names := strings.Fields(string(data)); slices.Contains(names, branch) || slices.Contains(names, Branch(branch)) {
			return true
		}
	}
	return false
}

// Loose is all in a checkout that no commit holds: staged, edited, untracked
// and ignored paths. An ignored folder is one entry that ends in a slash.
type Loose struct {
	dir   string
	paths []string
}

// Loose looks at what the checkout holds besides its commit.
func (r Repo) Loose(ctx context.Context) (Loose, error) {
	entries, err := r.list(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all")
	for i, entry := range entries {
		entries[i] = entry[len("XY "):]
	}
	return Loose{r.Dir, entries}, err
}

// InTheWayOf returns the loose paths that changing files would overwrite.
func (l Loose) InTheWayOf(files []string) []string {
	changed, folders := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		changed[file] = true
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	var found []string
	for _, entry := range l.paths {
		name, isFolder := strings.CutSuffix(entry, "/")
		if isFolder && folders[name] {
			for _, file := range files {
				if _, err := os.Lstat(filepath.Join(l.dir, file)); err == nil && strings.HasPrefix(file, entry) {
					found = append(found, file)
				}
			}
			continue
		}
		hit := folders[name] // a file where a folder must go
		for ; name != "." && !hit; name = path.Dir(name) {
			hit = changed[name]
		}
		if hit {
			found = append(found, entry)
		}
	}
	return found
}

// Vetoed reports whether err is that of a move which the repository's
// reference-transaction hook turned down.
func Vetoed(err error) bool {
	return failedWith(err, "aborted by hook", "aborted by the reference-transaction hook")
}

// unowned keeps a move from counting among the processes of the agent that asked
// for it, or to stop that agent would cut the move in half.
const unowned = "OVERSTORY_MARK="

// FastForward moves branch, which is checked out here, and its files to commit,
// or refuses and changes nothing. Killing us does not interrupt it: mark, a
// NAME=value entry for its environment, lets our successor wait for it.
func (r Repo) FastForward(ctx context.Context, branch, commit, mark string) error {
	if current, err := r.CurrentBranch(ctx); err != nil || current != branch {
		return cmp.Or(err, fmt.Errorf("%s is no longer on %s", r.Dir, branch))
	}
	forward := call{
		// merge.verifySignatures is for others' commits. This one was made here, as by git commit.
		args: []string{"merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", commit},
		env:  []string{mark, unowned, "GIT_REFLOG_ACTION=overstory"},
	}
	here, err := Find(r.Dir)
	if err != nil {
		return err
	}
	s := intent{Dir: here.relToCommonDir(here.Top), To: commit, Locks: []string{Branch(branch) + ".lock", tableLock}}
	for _, lock := range []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock", tableLock} {
		s.Locks = append(s.Locks, here.relToCommonDir(filepath.Join(here.GitDir, lock)))
	}
	if s.From, err = r.Resolve(ctx, "HEAD"); err != nil {
		return err
	}
	for range 4 {
		err = r.runJournaled(ctx, s, forward)
		if !Killed(err) {
			break
		}
	}
	return err
}

// SwapBranch is FastForward for a branch that is checked out nowhere. It fails
// unless the branch is at old.
func (r Repo) SwapBranch(ctx context.Context, branch, old, commit, mark string) error {
	ref := Branch(branch)
	return r.updateRef(ctx, ref, call{args: []string{"update-ref", "-m", "overstory: land", ref, commit, old}, env: []string{mark, unowned}})
}
