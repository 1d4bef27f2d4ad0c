package gitea

import (
	"cmp"
	"context"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

func issueOf(found *sdk.Issue) forge.Issue {
	issue := forge.Issue{
		Number: int(found.Index), URL: found.HTMLURL, Title: found.Title, Body: found.Body,
		Author: cmp.Or(found.OriginalAuthor, loginOf(found.Poster)), Open: found.State == sdk.StateOpen, Comments: found.Comments,
	}
	for _, label := range found.Labels {
		issue.Labels = append(issue.Labels, label.Name)
	}
	return issue
}

func (c *client) Issues(ctx context.Context, labels ...string) (issues []forge.Issue, _ error) {
	found, err := all(func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
		return c.api(ctx).ListRepoIssues(c.owner, c.name, sdk.ListIssueOption{ListOptions: page, State: sdk.StateOpen, Type: sdk.IssueTypeIssue, Labels: labels})
	})
	for _, one := range found {
		if issue := issueOf(one); issue.HasLabels(labels) { // Gitea ignores a label that it does not know
			issues = append(issues, issue)
		}
	}
	slices.SortFunc(issues, func(a, b forge.Issue) int { return a.Number - b.Number })
	// One that is opened meanwhile pushes another onto the next page, to be read twice.
	return slices.CompactFunc(issues, func(a, b forge.Issue) bool { return a.Number == b.Number }), err
}

func (c *client) Issue(ctx context.Context, number int) (forge.Issue, error) {
	found, exists, err := fault.Found(result(c.api(ctx).GetIssue(c.owner, c.name, int64(number))))
	if !exists || found.PullRequest != nil {
		return forge.Issue{}, cmp.Or(err, forge.NoIssue(number))
	}
	return issueOf(found), nil
}

func (c *client) IssueComments(ctx context.Context, number int) ([]forge.Comment, error) {
	comments, err := c.talk(ctx, number)
	if err != nil {
		return nil, err
	}
	return c.site.Vet(comments, func(login string) (bool, error) { return rights{client: c}.writes(ctx, login) })
}

func (c *client) Blockers(ctx context.Context, number int) (numbers []int, _ error) {
	for page := 1; ; page++ { // this list has neither a total nor links
		opts := sdk.ListIssueDependenciesOptions{ListOptions: sdk.ListOptions{Page: page, PageSize: pageSize}}
		found, _, err := fault.Found(result(c.api(ctx).ListIssueDependencies(c.owner, c.name, int64(number), opts))) // they may be turned off
		if err != nil || len(found) == 0 {
			return numbers, err
		}
		for _, issue := range found {
			if issue.State == sdk.StateOpen && issue.Repository != nil && strings.EqualFold(issue.Repository.FullName, c.owner+"/"+c.name) {
				numbers = append(numbers, int(issue.Index))
			}
		}
	}
}

func (c *client) CloseIssue(ctx context.Context, number int, comment string) error {
	return forge.CloseIssue(ctx, c, number, comment, func(body string) error { return c.comment(ctx, number, body) }, func() error {
		return failure(c.api(ctx).EditIssue(c.owner, c.name, int64(number), sdk.EditIssueOption{State: new(sdk.StateClosed)}))
	})
}
