package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// mergeHeads returns the commits that an unfinished merge is bringing in.
func (r Repo) mergeHeads() []string {
	here, err := Find(r.Dir)
	if err != nil {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(here.GitDir, "MERGE_HEAD")) // absent outside a merge
	return strings.Fields(string(data))
}

// SavedRefs holds, under each worktree's name, its saves, numbered from 1.
const SavedRefs = "refs/overstory/saved/"

// Keeps reports whether Keep has given commit a ref under prefix.
func (r Repo) Keeps(ctx context.Context, prefix, commit string) bool {
	refs, err := r.run(ctx, "for-each-ref", "--points-at", commit, prefix+"/")
	return err == nil && refs != ""
}

// Keep points a new ref at commit and returns it: prefix/1, or the first
// number after that which is free. A commit that is kept there already keeps
// its ref.
func (r Repo) Keep(ctx context.Context, prefix, commit string) (string, error) {
	listing, err := r.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", prefix+"/")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(listing) {
		if ref, ok := strings.CutPrefix(strings.TrimSpace(line), commit+" "); ok {
			return ref, nil
		}
	}
	for n := strings.Count(listing, " ") + 1; ; n++ {
		ref := fmt.Sprintf("%s/%d", prefix, n)
		_, err := r.runWithoutHooks(ctx, nil, "update-ref", ref, commit, "")
		if !failedWith(err, "already exists", "File exists") {
			return ref, err
		}
	}
}

// Snapshot returns a commit of the working tree as it stands, from which all
// its work can be reached: HEAD is the first parent, and the others are the
// commits in also, those of an unfinished merge, staged content that was edited
// since, and snapshots of the repositories inside that have work of their own.
// If there is nothing but HEAD, it returns HEAD.
//
// It changes no file, index or ref, and needs no lock, hook, key or identity.
// The caller must Keep the commit.
func (r Repo) Snapshot(ctx context.Context, message string, also ...string) (string, error) {
	return r.SnapshotWith(ctx, message, Extras{Commits: also})
}

// Extras is work that git status does not show.
type Extras struct {
	Files   []string // ignored, or tracked and marked to be overlooked
	Repos   []string // repositories inside that are ignored, or whose files are tracked
	Commits []string
}

