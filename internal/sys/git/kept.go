package git

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// OurRefs holds the refs that keep work which is on no branch.
const OurRefs = "refs/overstory/"

// Kept is a ref under OurRefs.
type Kept struct {
	Ref, Commit, Subject string
	At                   time.Time
}

// KeptRefs returns the saves, the resolutions and the agents' stashes.
func (r Repo) KeptRefs(ctx context.Context) (kept []Kept, err error) {
	listing, err := r.run(ctx, "for-each-ref", "--sort=version:refname", "--format=%(refname) %(objectname) %(committerdate:unix) %(subject)",
		SavedRefs, OurRefs+"resolutions/", OurRefs+"stash/")
	for line := range strings.Lines(listing) {
		fields := append(strings.SplitN(strings.TrimSpace(line), " ", 4), "", "")
		seconds, _ := strconv.ParseInt(fields[2], 10, 64) // only a commit has a time
		kept = append(kept, Kept{Ref: fields[0], Commit: fields[1], Subject: fields[3], At: time.Unix(seconds, 0).UTC()})
	}
	return kept, err
}

// KeepSnapshot is Keep, unless an earlier snapshot under prefix has the same files and parents.
func (r Repo) KeepSnapshot(ctx context.Context, prefix, commit string) (string, error) {
	listing, err := r.run(ctx, "for-each-ref", "--format=%(refname) %(authoremail) %(tree) %(parent)", prefix+"/")
	if err != nil {
		return "", err
	}
	if listing != "" {
		content, err := r.run(ctx, "rev-list", "--no-walk", "--no-commit-header", "--format=<%ae> %T %P", commit, "--")
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(listing) {
			if ref, kept, _ := strings.Cut(strings.TrimSpace(line), " "); kept == content && strings.HasPrefix(kept, "<"+ownEmail+">") {
				return ref, nil
			}
		}
	}
	return r.Keep(ctx, prefix, commit)
}

// SizeBeyondBranches returns the bytes of the objects that one of revs has, and no branch,
// tag or remote's branch.
func (r Repo) SizeBeyondBranches(ctx context.Context, revs ...string) (int64, error) {
	if len(revs) == 0 {
		return 0, nil
	}
	out, err := r.output(ctx, call{
		args:  []string{"rev-list", "--disk-usage", "--objects", "--ignore-missing", "--stdin", "--not", "--branches", "--tags", "--remotes"},
		stdin: strings.NewReader(strings.Join(revs, "\n") + "\n"),
	})
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
}
