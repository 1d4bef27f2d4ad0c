package forgekit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/testkit"
)

// GiteaProject is a public repository of an organisation, on a Gitea of its own.
type GiteaProject struct {
	access
	*giteaServer
	t testing.TB

	mu     sync.Mutex
	labels map[string]int
}

var _ Project = (*GiteaProject)(nil)

// SiteAdmin is the account that runs the Gitea.
const SiteAdmin = "site-admin"

const (
	password = "a-password-for-tests"
	repoPath = "/repos/" + Owner + "/" + Name
)

type object = map[string]any

// Gitea starts a real Gitea, pushes repo's main to it, and makes it repo's origin. The
// settings are further lines of its app.ini.
func Gitea(t testing.TB, repo testkit.Repo, settings ...string) *GiteaProject {
	t.Helper()
	server := startGitea(t, settings)
	p := &GiteaProject{t: t, giteaServer: server, labels: map[string]int{}, access: access{
		t: t, config: config.Default().Forge, variable: "GITEA_TOKEN", tokens: map[string]string{},
		remote: func(who string) string {
			return fmt.Sprintf("http://%s:%s@%s/%s/%s.git", who, password, server.address, Owner, Name)
		},
	}}
	create := server.command("admin", "user", "create", "--admin", "--username", SiteAdmin, "--password", password, "--email", SiteAdmin+"@example.com")
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, who := range accounts {
		p.Call(SiteAdmin, "POST /admin/users", object{"username": who, "password": password, "email": who + "@example.com", "must_change_password": false}, nil)
		p.tokens[who] = p.NewToken(who, "write:repository", "write:issue", "read:user", "read:organization")
	}
	p.Call(SiteAdmin, "POST /orgs", object{"username": Owner}, nil)
	p.Call(SiteAdmin, "POST /orgs/"+Owner+"/repos", object{"name": Name, "default_branch": "main"}, nil)
	for who, permission := range map[string]string{User: "write", Reviewer: "write", Colleague: "admin"} {
		p.Call(SiteAdmin, "PUT "+repoPath+"/collaborators/"+who, object{"permission": permission}, nil)
	}
	// Of the three hooks that a push starts Gitea for, this one only guards refs/pull.
	testkit.Must(t, os.Remove(filepath.Join(server.dir, "data", "gitea-repositories", Owner, Name+".git", "hooks", "update")))
	p.adopt(repo)
	testkit.Eventually(t, "Gitea has seen the push", func() bool {
		var found struct{ Empty bool }
		p.Call(User, "GET "+repoPath, nil, &found)
		return !found.Empty
	})
	return p
}

// URL returns the address of the front page.
func (p *GiteaProject) URL() string { return "http://" + p.address }

// NewToken returns a new token of someone's.
func (p *GiteaProject) NewToken(who string, scopes ...string) string {
	p.t.Helper()
	var token struct{ SHA1 string }
	p.Call(who, "POST /users/"+who+"/tokens", object{"name": strings.Join(scopes, " "), "scopes": scopes}, &token)
	return token.SHA1
}

// Call makes a request of the API, such as "GET /version", and reads its reply into out.
func (p *GiteaProject) Call(who, request string, body, out any) {
	p.t.Helper()
	testkit.Must(p.t, p.try(who, request, body, out))
}

func (p *GiteaProject) try(who, request string, body, out any) error {
	method, path, _ := strings.Cut(request, " ")
	return p.send(method, "/api/v1"+path, func(req *http.Request) { req.SetBasicAuth(who, password) }, body, out)
}

func (p *GiteaProject) send(method, path string, sign func(*http.Request), body, out any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequest(method, p.URL()+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	sign(req)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }() // it has only been read
	if data, err = io.ReadAll(resp.Body); resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, data)
	}
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(data, out)
}

func (p *GiteaProject) Protect(rules forge.Protection) {
	p.t.Helper()
	_ = p.try(Colleague, "DELETE "+repoPath+"/branch_protections/main", nil, nil) // there may be none yet
	p.Call(Colleague, "POST "+repoPath+"/branch_protections", object{
		"rule_name": "main", "required_approvals": rules.Approvals, "block_on_rejected_reviews": true,
		"enable_status_check": len(rules.Checks) > 0, "status_check_contexts": rules.Checks, "block_on_outdated_branch": rules.UpToDate,
	}, nil)
}

