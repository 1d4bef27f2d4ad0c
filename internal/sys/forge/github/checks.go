package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// stateOf reads the state of a status, or the conclusion of a check run.
func stateOf(word string) forge.CheckState {
	switch word {
	case "success", "neutral", "skipped":
		return forge.Passed
	case "failure", "error", "timed_out", "cancelled", "startup_failure":
		return forge.Failed
	}
	return forge.Pending // or it waits for a person, as action_required does
}

// Checks reads both kinds: apps such as Actions report check runs, and other CIs statuses.
func (c *client) Checks(ctx context.Context, commit string) (checks []forge.Check, _ error) {
	runs, err := all(c.api.Checks.ListCheckRunsForRefIter(ctx, c.owner, c.name, commit, &gh.ListCheckRunsOptions{Filter: new("latest"), ListOptions: fullPage}))
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		// Two workflows may each have a job of one name, so only a cancelled one gives way.
		if run.GetConclusion() == "cancelled" && slices.ContainsFunc(runs, func(other *gh.CheckRun) bool {
			return other.GetName() == run.GetName() && other.GetID() > run.GetID()
		}) {
			continue
		}
		kind, said := "run", run.GetOutput()
		if run.GetApp().GetSlug() == "github-actions" {
			kind = "job"
		}
		checks = append(checks, forge.Check{
			ID: fmt.Sprint(kind, "/", run.GetID()), Name: run.GetName(), Commit: commit, State: stateOf(run.GetConclusion()), URL: run.GetHTMLURL(),
			Summary: cmp.Or(text.Paragraphs(said.GetTitle(), said.GetSummary(), said.GetText()), run.GetConclusion()),
		})
	}
	for page := new(fullPage); ; {
		combined, resp, err := c.api.Repositories.GetCombinedStatus(ctx, c.owner, c.name, commit, page)
		if err != nil {
			return nil, forge.Cause(err)
		}
		for _, status := range combined.Statuses { // its own state is pending when there is none
			checks = append(checks, forge.Check{
				ID: fmt.Sprint("status/", status.GetID()), Name: status.GetContext(), Commit: commit, State: stateOf(status.GetState()),
				Summary: status.GetDescription(), URL: status.GetTargetURL(),
			})
		}
		if page.Page = resp.NextPage; page.Page == 0 {
			slices.SortStableFunc(checks, func(a, b forge.Check) int { return cmp.Compare(a.Name, b.Name) })
			return checks, nil
		}
	}
}

func (c *client) Log(ctx context.Context, check forge.Check) (string, error) {
	kind, id, _ := strings.Cut(check.ID, "/")
	if kind == "job" {
		// This is redirected to another host, which is not shown the token.
		req, err := c.api.NewRequest(ctx, http.MethodGet, fmt.Sprintf("repos/%s/%s/actions/jobs/%s/logs", c.owner, c.name, id), nil)
		if err != nil {
			return "", err
		}
		var log strings.Builder
		// It may have expired, and a check that a workflow has made by itself has none.
		if _, err := c.api.Do(req, &log); !forge.Hidden(err) {
			return forge.EndOfLog(log.String()), forge.Cause(err)
		}
	}
	var run int64
	if _, err := fmt.Sscan(id, &run); err != nil || kind == "status" {
		return check.Summary, nil
	}
	notes, err := result(c.api.Checks.ListCheckRunAnnotations(ctx, c.owner, c.name, run, new(fullPage))) // a hundred are enough
	if err != nil && !forge.Hidden(err) {
		return "", err
	}
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = fmt.Sprintf("%s:%d: %s", note.GetPath(), note.GetStartLine(), note.GetMessage())
	}
	return text.ClipTo(text.Paragraphs(check.Summary, strings.Join(lines, "\n")), forge.LogLimit, ""), nil
}
