package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// pullsPerQuery keeps a query at one point of the rate limit.
const pullsPerQuery = 50

const pullFragment = `fragment pull on PullRequest {
	id number url title body isDraft state updatedAt
	headRefName headRefOid baseRefName baseRef { target { oid } } mergeCommit { oid }
	mergeable isInMergeQueue reviewDecision statusCheckRollup { state }
	comments { totalCount }
	reviews(states: [APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED]) { totalCount }
	%s
}`

// pull is the reply to pullFragment.
type pull struct {
	ID, URL, Title, Body, State, UpdatedAt string
	Number                                 int
	IsDraft, IsInMergeQueue                bool
	HeadRefName, HeadRefOid, BaseRefName   string
	BaseRef                                struct{ Target struct{ Oid string } }
	MergeCommit                            struct{ Oid string }
	Mergeable, ReviewDecision              string
	StatusCheckRollup                      struct{ State string }
	Comments, Reviews                      struct{ TotalCount int }

	// Only a merge asks for these, which GitHub is slow to work out.
	MergeStateStatus    string
	IsMergeQueueEnabled bool
}

func (p pull) plain() forge.Pull {
	found := forge.Pull{
		Number: p.Number, URL: p.URL, Text: forge.Text{Title: p.Title, Body: p.Body, Draft: p.IsDraft},
		State: forge.PullState(strings.ToLower(p.State)), Branch: p.HeadRefName, Head: p.HeadRefOid, Base: p.BaseRefName,
		MergeCommit: p.MergeCommit.Oid, BaseTip: p.BaseRef.Target.Oid, Mergeable: p.Mergeable == "MERGEABLE", Queued: p.IsInMergeQueue,
		Review: forge.Verdict(strings.ToLower(strings.ReplaceAll(p.ReviewDecision, "_", " "))),
		// Each comment on a line, and each reply to one, comes with a review.
		Activity: fmt.Sprint(p.UpdatedAt, " ", p.Comments.TotalCount, " ", p.Reviews.TotalCount),
	}
	if state := p.StatusCheckRollup.State; state != "" {
		found.CI = stateOf(strings.ToLower(state))
	}
	return found
}

// pulls asks for some pull requests in one query, with more fields if those are not "".
func (c *client) pulls(ctx context.Context, numbers []int, more string) (pulls []pull, _ error) {
	var fields strings.Builder
	for i, number := range numbers {
		fmt.Fprintf(&fields, "p%d: pullRequest(number: %d) { ...pull }\n", i, number)
	}
	query := "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {\n" + fields.String() + "} }\n"
	var data struct{ Repository map[string]*pull }
	if err := c.graphql(ctx, query+fmt.Sprintf(pullFragment, more), c.variables(nil), &data); err != nil {
		return nil, err
	}
	for i := range numbers {
		if p := data.Repository[fmt.Sprint("p", i)]; p != nil {
			pulls = append(pulls, *p)
		}
	}
	return pulls, nil
}

func (c *client) pull(ctx context.Context, number int, more string) (pull, error) {
	pulls, err := c.pulls(ctx, []int{number}, more)
	if len(pulls) == 0 {
		return pull{}, cmp.Or[error](err, fault.New(fault.NotFound, "there is no pull request #%d", number))
	}
	return pulls[0], nil
}

func (c *client) Pulls(ctx context.Context, numbers ...int) (pulls []forge.Pull, _ error) {
	for some := range slices.Chunk(numbers, pullsPerQuery) {
		found, err := c.pulls(ctx, some, "")
		if err != nil {
			return nil, err
		}
		for _, p := range found {
			pulls = append(pulls, p.plain())
		}
	}
	return pulls, nil
}

