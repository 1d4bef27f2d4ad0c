package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file is about gitlinks: the entries of a tree that name a commit of another
// repository.

// Gitlink reports whether b names a commit of another repository.
func (b Blob) Gitlink() bool { return b.Mode == "160000" }

// SubmoduleURLs returns, by path, the addresses in a commit's .gitmodules.
func (r Repo) SubmoduleURLs(ctx context.Context, commit string) (map[string]string, error) {
	return r.submoduleURLs(ctx, "--blob="+commit+":.gitmodules")
}

func (r Repo) submoduleURLs(ctx context.Context, source string) (map[string]string, error) {
	entries, err := r.list(ctx, "config", "-z", source, "--get-regexp", `^submodule\..*\.(path|url)$`)
	if err != nil && proc.ExitCode(err) != 1 { // there is no such file
		return nil, err
	}
	settings, urls := map[string]string{}, map[string]string{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		settings[key] = value
	}
	for key, value := range settings {
		if section, ok := strings.CutSuffix(key, ".path"); ok {
			urls[value] = settings[section+".url"]
		}
	}
	return urls, nil
}

// KnownPushed reports whether a repository is checked out here, and has seen commit on
// a branch of its remote.
func (r Repo) KnownPushed(ctx context.Context, commit string) bool {
	if !isRepo(r.Dir) {
		return false
	}
	unpushed, err := r.run(ctx, "rev-list", "--max-count=1", commit, "--not", "--remotes", "--")
	return err == nil && unpushed == ""
}

// ErrNotServed means that a repository was reached, and lacks a commit.
var ErrNotServed = errors.New("it does not have that commit")

// TryFetch fetches one commit from the address of a submodule, and keeps nothing.
func (r Repo) TryFetch(ctx context.Context, url, commit string) error {
	dir, err := os.MkdirTemp("", "overstory-fetch-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	format := "sha1"
	if len(commit) == 64 {
		format = "sha256"
	}
	if _, err := (Repo{dir}).run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err = Repo{dir}.output(ctx, call{
		args:   []string{"--git-dir=.", "fetch", "--quiet", "--depth=1", "--no-tags", "--no-auto-gc", "--", r.absoluteURL(ctx, url), commit},
		config: []string{"protocol.version=2", "protocol.file.allow=always"},
		env:    []string{"GIT_PROTOCOL_FROM_USER=0"}, // the address is a branch's, as for git submodule
	})
	if failedWith(err, "not our ref", "unadvertised object") {
		return ErrNotServed
	}
	return err
}

// absoluteURL resolves a submodule's address as git does: against that of origin.
func (r Repo) absoluteURL(ctx context.Context, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	base := strings.TrimSuffix(cmp.Or(r.Origin(ctx), r.Dir), "/")
	for part := range strings.SplitSeq(url, "/") {
		switch {
		case part == "..":
			base = strings.TrimSuffix(base[:strings.LastIndexAny(base, "/:")+1], "/")
		case part == ".":
		case strings.HasSuffix(base, ":"):
			base += part
		default:
			base += "/" + part
		}
	}
	return base
}

// absorbNewRepos makes git add take the files of each repository that was started
// inside this one, as generators do, where it would take a link to nothing. Submodules
// and clones are left as they are, and so is each .git.
func (r Repo) absorbNewRepos(ctx context.Context) error {
	nested, err := r.Nested(ctx)
	if err != nil || len(nested) == 0 {
		return err
	}
	submodules, err := r.submoduleURLs(ctx, "--file=.gitmodules")
	if err != nil {
		return err
	}
	nested = slices.DeleteFunc(nested, func(path string) bool {
		_, declared := submodules[path]
		return declared || Repo{filepath.Join(r.Dir, path)}.hasRemote(ctx)
	})
	if len(nested) == 0 {
		return nil
	}
	empty, err := r.WriteBlob(ctx, nil)
	if err != nil {
		return err
	}
	for _, path := range nested {
		// Git looks into a folder in which it tracks a file, even one that has gone.
		if _, err := r.run(ctx, "update-index", "--add", "--replace", "--cacheinfo", "100644", empty, path+"/.overstory-absent"); err != nil {
			return err
		}
	}
	return r.absorbNewRepos(ctx) // now those inside them show
}

func (r Repo) hasRemote(ctx context.Context) bool {
	remotes, err := r.run(ctx, "remote")
	return err != nil || remotes != ""
}
