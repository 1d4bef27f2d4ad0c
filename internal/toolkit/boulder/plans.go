package boulder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// PlanName returns the name of the plan at path.
func PlanName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".md") }

// Plans returns the files in the folders where plans are kept, newest first.
func (s Store) Plans() []string {
	paths, written := []string{}, map[string]time.Time{}
	for _, folder := range []string{omo.Folder, ".sisyphus"} {
		dir := filepath.Join(s.Root, folder, "plans")
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if info, err := os.Stat(path); err == nil && !info.IsDir() && filepath.Ext(path) == ".md" {
				paths, written[path] = append(paths, path), info.ModTime()
			}
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return written[b].Compare(written[a]) })
	return paths
}

// PlanPath returns the file of a work's plan: the copy in the work's worktree,
// if there is one, since that is where its boxes get ticked.
func (s Store) PlanPath(w Work) string {
	path := s.abs(w.Plan)
	if rel, err := filepath.Rel(s.Root, path); err == nil && filepath.IsLocal(rel) && w.Worktree != "" {
		inTree := filepath.Join(s.abs(w.Worktree), rel)
		if _, err := os.Stat(inTree); err == nil {
			return inTree
		}
	}
	return path
}

func (s Store) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.Root, path)
}

// Progress is how far a work's plan has come.
type Progress struct {
	Path string `json:"path"`
	plan.Counts
	rows []plan.Task
}

// Progress reads a work's plan. One that is missing has no tasks.
func (s Store) Progress(w Work) (Progress, error) {
	path := s.PlanPath(w)
	p, err := plan.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return Progress{path, p.Counts(), p.Tasks}, err
}

// Task returns the row with that label or, for "", the first that remains.
// Only a row with a label has a key, and so can be recorded.
func (p Progress) Task(label string) (Task, bool) {
	for _, row := range p.rows {
		if label == "" && row.Mark == plan.Open || label != "" && strings.EqualFold(row.Label, label) {
			section := "todo:"
			if row.Final {
				section = "final-wave:"
			}
			return Task{Key: section + strings.ToLower(row.Label), Label: row.Label, Title: row.Title}, row.Label != ""
		}
	}
	return Task{}, false
}

// Report is a work and its progress, to show.
type Report struct {
	Work
	Progress Progress `json:"progress"`
}

// Report counts a plan that cannot be read as one without tasks.
func (s Store) Report(w Work) Report {
	progress, _ := s.Progress(w)
	return Report{w, progress}
}

func (r Report) String() string {
	line := fmt.Sprintf("%s  %s  %d/%d", r.ID, cmp.Or(r.Status, Active), r.Progress.Completed, r.Progress.Total)
	if r.Progress.Next != nil && r.Open() {
		line += "  next: " + *r.Progress.Next
	}
	return line
}
