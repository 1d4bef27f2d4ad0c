package layout

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// ignored keeps everything in the project's folder out of git, this list too, but
// for what a team shares.
const ignored = "*\n!/config.yaml\n!/agent-defs/\n!/agent-defs/**\n"

// Scratch is the folder, in an agent's worktree, where it may write what it likes. Git
// does not see it, and it goes with the worktree.
const Scratch = Folder + "/scratch"

// MakeScratch makes the scratch folder of the worktree at dir.
func MakeScratch(dir string) error {
	return safefile.Write(filepath.Join(dir, Scratch, ".gitignore"), []byte("*\n"), 0o644)
}

// Furnish makes what is missing of the project's folder, as after git clean.
func (l Layout) Furnish() error {
	var errs []error
	missing := func(name string) bool { return !safefile.Exists(l.Path(name)) }
	if missing(".gitignore") {
		errs = append(errs, safefile.Write(l.Path(".gitignore"), []byte(ignored), 0o644), l.restoreLinks())
	}
	for _, folder := range []string{"agents", "specs"} {
		if missing(folder) {
			errs = append(errs, os.MkdirAll(l.Path(folder), 0o755))
		}
	}
	for _, database := range []string{l.MailDB(), l.BoardDB()} {
		if name := filepath.Base(database); missing(name) {
			way, _ := filepath.Rel(l.Path(), database) // both are absolute
			if err := os.Symlink(way, l.Path(name)); !errors.Is(err, os.ErrExist) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}
