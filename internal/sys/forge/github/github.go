// Package github is the client for GitHub and GitHub Enterprise.
//
// It polls with GraphQL, which answers for fifty pull requests at the price of one. Asking
// conditionally would not do: a pull request's reply describes its repository too, and so
// changes with every push to any branch.
package github

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	gh "github.com/google/go-github/v93/github"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

type client struct {
	site        forge.Site
	owner, name string
	api         *gh.Client
	login       atomic.Pointer[string] // whose token it is, once that is known
}

// New returns the client for a repository.
func New(site forge.Site) (forge.Forge, error) { return newClient(site) }

func newClient(site forge.Site) (*client, error) {
	c := &client{site: site, owner: site.Owner, name: site.Name}
	api, err := gh.NewClient(gh.WithHTTPClient(site.HTTP()), gh.WithURLs(new(site.API.String()+"/"), nil), gh.WithDisableRateLimitCheck())
	c.api = api
	return c, err
}

// fullPage asks for as much at once as GitHub gives.
var fullPage = gh.ListOptions{PerPage: 100}

func result[T any](value T, _ *gh.Response, err error) (T, error) { return value, forge.Cause(err) }

func failure[T any](_ T, _ *gh.Response, err error) error { return forge.Cause(err) }

// all reads every page of a list.
func all[T any](list iter.Seq2[T, error]) (items []T, _ error) {
	for item, err := range list {
		if err != nil {
			return nil, forge.Cause(err)
		}
		items = append(items, item)
	}
	return items, nil
}

func (c *client) Repository(ctx context.Context) (forge.Repository, error) {
	var data struct {
		Viewer     struct{ Login string }
		Repository struct {
			NameWithOwner, URL, ViewerPermission string
			IsPrivate, IsArchived                bool
			DefaultBranchRef                     struct{ Name string }
		}
	}
	err := c.graphql(ctx, `query($owner: String!, $name: String!) {
		viewer { login }
		repository(owner: $owner, name: $name) { nameWithOwner url viewerPermission isPrivate isArchived defaultBranchRef { name } }
	}`, c.variables(nil), &data)
	if err != nil {
		return forge.Repository{}, err
	}
	c.login.Store(&data.Viewer.Login)
	repo := data.Repository
	return forge.Repository{
		Name: repo.NameWithOwner, URL: repo.URL, DefaultBranch: repo.DefaultBranchRef.Name, Private: repo.IsPrivate, Login: data.Viewer.Login,
		// An app's token has no role.
		CanPush: !repo.IsArchived && repo.ViewerPermission != "READ" && repo.ViewerPermission != "TRIAGE",
	}, nil
}

// writes reports whether someone may write to the repository. We may, though an app is
// no collaborator.
func (c *client) writes(ctx context.Context, login string) (bool, error) {
	if c.login.Load() == nil {
		if _, err := c.Repository(ctx); err != nil {
			return false, err
		}
	}
	if ours := strings.EqualFold(login, *c.login.Load()); ours || strings.HasSuffix(login, "[bot]") {
		return ours, nil
	}
	level, _, err := fault.Found(result(c.api.Repositories.GetPermissionLevel(ctx, c.owner, c.name, login)))
	return level.GetPermission() == "write" || level.GetPermission() == "admin", err
}

// Protection adds up the branch's classic protection and the rulesets that apply to it.
func (c *client) Protection(ctx context.Context, branch string) (found forge.Protection, _ error) {
	var data struct {
		Repository struct {
			MergeQueue *struct{}
			Ref        *struct {
				RefUpdateRule *struct {
					RequiredApprovingReviewCount int
					RequiredStatusCheckContexts  []string
				}
			}
		}
	}
	err := c.graphql(ctx, `query($owner: String!, $name: String!, $branch: String!, $ref: String!) {
		repository(owner: $owner, name: $name) {
			mergeQueue(branch: $branch) { id }
			ref(qualifiedName: $ref) { refUpdateRule { requiredApprovingReviewCount requiredStatusCheckContexts } }
		}
	}`, c.variables(map[string]any{"branch": branch, "ref": "refs/heads/" + branch}), &data)
	if err != nil {
		return found, err
	}
	if data.Repository.Ref == nil {
		return found, fault.New(fault.NotFound, "%s/%s has no branch %s", c.owner, c.name, branch)
	}
	require := func(approvals int, checks []string, strict bool) {
		found.Protected, found.Approvals = true, max(found.Approvals, approvals)
		found.Checks = append(found.Checks, checks...)
		found.UpToDate = found.UpToDate || strict && len(checks) > 0 // without a check, it has no effect
	}

	classic, err := result(c.api.Repositories.GetBranchProtection(ctx, c.owner, c.name, branch))
	switch seen := data.Repository.Ref.RefUpdateRule; {
	case err == nil:
		checks := classic.GetRequiredStatusChecks()
		require(classic.GetRequiredPullRequestReviews().GetRequiredApprovingReviewCount(), checks.GetContexts(), checks.GetStrict())
	case !forge.Hidden(err):
		return found, err
	case seen != nil: // all that others than administrators are told
		require(seen.RequiredApprovingReviewCount, seen.RequiredStatusCheckContexts, false)
		found.Partial = true
	}

	rules, err := all(c.api.Repositories.ListRulesForBranchIter(ctx, c.owner, c.name, branch, new(fullPage)))
	if err != nil && !forge.Hidden(err) { // not every plan has rulesets
		return found, err
	}
	for _, rule := range rules {
		switch rule := rule.(type) {
		case *gh.PullRequestBranchRule:
			require(rule.Parameters.RequiredApprovingReviewCount, nil, false)
		case *gh.RequiredStatusChecksBranchRule:
			for _, check := range rule.Parameters.RequiredStatusChecks {
				require(0, []string{check.Context}, rule.Parameters.StrictRequiredStatusChecksPolicy)
			}
		}
	}
	found.MergeQueue = data.Repository.MergeQueue != nil
	slices.Sort(found.Checks)
	found.Checks = slices.Compact(found.Checks)
	return found, nil
}
