// Package legacy reads the .overstory folder of the TypeScript overstory, 0.6.1
// and 0.11.
//
// It reads a backup, never the files themselves, and removes only those that
// git does not track and that the caller has taken over.
package legacy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// stores are the files that mean nothing once they are imported. Mail is last,
// since its place is what tells that there is anything to import.
const stores = "sessions.db sessions.json merge-queue.db events.db metrics.db mail.db"

// HasStores reports whether the folder dir holds one of the tool's databases.
func HasStores(dir string) bool {
	return slices.ContainsFunc(strings.Fields(stores), func(name string) bool { return isFile(filepath.Join(dir, name)) })
}

// HasGroups reports whether it holds the tool's groups. Git tracks those, so a
// fresh clone has them without any database.
func HasGroups(dir string) bool { return isFile(filepath.Join(dir, "groups.json")) }

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// Backup copies the folder dir to the folder backup, but for its worktrees, logs
// and specs, which nothing converts. The backup appears whole or not at all, and
// one that is there already is left alone.
func Backup(dir, backup string) error {
	if _, err := os.Stat(backup); err == nil {
		return nil
	}
	partial := backup + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := safefile.Write(filepath.Join(partial, ".gitignore"), []byte("*\n"), 0o644); err != nil {
		return err
	}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(name, "/")
		switch {
		case entry != nil && entry.IsDir() && !slices.Contains([]string{".", "agents", "agent-defs", "pending-nudges"}, top):
			return fs.SkipDir
		case err != nil || !entry.Type().IsRegular() || name == ".gitignore" || strings.HasSuffix(name, "-shm"):
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		return safefile.Write(filepath.Join(partial, name), data, 0o600)
	})
	if err != nil {
		return err
	}
	return os.Rename(partial, backup)
}

// RemoveStores removes the tool's databases from the folder dir.
func RemoveStores(dir string) error {
	for name := range strings.FieldsSeq(stores) {
		for _, suffix := range []string{"-wal", "-shm", ""} {
			if path := filepath.Join(dir, name+suffix); isFile(path) {
				if err := os.Remove(path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
