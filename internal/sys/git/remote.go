package git

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// A remote's branch goes by the name that git branch --all shows, such as
// remotes/origin/main. To read it is to read what the last fetch has brought.
const remotes = "remotes/"

// IsRemote reports whether a branch is a remote's.
func IsRemote(branch string) bool { return strings.HasPrefix(branch, remotes) }

// RemoteBranch returns the name of a remote's branch.
func RemoteBranch(remote, branch string) string { return remotes + remote + "/" + branch }

// Origin returns the URL of the remote named origin, or "" if there is none.
func (r Repo) Origin(ctx context.Context) string {
	url, _ := r.run(ctx, "remote", "get-url", "origin")
	return url
}

// SplitRemote returns the remote that a name such as origin/main begins with, and the
// rest. The remote is "" if there is no such one.
func (r Repo) SplitRemote(ctx context.Context, name string) (remote, branch string, err error) {
	names, err := r.run(ctx, "remote")
	for _, known := range slices.Backward(strings.Fields(names)) { // a/b before a
		if branch, ok := strings.CutPrefix(strings.TrimPrefix(name, remotes), known+"/"); ok {
			return known, branch, nil
		}
	}
	return "", name, err
}

// AsRemote returns the remote's branch that a name such as origin/main means, or "" if it
// is a local branch's, or begins with no remote.
func (r Repo) AsRemote(ctx context.Context, name string) (string, error) {
	if _, err := r.Resolve(ctx, Branch(name)); !strings.Contains(name, "/") || err == nil && !IsRemote(name) {
		return "", nil
	}
	remote, branch, err := r.SplitRemote(ctx, name)
	if remote == "" {
		return "", err
	}
	return RemoteBranch(remote, branch), nil
}

// RemoteFor returns the remote's branch that work for the named one is pushed to: the
// branch of the same name at its remote, or else at origin.
func (r Repo) RemoteFor(ctx context.Context, name string) (string, error) {
	if remote, err := r.AsRemote(ctx, name); remote != "" || err != nil {
		return remote, err
	}
	// Its upstream may be the main branch that it was made from, which is not for its work.
	tracked, _ := r.run(ctx, "config", "--get", "branch."+name+".remote") // it need not have one
	remote, err := r.AsRemote(ctx, remotes+cmp.Or(strings.Trim(tracked, "."), "origin")+"/"+name)
	if remote == "" && err == nil {
		return "", fault.New(fault.NotFound, "%s has no remote to push to", name).Hint("add one with: git remote add origin URL")
	}
	return remote, err
}

// Behind returns how many commits of other a branch lacks, by what has been fetched.
// It is 0 if either does not exist.
func (r Repo) Behind(ctx context.Context, branch, other string) int {
	out, _ := r.run(ctx, "rev-list", "--count", Branch(branch)+".."+Branch(other))
	count, _ := strconv.Atoi(out)
	return count
}

// Upstream returns the remote's branch that a local one follows, or "".
func (r Repo) Upstream(ctx context.Context, branch string) string {
	ref, _ := r.run(ctx, "for-each-ref", "--format=%(upstream)", Branch(branch)) // then it has none
	if name := strings.TrimPrefix(ref, "refs/"); IsRemote(name) && !strings.Contains(name, "\n") {
		return name
	}
	return ""
}

// fetchLimit is how long a remote has to send one branch.
const fetchLimit = 5 * time.Minute

// Fetch brings a remote's branch up to date, and no other ref. All work for a remote begins
// with it, so it is also what has the forge's token withheld from then on.
func (r Repo) Fetch(ctx context.Context, name string) error {
	remote, branch, err := r.SplitRemote(ctx, name)
	if remote == "" {
		return cmp.Or[error](err, fault.New(fault.NotFound, "the remote of %s is gone", name))
	}
	if err := r.withholdTokens(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchLimit)
	defer cancel()
	fetch := call{args: []string{
		"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance", "--refmap=",
		"--end-of-options", remote, "+refs/heads/" + branch + ":" + Branch(name),
	}}
	err = r.updateRef(ctx, Branch(name), fetch)
	if failedWith(err, "cannot lock ref") { // another fetch has brought it meanwhile
		err = r.updateRef(ctx, Branch(name), fetch)
	}
	if failedWith(err, "couldn't find remote ref") {
		return fault.New(fault.NotFound, "%s has no branch %s", remote, branch).
			Hint("make it with: git push %s", proc.Quote(remote, "HEAD:refs/heads/"+branch))
	}
	return err
}

// Push takes a remote's branch from old to commit, which must come after old. It fails
// if the branch is anywhere else, even further back: that would bring back what someone
// has taken off. An empty old makes the branch. mark is put in git's environment.
func (r Repo) Push(ctx context.Context, name, old, commit, mark string) error {
	remote, branch, err := r.SplitRemote(ctx, name)
	if err != nil {
		return err
	}
	if old != "" {
		if follows, err := r.Contains(ctx, commit, old); err != nil || !follows {
			return cmp.Or[error](err, fault.New(fault.Invalid, "to push %.7s would take %.7s off %s", commit, old, name))
		}
	}
	ref := "refs/heads/" + branch
	err = r.updateRef(ctx, Branch(name), call{env: []string{mark, unowned}, args: []string{
		"push", "--quiet", "--no-follow-tags", "--force-with-lease=" + ref + ":" + old, "--end-of-options", remote, commit + ":" + ref,
	}})
	if err == nil {
		_ = r.SetRef(ctx, Branch(name), commit, old, "overstory: land") // git has, unless the remote's settings leave the branch out
	}
	return err
}

// CheckPush refuses if a remote would not even hear a push, as for want of a login.
// Whether it takes one shows only then.
func (r Repo) CheckPush(ctx context.Context, name string) error {
	remote, branch, err := r.SplitRemote(ctx, name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchLimit)
	defer cancel()
	_, err = r.run(ctx, "push", "--quiet", "--dry-run", "--no-verify", "--end-of-options", remote, Branch(name)+":refs/heads/"+branch)
	if failedWith(err, "[rejected]") { // it has heard, and someone has pushed just now
		return nil
	}
	return err
}

// CommitTree commits a tree as the person, and signs that if they sign. It runs no hook,
// so it is for files that hooks have seen already.
func (r Repo) CommitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "-m", message}
	if r.signs(ctx) {
		args = append(args, "--gpg-sign")
	}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return r.run(ctx, append(args, tree)...)
}
