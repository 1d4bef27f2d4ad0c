package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

func (c *client) Checks(ctx context.Context, commit string) (checks []forge.Check, _ error) {
	statuses, err := all(func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		return c.statuses(ctx, commit, page)
	})
	slices.SortFunc(statuses, func(a, b *sdk.Status) int { return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(b.ID, a.ID)) })
	for _, status := range slices.CompactFunc(statuses, func(a, b *sdk.Status) bool { return a.Context == b.Context }) {
		check := forge.Check{
			ID:   fmt.Sprintf("status/%s/%d", commit, status.ID), // each commit counts its own
			Name: status.Context, Commit: commit, State: forge.Passed, Summary: status.Description, URL: status.TargetURL,
		}
		switch status.State {
		case sdk.StatusPending:
			check.State = forge.Pending
		case sdk.StatusFailure, sdk.StatusError:
			check.State = forge.Failed
		}
		if link, err := c.site.API.Parse(check.URL); err == nil && check.URL != "" { // those of Actions have no host
			check.URL = link.String()
		}
		checks = append(checks, check)
	}
	return checks, err
}

// statuses returns a page of a commit's statuses. The SDK asks by a path that takes any ref,
// and so has Gitea run git for each open pull request at each poll.
func (c *client) statuses(ctx context.Context, commit string, page sdk.ListOptions) (statuses []*sdk.Status, _ *sdk.Response, _ error) {
	address := c.site.API.JoinPath("api/v1/repos", c.owner, c.name, "statuses", commit)
	resp, err := c.get(ctx, fmt.Sprintf("%s?page=%d&limit=%d", address, page.Page, page.PageSize))
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = resp.Body.Close() }() // it has only been read
	err = json.NewDecoder(resp.Body).Decode(&statuses)
	return statuses, &sdk.Response{Response: resp}, err
}

// get makes a request that the SDK has no call for.
func (c *client) get(ctx context.Context, address string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	return resp, forge.Cause(err)
}

// runs is in the link of each check that Gitea Actions reports.
const runs = "/actions/runs/"

func (c *client) Log(ctx context.Context, check forge.Check) (string, error) {
	if !strings.HasPrefix(check.URL, c.site.API.String()+"/") || !strings.Contains(check.URL, runs) {
		return check.Summary, nil
	}
	log, err := c.jobLog(ctx, check)
	if forge.Hidden(err) { // only the owner may list jobs, and Forgejo has no such list
		log, err = c.publicLog(ctx, check)
	}
	if err != nil && !forge.Hidden(err) {
		return "", err
	}
	return cmp.Or(forge.EndOfLog(string(log)), check.Summary), nil
}

// publicLog returns the log that a job's page offers anyone, if the repository is public.
func (c *client) publicLog(ctx context.Context, check forge.Check) ([]byte, error) {
	resp, err := c.get(ctx, check.URL+"/logs")
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()                               // it has only been read
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/plain") { // the page to sign in
		return nil, nil
	}
	return io.ReadAll(resp.Body)
}

// jobLog returns the log of the job that a check links to.
func (c *client) jobLog(ctx context.Context, check forge.Check) ([]byte, error) {
	_, place, _ := strings.Cut(check.URL, runs)
	api := c.api(ctx)
	found, err := all(func(page sdk.ListOptions) ([]*sdk.ActionWorkflowRun, *sdk.Response, error) {
		list, resp, err := api.ListRepoActionRuns(c.owner, c.name, sdk.ListRepoActionRunsOptions{ListOptions: page, HeadSHA: check.Commit})
		return cmp.Or(list, &sdk.ActionWorkflowRunsResponse{}).WorkflowRuns, resp, err
	})
	for _, run := range found {
		jobs, err := all(func(page sdk.ListOptions) ([]*sdk.ActionWorkflowJob, *sdk.Response, error) {
			list, resp, err := api.ListRepoActionRunJobs(c.owner, c.name, run.ID, sdk.ListRepoActionJobsOptions{ListOptions: page})
			return cmp.Or(list, &sdk.ActionWorkflowJobsResponse{}).Jobs, resp, err
		})
		if err != nil {
			return nil, err
		}
		for _, job := range jobs {
			if strings.HasSuffix(job.HTMLURL, runs+place) {
				log, err := result(api.GetRepoActionJobLogs(c.owner, c.name, job.ID))
				if fault.CodeOf(err) == forge.Refused { // it never started, or its log has expired
					return nil, nil
				}
				return log, err
			}
		}
	}
	return nil, err
}
