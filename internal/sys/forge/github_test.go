package forge_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/forgekit"
)

func onGitHub(t *testing.T) (*forgekit.GitHubProject, world) {
	needsInstall(t)
	p := forgekit.GitHub(t, testkit.NewRepo(t))
	return p, newWorld(t, p, 100)
}

func TestGitHub(t *testing.T) {
	_, w := onGitHub(t)
	contract(w)
}

func TestGitHubHasCheckRunsBesideStatuses(t *testing.T) {
	p, w := onGitHub(t)
	head := w.push("checked", "a.txt")
	p.ReportAs("", head, "jenkins", "error", "The build broke")
	p.ReportAs("coverage-app", head, "coverage", "failure", "Not covered")
	p.ReportAs("github-actions", head, "deploy", "skipped", "")
	p.ReportAs("github-actions", head, "gate", "action_required", "")
	p.ReportAs("github-actions", head, "unit", "cancelled", "")
	p.ReportAs("github-actions", head, "unit", "timed_out", strings.Repeat("ok\n", 30_000)+"\x1b[31mFAIL\x1b[0m\n##[error]Exit code 1\nCleaning up")
	var got []string
	for _, check := range must(w.f.Checks(t.Context(), head))(t) {
		line := check.Name + " " + string(check.State)
		if check.State == forge.Failed {
			log := must(w.f.Log(t.Context(), check))(t)
			if len(log) > forge.LogLimit {
				t.Errorf("the log of %s has %d bytes", check.Name, len(log))
			}
			line += ": " + strings.ReplaceAll(log, "ok\n", "")
		}
		got = append(got, line)
	}
	same(t, "the checks", got, []string{
		"coverage failed: failure\n\nREADME.md:1: Not covered", "deploy passed", "gate pending", "jenkins failed: The build broke",
		"unit failed: FAIL\n##[error]Exit code 1",
	})

	for i := range 100 {
		p.ReportAs("", head, fmt.Sprint("status ", i), "success", "")
	}
	same(t, "with more than a page of statuses", len(must(w.f.Checks(t.Context(), head))(t)), len(got)+100)
}

func TestGitHubsRulesetsAndMergeQueue(t *testing.T) {
	p, w := onGitHub(t)
	ctx := t.Context()
	rules := forge.Protection{Protected: true, Approvals: 1, Checks: []string{"ci"}, UpToDate: true, MergeQueue: true}
	p.ProtectByRuleset(rules)
	same(t, "what a writer sees", must(w.f.Protection(ctx, "main"))(t), rules)

	pull := w.open("queued", "a.txt")
	wantCode(t, "before it may be queued", w.f.Merge(ctx, pull.Number, pull.Head, "merge", forge.Message{}), forge.Refused)
	w.Report(pull.Head, "ci", forge.Passed, "")
	w.Review(forgekit.Reviewer, pull.Number, forge.Approved, "")
	for range 2 {
		testkit.Must(t, w.f.Merge(ctx, pull.Number, pull.Head, "merge", forge.Message{}))
	}
	if now := w.pull(pull.Number); !now.Queued || now.State != forge.Open {
		t.Fatalf("it is not waiting in the queue: %+v", now)
	}
	testkit.Must(t, w.Merge(pull.Number, "squash"))
	same(t, "after the queue", w.pull(pull.Number).State, forge.Merged)
}

func TestNothingIsSentWhileARateLimitLasts(t *testing.T) {
	p, w := onGitHub(t)
	ctx, number := t.Context(), w.open("limited", "a.txt").Number
	poll := func(f forge.Forge) error { _, err := f.Pulls(ctx, number); return err }
	read := func(f forge.Forge) error { _, err := f.Issues(ctx); return err }
	const wait = 20 * time.Minute
	for name, c := range map[string]struct {
		impose      func(time.Duration)
		held, other func(forge.Forge) error
		wait        time.Duration
		holdsBoth   bool
	}{
		"primary, of REST":       {func(d time.Duration) { p.Exhaust("core", time.Now().Add(d)) }, read, poll, wait, false},
		"primary, of GraphQL":    {func(d time.Duration) { p.Exhaust("graphql", time.Now().Add(d)) }, poll, read, wait, false},
		"secondary":              {func(d time.Duration) { p.Throttle(d, true) }, read, poll, wait, true},
		"secondary, with no end": {func(d time.Duration) { p.Throttle(d, false) }, poll, read, time.Minute, true},
	} {
		f, start := w.Client(), time.Now()
		c.impose(wait)
		p.Usage()
		for range 3 {
			err := c.held(f)
			wantCode(t, name, err, forge.RateLimited)
			if until := forge.LimitedUntil(err); until.Before(start.Add(c.wait-2*time.Second)) || until.After(time.Now().Add(c.wait+2*time.Second)) || !fault.Trouble(err) {
				t.Errorf("%s: %v", name, err)
			}
		}
		same(t, name+": the requests", p.Usage().Requests, 1)
		same(t, name+": whether the other API is held too", c.other(f) != nil, c.holdsBoth)
		c.impose(0)
	}

	p.Throttle(500*time.Millisecond, true)
	testkit.Eventually(t, "the limit has passed", func() bool { return poll(w.f) == nil })
}

// In this hour every request gets a red check, a review and an answer.
func TestFiftyWaitingRequestsStayUnderAFifthOfTheHourlyLimit(t *testing.T) {
	p, w := onGitHub(t)
	ctx, head := t.Context(), w.push("first", "a.txt")
	push := []string{"push", "-q", "origin"}
	for i := range 50 {
		push = append(push, fmt.Sprint(head, ":refs/heads/task-", i))
	}
	w.clone.Git(push...)
	var numbers []int
	for i := range 50 {
		numbers = append(numbers, must(w.f.OpenPull(ctx, fmt.Sprint("task-", i), "main", forge.Text{Title: "A task"}))(t).Number)
	}
	p.Usage()

	seen := map[int]string{}
	for round := range int(time.Hour / config.Default().Forge.Poll) {
		if round%2 == 1 && round/2 < len(numbers) {
			w.Review(forgekit.Reviewer, numbers[round/2], "", "", forgekit.Line{File: "a.txt", Line: 1, Body: "Why?"})
			w.Report(head, "ci", forge.Failed, "FAIL")
			must(w.f.Log(ctx, must(w.f.Checks(ctx, head))(t)[0]))(t)
		}
		for _, pull := range must(w.f.Pulls(ctx, numbers...))(t) {
			if seen[pull.Number] == pull.Activity {
				continue
			}
			seen[pull.Number] = pull.Activity
			if said := must(w.f.Comments(ctx, pull.Number))(t); len(said) == 1 {
				testkit.Must(t, w.f.Reply(ctx, pull.Number, said[0], "answer", "Because"))
			}
		}
	}
	usage := p.Usage()
	t.Logf("%d requests, which spent %v", usage.Requests, usage.Spent)
	if spent := usage.Spent["core"] + usage.Spent["graphql"]; spent >= forgekit.HourlyLimit/5 {
		t.Errorf("they spent %v", usage.Spent)
	}

	must(w.f.Checks(ctx, head))(t)
	same(t, "the comments of the last", len(must(w.f.Comments(ctx, numbers[49]))(t)), 2)
	same(t, "what it costs to read again what has not changed", p.Usage().Spent, map[string]int{})
}
