package gitea

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// draftPrefixes make a pull request a draft when its title starts with one.
var draftPrefixes = []string{"WIP:", "[WIP]"}

func bareTitle(title string) string {
	for _, prefix := range draftPrefixes {
		if len(title) > len(prefix) && strings.EqualFold(title[:len(prefix)], prefix) {
			return bareTitle(strings.TrimSpace(title[len(prefix):]))
		}
	}
	return title
}

func titleOf(text forge.Text) string {
	if text.Draft {
		return draftPrefixes[0] + " " + bareTitle(text.Title)
	}
	return bareTitle(text.Title)
}

func (c *client) FindPull(ctx context.Context, branch, base string) (forge.Pull, error) {
	api := c.api(ctx)
	// This finds any one of them. Only if that is closed must the lists be read.
	found, exists, err := fault.Found(result(api.GetPullRequestByBaseHead(c.owner, c.name, base, branch)))
	if err != nil {
		return forge.Pull{}, err
	}
	if !exists {
		return forge.Pull{}, forge.NoPull(branch, base)
	}
	for _, state := range []sdk.StateType{sdk.StateOpen, sdk.StateClosed} {
		if found.State == sdk.StateOpen {
			break
		}
		pulls, err := all(func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
			pulls, resp, err := api.ListRepoPullRequests(c.owner, c.name, sdk.ListPullRequestsOptions{ListOptions: page, State: state})
			// The newest come first, so the history before the one found is not read.
			return slices.DeleteFunc(pulls, func(p *sdk.PullRequest) bool { return p == nil || state == sdk.StateClosed && p.Index < found.Index }), resp, err
		})
		if err != nil {
			return forge.Pull{}, err
		}
		for _, p := range pulls {
			if p.Head.Name == branch && p.Base.Name == base && p.Head.RepoID == p.Base.RepoID && (p.State == sdk.StateOpen || p.Index > found.Index) {
				found = p
			}
		}
	}
	return forge.PullOf(ctx, c, int(found.Index))
}

func (c *client) OpenPull(ctx context.Context, branch, base string, text forge.Text) (forge.Pull, error) {
	text = text.Fitted()
	pull, err := result(c.api(ctx).CreatePullRequest(c.owner, c.name, sdk.CreatePullRequestOption{Head: branch, Base: base, Title: titleOf(text), Body: text.Body}))
	if err != nil {
		return forge.OpenAlready(ctx, c, branch, base, err)
	}
	return forge.PullOf(ctx, c, int(pull.Index))
}

func (c *client) EditPull(ctx context.Context, number int, text forge.Text) error {
	text = text.Fitted()
	return failure(c.api(ctx).EditPullRequest(c.owner, c.name, int64(number), sdk.EditPullRequestOption{Title: titleOf(text), Body: &text.Body}))
}

func (c *client) ClosePull(ctx context.Context, number int) error {
	api := c.api(ctx)
	pull, err := result(api.GetPullRequest(c.owner, c.name, int64(number)))
	if err != nil || pull.State != sdk.StateOpen {
		return err
	}
	return failure(api.EditPullRequest(c.owner, c.name, int64(number), sdk.EditPullRequestOption{State: new(sdk.StateClosed)}))
}

func (c *client) Pulls(ctx context.Context, numbers ...int) (pulls []forge.Pull, _ error) {
	listed, err := c.newestOpen(ctx, len(numbers))
	if err != nil {
		return nil, err
	}
	approvals := map[string]int{} // how many each base wants
	for _, number := range numbers {
		p := listed[number]
		if p == nil {
			if p, err = c.pull(ctx, number); err != nil {
				return nil, err
			}
		}
		if p == nil {
			continue
		}
		pull := pullOf(p)
		if pull.State == forge.Open {
			if err := c.addProgress(ctx, &pull, approvals); err != nil {
				return nil, err
			}
		}
		pulls = append(pulls, pull)
	}
	return pulls, nil
}

