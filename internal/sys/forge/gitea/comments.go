package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/overstory-go/overstory/internal/sys/forge"
)

// reviews returns those that have been submitted.
func (c *client) reviews(ctx context.Context, number int) ([]*sdk.PullReview, error) {
	reviews, err := all(func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return c.api(ctx).ListPullReviews(c.owner, c.name, int64(number), sdk.ListPullReviewsOptions{ListOptions: page})
	})
	return slices.DeleteFunc(reviews, func(r *sdk.PullReview) bool {
		return r.State == sdk.ReviewStatePending || r.State == sdk.ReviewStateRequestReview
	}), err
}

func verdictOf(review *sdk.PullReview) forge.Verdict {
	switch {
	case review.Dismissed:
	case review.State == sdk.ReviewStateApproved:
		return forge.Approved
	case review.State == sdk.ReviewStateRequestChanges:
		return forge.ChangesRequested
	}
	return ""
}

// talk returns the comments of the main thread.
func (c *client) talk(ctx context.Context, number int) (comments []forge.Comment, _ error) {
	found, err := all(func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
		return c.api(ctx).ListIssueComments(c.owner, c.name, int64(number), sdk.ListIssueCommentOptions{ListOptions: page})
	})
	for _, comment := range found {
		author := loginOf(comment.Poster)
		if comment.OriginalAuthor != "" { // it was migrated, and has the name of whoever did that
			author = ""
		}
		comments = append(comments, forge.Comment{
			ID: fmt.Sprint("comment/", comment.ID), URL: comment.HTMLURL, Created: comment.Created, Author: author, Body: comment.Body,
		})
	}
	return comments, err
}

func (c *client) Comments(ctx context.Context, number int) ([]forge.Comment, error) {
	comments, err := c.talk(ctx, number)
	if err != nil {
		return nil, err
	}
	reviews, err := c.reviews(ctx, number)
	if err != nil {
		return nil, err
	}
	rights := rights{client: c}
	for _, review := range reviews {
		if review.Official {
			rights.official = append(rights.official, loginOf(review.Reviewer))
		}
		// Gitea dismisses a verdict at its author's next, and what was asked for then still holds.
		if !review.Dismissed || review.State != sdk.ReviewStateApproved {
			comments = append(comments, forge.Comment{
				ID: fmt.Sprint("review/", review.ID), URL: review.HTMLURL, Created: review.Submitted,
				Author: loginOf(review.Reviewer), Body: review.Body, Verdict: verdictOf(review),
			})
		}
		if review.CodeCommentsCount == 0 {
			continue
		}
		onLines, err := result(c.api(ctx).ListPullReviewComments(c.owner, c.name, int64(number), review.ID))
		if err != nil {
			return nil, err
		}
		slices.SortFunc(onLines, func(a, b *sdk.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
		for _, comment := range onLines {
			comments = append(comments, forge.Comment{
				ID: fmt.Sprint("comment/", comment.ID), URL: comment.HTMLURL, Created: comment.Created,
				Author: loginOf(comment.Reviewer), Body: comment.Body,
				File: comment.Path, Line: int(cmp.Or(comment.LineNum, comment.OldLineNum)), Diff: comment.DiffHunk,
				// A thread is a line of a file, and those of the old side count downwards.
				Thread: fmt.Sprintf("%d:%s", int64(comment.LineNum)-int64(comment.OldLineNum), comment.Path),
			})
		}
	}
	return c.site.Vet(comments, func(login string) (bool, error) { return rights.writes(ctx, login) })
}

func (c *client) Reply(ctx context.Context, number int, to forge.Comment, key, body string) error {
	earlier, err := c.Comments(ctx, number)
	if err != nil || forge.HasKey(earlier, key) {
		return err
	}
	body = forge.Marked(body, key)
	place, file, _ := strings.Cut(to.Thread, ":")
	line, _ := strconv.ParseInt(place, 10, 64) // the main thread has none
	if line == 0 {
		return c.comment(ctx, number, body)
	}
	// Only a review can write on a line, and it takes along whatever its author has pending.
	pending, err := c.pendingReview(ctx, number)
	if err != nil {
		return err
	}
	if pending == nil {
		return failure(c.api(ctx).CreatePullReview(c.owner, c.name, int64(number), sdk.CreatePullReviewOptions{
			State:    sdk.ReviewStateComment,
			Comments: []sdk.CreatePullReviewComment{{Path: file, Body: body, NewLineNum: max(line, 0), OldLineNum: max(-line, 0)}},
		}))
	}
	return c.comment(ctx, number, fmt.Sprintf("On %s:\n\n%s", to.URL, body))
}

// pendingReview returns the review that the token's owner is still writing, if any. What
// a reply that was cut short has left is deleted.
func (c *client) pendingReview(ctx context.Context, number int) (*sdk.PullReview, error) {
	api := c.api(ctx)
	reviews, err := all(func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return api.ListPullReviews(c.owner, c.name, int64(number), sdk.ListPullReviewsOptions{ListOptions: page})
	})
	for _, review := range reviews {
		if review.State != sdk.ReviewStatePending {
			continue
		}
		comments, err := result(api.ListPullReviewComments(c.owner, c.name, int64(number), review.ID))
		if err != nil || len(comments) == 0 {
			return nil, err
		}
		if slices.ContainsFunc(comments, func(comment *sdk.PullReviewComment) bool { return !forge.IsMarked(comment.Body) }) {
			return review, nil
		}
		if _, err := api.DeletePullReview(c.owner, c.name, int64(number), review.ID); err != nil {
			return nil, forge.Cause(err)
		}
	}
	return nil, err
}

func (c *client) comment(ctx context.Context, number int, body string) error {
	return failure(c.api(ctx).CreateIssueComment(c.owner, c.name, int64(number), sdk.CreateIssueCommentOption{Body: body}))
}
