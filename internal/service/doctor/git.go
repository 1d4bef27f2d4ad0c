package doctor

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/worktree"
)

// The checks in this file hold the registry against git.

// gitLocks removes only the locks of agents that have no process. Nobody can
// tell from a lock whether a person's own git still holds it.
func (d *doctor) gitLocks(ctx context.Context) error {
	home, err := git.Find(d.Layout.Root)
	if err != nil {
		return err
	}
	team, err := d.Agents.List(ctx, agents.Filter{Present: true})
	records := home.Records()
	for _, lock := range lasting(home.Locks()) {
		i := slices.IndexFunc(team, func(a agents.Agent) bool {
			return a.Branch != "" && (filepath.Dir(lock) == string(records[a.Worktree]) || strings.HasSuffix(lock, git.Branch(a.Branch)+".lock"))
		})
		f := d.note(Warn, "git has left %s", lock)
		if i < 0 || d.Slinger.Alive(team[i].Name) || d.Slinger.Changing(team[i].Name) {
			f.advise("if no git is at work there, remove it")
			continue
		}
		f.mend("removed it", func(context.Context) error { return os.Remove(lock) })
	}
	return err
}

// lasting returns the locks that stay for longer than git usually holds one.
func lasting(locks []string) []string {
	const usual = time.Second
	return slices.DeleteFunc(locks, func(lock string) bool {
		before, err := os.Stat(lock)
		if err != nil {
			return true
		}
		time.Sleep(min(usual, usual-time.Since(before.ModTime())))
		after, err := os.Stat(lock)
		return err != nil || !after.ModTime().Equal(before.ModTime())
	})
}

func (d *doctor) worktrees(ctx context.Context) error {
	home, err := git.Find(d.Layout.Root)
	if err != nil {
		return err
	}
	team, err := d.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return err
	}
	heads, err := d.Repo.Heads(ctx)
	if err != nil {
		return err
	}
	records := home.Records()
	for _, a := range team {
		if a.Branch == "" || a.Launches == 0 || d.Slinger.Changing(a.Name) {
			continue
		}
		if now, _, err := fault.Found(d.Agents.Get(ctx, a.Name)); err != nil {
			return err
		} else if !now.Cleared {
			d.worktree(a, records[a.Worktree], heads)
		}
	}
	return nil
}

func (d *doctor) worktree(a agents.Agent, record git.Record, heads map[string]string) {
	if heads[a.Target] == "" {
		d.note(Fail, "%s is to land on %s, which has been deleted", a.Name, a.Target).
			advise("make that branch again, or run: %s --into BRANCH", status.CommandLine("merge", "--branch", a.Branch))
	}
	if heads[a.Branch] == "" {
		d.note(Fail, "the branch %s has been deleted", a.Branch).fix = func(ctx context.Context) (string, error) {
			return d.recoverBranch(ctx, a, record)
		}
	}
	switch tree, _ := git.Find(a.Worktree); {
	case !safefile.Exists(a.Worktree):
		d.note(Fail, "the worktree of %s has been deleted", a.Name).fix = func(ctx context.Context) (string, error) {
			return d.recoverTree(ctx, a)
		}
	case record == "":
		d.note(Fail, "git no longer knows %s as a worktree", a.Worktree).
			advise("move it aside, run overstory doctor --fix, and copy its edits back")
	case tree.GitDir != string(record):
		d.note(Fail, "the worktree of %s has lost its link to git", a.Name).
			mend("linked it again", func(context.Context) error { return record.Link(a.Worktree) })
	}
}

// recoverBranch makes an agent's branch again, at the last commit that anything
// remembers of it.
func (d *doctor) recoverBranch(ctx context.Context, a agents.Agent, record git.Record) (string, error) {
	entries, err := d.Queue.List(ctx, merge.Filter{Branch: a.Branch})
	if err != nil {
		return "", err
	}
	remembered := []string{record.LastHead()}
	for _, e := range slices.Backward(entries) {
		remembered = append(remembered, e.Head)
	}
	for _, commit := range remembered {
		if _, err := d.Repo.Resolve(ctx, commit); commit != "" && err == nil {
			return "made it again at " + commit[:7], d.remakeBranch(ctx, a.Branch, commit)
		}
	}
	return "made it again at the tip of " + a.Target + ", since nothing remembers its commits; git fsck --lost-found may find them",
		d.remakeBranch(ctx, a.Branch, git.Branch(a.Target))
}

func (d *doctor) remakeBranch(ctx context.Context, branch, commit string) error {
	return d.Repo.SetRef(ctx, git.Branch(branch), commit, "", "overstory: doctor")
}

// recoverTree checks an agent's branch out again, unless it has no use left.
func (d *doctor) recoverTree(ctx context.Context, a agents.Agent) (string, error) {
	held, err := d.Board.HeldBy(ctx, a.Name)
	if err != nil {
		return "", err
	}
	if len(held) == 0 && !a.Running() {
		if _, err := d.Slinger.Clear(ctx, a.Name, false); fault.CodeOf(err) != worktree.CodeHasWork {
			return "forgot it, since it held nothing that has not landed", err
		}
	}
	tree, err := d.Trees.Restore(ctx, a.Name, a.Branch)
	if err != nil {
		return "", err
	}
	if a.Run == "" {
		if err := d.Layout.LinkTree(tree.Path); err != nil {
			return "", err
		}
	}
	if a, err = d.Relocate.State.RecordWorktree(ctx, a, tree.Path); err != nil || !a.Running() {
		return "checked its branch out again", err
	}
	_, err = d.Team.End(ctx, a, agents.Stopped, "its worktree was deleted")
	return "checked its branch out again, and stopped it; overstory resume " + a.Name + " starts it there", err
}

func (d *doctor) strays(ctx context.Context) error {
	trees, err := d.Trees.List(ctx) // first, so that none is newer than the registry
	if err != nil {
		return err
	}
	for _, tree := range trees {
		if a, known, err := fault.Found(d.Agents.Get(ctx, tree.Name)); err != nil {
			return err
		} else if (!known || a.Cleared) && safefile.Exists(tree.Path) {
			d.note(Warn, "the worktree %s belongs to no agent", tree.Path).
				advise("take what you need, then run: git worktree remove %s", tree.Path)
		}
	}
	branches, err := d.strayBranches(ctx)
	for _, branch := range slices.Sorted(maps.Keys(branches)) {
		d.note(Warn, "the branch %s belongs to no agent", branch).
			advise("land it with: %s, or put it away with: overstory clean --branches", status.CommandLine("merge", "--branch", branch))
	}
	return err
}

// strayBranches returns the tips of the branches that are named like an agent's,
// and that no agent, worktree or open entry of the queue has.
func (p *Project) strayBranches(ctx context.Context) (map[string]string, error) {
	heads, err := p.Repo.Heads(ctx)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(heads, func(branch, _ string) bool { return !strings.HasPrefix(branch, "overstory/") })
	trees, err := p.Repo.Worktrees(ctx)
	if err != nil {
		return nil, err
	}
	for _, tree := range trees {
		delete(heads, tree.Branch)
	}
	team, err := p.Agents.List(ctx, agents.Filter{})
	if err != nil {
		return nil, err
	}
	for _, a := range team {
		if delete(heads, a.Target); !a.Cleared {
			delete(heads, a.Branch)
		}
	}
	open, err := p.Queue.List(ctx, merge.Filter{Open: true})
	for _, e := range open {
		delete(heads, e.Branch)
		delete(heads, e.Target)
	}
	return heads, err
}
