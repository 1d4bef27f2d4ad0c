package github

import (
	"cmp"
	"context"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

func issueOf(found *gh.Issue) forge.Issue {
	issue := forge.Issue{
		Number: found.GetNumber(), URL: found.GetHTMLURL(), Title: found.GetTitle(), Body: found.GetBody(),
		Author: found.GetUser().GetLogin(), Open: found.GetState() == "open", Comments: found.GetComments(),
	}
	for _, label := range found.Labels {
		issue.Labels = append(issue.Labels, label.GetName())
	}
	return issue
}

func (c *client) Issues(ctx context.Context, labels ...string) (issues []forge.Issue, _ error) {
	found, err := all(c.api.Issues.ListByRepoIter(ctx, c.owner, c.name, &gh.IssueListByRepoOptions{
		State: "open", Labels: labels, Sort: "created", Direction: "asc", ListOptions: fullPage,
	}))
	for _, issue := range found {
		if !issue.IsPullRequest() {
			issues = append(issues, issueOf(issue))
		}
	}
	return issues, err
}

func (c *client) Issue(ctx context.Context, number int) (forge.Issue, error) {
	found, exists, err := fault.Found(result(c.api.Issues.Get(ctx, c.owner, c.name, number)))
	if !exists || found.IsPullRequest() {
		return forge.Issue{}, cmp.Or(err, forge.NoIssue(number))
	}
	return issueOf(found), nil
}

func (c *client) IssueComments(ctx context.Context, number int) ([]forge.Comment, error) {
	comments, err := c.talk(ctx, number)
	if err != nil {
		return nil, err
	}
	return c.vet(ctx, comments)
}

func (c *client) Blockers(ctx context.Context, number int) (numbers []int, _ error) {
	// An older GitHub Enterprise Server has no dependencies.
	found, _, err := fault.Found(all(c.api.Issues.ListBlockedByIter(ctx, c.owner, c.name, int64(number), new(fullPage))))
	for _, issue := range found {
		if issue.GetState() == "open" && strings.HasSuffix(strings.ToLower(issue.GetRepositoryURL()), strings.ToLower("/"+c.owner+"/"+c.name)) {
			numbers = append(numbers, issue.GetNumber())
		}
	}
	return numbers, err
}

func (c *client) CloseIssue(ctx context.Context, number int, comment string) error {
	return forge.CloseIssue(ctx, c, number, comment, func(body string) error { return c.comment(ctx, number, body) }, func() error {
		return failure(c.api.Issues.Update(ctx, c.owner, c.name, number, gh.UpdateIssueRequest{State: new("closed"), StateReason: new("completed")}))
	})
}