func (p *GiteaProject) AllowOnly(method string) {
	p.t.Helper()
	p.Call(Colleague, "PATCH "+repoPath, object{
		"has_pull_requests": true, "default_merge_style": method, "allow_fast_forward_only_merge": false, "allow_rebase_explicit": false,
		"allow_merge_commits": method == "merge", "allow_squash_merge": method == "squash", "allow_rebase": method == "rebase",
	}, nil)
}

func (p *GiteaProject) OpenIssue(who, title, body string, labels ...string) int {
	p.t.Helper()
	var issue struct{ Number int }
	p.Call(who, "POST "+repoPath+"/issues", object{"title": title, "body": body}, &issue)
	for _, name := range labels {
		p.Call(Colleague, fmt.Sprintf("POST %s/issues/%d/labels", repoPath, issue.Number), object{"labels": []int{p.label(name)}}, nil)
	}
	return issue.Number
}

func (p *GiteaProject) label(name string) int {
	p.t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.labels[name] == 0 {
		var label struct{ ID int }
		p.Call(Colleague, "POST "+repoPath+"/labels", object{"name": name, "color": "#00aa00"}, &label)
		p.labels[name] = label.ID
	}
	return p.labels[name]
}

func (p *GiteaProject) Block(number, by int) {
	p.t.Helper()
	p.Call(Colleague, fmt.Sprintf("POST %s/issues/%d/dependencies", repoPath, number), object{"owner": Owner, "repo": Name, "index": by}, nil)
}

func (p *GiteaProject) Comment(who string, number int, body string) {
	p.t.Helper()
	p.Call(who, fmt.Sprintf("POST %s/issues/%d/comments", repoPath, number), object{"body": body}, nil)
}

func (p *GiteaProject) Review(who string, number int, verdict forge.Verdict, body string, lines ...Line) {
	p.t.Helper()
	comments := make([]object, len(lines))
	for i, line := range lines {
		comments[i] = object{"path": line.File, "new_position": line.Line, "body": line.Body}
	}
	event := map[forge.Verdict]string{"": "COMMENT", forge.Approved: "APPROVED", forge.ChangesRequested: "REQUEST_CHANGES", Unsubmitted: "PENDING"}[verdict]
	p.Call(who, fmt.Sprintf("POST %s/pulls/%d/reviews", repoPath, number), object{"event": event, "body": body, "comments": comments}, nil)
}

func (p *GiteaProject) Dismiss(number int) {
	p.t.Helper()
	var reviews []struct{ ID int }
	path := fmt.Sprintf("%s/pulls/%d/reviews", repoPath, number)
	p.Call(Colleague, "GET "+path, nil, &reviews)
	p.Call(Colleague, fmt.Sprintf("POST %s/%d/dismissals", path, reviews[len(reviews)-1].ID), object{"message": "It is stale"}, nil)
}

// Report sets a status, which has no log but its description.
func (p *GiteaProject) Report(commit, name string, state forge.CheckState, log string) {
	p.t.Helper()
	p.Call(Colleague, "POST "+repoPath+"/statuses/"+commit, object{"context": name, "state": statusWords[state], "description": log}, nil)
}

func (p *GiteaProject) Merge(number int, method string) error {
	return p.try(Colleague, fmt.Sprintf("POST %s/pulls/%d/merge", repoPath, number), object{"Do": method}, nil)
}

func (p *GiteaProject) Close(number int) {
	p.t.Helper()
	p.Call(Colleague, fmt.Sprintf("PATCH %s/issues/%d", repoPath, number), object{"state": "closed"}, nil)
}

func (p *GiteaProject) Numbers() (numbers []int) {
	p.t.Helper()
	for page := 1; ; page++ {
		var pulls []struct{ Number int }
		p.Call(Colleague, fmt.Sprintf("GET %s/issues?type=pulls&state=all&limit=50&page=%d", repoPath, page), nil, &pulls)
		if len(pulls) == 0 {
			slices.Sort(numbers)
			return numbers
		}
		for _, pull := range pulls {
			numbers = append(numbers, pull.Number)
		}
	}
}
