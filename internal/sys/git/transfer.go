package git

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// This file carries commits and unfinished work between two repositories that
// cannot see each other.

// Work is the state of a worktree, in two commits.
type Work struct {
	Head  string // the tip of its branch
	Files string // a Snapshot; Head itself if nothing is uncommitted
}

// Work returns the state of this worktree, which is on branch.
func (r Repo) Work(ctx context.Context, branch string) (Work, error) {
	return r.WorkWith(ctx, branch, Extras{})
}

// WorkWith is Work, with extras in its Files.
func (r Repo) WorkWith(ctx context.Context, branch string, extras Extras) (w Work, err error) {
	if w.Head, err = r.Resolve(ctx, Branch(branch)); err != nil {
		return w, err
	}
	extras.Commits = append([]string{w.Head}, extras.Commits...)
	w.Files, err = r.SnapshotWith(ctx, "Work so far", extras)
	return w, err
}

// Fingerprint is the same for two works only if they hold the same. Their ids do not
// say so, since a snapshot is a new commit each time.
func (r Repo) Fingerprint(ctx context.Context, w Work) (string, error) {
	if w.Files == w.Head {
		return w.Head, nil
	}
	return r.run(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--format=%T %P", w.Files, "--")
}

// Become makes this worktree, which is on branch, a copy of another: the branch
// is at the other's head, and what was uncommitted there is uncommitted here.
// Ignored files stay, and no hook runs. No other git may be at work in it.
//
// What was only staged there, or lies in a repository inside it, does not show.
func (r Repo) Become(ctx context.Context, branch string, w Work) error {
	here, err := Find(r.Dir)
	if err := cmp.Or(err, checkIDs(w.Head, w.Files), r.UnlockBranch(branch)); err != nil {
		return err
	}
	if err := clearState(here.GitDir); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"read-tree", "-u", "--reset", w.Files},
		{"clean", "-ffdq"},
		{"update-ref", "-m", "overstory: as on its node", Branch(branch), w.Head},
		{"reset", "--quiet"},
	} {
		if _, err := r.runWithoutHooks(ctx, nil, args...); err != nil {
			return err
		}
	}
	return nil
}

// Pack writes all that the commits in want need and those in have do not. A
// commit in have that this repository lacks is passed over.
func (r Repo) Pack(ctx context.Context, out io.Writer, want, have []string) error {
	if err := checkIDs(slices.Concat(want, have)...); err != nil {
		return err
	}
	known, err := r.output(ctx, call{args: []string{"cat-file", "--batch-check=^%(objectname)"}, stdin: asLines(have)})
	if err != nil {
		return err
	}
	shared := slices.DeleteFunc(strings.Fields(string(known)), func(word string) bool { return word[0] != '^' })
	_, err = r.output(ctx, call{
		args:  []string{"pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout"},
		stdin: asLines(slices.Concat(want, shared)), stdout: out,
	})
	return err
}

// AddPack adds a pack from a trusted repository, as it is.
func (r Repo) AddPack(ctx context.Context, pack io.Reader) error {
	_, err := r.output(ctx, call{args: []string{"index-pack", "--stdin", "--fix-thin"}, stdin: pack})
	return err
}

// Unpack adds the objects of a small pack from anywhere. It refuses one that is
// malformed, or that refers to an object which is missing.
func (r Repo) Unpack(ctx context.Context, pack io.Reader) error {
	_, err := r.output(ctx, call{args: []string{"unpack-objects", "-q", "--strict"}, stdin: pack})
	return err
}

func asLines(items []string) io.Reader {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(item + "\n")
	}
	return strings.NewReader(text.String())
}

// checkIDs refuses what is not a whole object id, and so might be an option.
func checkIDs(ids ...string) error {
	for _, id := range ids {
		if len(id) != 40 && len(id) != 64 || strings.Trim(id, "0123456789abcdef") != "" {
			return fault.New(fault.Invalid, "%.80q is not a commit's id", id)
		}
	}
	return nil
}

// Likeness is what a clone must share with its source for commits to travel
// between them, and to be made alike in both.
type Likeness struct {
	ObjectFormat string
	Shallow      []string // the commits whose parents the source lacks
	Settings     map[string]string
	Ignored      string // the rules that no .gitignore holds
}

// Likeness returns this repository's.
func (r Repo) Likeness(ctx context.Context) (l Likeness, err error) {
	home, err := Find(r.Dir)
	if err != nil {
		return l, err
	}
	l.Shallow, l.Settings = shallowCommits(home.CommonDir), map[string]string{}
	for _, key := range []string{"user.name", "user.email", "core.hooksPath"} {
		if value, unset := r.run(ctx, "config", key); unset == nil {
			l.Settings[key] = value
		}
	}
	users, _ := r.run(ctx, "config", "--path", "core.excludesFile") // it has a default
	settings := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	for _, file := range []string{cmp.Or(users, filepath.Join(settings, "git", "ignore")), filepath.Join(home.CommonDir, "info", "exclude")} {
		rules, _ := os.ReadFile(file) // either may be missing
		l.Ignored += string(rules) + "\n"
	}
	l.ObjectFormat, err = r.run(ctx, "rev-parse", "--show-object-format")
	return l, err
}

// InitLike makes the folder an empty repository with a likeness, or gives that to
// the one that is there. Nothing is checked out in it, so any branch is free to move.
func (r Repo) InitLike(ctx context.Context, l Likeness) error {
	if _, err := r.run(ctx, "init", "--quiet", "--initial-branch=overstory-cache", "--object-format="+l.ObjectFormat); err != nil {
		return err
	}
	gitDir := filepath.Join(r.Dir, ".git")
	settings := map[string]string{"core.excludesFile": filepath.Join(gitDir, "overstory-ignore")}
	if err := safefile.Write(settings["core.excludesFile"], []byte(l.Ignored), 0o644); err != nil {
		return err
	}
	maps.Copy(settings, l.Settings)
	for key, value := range settings {
		if err := r.runContended(ctx, "config", "--", key, value); err != nil {
			return err
		}
	}
	// What was fetched while the source was shallow stays so.
	shallow := slices.Compact(slices.Sorted(slices.Values(append(shallowCommits(gitDir), l.Shallow...))))
	if len(shallow) == 0 {
		return nil
	}
	return os.WriteFile(filepath.Join(gitDir, "shallow"), []byte(strings.Join(shallow, "\n")+"\n"), 0o644)
}

func shallowCommits(gitDir string) []string {
	data, _ := os.ReadFile(filepath.Join(gitDir, "shallow")) // a whole history has no such file
	return strings.Fields(string(data))
}

// Point moves a ref of ours to commit, or deletes it if that is "".
func (r Repo) Point(ctx context.Context, ref, commit string) error {
	args := []string{"update-ref", ref, commit}
	if commit == "" {
		args = []string{"update-ref", "-d", ref}
	}
	_, err := r.runWithoutHooks(ctx, nil, args...)
	return err
}
