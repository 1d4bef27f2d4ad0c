package layout

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Links is the folder, from the project's root, with links to worktrees. Earlier
// versions kept the worktrees themselves there.
const Links = Folder + "/worktrees"

// linkedFile, in the git folder of a worktree, says that it is to have a link.
const linkedFile = "overstory-linked"

// LinkTree gives the worktree at dir a link in Links, unless something is in the way.
func (l Layout) LinkTree(dir string) error {
	link := filepath.Join(l.Abs(Links), filepath.Base(dir))
	if safefile.Resolve(link) == dir {
		return nil
	}
	tree, err := git.Find(dir)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(tree.GitDir, linkedFile), nil, 0o644); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
		return err
	}
	if err := l.UnlinkTree(filepath.Base(dir)); err != nil {
		return err
	}
	if err := os.Symlink(dir, link); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

// UnlinkTree removes the link to the named worktree, if there is one.
func (l Layout) UnlinkTree(name string) error {
	link := filepath.Join(l.Abs(Links), name)
	if target, _ := os.Readlink(link); target == "" {
		return nil
	}
	return os.RemoveAll(link)
}

// restoreLinks makes the links that worktrees had.
func (l Layout) restoreLinks() error {
	home, err := git.Find(l.Root)
	if err != nil {
		return err
	}
	for dir, record := range home.Records() {
		if tree, _ := git.Find(dir); tree.GitDir != string(record) || !exists(filepath.Join(tree.GitDir, linkedFile)) {
			continue
		}
		if err := l.LinkTree(dir); err != nil {
			return err
		}
	}
	return nil
}
