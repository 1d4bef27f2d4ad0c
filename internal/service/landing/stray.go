package landing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/stray"
	"github.com/overstory-go/overstory/merge"
)

// CodeStrayWork refuses a claim while the worktree has work that would not land with
// its branch.
const CodeStrayWork fault.Code = "stray_work"

// verifyWork is verifyBranch, and refuses also if the work is somewhere else in the
// worktree. What it lets pass is saved when the worktree goes.
func (s *Service) verifyWork(ctx context.Context, a agents.Agent, card board.Card, noChange bool) (merge.Entry, error) {
	if !safefile.Exists(a.Worktree) {
		return s.verifyBranch(ctx, a, card, noChange)
	}
	if err := checkOnBranch(ctx, a); err != nil {
		return merge.Entry{}, err
	}
	entry, verdict := s.verifyBranch(ctx, a, card, noChange)
	if verdict != nil && fault.CodeOf(verdict) != merge.CodeNoCommits {
		return entry, verdict
	}
	work, err := stray.Find(ctx, stray.Tree{
		Dir: a.Worktree, Branch: a.Branch, Holders: []string{git.Branch(a.Target)},
		Generated: s.Trees.Generated(ctx, a.Worktree), Scope: a.Files,
	})
	if err != nil {
		return entry, err
	}
	// A model can settle a doubt at once. A command can only be parked, which is worth
	// it if its task would otherwise be done with nothing to show.
	empty := verdict != nil || entry.Head == ""
	inDoubt := empty || a.Command == ""
	if err := s.checkFilesShow(a, work, empty, inDoubt); err != nil {
		return entry, err
	}
	if inDoubt {
		return entry, cmp.Or(s.checkNoAsides(ctx, a, work.Asides), verdict)
	}
	return entry, verdict
}

// checkOnBranch refuses a worktree that is in the middle of something, or has moved on
// without its branch.
func checkOnBranch(ctx context.Context, a agents.Agent) error {
	tree := git.Repo{Dir: a.Worktree}
	if operation := tree.Operation(ctx); operation != "" {
		return fault.New(CodeStrayWork, "the worktree of %s is %s", a.Name, git.Standing("", operation)).
			Hint("finish or abort that, then close the task again")
	}
	branch, err := tree.CurrentBranch(ctx)
	if err != nil || branch == a.Branch {
		return err
	}
	head, err := tree.Resolve(ctx, "HEAD")
	if err != nil || tree.AnyHas(ctx, []string{git.Branch(a.Branch), git.Branch(a.Target)}, head) {
		return err
	}
	return fault.New(CodeStrayWork, "%s has commits %s, and only %s lands", a.Name, git.Standing(branch, ""), a.Branch).
		Hint("bring them over with: git switch %s && git merge %.12s", proc.Quote(a.Branch), head).About(head)
}

// checkFilesShow refuses files that are, or may be, work that git does not see.
func (s *Service) checkFilesShow(a agents.Agent, work stray.Work, empty, inDoubt bool) error {
	var ignored []string
	for _, file := range work.Ignored {
		owned := scope.Scope(a.Files).Covers(file.Path)
		suspect := empty && owned || inDoubt && file.IsCode() && (owned || len(a.Files) == 0)
		if file.Named && (empty || !file.InOutput) || suspect && work.LooksWritten(file, s.Layout.Root) {
			ignored = append(ignored, file.Path)
		}
	}
	if len(ignored) > 0 {
		return fault.New(CodeStrayWork, "%s wrote files that git ignores, so they would not land: %s", a.Name, text.SomeOf(ignored, filesNamed)).
			Hint("delete them if they are not the task's work, or else commit them after: git add --force -- %s", proc.Quote(ignored[:min(len(ignored), filesNamed)]...)).About(ignored...)
	}
	hidden := slices.DeleteFunc(slices.Clone(work.Hidden), func(file string) bool { return !inDoubt && !slices.Contains(a.Files, file) })
	if len(hidden) > 0 {
		return fault.New(CodeStrayWork, "%s has edits that git was told to overlook, so they would not land: %s", a.Name, text.SomeOf(hidden, filesNamed)).
			Hint("commit or undo them after: git update-index --no-skip-worktree -- %[1]s && git update-index --no-assume-unchanged -- %[1]s", proc.Quote(hidden[:min(len(hidden), filesNamed)]...)).About(hidden...)
	}
	return nil
}

// filesNamed is how many files a refusal and its command name. The next one has the rest.
const filesNamed = 20

// checkNoAsides refuses each commit that was left off the branch, once: it gives it a
// ref, and one that has a ref has been refused before.
func (s *Service) checkNoAsides(ctx context.Context, a agents.Agent, asides []git.Aside) error {
	var places, commits []string
	for _, aside := range asides {
		if s.Repo.Keeps(ctx, git.SavedRefs+a.Name, aside.Commit) {
			continue
		}
		ref, err := s.Repo.Keep(ctx, git.SavedRefs+a.Name, aside.Commit)
		if err != nil {
			return err
		}
		places, commits = append(places, aside.Commit[:7]+" "+aside.Where+" (now saved as "+ref+")"), append(commits, aside.Commit)
	}
	if len(commits) == 0 {
		return nil
	}
	hint := "bring it there with git merge or git stash apply, or close the task again to leave it out"
	if a.Command != "" {
		hint = "have the command leave its work on that branch"
	}
	return fault.New(CodeStrayWork, "%s left work that is not on %s: %s", a.Name, a.Branch, strings.Join(places, ", ")).Hint("%s", hint).About(commits...)
}
