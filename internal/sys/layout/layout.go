// Package layout says where a project keeps each of its files.
package layout

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/git"
)

// Folder is the project's folder in its checkout.
const Folder = ".overstory"

// OverlayPath is where an agent finds its assignment in its worktree.
const OverlayPath = ".claude/CLAUDE.md"

// Layout is the places of one project.
type Layout struct {
	// Root is the checkout that holds Folder.
	Root string
	// State holds the databases and locks. It lies in git's own folder, where
	// git clean cannot take it.
	State string
	// Checkout is the person's checkout that the project was found from. It is
	// Root unless they stand in another worktree of their own.
	Checkout string
}

// pointerFile, in the git folder of a worktree that we made, holds the way
// from that worktree to its project's root.
const pointerFile = "overstory-project"

// Find returns the layout of the project that dir belongs to, which need not
// have been initialised.
//
// A worktree that we made belongs to the project that made it. A person's own
// linked worktree belongs to the main checkout's project if there is one, and
// is otherwise a project of its own.
func Find(dir string) (Layout, error) {
	here, err := git.Find(dir)
	if err != nil {
		return Layout{}, err
	}
	if relRoot, err := os.ReadFile(filepath.Join(here.GitDir, pointerFile)); err == nil {
		home, err := git.Find(filepath.Join(here.Top, string(relRoot)))
		return of(home), err
	}
	own := of(here)
	if exists(own.State) || here.GitDir == filepath.Join(here.Top, ".git") {
		return own, nil
	}
	if outer, err := git.Find(filepath.Dir(here.Top)); err == nil && isSubmoduleOfOurs(here, outer) {
		return Find(outer.Top)
	}
	if main, err := git.Find(filepath.Dir(here.CommonDir)); err == nil && main.GitDir == here.CommonDir && of(main).Initialised() {
		shared := of(main)
		shared.Checkout = here.Top
		return shared, nil
	}
	return own, nil
}

func isSubmoduleOfOurs(inner, outer git.Checkout) bool {
	return Adopted(outer.GitDir) && strings.HasPrefix(inner.GitDir, outer.GitDir+string(filepath.Separator))
}

// Adopted reports whether gitDir is that of a worktree which a project made.
func Adopted(gitDir string) bool { return exists(filepath.Join(gitDir, pointerFile)) }

func of(c git.Checkout) Layout {
	return Layout{Root: c.Top, State: filepath.Join(c.GitDir, "overstory"), Checkout: c.Top}
}

// At returns the layout of the ordinary checkout at root, which need not exist yet.
func At(root string) Layout { return of(git.Checkout{Top: root, GitDir: filepath.Join(root, ".git")}) }

// Adopt marks the worktree at dir as one that this project made.
func (l Layout) Adopt(dir string) error {
	tree, err := git.Find(dir)
	if err != nil {
		return err
	}
	relRoot, err := filepath.Rel(tree.Top, l.Root)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(tree.GitDir, pointerFile), []byte(relRoot), 0o644)
}

// Initialised reports whether overstory has been set up here, in this clone or
// in the one that committed its configuration.
func (l Layout) Initialised() bool { return exists(l.State) || exists(l.Config()) }

// Path returns a path under Folder.
func (l Layout) Path(parts ...string) string {
	return filepath.Join(l.Root, Folder, filepath.Join(parts...))
}

// Abs returns a path that may have been given from Root.
func (l Layout) Abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.Root, path)
}

// Config returns the configuration file.
func (l Layout) Config() string { return l.Path("config.yaml") }

// Agent returns the folder with an agent's overlay, checkpoint and output.
func (l Layout) Agent(name string) string { return l.Path("agents", name) }

// Overlay returns the file with an agent's assignment.
func (l Layout) Overlay(name string) string { return filepath.Join(l.Agent(name), "overlay.md") }

// Private returns the folder with what an agent's runtime needs, out of the
// agent's reach.
func (l Layout) Private(name string) string { return filepath.Join(l.State, "agents", name) }

// MailDB returns the database of messages.
func (l Layout) MailDB() string { return filepath.Join(l.State, "mail.db") }

// BoardDB returns the database of everything but messages.
func (l Layout) BoardDB() string { return filepath.Join(l.State, "board.db") }

// Lock returns the file behind a named lock.
func (l Layout) Lock(name string) string { return filepath.Join(l.State, "locks", name) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// PlanDraft returns where a planner's plan is kept once it is handed in.
func (l Layout) PlanDraft(planner string) string { return filepath.Join(l.Agent(planner), "plan.md") }

// LoopLock returns the lock that the project's one loop holds.
func (l Layout) LoopLock() string { return l.Lock("loop") }

// MergeMark returns the environment entry by which the processes of one job of the
// merge queue can be found after we are gone. A move of a target is named by the
// commit that it moves to.
func (l Layout) MergeMark(job string) string {
	return "OVERSTORY_MERGE=" + l.ID() + "/" + job
}

// GateLogs returns the folder with the output of gates.
func (l Layout) GateLogs() string { return l.Path("logs", "gate") }

// Archives returns the folder with what each reset has put away.
func (l Layout) Archives() string { return filepath.Join(l.State, "cleaned") }
