package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/service/disk"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/du"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
)

// Part is something of a project that can be reset.
type Part struct {
	Name, Effect string

	reset func(*resetting, context.Context) (string, error)
}

// Parts returns the parts, in the order in which they are reset.
func Parts() []Part {
	return []Part{
		{"worktrees", "stop everything, and remove the worktrees; work that has not landed is saved to refs", (*resetting).worktrees},
		{"branches", "delete the branches that no agent has; commits that have not landed are saved to refs", (*resetting).branches},
		{"scratch", "remove the merge queue's worktrees and the shared dependencies that are not in use", (*resetting).scratch},
		{"saved", "delete the refs of saved work that has landed since", (*resetting).saved},
		{"sessions", "forget the agents whose worktrees are gone", (*resetting).sessions},
		{"mail", "empty every inbox into an archive", (*resetting).mail},
		{"logs", "delete the events, and the output of the gates and the agents that have ended", (*resetting).logs},
		{"metrics", "count sessions and spend, and so budgets, from zero", (*resetting).metrics},
		{"agents", "archive the checkpoints and overlays of agents whose worktrees are gone", (*resetting).agentFolders},
		{"specs", "archive the specs that no agent is working from", (*resetting).specs},
	}
}

// Reset is what a reset did.
type Reset struct {
	Parts    map[string]string `json:"parts"`    // what became of each
	Branches []team.Cleaned    `json:"branches"` // with or without a worktree
	Archive  string            `json:"archive,omitempty"`
	InUse    []string          `json:"inUse,omitempty"` // what was to be removed, and was kept for that reason

	Freed        du.Size     `json:"freedBytes"`
	Approximate  bool        `json:"freedAtMost,omitempty"` // the disk may have freed less
	Refs         []disk.Item `json:"deletedRefs,omitempty"`
	Unreferenced du.Size     `json:"unreferencedBytes,omitempty"` // as in disk.Pruned
}

type resetting struct {
	*Project
	who     access.Caller
	done    Reset
	archive string
}

// Reset deletes the saved work that discard names, and resets the named parts. Nothing
// else that a person or an agent wrote is destroyed: commits and edits go to refs, and the
// rest to an archive in git's folder. The board is left alone. The result is valid even
// with an error.
func (p *Project) Reset(ctx context.Context, who access.Caller, parts, discard []string) (Reset, error) {
	r := &resetting{Project: p, who: who, done: Reset{Parts: map[string]string{}, Branches: []team.Cleaned{}}}
	r.archive = filepath.Join(p.Layout.Archives(), p.Now().Format("20060102-150405.000"))
	if err := who.May(access.Own, "reset the project"); err != nil {
		return r.done, err
	}
	err := p.Relocate.CheckPlace(ctx)
	if err == nil && len(discard) > 0 { // first, since the person has not seen what the parts may save
		var pruned disk.Pruned
		pruned, err = p.Disk.Discard(ctx, who, discard)
		r.addPruned(pruned)
	}
	r.done.Approximate = p.Disk.Approximate()
	for _, part := range Parts() {
		if err == nil && slices.Contains(parts, part.Name) {
			var did string
			if did, err = part.reset(r, ctx); err == nil {
				r.done.Parts[part.Name] = did
			}
		}
	}
	if safefile.Exists(r.archive) {
		r.done.Archive = r.archive
	}
	return r.done, err
}

func (r *resetting) worktrees(ctx context.Context) (string, error) {
	stopped, err := r.Runs.StopAll(ctx, r.who)
	if err != nil {
		return "", err
	}
	results, err := r.Team.Clean(ctx, r.who, team.Cleaning{All: true, Force: true})
	r.done.Branches = append(r.done.Branches, results...)
	r.done.Freed += team.FreedBy(results)
	removed := slices.DeleteFunc(results, func(c team.Cleaned) bool { return c.Skipped+c.Failed != "" })
	return fmt.Sprintf("%d removed, %d of their agents stopped", len(removed), len(stopped)), err
}

func (r *resetting) branches(ctx context.Context) (string, error) {
	strays, err := r.strayBranches(ctx)
	if err != nil {
		return "", err
	}
	for _, branch := range slices.Sorted(maps.Keys(strays)) {
		c := team.Cleaned{Branch: branch, Head: strays[branch]}
		landed, err := r.Repo.Contains(ctx, "HEAD", c.Head)
		if err == nil && !landed {
			c.Saved, err = r.Repo.Keep(ctx, "refs/overstory/saved/branches/"+branch, c.Head)
		}
		if err == nil {
			err = r.Repo.DeleteRef(ctx, git.Branch(branch), c.Head)
		}
		if err != nil {
			return "", err
		}
		r.done.Branches = append(r.done.Branches, c)
	}
	return fmt.Sprintf("%d deleted", len(strays)), nil
}

