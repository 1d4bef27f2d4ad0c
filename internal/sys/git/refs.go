package git

import (
	"context"
	"errors"
	"path"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Branch returns the full name of a branch, which no tag can shadow.
func Branch(name string) string {
	if IsRemote(name) {
		return "refs/" + name
	}
	return "refs/heads/" + name
}

// Resolve returns the commit that rev names, or a fault.NotFound.
func (r Repo) Resolve(ctx context.Context, rev string) (string, error) {
	if rev == "HEAD" || strings.HasPrefix(rev, Branch("")) || strings.HasPrefix(rev, Branch(remotes)) {
		if ref, ok := inProcess(r, func(repo *gogit.Repository) (*plumbing.Reference, error) {
			return repo.Reference(plumbing.ReferenceName(rev), true)
		}); ok {
			return ref.Hash().String(), nil
		}
	}
	sha, err := r.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if proc.ExitCode(err) == 1 {
		name := strings.TrimPrefix(rev, Branch(""))
		return "", fault.New(fault.NotFound, "there is no branch or commit %q", name).About(name)
	}
	return sha, err
}

// CheckRoomFor refuses if branch could not be made, because another is named like one
// of the folders in its name.
func (r Repo) CheckRoomFor(ctx context.Context, branch string) error {
	for folder := path.Dir(branch); folder != "." && folder != "/"; folder = path.Dir(folder) {
		exists, ok := inProcess(r, func(repo *gogit.Repository) (bool, error) {
			_, err := repo.Reference(plumbing.NewBranchReferenceName(folder), false)
			if errors.Is(err, plumbing.ErrReferenceNotFound) {
				return false, nil
			}
			return true, err
		})
		if !ok {
			var err error
			if _, exists, err = fault.Found(r.Resolve(ctx, Branch(folder))); err != nil {
				return err
			}
		}
		if exists {
			return fault.New(fault.Unavailable, "git cannot make the branch %s while there is one named %s", branch, folder).
				Hint("rename that one with: git branch -m %[1]s %[1]s-work", proc.Quote(folder)).About(folder)
		}
	}
	return nil
}

// CurrentBranch returns the branch that is checked out, or "" on a detached
// HEAD.
func (r Repo) CurrentBranch(ctx context.Context) (string, error) {
	ref, err := r.run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if proc.ExitCode(err) == 1 {
		return "", nil
	}
	return strings.TrimPrefix(ref, Branch("")), err
}

// SetRef points ref at commit if it now points at old. An empty old means that
// ref must not exist.
func (r Repo) SetRef(ctx context.Context, ref, commit, old, reason string) error {
	return r.updateRef(ctx, ref, call{args: []string{"update-ref", "-m", reason, ref, commit, old}})
}

// DeleteRef removes ref if it points at old.
func (r Repo) DeleteRef(ctx context.Context, ref, old string) error {
	return r.updateRef(ctx, ref, call{args: []string{"update-ref", "-d", ref, old}})
}

// updateRef runs a git that changes ref, and leaves no lock if that is killed.
func (r Repo) updateRef(ctx context.Context, ref string, c call) error {
	return r.runJournaled(ctx, intent{Locks: []string{ref + ".lock", "packed-refs.lock", tableLock}}, c)
}
