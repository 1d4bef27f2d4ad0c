package config

import (
	"cmp"
	"context"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
)

// The ways in which work lands.
const (
	ViaLocal = "local" // on a local branch
	ViaPush  = "push"  // on a remote's
	ViaPR    = "pr"    // on a remote's, by one pull request
	ViaPRs   = "prs"   // on a remote's, by a pull request for each task
)

// MergeAuto is the forge.merge under which overstory merges pull requests itself.
const MergeAuto = "auto"

// PullWay returns the way that --via names, or else the project's, if that is one of
// pull requests. Otherwise it returns "": the target says all.
func (c Config) PullWay(via string) string {
	if via = cmp.Or(via, c.Merge.Via); via == ViaPR || via == ViaPRs {
		return via
	}
	return ""
}

// DefaultTarget returns where work lands unless it is told otherwise: on the
// branch that the person has checked out, or else on the canonical one.
func (c Config) DefaultTarget(ctx context.Context, project layout.Layout) (string, error) {
	return c.target(ctx, project, "", "")
}

// NamedTarget returns the target that --via and --into name, or "" if both are.
func (c Config) NamedTarget(ctx context.Context, project layout.Layout, via, into string) (string, error) {
	if via == "" && into == "" {
		return "", nil
	}
	return c.target(ctx, project, via, into)
}

func (c Config) target(ctx context.Context, project layout.Layout, via, branch string) (_ string, err error) {
	repo := git.Repo{Dir: project.Checkout}
	if branch == "" {
		if branch, err = repo.CurrentBranch(ctx); err != nil {
			return "", err
		}
		branch = cmp.Or(branch, c.Project.CanonicalBranch)
	}
	switch via = cmp.Or(via, c.Merge.Via, ViaLocal); via {
	case ViaPush, ViaPR, ViaPRs:
		return repo.RemoteFor(ctx, branch)
	case ViaLocal:
		remote, err := repo.AsRemote(ctx, branch)
		if remote != "" || git.IsRemote(branch) {
			return "", fault.New(fault.Invalid, "%s is a remote's branch, and work lands on local ones unless you say otherwise", strings.TrimPrefix(branch, "remotes/")).
				Hint("to push to it, add --via push or set merge.via; or name a local branch")
		}
		return branch, err
	}
	return "", fault.New(fault.Invalid, "work cannot land via %q", via).Hint("use %s, %s, %s or %s", ViaLocal, ViaPush, ViaPR, ViaPRs)
}
