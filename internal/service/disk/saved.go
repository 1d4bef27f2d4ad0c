package disk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/sys/du"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// savedRefs returns the refs that keep work, without their sizes.
func (s *Service) savedRefs(ctx context.Context) ([]Item, error) {
	kept, err := s.Repo.KeptRefs(ctx)
	if err != nil || len(kept) == 0 {
		return nil, err
	}
	landed, err := s.Queue.LandedWork(ctx)
	if err != nil {
		return nil, err
	}
	var commits []string
	for _, k := range kept {
		commits = append(commits, k.Commit)
	}
	unlanded, err := s.Repo.Span(ctx, commits, append(landed, git.Branch(s.Config.Project.CanonicalBranch)))
	if err != nil {
		return nil, err
	}
	inUse, err := s.refsInUse(ctx)
	items := make([]Item, len(kept))
	for i, k := range kept {
		name := strings.TrimPrefix(k.Ref, git.OurRefs)
		items[i] = Item{
			Kind: Saved, Name: name, Commit: k.Commit, Subject: k.Subject, At: k.At,
			InUse:  slices.ContainsFunc(inUse, func(folder string) bool { return isUnder(folder, name) }),
			Landed: !slices.Contains(unlanded.Commits, k.Commit) && !isUnder("stash", name), // whose reflog has more
		}
	}
	return items, err
}

// refsInUse returns the folders of the refs that agents and the queue may still need.
func (s *Service) refsInUse(ctx context.Context) (folders []string, err error) {
	team, err := s.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return nil, err
	}
	for _, a := range team {
		folders = append(folders, "stash/"+a.Name)
		if a.Running() {
			folders = append(folders, "saved/"+a.Name, "saved/nodes/"+a.Name)
		}
	}
	open, err := s.Queue.List(ctx, merge.Filter{Open: true})
	for _, e := range open {
		folders = append(folders, fmt.Sprint("resolutions/", e.ID))
	}
	return folders, err
}

func isUnder(folder, name string) bool { return strings.HasPrefix(name+"/", folder+"/") }

func (s *Service) sizeOf(ctx context.Context, refs ...Item) (du.Size, error) {
	var commits []string
	for _, ref := range refs {
		commits = append(commits, ref.Commit)
	}
	size, err := s.Repo.SizeBeyondBranches(ctx, commits...)
	return du.Size(size), err
}

// Pruned is what became of the saved refs. It is valid even with an error.
type Pruned struct {
	Deleted  []Item `json:"deleted"`
	Unlanded int    `json:"unlanded"` // how many are left that hold work which has not landed
	// Unreferenced is what only the deleted refs had. It is freed when git prunes it.
	Unreferenced du.Size `json:"unreferencedBytes"`
}

// PruneLanded deletes the saved refs all of whose work has landed.
func (s *Service) PruneLanded(ctx context.Context, who access.Caller) (Pruned, error) {
	if err := who.May(access.Own, "delete saved work"); err != nil {
		return Pruned{}, err
	}
	refs, err := s.savedRefs(ctx)
	if err != nil {
		return Pruned{}, err
	}
	return s.prune(ctx, refs, func(ref Item) bool { return ref.Landed && !ref.InUse })
}

// Discard deletes the saved refs that have one of names, or are in a folder that has, whatever
// they hold. If a name is wrong or a ref is in use, it deletes none.
func (s *Service) Discard(ctx context.Context, who access.Caller, names []string) (Pruned, error) {
	if err := who.May(access.Own, "delete saved work"); err != nil {
		return Pruned{}, err
	}
	refs, err := s.savedRefs(ctx)
	if err != nil {
		return Pruned{}, err
	}
	named := map[string]bool{}
	for _, name := range names {
		folder, found := strings.TrimSuffix(strings.TrimPrefix(name, git.OurRefs), "/"), false
		for _, ref := range refs {
			if !isUnder(folder, ref.Name) {
				continue
			}
			if ref.InUse {
				return Pruned{}, fault.New(fault.Unavailable, "%s is in use, so nothing was deleted", ref.Name).
					Hint("let its task land first, or remove its agent with: overstory stop NAME --clean-worktree").About(ref.Name)
			}
			named[ref.Name], found = true, true
		}
		if !found {
			return Pruned{}, fault.New(fault.NotFound, "there is no saved work %q, so nothing was deleted", name).
				Hint("see what there is with: overstory disk").About(name)
		}
	}
	return s.prune(ctx, refs, func(ref Item) bool { return named[ref.Name] })
}

func (s *Service) prune(ctx context.Context, refs []Item, goes func(Item) bool) (Pruned, error) {
	pruned := Pruned{Deleted: []Item{}}
	var left []Item
	for _, ref := range refs {
		if !goes(ref) {
			left = append(left, ref)
			if !ref.Landed {
				pruned.Unlanded++
			}
		} else if err := s.Repo.DeleteRef(ctx, git.OurRefs+ref.Name, ref.Commit); err != nil {
			return pruned, err
		} else {
			pruned.Deleted = append(pruned.Deleted, ref)
		}
	}
	if len(pruned.Deleted) == 0 {
		return pruned, nil
	}
	before, err := s.sizeOf(ctx, refs...)
	if err != nil {
		return pruned, err
	}
	after, err := s.sizeOf(ctx, left...)
	pruned.Unreferenced = max(0, before-after)
	return pruned, err
}
