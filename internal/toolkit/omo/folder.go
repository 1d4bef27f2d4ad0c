package omo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Folder holds the configuration, plans and boulder state of a home or a project.
const Folder = ".omo"

// Root returns the folder whose Folder a session in dir keeps its work in: the
// top of its checkout or, outside a repository, dir itself.
func Root(dir string) string {
	if checkout, err := git.Find(dir); err == nil {
		return checkout.Top
	}
	return safefile.Resolve(dir)
}

// Reserved reports whether key is one that would reach into the prototype of
// an object in the JavaScript programs that share these files.
func Reserved(key string) bool {
	return key == "__proto__" || key == "prototype" || key == "constructor"
}

// MakeFolder makes Folder in root, and keeps what we put there out of git. A
// folder that the person made first keeps showing their own files.
func MakeFolder(root string) error {
	dir := filepath.Join(root, Folder)
	ignore := filepath.Join(dir, ".gitignore")
	if err := os.Mkdir(dir, 0o755); err == nil {
		return safefile.Write(ignore, []byte("*\n!/rules/\n!/rules/**\n"), 0o644)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := os.OpenFile(ignore, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = file.WriteString("/.*\n/boulder.json*\n/ulw-loop/\n/*.before-*\n")
	return errors.Join(err, file.Close())
}
