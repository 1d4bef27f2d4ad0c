package doctor

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// abandonedTrees finds what moved and deleted projects have left in the state folder.
// Agents' worktrees are never removed: without their repository, nothing says which
// of their files were saved.
func (d *doctor) abandonedTrees(context.Context) error {
	homes := []string{layout.StateHome(d.env)}
	if d.Project != nil {
		homes = append(homes, filepath.Dir(string(d.place.Trees())))
	}
	for _, home := range slices.Compact(homes) {
		abandoned, err := layout.AbandonedTrees(home)
		if err != nil {
			return err
		}
		for _, trees := range abandoned {
			d.abandoned(trees)
		}
	}
	return nil
}

func (d *doctor) abandoned(trees layout.Trees) {
	owner, _ := trees.Owner()
	entries, err := os.ReadDir(trees.Worktrees())
	if err != nil && !os.IsNotExist(err) {
		d.fault(Warn, err)
		return
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	if len(names) > 0 {
		d.note(Warn, "the project in %s was moved or deleted, and has left the worktrees of %s", owner.Root, strings.Join(names, ", ")).
			advise("if it was moved, run overstory doctor --fix there; otherwise take what you need from %s, and delete that", trees)
		return
	}
	d.note(Warn, "the project in %s was moved or deleted, and has left %s, which holds no work", owner.Root, trees).
		mend("removed it", func(context.Context) error { return safefile.RemoveAll(string(trees)) })
}
