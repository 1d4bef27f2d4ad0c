package merge

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// checkGitlinks refuses a link to a commit of another repository that a fresh clone could
// not check out.
func (q *Queue) checkGitlinks(ctx context.Context, c candidate, edits []git.Edit) error {
	links := slices.DeleteFunc(slices.Clone(edits), func(edit git.Edit) bool { return !edit.New.Gitlink() })
	if len(links) == 0 {
		return nil
	}
	urls, err := q.repo.SubmoduleURLs(ctx, c.Head)
	if err != nil {
		return err
	}
	for _, link := range links {
		if urls[link.Path] == "" {
			// Git adds the files of a folder in which it tracks one, even one that is not there.
			// Unlike deleting the folder's .git, this keeps its history and passes the guards.
			return fault.New(CodeUnfit, "%s is a repository of its own and no submodule, so only a link to nothing would land", link.Path).
				Hint("to land its files, commit after: git update-index --add --replace --cacheinfo 100644 %s %s && git add %s",
					link.New.ID, proc.Quote(link.Path+"/.absent"), proc.Quote(link.Path)).
				About(link.Path)
		}
		if err := q.checkPushed(ctx, link, urls[link.Path]); err != nil {
			return err
		}
	}
	return nil
}

// checkPushed refuses a submodule's new commit unless its address has it.
func (q *Queue) checkPushed(ctx context.Context, link git.Edit, url string) error {
	commit, theirs := link.New.ID, git.Repo{Dir: filepath.Join(q.layout.Root, link.Path)}
	if _, known := q.pushed.Load(url + " " + commit); known || theirs.KnownPushed(ctx, commit) {
		return nil
	}
	err := q.repo.TryFetch(ctx, url, commit)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil, !errors.Is(err, git.ErrNotServed) && q.wasFetched(ctx, link):
		q.pushed.Store(url+" "+commit, true)
		return nil
	}
	return fault.New(CodeUnfit, "the submodule %s would be at %.12s, which a fresh clone could not get from %s: %s", link.Path, commit, url, oneLine(err.Error())).
		Hint("have that commit pushed there first, or put the submodule back").About(link.Path)
}

// wasFetched reports whether a worktree has got a submodule's commit from its address,
// for when that cannot be reached now. A worktree's submodule is cloned from the person's,
// so what that has proves nothing.
func (q *Queue) wasFetched(ctx context.Context, link git.Edit) bool {
	home, err := git.Find(q.layout.Root)
	if err != nil {
		return false
	}
	if _, err := (git.Repo{Dir: filepath.Join(home.Top, link.Path)}).Resolve(ctx, link.New.ID); err == nil {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(home.Records())), func(dir string) bool {
		return git.Repo{Dir: filepath.Join(dir, link.Path)}.KnownPushed(ctx, link.New.ID)
	})
}
