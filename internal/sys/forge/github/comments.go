package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v93/github"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// talk returns the comments of the main thread.
func (c *client) talk(ctx context.Context, number int) (comments []forge.Comment, _ error) {
	found, err := all(c.api.Issues.ListCommentsIter(ctx, c.owner, c.name, number, &gh.IssueListCommentsOptions{ListOptions: fullPage}))
	for _, comment := range found {
		comments = append(comments, forge.Comment{
			ID: fmt.Sprint("comment/", comment.GetID()), URL: comment.GetHTMLURL(), Created: comment.GetCreatedAt().Time,
			Author: comment.GetUser().GetLogin(), Body: comment.GetBody(),
		})
	}
	return comments, err
}

func (c *client) vet(ctx context.Context, comments []forge.Comment) ([]forge.Comment, error) {
	return c.site.Vet(comments, func(login string) (bool, error) { return c.writes(ctx, login) })
}

func (c *client) Comments(ctx context.Context, number int) ([]forge.Comment, error) {
	comments, err := c.everyComment(ctx, number)
	if err != nil {
		return nil, err
	}
	return c.vet(ctx, comments)
}

// everyComment returns all that has been said on a pull request, by anyone.
func (c *client) everyComment(ctx context.Context, number int) ([]forge.Comment, error) {
	comments, err := c.talk(ctx, number)
	if err != nil {
		return nil, err
	}
	onLines, err := all(c.api.PullRequests.ListCommentsIter(ctx, c.owner, c.name, number, &gh.PullRequestListCommentsOptions{ListOptions: fullPage}))
	if err != nil {
		return nil, err
	}
	reviews, err := all(c.api.PullRequests.ListReviewsIter(ctx, c.owner, c.name, number, new(fullPage)))
	if err != nil {
		return nil, err
	}
	var pending []int64
	for _, review := range reviews {
		comment := forge.Comment{
			ID: fmt.Sprint("review/", review.GetID()), URL: review.GetHTMLURL(), Created: review.GetSubmittedAt().Time,
			Author: review.GetUser().GetLogin(), Body: review.GetBody(),
		}
		switch review.GetState() {
		case "PENDING":
			pending = append(pending, review.GetID())
			continue
		case "DISMISSED": // as an approval is by a push, and then its words would read as a request
			continue
		case "APPROVED":
			comment.Verdict = forge.Approved
		case "CHANGES_REQUESTED":
			comment.Verdict = forge.ChangesRequested
		}
		comments = append(comments, comment)
	}
	for _, comment := range onLines {
		if slices.Contains(pending, comment.GetPullRequestReviewID()) {
			continue
		}
		comments = append(comments, forge.Comment{
			ID: fmt.Sprint("line/", comment.GetID()), URL: comment.GetHTMLURL(), Created: comment.GetCreatedAt().Time,
			Author: comment.GetUser().GetLogin(), Body: comment.GetBody(), File: comment.GetPath(), Diff: comment.GetDiffHunk(),
			Line:   cmp.Or(comment.GetLine(), comment.GetOriginalLine()), // a later commit may have taken the line away
			Thread: fmt.Sprint(cmp.Or(comment.GetInReplyTo(), comment.GetID())),
		})
	}
	return comments, nil
}

func (c *client) Reply(ctx context.Context, number int, to forge.Comment, key, body string) error {
	earlier, err := c.Comments(ctx, number)
	if err != nil || forge.HasKey(earlier, key) {
		return err
	}
	body = forge.Marked(body, key)
	if to.Thread == "" {
		return c.comment(ctx, number, body)
	}
	// The library replies by another path, in a way that GitHub's description does not allow.
	path := fmt.Sprintf("repos/%s/%s/pulls/%d/comments/%s/replies", c.owner, c.name, number, to.Thread)
	req, err := c.api.NewRequest(ctx, http.MethodPost, path, gh.IssueCommentRequest{Body: body})
	if err != nil {
		return err
	}
	_, err = c.api.Do(req, nil)
	err = forge.Cause(err)
	// The thread may be deleted, or the token's owner in the middle of a review.
	if code := fault.CodeOf(err); code == fault.NotFound || code == forge.Refused {
		return c.comment(ctx, number, fmt.Sprintf("On %s:\n\n%s", to.URL, body))
	}
	return err
}

func (c *client) comment(ctx context.Context, number int, body string) error {
	return failure(c.api.Issues.CreateComment(ctx, c.owner, c.name, number, gh.IssueCommentRequest{Body: body}))
}