// newestOpen returns, by number, the open pull requests among which so many wanted ones are
// likely to be. Gitea runs git several times for one that is asked for alone, and not for a list.
func (c *client) newestOpen(ctx context.Context, wanted int) (map[int]*sdk.PullRequest, error) {
	const worthAList = 5
	listed := map[int]*sdk.PullRequest{}
	for page := 1; wanted >= worthAList && page <= 1+wanted/pageSize; page++ {
		opts := sdk.ListPullRequestsOptions{ListOptions: sdk.ListOptions{Page: page, PageSize: pageSize}, State: sdk.StateOpen}
		pulls, err := result(c.api(ctx).ListRepoPullRequests(c.owner, c.name, opts))
		if err != nil {
			return nil, err
		}
		for _, p := range pulls {
			if p != nil && p.Head != nil && p.Base != nil {
				listed[int(p.Index)] = p
			}
		}
	}
	return listed, nil
}

// pull returns a pull request, or nil if there is none with that number.
func (c *client) pull(ctx context.Context, number int) (*sdk.PullRequest, error) {
	api := c.api(ctx)
	p, exists, err := fault.Found(result(api.GetPullRequest(c.owner, c.name, int64(number))))
	switch {
	case err != nil:
		return nil, err
	case !exists: // all of them seem gone to a token that has lost the repository
		return nil, failure(api.GetRepo(c.owner, c.name))
	case p.Head == nil || p.Base == nil:
		return nil, fault.New(forge.Down, "%s could not read its pull request #%d", c.site.API.Host, number).AsTrouble()
	}
	return p, nil
}

func pullOf(p *sdk.PullRequest) forge.Pull {
	title := bareTitle(p.Title)
	pull := forge.Pull{
		Number: int(p.Index), URL: p.HTMLURL, Text: forge.Text{Title: title, Body: p.Body, Draft: p.Draft || title != p.Title},
		State: forge.Open, Branch: p.Head.Name, Head: p.Head.Sha, Base: p.Base.Name, BaseTip: p.Base.Sha, Mergeable: p.Mergeable,
		Activity: fmt.Sprint(p.Updated.Unix(), " ", p.Comments),
	}
	switch {
	case p.HasMerged && p.MergedCommitID != nil:
		pull.State, pull.MergeCommit = forge.Merged, *p.MergedCommitID
	case p.State == sdk.StateClosed:
		pull.State = forge.Closed
	}
	return pull
}

// addProgress adds what the checks and the reviews say.
func (c *client) addProgress(ctx context.Context, pull *forge.Pull, approvals map[string]int) error {
	checks, err := c.Checks(ctx, pull.Head)
	if err != nil {
		return err
	}
	reviews, err := c.reviews(ctx, pull.Number)
	if err != nil {
		return err
	}
	if _, known := approvals[pull.Base]; !known {
		rules, _, err := fault.Found(c.Protection(ctx, pull.Base))
		if err != nil {
			return err
		}
		approvals[pull.Base] = rules.Approvals
	}
	given := map[forge.Verdict]int{}
	for _, review := range reviews {
		pull.Activity += fmt.Sprintf(" %d:%d", review.ID, review.CodeCommentsCount)
		if review.Official { // the last verdict of someone whose verdict counts
			given[verdictOf(review)]++
		}
	}
	pull.CI = forge.Overall(checks)
	switch {
	case given[forge.ChangesRequested] > 0:
		pull.Review = forge.ChangesRequested
	case given[forge.Approved] < approvals[pull.Base]:
		pull.Review = forge.ReviewRequired
	case given[forge.Approved] > 0:
		pull.Review = forge.Approved
	}
	return nil
}

func (c *client) Merge(ctx context.Context, number int, head, method string, message forge.Message) error {
	api := c.api(ctx)
	needed := func() (bool, error) {
		pull, err := forge.PullOf(ctx, c, number)
		if err != nil {
			return false, err
		}
		return pull.NeedsMerge(head, func() (int, error) {
			lacks, err := result(api.CompareCommits(c.owner, c.name, head, pull.Base))
			if err != nil {
				return 0, err
			}
			return lacks.TotalCommits, nil
		})
	}
	if yes, err := needed(); !yes {
		return err
	}
	refusal := forge.MergeBy([]string{method, "merge", "squash", "fast-forward-only"}, func(method string) error {
		options := sdk.MergePullRequestOption{Style: sdk.MergeStyle(method), HeadCommitId: head, Title: message.Subject, Message: message.Body}
		return failure(api.MergePullRequest(c.owner, c.name, int64(number), options))
	})
	if fault.CodeOf(refusal) == forge.Refused {
		if yes, err := needed(); !yes { // someone was quicker
			return err
		}
	}
	return refusal
}