// SnapshotWith is Snapshot, with extras in it.
func (r Repo) SnapshotWith(ctx context.Context, message string, extras Extras) (string, error) {
	here, err := Find(r.Dir)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(here.GitDir, "overstory-snapshot-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	index := filepath.Join(scratch, "index")
	if err := copyIndex(filepath.Join(here.GitDir, "index"), index); err != nil {
		return "", err
	}
	s := snapshot{Repo: r, env: []string{"GIT_INDEX_FILE=" + index}}

	head, err := r.Resolve(ctx, "HEAD")
	if err != nil && fault.CodeOf(err) != fault.NotFound {
		return "", err
	}
	headTree, _ := r.run(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{tree}") // none on an unborn branch
	staged, _ := s.git(ctx, "write-tree")                                        // none while there are conflicts
	s.addParents(head)
	s.addParents(extras.Commits...)
	s.addParents(r.mergeHeads()...)
	tree, err := s.stageEverything(ctx, message, extras)
	if err != nil {
		return "", err
	}
	if staged != "" && staged != tree && staged != headTree {
		commit, err := s.commit(ctx, staged, "What was staged")
		if err != nil {
			return "", err
		}
		s.addParents(commit)
	}
	if tree == headTree && len(s.parents) == 1 {
		return head, nil
	}
	return s.commit(ctx, tree, message, s.parents...)
}

// copyIndex keeps the time of the index, by which git knows which of its
// entries it must not trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// snapshot is a commit being built on an index of its own.
type snapshot struct {
	Repo
	env     []string
	parents []string
}

func (s *snapshot) git(ctx context.Context, args ...string) (string, error) {
	return s.runWithoutHooks(ctx, s.env, args...)
}

func (s *snapshot) addParents(commits ...string) {
	for _, commit := range commits {
		if commit != "" && !slices.Contains(s.parents, commit) {
			s.parents = append(s.parents, commit)
		}
	}
}

func (s *snapshot) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return s.git(ctx, args...)
}

// stageEverything stages the working tree and returns the resulting tree.
func (s *snapshot) stageEverything(ctx context.Context, message string, extras Extras) (string, error) {
	nested, err := s.Nested(ctx)
	if err != nil {
		return "", err
	}
	add := []string{"add", "--all", "--sparse", "--", "."}
	for _, path := range nested {
		add = append(add, ":(exclude,literal)"+path)
		commit, err := s.snapshotNestedRepo(ctx, Repo{filepath.Join(s.Dir, path)}, message+" ("+path+")")
		if err != nil {
			return "", err
		}
		if _, err := s.git(ctx, "update-index", "--add", "--replace", "--cacheinfo", "160000", commit, path); err != nil {
			return "", err
		}
	}
	if _, err := s.git(ctx, add...); err != nil {
		return "", err
	}
	for _, path := range extras.Repos {
		if _, err := s.snapshotNestedRepo(ctx, Repo{filepath.Join(s.Dir, path)}, message+" ("+path+")"); err != nil {
			return "", err
		}
	}
	if err := s.stageFiles(ctx, extras.Files); err != nil {
		return "", err
	}
	return s.git(ctx, "write-tree")
}

// stageFiles stages files whatever git has been told of them.
func (s *snapshot) stageFiles(ctx context.Context, files []string) error {
	if len(files) == 0 {
		return nil
	}
	for _, how := range [][]string{{"--force-remove"}, {"--add", "--remove", "--replace"}} {
		c := savingCall(s.env, slices.Concat([]string{"update-index"}, how, []string{"-z", "--stdin"})...)
		c.stdin = strings.NewReader(strings.Join(files, "\x00"))
		if _, err := s.output(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// snapshotNestedRepo returns the commit that stands for a repository inside this
// one. Its objects go when the worktree goes, so any work of its own is fetched
// here.
func (s *snapshot) snapshotNestedRepo(ctx context.Context, inner Repo, message string) (string, error) {
	own, err := inner.ownCommits(ctx)
	if err != nil {
		return "", err
	}
	commit, err := inner.Snapshot(ctx, message, own...)
	if err != nil {
		return "", err
	}
	if head, _ := inner.Resolve(ctx, "HEAD"); commit == head && len(own) == 0 {
		return commit, nil
	}
	if shallow, _ := inner.run(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		// A history with a piece missing would corrupt ours: take the files.
		if commit, err = (&snapshot{Repo: inner}).commit(ctx, commit+"^{tree}", message); err != nil {
			return "", err
		}
	}
	s.addParents(commit)
	_, err = s.git(ctx, "-c", "protocol.version=2", "-c", "protocol.file.allow=always", "fetch", "--quiet",
		"--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", inner.Dir, commit)
	return commit, err
}

// runWithoutHooks runs git so that no hook, missing identity or line-ending check can
// keep work from being saved.
func (r Repo) runWithoutHooks(ctx context.Context, env []string, args ...string) (string, error) {
	out, err := r.output(ctx, savingCall(env, args...))
	return strings.TrimSpace(string(out)), err
}

// ownEmail is in the commits that we make for our own use.
const ownEmail = "overstory@localhost"

func savingCall(env []string, args ...string) call {
	c := hookless(args...)
	c.config = append(c.config, "core.safecrlf=false", "core.splitIndex=false")
	c.env = append([]string{
		"GIT_AUTHOR_NAME=overstory", "GIT_AUTHOR_EMAIL=" + ownEmail,
		"GIT_COMMITTER_NAME=overstory", "GIT_COMMITTER_EMAIL=" + ownEmail,
	}, env...)
	return c
}