func (c *client) FindPull(ctx context.Context, branch, base string) (forge.Pull, error) {
	found, err := all(c.api.PullRequests.ListIter(ctx, c.owner, c.name, &gh.PullRequestListOptions{
		State: "all", Head: c.owner + ":" + branch, Base: base, Sort: "created", Direction: "desc", ListOptions: fullPage,
	}))
	// GitHub ignores a head whose owner it does not know, as after a change of name.
	found = slices.DeleteFunc(found, func(p *gh.PullRequest) bool {
		return p.GetHead().GetRef() != branch || p.GetHead().GetRepo().GetID() != p.GetBase().GetRepo().GetID()
	})
	if len(found) == 0 {
		return forge.Pull{}, cmp.Or(err, forge.NoPull(branch, base))
	}
	open := slices.IndexFunc(found, func(p *gh.PullRequest) bool { return p.GetState() == "open" })
	return forge.PullOf(ctx, c, found[max(open, 0)].GetNumber())
}

func (c *client) OpenPull(ctx context.Context, branch, base string, text forge.Text) (forge.Pull, error) {
	text = text.Fitted()
	opened, err := result(c.api.PullRequests.Create(ctx, c.owner, c.name, gh.CreatePullRequest{
		Head: branch, Base: base, Title: &text.Title, Body: &text.Body, Draft: &text.Draft,
	}))
	if err != nil {
		return forge.OpenAlready(ctx, c, branch, base, err)
	}
	// What is read just after a write may not have it yet, so this goes by the reply.
	return forge.Pull{
		Number: opened.GetNumber(), URL: opened.GetHTMLURL(), Text: text, State: forge.Open,
		Branch: branch, Head: opened.GetHead().GetSHA(), Base: base, BaseTip: opened.GetBase().GetSHA(),
	}, nil
}

func (c *client) EditPull(ctx context.Context, number int, text forge.Text) error {
	text = text.Fitted()
	edited, err := result(c.api.PullRequests.Edit(ctx, c.owner, c.name, number, &gh.PullRequest{Title: &text.Title, Body: &text.Body}))
	if err != nil || edited.GetDraft() == text.Draft {
		return err
	}
	mutation := "markPullRequestReadyForReview"
	if text.Draft {
		mutation = "convertPullRequestToDraft"
	}
	return c.mutate(ctx, mutation, map[string]any{"pullRequestId": edited.GetNodeID()})
}

func (c *client) ClosePull(ctx context.Context, number int) error {
	if p, err := forge.PullOf(ctx, c, number); err != nil || p.State != forge.Open {
		return err
	}
	return failure(c.api.PullRequests.Edit(ctx, c.owner, c.name, number, &gh.PullRequest{State: new("closed")}))
}

func (c *client) Merge(ctx context.Context, number int, head, method string, message forge.Message) error {
	var p pull
	needed := func() (_ bool, err error) {
		if p, err = c.pull(ctx, number, "mergeStateStatus isMergeQueueEnabled"); err != nil {
			return false, err
		}
		return p.plain().NeedsMerge(head, func() (int, error) {
			// Only the first page lists the changed files.
			compared, err := result(c.api.Repositories.CompareCommits(ctx, c.owner, c.name, p.BaseRef.Target.Oid, head, &gh.ListOptions{Page: 2, PerPage: 1}))
			return compared.GetBehindBy(), err
		})
	}
	if yes, err := needed(); !yes {
		return err
	}
	refusal := c.merge(ctx, p, method, message)
	if fault.CodeOf(refusal) == forge.Refused {
		if yes, err := needed(); !yes { // someone was quicker
			return err
		}
	}
	return refusal
}

func (c *client) merge(ctx context.Context, p pull, method string, message forge.Message) error {
	if p.IsMergeQueueEnabled {
		return c.mutate(ctx, "enqueuePullRequest", map[string]any{"pullRequestId": p.ID, "expectedHeadOid": p.HeadRefOid})
	}
	// GitHub would let an administrator's token merge it all the same.
	if status := p.MergeStateStatus; status != "CLEAN" && status != "HAS_HOOKS" && status != "UNSTABLE" {
		return fault.New(forge.Refused, "%s does not allow pull request #%d to be merged yet: its state is %s", c.site.API.Host, p.Number, strings.ToLower(status))
	}
	return forge.MergeBy([]string{method, "merge", "squash"}, func(method string) error {
		options := &gh.PullRequestOptions{SHA: p.HeadRefOid, MergeMethod: method, CommitTitle: message.Subject}
		return failure(c.api.PullRequests.Merge(ctx, c.owner, c.name, p.Number, message.Body, options))
	})
}
