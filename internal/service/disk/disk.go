// Package disk shows what a project's worktrees, caches, logs and saved work take, and frees
// what is not needed. It removes nothing that is in use, and work that has not landed only
// when the person names it.
package disk

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/exec/deps"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/du"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
	"github.com/overstory-go/overstory/worktree"
)

// Service is the disk space of one project.
type Service struct {
	Layout layout.Layout
	Config config.Config
	Repo   git.Repo

	Agents  *agents.Registry
	Queue   *merge.Queue
	Trees   *worktree.Manager
	Slinger *sling.Slinger
}

// Kind is a kind of thing that takes space.
type Kind string

// The kinds, in the order in which they are listed.
const (
	Worktree     Kind = "worktree"     // an agent's
	Scratch      Kind = "scratch"      // a worktree of the queue's
	Dependencies Kind = "dependencies" // a result of set-up that worktrees share
	Sandbox      Kind = "sandbox"      // what commands in one worktree have added to the user's caches
	Logs         Kind = "logs"
	Records      Kind = "records" // the databases, and what a reset has archived
	Saved        Kind = "saved"   // a ref
)

// Item is one thing that takes space.
type Item struct {
	Kind  Kind    `json:"kind"`
	Name  string  `json:"name"`
	Size  du.Size `json:"bytes"`
	InUse bool    `json:"inUse"`
	Path  string  `json:"path,omitempty"`

	// Of a ref:
	Landed  bool      `json:"landed,omitempty"` // it holds nothing that has not
	Commit  string    `json:"commit,omitempty"`
	Subject string    `json:"subject,omitempty"`
	At      time.Time `json:"at,omitzero"`
}

// Usage is all that a project takes besides its checkout and its branches.
type Usage struct {
	Items []Item           `json:"items"`
	Kinds map[Kind]du.Size `json:"kinds"` // in which an object that several refs have counts once
	Total du.Size          `json:"bytes"`
}

// Usage measures the project.
func (s *Service) Usage(ctx context.Context) (Usage, error) {
	folders, err := s.folders(ctx)
	if err != nil {
		return Usage{}, err
	}
	refs, err := s.savedRefs(ctx)
	if err != nil {
		return Usage{}, err
	}
	for i := range refs {
		if refs[i].Size, err = s.sizeOf(ctx, refs[i]); err != nil {
			return Usage{}, err
		}
	}
	u := Usage{Items: append(folders, refs...), Kinds: map[Kind]du.Size{}}
	if u.Kinds[Saved], err = s.sizeOf(ctx, refs...); err != nil {
		return u, err
	}
	u.Total = u.Kinds[Saved]
	for _, item := range folders {
		u.Kinds[item.Kind] += item.Size
		u.Total += item.Size
	}
	return u, nil
}

// Scratches returns the queue's worktrees.
func (s *Service) Scratches() (items []Item) {
	for _, tree := range s.Queue.Scratches() {
		items = append(items, folder(Scratch, tree.Dir, tree.InUse))
	}
	return items
}

func folder(kind Kind, dir string, inUse bool) Item {
	return Item{Kind: kind, Name: filepath.Base(dir), Size: du.Of(dir), InUse: inUse, Path: dir}
}

// folders returns all the items that are not refs.
func (s *Service) folders(ctx context.Context) ([]Item, error) {
	trees, err := s.Trees.List(ctx)
	if err != nil {
		return nil, err
	}
	items := []Item{}
	for _, tree := range trees {
		items = append(items, folder(Worktree, tree.Path, s.Slinger.Alive(tree.Name)))
	}
	items = append(items, s.Scratches()...)
	for _, result := range deps.Results(s.Layout) {
		item := folder(Dependencies, result.Dir, result.InUse)
		item.Name = filepath.Base(filepath.Dir(result.Dir))
		items = append(items, item)
	}
	for _, state := range sandbox.States(s.Layout) {
		items = append(items, folder(Sandbox, string(state), state.InUse()))
	}
	for _, item := range []Item{
		{Kind: Logs, Name: "gates", Path: s.Layout.GateLogs(), Size: du.Of(s.gateLogs()...)},
		{Kind: Logs, Name: "agents", Path: s.Layout.Agent(""), Size: du.Of(s.outputs()...)},
		{Kind: Records, Name: "databases", Path: s.Layout.State, Size: du.Of(filesIn(s.Layout.State, "*.db*")...)},
		{Kind: Records, Name: "archives", Path: s.Layout.Archives(), Size: du.Of(s.Layout.Archives())},
	} {
		if item.Size > 0 {
			items = append(items, item)
		}
	}
	return items, nil
}

func (s *Service) gateLogs() []string { return filesIn(s.Layout.GateLogs(), "*.log") }

// outputs returns the files with what agents have printed.
func (s *Service) outputs() []string { return filesIn(s.Layout.Agent(""), "*/"+pane.OutputFile) }

// filesIn returns the files that match a pattern, in a folder whose own name is none.
func filesIn(dir, pattern string) []string {
	files, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
	for i, file := range files {
		files[i] = filepath.Join(dir, file)
	}
	return files
}
