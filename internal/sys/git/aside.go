package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Aside is a commit that was made in a worktree, and is not on the worktree's branch.
type Aside struct {
	Commit string
	Where  string // such as "on a detached HEAD"
}

// Asides returns the commits that were made in this worktree away from its branch, or
// stashed there, and that none of holders has. What was amended, rebased or reset away
// was meant to go, and is not among them.
func (r Repo) Asides(ctx context.Context, branch string, holders ...string) ([]Aside, error) {
	here, err := Find(r.Dir)
	if err != nil {
		return nil, err
	}
	stashed, err := r.stashedOn(ctx, branch)
	if err != nil {
		return nil, err
	}
	for _, file := range []string{"rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"} {
		if commit, err := os.ReadFile(filepath.Join(here.GitDir, file)); err == nil {
			stashed = append(stashed, Aside{strings.TrimSpace(string(commit)), "stashed by an unfinished rebase or merge"})
		}
	}
	var asides []Aside
	for _, aside := range append(Record(here.GitDir).leftBehind(ctx, branch), stashed...) {
		if !slices.ContainsFunc(asides, func(other Aside) bool { return other.Commit == aside.Commit }) && !r.AnyHas(ctx, holders, aside.Commit) {
			asides = append(asides, aside)
		}
	}
	return asides, nil
}

// AnyHas reports whether one of holders has a commit's history, or the same changes in
// other commits. One that cannot be read has nothing.
func (r Repo) AnyHas(ctx context.Context, holders []string, commit string) bool {
	return slices.ContainsFunc(holders, func(holder string) bool {
		lacking, err := r.run(ctx, "rev-list", "--max-count=1", "--cherry-pick", "--right-only", holder+"..."+commit, "--")
		return holder != "" && err == nil && lacking == ""
	})
}

// stashedOn returns the entries that were made on a branch: in the stash that all
// worktrees share, and in the one that an agent's git keeps for its own.
func (r Repo) stashedOn(ctx context.Context, branch string) (stashed []Aside, err error) {
	own := StashRef(branch)
	entries, err := r.list(ctx, "log", "-z", "--walk-reflogs", "--no-show-signature", "--format=%H %gD %gs", "--ignore-missing", "refs/stash", own, "--")
	for _, entry := range entries {
		commit, rest, _ := strings.Cut(entry, " ")
		place, message, _ := strings.Cut(rest, " ")
		if strings.HasPrefix(place, own+"@") || strings.HasPrefix(message, "WIP on "+branch+":") || strings.HasPrefix(message, "On "+branch+":") {
			stashed = append(stashed, Aside{commit, "in the stash"})
		}
	}
	return stashed, err
}

// LeftBehind returns the commits that HEAD was switched away from after they were made
// off the worktree's branch. The worktree's folder need not be there.
func (r Record) LeftBehind(ctx context.Context, branch string) (commits []string) {
	for _, aside := range r.leftBehind(ctx, branch) {
		commits = append(commits, aside.Commit)
	}
	return commits
}

func (r Record) leftBehind(ctx context.Context, branch string) (asides []Aside) {
	// There is no reading the reflog of a HEAD whose branch was deleted.
	moves, _ := Repo{string(r)}.list(ctx, "--git-dir=.", "log", "-z", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
	made, head := map[string]bool{}, "" // made has the commits since the last switch
	for _, move := range slices.Backward(moves) {
		commit, why, _ := strings.Cut(move, " ")
		if route, switched := strings.CutPrefix(why, "checkout: moving from "); switched {
			from, _, _ := strings.Cut(route, " ")
			if from == head {
				from = "" // it was detached
			}
			if made[head] && from != branch {
				asides = append(asides, Aside{head, Standing(from, "")})
			}
			clear(made)
		} else if makesCommit(why) {
			made[commit] = true
		}
		head = commit
	}
	return asides
}

// makesCommit reports whether a reflog's message is that of a new commit, and not of a
// move to one that was there.
func makesCommit(why string) bool {
	action, detail, _ := strings.Cut(why, ": ")
	moves := action == "" || action == "reset" || action == "overstory" || strings.HasSuffix(action, "(start)") ||
		strings.HasSuffix(action, "(finish)") || strings.HasSuffix(action, "(abort)") || detail == "Fast-forward"
	return !moves
}

// SavedIn returns what a saved ref has and none of holders has: the files that were
// uncommitted, and the newest commits. A ref that has gone has nothing.
func (r Repo) SavedIn(ctx context.Context, ref string, holders ...string) (files []string, commits []Commit, err error) {
	holders = slices.DeleteFunc(holders, func(holder string) bool { return holder == "" })
	log := []string{"log", "-z", "--max-count=20", "--no-show-signature", "--format=%H %ae %s", "--ignore-missing", ref, "--not"}
	entries, err := r.list(ctx, slices.Concat(log, holders, []string{"--"})...)
	for _, entry := range entries {
		sha, rest, _ := strings.Cut(entry, " ")
		author, subject, _ := strings.Cut(rest, " ")
		parent, orphan := r.Resolve(ctx, sha+"^")
		if author != ownEmail || orphan != nil {
			commits = append(commits, Commit{sha, subject})
			continue
		}
		changed, err := r.Changed(ctx, parent, sha)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, changed...)
	}
	slices.Sort(files)
	return slices.Compact(files), commits, err
}

// Saves returns the refs under SavedRefs, oldest first, by the name of their worktree.
func (r Repo) Saves(ctx context.Context) (map[string][]string, error) {
	listing, err := r.run(ctx, "for-each-ref", "--sort=version:refname", "--format=%(refname)", SavedRefs)
	saves := map[string][]string{}
	for ref := range strings.FieldsSeq(listing) {
		name, _, _ := strings.Cut(strings.TrimPrefix(ref, SavedRefs), "/")
		saves[name] = append(saves[name], ref)
	}
	return saves, err
}

// Standing says where a checkout is, given its CurrentBranch and its Operation.
func Standing(branch, operation string) string {
	switch {
	case operation != "":
		return "in the middle of a " + operation
	case branch == "":
		return "on a detached HEAD"
	}
	return "on the branch " + branch
}
