// Package worktree makes, prepares and removes the git worktrees that agents
// work in.
//
// A worktree that cannot be made leaves nothing behind. What is put into one to
// make it usable never shows in git status and is never committed by git add.
// Commits and uncommitted edits are saved to a ref before anything that holds
// them is reset or removed. Any number of processes may use one project at once.
package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Options says where worktrees go and what a new one needs. The zero value
// works.
type Options struct {
	// BaseDir holds the worktrees. It is absolute or relative to the project's
	// root. Both "" and ".overstory/worktrees" stand for the project's own folder
	// in $XDG_STATE_HOME/overstory, or else in ~/.local/state/overstory.
	BaseDir string
	// Copy names untracked files, folders and globs, such as .env, to copy from
	// the project's checkout. One that matches nothing is skipped.
	Copy []string
	// Setup is a shell command to run in each new worktree.
	Setup string
	// SetupTimeout is how long Create and Restore may take to check a worktree out and
	// prepare it. Zero is no limit.
	SetupTimeout time.Duration
	// Env is the whole environment of Setup. Nil means this process's.
	Env []string
}

// Manager looks after the worktrees of one project.
type Manager struct {
	project layout.Layout
	repo    git.Repo
	base    string // "" is the project's folder of trees
	options Options
}

// Tree is a worktree.
type Tree struct {
	Name    string
	Path    string
	Branch  string // "" on a detached HEAD
	Head    string
	Missing bool // git knows it, but its folder is gone
}

// Open returns the manager of the project that dir lies in. It starts no
// process and changes nothing.
func Open(dir string, options Options) (*Manager, error) {
	project, err := layout.Find(dir)
	if err != nil {
		return nil, err
	}
	m := &Manager{project: project, repo: git.Repo{Dir: project.Root}, options: options}
	if options.BaseDir != "" && filepath.Clean(options.BaseDir) != layout.Links {
		m.base = safefile.Resolve(project.Abs(options.BaseDir))
	}
	return m, nil
}

// WithSetup returns a manager of the same worktrees with another Options.Setup.
func (m *Manager) WithSetup(command string) *Manager {
	other := *m
	other.options.Setup = command
	return &other
}

// Path returns where the named worktree is, or would be.
func (m *Manager) Path(name string) string {
	bases := m.bases()
	dir := filepath.Join(bases[0], name)
	if len(bases) == 1 || exists(dir) {
		return dir
	}
	old := filepath.Join(bases[1], name)
	if info, err := os.Lstat(old); err == nil && info.IsDir() {
		return old
	}
	if home, err := git.Find(m.project.Root); err == nil && home.Records()[old] != "" {
		return old
	}
	return dir
}

// bases returns the folder in which worktrees are made and, by default, the one in
// which earlier versions made them.
func (m *Manager) bases() []string {
	if m.base != "" {
		return []string{m.base}
	}
	return []string{m.project.Trees().Worktrees(), safefile.Resolve(m.project.Abs(layout.Links))}
}

// List returns the worktrees in the base folder.
func (m *Manager) List(ctx context.Context) ([]Tree, error) {
	all, err := m.repo.Worktrees(ctx)
	trees, bases := []Tree{}, m.bases()
	for _, tree := range all {
		if slices.Contains(bases, filepath.Dir(tree.Path)) && tree.Path != m.project.Root {
			trees = append(trees, Tree{filepath.Base(tree.Path), tree.Path, tree.Branch, tree.Head, tree.Missing})
		}
	}
	return trees, err
}

// checkName refuses a name that is not both one folder and one part of a ref.
func checkName(name string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || strings.ContainsRune("/\\~^:?*[{\x7f", r) }) ||
		strings.HasPrefix(name, ".") || strings.Contains(name, "..") || strings.HasSuffix(name, ".lock") {
		return fault.New(fault.Invalid, "%q cannot name a worktree", name).Hint("use letters, digits, - and _")
	}
	return nil
}

// checkout is a worktree whose folder is there.
type checkout struct {
	git.Repo
	git.Checkout
}

// checkoutAt refuses a folder that is not the top of a linked worktree: git
// would quietly work on the user's checkout around it.
func checkoutAt(dir string) (checkout, error) {
	found, err := git.Find(dir)
	if err != nil || found.Top != safefile.Resolve(dir) || found.GitDir == found.CommonDir {
		return checkout{}, fault.New(fault.NotFound, "there is no worktree at %s", dir).
			Hint("see which there are with: overstory worktree list")
	}
	return checkout{git.Repo{Dir: found.Top}, found}, nil
}

func (m *Manager) checkout(name string) (checkout, error) {
	if err := checkName(name); err != nil {
		return checkout{}, err
	}
	tree, err := checkoutAt(m.Path(name))
	if err != nil {
		return tree, err
	}
	// A copy of a project shares a base folder outside it with the original.
	if home, _ := git.Find(m.project.Root); !safefile.Same(home.CommonDir, tree.CommonDir) {
		return checkout{}, fault.New(fault.NotFound, "the worktree at %s is another repository's", tree.Top).
			Hint("give this one its own folder with: overstory config set worktrees.baseDir FOLDER")
	}
	return tree, nil
}

// branchFile, in a worktree's git folder, names the branch that it was made
// for, which HEAD does not while it is detached.
const branchFile = "overstory-branch"

// branch returns the branch that the worktree was made for.
func (c checkout) branch(ctx context.Context) (string, error) {
	if name, err := os.ReadFile(filepath.Join(c.GitDir, branchFile)); err == nil {
		return string(name), nil
	}
	return c.CurrentBranch(ctx)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