func (r *resetting) scratch(ctx context.Context) (string, error) {
	freed, err := r.Disk.FreeScratch(ctx, r.who)
	r.done.Freed += freed.Size
	r.done.InUse = freed.InUse
	if len(freed.InUse) > 0 {
		return fmt.Sprintf("%d removed, and kept since in use: %s", freed.Removed, strings.Join(freed.InUse, ", ")), err
	}
	return fmt.Sprintf("%d removed", freed.Removed), err
}

func (r *resetting) saved(ctx context.Context) (string, error) {
	pruned, err := r.Disk.PruneLanded(ctx, r.who)
	r.addPruned(pruned)
	if pruned.Unlanded > 0 {
		return fmt.Sprintf("%d deleted, %d kept with work that has not landed; see: overstory disk", len(pruned.Deleted), pruned.Unlanded), err
	}
	return fmt.Sprintf("%d deleted", len(pruned.Deleted)), err
}

func (r *resetting) addPruned(pruned disk.Pruned) {
	r.done.Refs = append(r.done.Refs, pruned.Deleted...)
	r.done.Unreferenced += pruned.Unreferenced
}

func (r *resetting) sessions(ctx context.Context) (string, error) {
	var forgotten, kept int
	err := r.DB.Write(ctx, func(ctx context.Context) error {
		all, err := r.Agents.List(ctx, agents.Filter{})
		for _, a := range all {
			if !a.Cleared {
				kept++
				continue
			}
			forgotten++
			err = errors.Join(err, r.Agents.Remove(ctx, a.Name))
		}
		return err
	})
	return counted(forgotten, "forgotten", kept), err
}

func counted(n int, verb string, kept int) string {
	if kept == 0 {
		return fmt.Sprintf("%d %s", n, verb)
	}
	return fmt.Sprintf("%d %s, %d kept for agents that still have worktrees", n, verb, kept)
}

func (r *resetting) mail(ctx context.Context) (said string, err error) {
	db, err := sqlite.Open(ctx, r.Layout.MailDB(), sqlite.Schema{})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	var messages []mail.Message
	// One transaction, so that nothing arrives between the copy and the purge.
	err = db.Write(ctx, func(ctx context.Context) error {
		if messages, err = r.Mail.List(ctx, mail.Filter{}); err != nil || len(messages) == 0 {
			return err
		}
		data, err := json.MarshalIndent(messages, "", "  ")
		if err == nil {
			err = safefile.Write(filepath.Join(r.archive, "mail.json"), data, 0o600)
		}
		if err == nil {
			_, err = r.Mail.Purge(ctx, mail.PurgeFilter{All: true})
		}
		return err
	})
	return counted(len(messages), "archived", 0), err
}

func (r *resetting) logs(ctx context.Context) (string, error) {
	events, err := r.Events.Clear(ctx)
	freed, failure := r.Disk.FreeLogs(r.who)
	r.done.Freed += freed.Size
	return fmt.Sprintf("deleted, with %d events", events), errors.Join(err, failure)
}

func (r *resetting) metrics(ctx context.Context) (string, error) {
	return "counted from zero", r.DB.Write(ctx, func(ctx context.Context) error {
		if err := r.Spend.Clear(ctx); err != nil {
			return err
		}
		return r.Events.Add(ctx, event.Event{Kind: event.Reset, Level: event.Debug})
	})
}

func (r *resetting) agentFolders(ctx context.Context) (string, error) {
	return r.archiveFolder(ctx, "agents", func(a agents.Agent, path string) bool { return path == r.Layout.Agent(a.Name) })
}

func (r *resetting) specs(ctx context.Context) (string, error) {
	return r.archiveFolder(ctx, "specs", func(a agents.Agent, path string) bool { return r.Layout.Abs(a.Spec) == path })
}

// archiveFolder moves what is in a folder of the project to the archive, but for what
// git tracks and what an agent that has a worktree uses.
func (r *resetting) archiveFolder(ctx context.Context, folder string, uses func(a agents.Agent, path string) bool) (string, error) {
	all, err := r.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return "", err
	}
	var moved, kept int
	entries, _ := os.ReadDir(r.Layout.Path(folder)) // there may be none
	for _, entry := range entries {
		path, to := r.Layout.Path(folder, entry.Name()), filepath.Join(r.archive, folder)
		tracked, err := r.Repo.Tracks(ctx, filepath.Join(layout.Folder, folder, entry.Name()))
		switch {
		case err != nil || tracked:
		case slices.ContainsFunc(all, func(a agents.Agent) bool { return uses(a, path) }):
			kept++
		default:
			moved++
			if err = os.MkdirAll(to, 0o700); err == nil {
				err = os.Rename(path, filepath.Join(to, entry.Name()))
			}
		}
		if err != nil {
			return "", err
		}
	}
	return counted(moved, "archived", kept), nil
}
