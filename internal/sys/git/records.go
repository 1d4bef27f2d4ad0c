package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Record is the git folder of a linked worktree, which outlives the worktree's
// own folder.
type Record string

// Records returns the record of each linked worktree, by where git last saw it.
func (c Checkout) Records() map[string]Record {
	records := map[string]Record{}
	entries, _ := os.ReadDir(filepath.Join(c.CommonDir, "worktrees")) // there may be none
	for _, entry := range entries {
		dir := filepath.Join(c.CommonDir, "worktrees", entry.Name())
		if link, ok := readPointer(filepath.Join(dir, "gitdir"), ""); ok {
			records[filepath.Dir(link)] = Record(dir)
		}
	}
	return records
}

// Link ties the record and the folder dir to each other. git worktree repair
// will not do: in a copy of a repository, it rewires the original.
func (r Record) Link(dir string) error {
	link := filepath.Join(dir, ".git")
	err := safefile.Write(filepath.Join(string(r), "gitdir"), []byte(link+"\n"), 0o644)
	if _, missing := os.Stat(dir); missing != nil {
		return err
	}
	return errors.Join(err, safefile.Write(link, []byte("gitdir: "+string(r)+"\n"), 0o644))
}

// LastHead returns the commit that the worktree was last on, or "". It is in the
// reflog even when the branch has been deleted.
func (r Record) LastHead() string {
	if r == "" {
		return ""
	}
	log, _ := os.ReadFile(filepath.Join(string(r), "logs", "HEAD")) // reflogs may be off
	moves := strings.Fields(proc.LastLines(string(log), 1))
	if len(moves) < 2 {
		return ""
	}
	if strings.Trim(moves[1], "0") == "" { // the deletion itself
		return moves[0]
	}
	return moves[1]
}

// Locks returns the files by which a git process holds an index, a ref or the
// configuration, and which stay if it is killed.
func (c Checkout) Locks() (locks []string) {
	common := os.DirFS(c.CommonDir)
	for _, pattern := range []string{"*.lock", "reftable/*.lock", "worktrees/*/*.lock", "worktrees/*/reftable/*.lock"} {
		matches, _ := fs.Glob(common, pattern) // the patterns are valid
		locks = append(locks, matches...)
	}
	_ = fs.WalkDir(common, "refs", func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") {
			locks = append(locks, path)
		}
		return nil
	})
	for i, lock := range locks {
		locks[i] = filepath.Join(c.CommonDir, lock)
	}
	return locks
}
