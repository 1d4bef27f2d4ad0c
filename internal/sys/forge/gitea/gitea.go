// Package gitea is the client for Gitea, and for Forgejo, which has the same API.
package gitea

import (
	"context"
	"net/http"
	"strconv"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

type client struct {
	site        forge.Site
	owner, name string
	http        *http.Client
}

// New returns the client for a repository.
func New(site forge.Site) forge.Forge { return &client{site, site.Owner, site.Name, site.HTTP()} }

// api returns the SDK's client, which is bound to one context.
func (c *client) api(ctx context.Context) *sdk.Client {
	// It can fail only in asking for the server's version, which it is told not to do.
	api, _ := sdk.NewClient(c.site.API.String(), sdk.SetHTTPClient(c.http), sdk.SetContext(ctx), sdk.SetGiteaVersion(""))
	return api
}

func result[T any](value T, _ *sdk.Response, err error) (T, error) { return value, forge.Cause(err) }

func failure[T any](_ T, _ *sdk.Response, err error) error { return forge.Cause(err) }

// pageSize is as much as Gitea sends at once, unless its administrator says otherwise.
const pageSize = 50

// all reads every page of a list. It goes by the total, since some lists have no link to
// their next page and a server may send fewer than it is asked for.
func all[T any](list func(sdk.ListOptions) ([]T, *sdk.Response, error)) (items []T, _ error) {
	for page := 1; ; page++ {
		more, resp, err := list(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, forge.Cause(err)
		}
		items = append(items, more...)
		total, _ := strconv.Atoi(resp.Header.Get("X-Total-Count")) // then the link decides
		if len(more) == 0 || len(items) >= total && resp.NextPage == 0 {
			return items, nil
		}
	}
}

func loginOf(user *sdk.User) string {
	if user == nil {
		return ""
	}
	return user.UserName
}

func (c *client) Repository(ctx context.Context) (forge.Repository, error) {
	api := c.api(ctx)
	repo, err := result(api.GetRepo(c.owner, c.name))
	if err != nil {
		return forge.Repository{}, err
	}
	found := forge.Repository{Name: repo.FullName, URL: repo.HTMLURL, DefaultBranch: repo.DefaultBranch, Private: repo.Private}
	if found.CanPush = repo.Permissions != nil && repo.Permissions.Push && !repo.Archived; !found.CanPush {
		return found, nil
	}
	// Comments are in the scope of issues, which a token may lack.
	if err := failure(api.ListRepoIssueComments(c.owner, c.name, sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{PageSize: 1}})); fault.Trouble(err) {
		return found, err
	}
	me, err := result(api.GetMyUserInfo())
	if err != nil && !forge.Hidden(err) {
		return found, err
	}
	found.Login = loginOf(me)
	if repo.Permissions.Admin {
		return found, nil
	}
	_, found.HiddenRights, err = c.teams(ctx)
	return found, err
}

func (c *client) Protection(ctx context.Context, name string) (forge.Protection, error) {
	api := c.api(ctx)
	branch, err := result(api.GetRepoBranch(c.owner, c.name, name))
	if err != nil || !branch.Protected {
		return forge.Protection{}, err
	}
	found := forge.Protection{Protected: true, Approvals: int(branch.RequiredApprovals), Partial: true}
	if branch.EnableStatusCheck {
		found.Checks = branch.StatusCheckContexts
	}
	if branch.EffectiveBranchProtectionName == "" { // only administrators are told
		return found, nil
	}
	rule, err := result(api.GetBranchProtection(c.owner, c.name, branch.EffectiveBranchProtectionName))
	if forge.Hidden(err) {
		return found, nil
	}
	if err == nil {
		found.UpToDate, found.Partial = rule.BlockOnOutdatedBranch, false
	}
	return found, err
}
