package forgekit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// GitHubProject is a private repository on a stand-in for GitHub Enterprise Server. Its
// branches are those of a real bare repository. A request or a reply that GitHub's
// published description of its APIs does not allow fails the test.
type GitHubProject struct {
	access
	*githubServer
}

var _ Project = (*GitHubProject)(nil)

// hub is what the stand-in knows. Its methods are called with the lock held.
type hub struct {
	mu    sync.Mutex
	t     testing.TB
	url   string
	repos map[string]hosted // by OWNER/NAME

	threads []*thread // issues and pull requests, by number from 1
	checks  []check
	lastID  int
	merges  map[string]string // what mergedTree has found

	protection *forge.Protection
	ruleset    bool // the protection is a ruleset, and not a classic one
	onlyMethod string
}

type hosted struct {
	dir     string
	private bool
}

const home = Owner + "/" + Name

// thread is an issue or a pull request.
type thread struct {
	number              int
	author, title, body string
	labels              []string
	closed              bool
	blockers            []int
	comments            []remark

	branch, base, head, mergeCommit string // of a pull request
	draft, queued, hidden           bool
	reviews, onLines                []remark
}

// remark is a comment or a review.
type remark struct {
	id           int
	author, body string
	at           time.Time
	state        string // of a review
	line         Line
	hunk         string
	review, root int // of a comment on a line
}

// check is a status, or with an app a check run.
type check struct {
	id                            int
	commit, name, app, state, log string
}

// GitHub starts a stand-in for GitHub, pushes repo's main to it, and makes it repo's
// origin. Nothing finds it from that address: give the project its Config.
func GitHub(t testing.TB, repo testkit.Repo) *GitHubProject {
	t.Helper()
	dir := filepath.Join(t.TempDir(), home+".git")
	repo.Git("init", "-q", "--bare", "-b", "main", dir)
	p := &GitHubProject{access: access{
		t: t, config: config.Default().Forge, variable: "GH_TOKEN", tokens: map[string]string{}, remote: func(string) string { return dir },
	}}
	for _, who := range accounts {
		p.tokens[who] = tokenPrefix + who
	}
	p.githubServer = startGitHub(&hub{t: t, merges: map[string]string{}, repos: map[string]hosted{home: {dir, true}}})
	p.config.Type, p.config.URL = "github", p.hub.url
	p.adopt(repo)
	return p
}

func (h *hub) git(repo string, args ...string) (string, error) {
	env := git.Env(os.Environ()).With(testkit.Env...)
	args = append([]string{"git", "-c", "user.name=GitHub", "-c", "user.email=github@example.com"}, args...)
	out, err := proc.Cmd{Args: args, Dir: h.repos[repo].dir, Env: env}.Output(h.t.Context())
	return strings.TrimSuffix(string(out), "\n"), err
}

// branches returns the tip of each branch, and has the open pull requests follow theirs.
func (h *hub) branches() map[string]string {
	tips := map[string]string{}
	out, _ := h.git(home, "for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads") // the test may have ended
	for line := range strings.SplitSeq(out, "\n") {
		name, tip, _ := strings.Cut(line, " ")
		tips[name] = tip
	}
	for _, pull := range h.threads {
		if tip := tips[pull.branch]; tip != "" && !pull.closed && tip != pull.head {
			pull.head, pull.queued = tip, false
		}
	}
	return tips
}

func (h *hub) nextID() int {
	h.lastID++
	return h.lastID
}

func (h *hub) remark(who, body string) remark {
	return remark{id: h.nextID(), author: who, body: body, at: time.Now().Truncate(time.Second)}
}

func (h *hub) open(th *thread) int {
	h.threads = append(h.threads, th)
	th.number = len(h.threads)
	return th.number
}

func roleOf(who string) string {
	switch who {
	case Colleague:
		return "admin"
	case User, Reviewer:
		return "write"
	}
	return "read"
}

// decision returns what the last verdicts of those who may write come to.
func (h *hub) decision(pull *thread) any {
	last := map[string]string{}
	for _, review := range pull.reviews {
		if roleOf(review.author) != "read" && (review.state == "APPROVED" || review.state == "CHANGES_REQUESTED") {
			last[review.author] = review.state
		}
	}
	for _, state := range last {
		if state == "CHANGES_REQUESTED" {
			return state
		}
	}
	switch wanted := h.rulesOf(pull.base).Approvals; {
	case wanted == 0:
		return nil
	case len(last) < wanted:
		return "REVIEW_REQUIRED"
	}
	return "APPROVED"
}

func (h *hub) rulesOf(branch string) forge.Protection {
	if branch != "main" || h.protection == nil {
		return forge.Protection{}
	}
	return *h.protection
}

// latest returns a commit's checks, of each name the last.
func (h *hub) latest(commit string) (checks []check) {
	for _, c := range h.checks {
		if c.commit == commit {
			checks = append(slices.DeleteFunc(checks, func(old check) bool { return old.name == c.name && old.state != "cancelled" }), c)
		}
	}
	return checks
}

// mergedTree returns what a merge would make, or "" for a conflict.
func (h *hub) mergedTree(pull *thread, base string) string {
	tree, known := h.merges[base+pull.head]
	if !known {
		if out, err := h.git(home, "merge-tree", "--write-tree", base, pull.head); err == nil {
			tree = out
		}
		h.merges[base+pull.head] = tree
	}
	return tree
}

func (h *hub) mergeState(pull *thread) string {
	rules, decision := h.rulesOf(pull.base), h.decision(pull)
	_, behind := h.git(home, "merge-base", "--is-ancestor", "refs/heads/"+pull.base, pull.head)
	unmet := slices.ContainsFunc(rules.Checks, func(name string) bool {
		return !slices.ContainsFunc(h.latest(pull.head), func(c check) bool { return c.name == name && c.state == "success" })
	})
	switch {
	case pull.draft:
		return "DRAFT"
	case h.mergedTree(pull, h.branches()[pull.base]) == "":
		return "DIRTY"
	case rules.UpToDate && behind != nil:
		return "BEHIND"
	case unmet || rules.Protected && decision != nil && decision != "APPROVED":
		return "BLOCKED"
	}
	return "CLEAN"
}

// merge merges a pull request whatever its protection says. A rebase is taken for a squash.
func (h *hub) merge(pull *thread, method string, message forge.Message) error {
	base := h.branches()[pull.base]
	tree := h.mergedTree(pull, base)
	switch {
	case h.onlyMethod != "" && method != h.onlyMethod:
		return fmt.Errorf("%s merges are not allowed on this repository", method)
	case pull.closed || pull.draft || tree == "":
		return errors.New("the pull request is not mergeable")
	}
	subject := cmp.Or(message.Subject, fmt.Sprintf("%s (#%d)", pull.title, pull.number))
	args := []string{"commit-tree", tree, "-m", strings.TrimSpace(subject + "\n\n" + message.Body), "-p", base}
	if method == "merge" {
		args = append(args, "-p", pull.head)
	}
	commit, err := h.git(home, args...)
	if err == nil {
		_, err = h.git(home, "update-ref", "refs/heads/"+pull.base, commit, base)
	}
	if err == nil {
		pull.closed, pull.queued, pull.mergeCommit = true, false, commit
	}
	return err
}

// locked returns what the stand-in knows, and the function that lets it serve again.
func (p *GitHubProject) locked() (*hub, func()) {
	p.hub.mu.Lock()
	return p.hub, p.hub.mu.Unlock
}

func (p *GitHubProject) Protect(rules forge.Protection) { p.protect(rules, false) }

// ProtectByRuleset is Protect with a ruleset, which anyone may read.
func (p *GitHubProject) ProtectByRuleset(rules forge.Protection) { p.protect(rules, true) }

func (p *GitHubProject) protect(rules forge.Protection, ruleset bool) {
	h, done := p.locked()
	defer done()
	rules.Protected = true
	h.protection, h.ruleset = &rules, ruleset
	const hook = "#!/bin/sh\n[ \"$1\" != refs/heads/main ] || { echo 'GH006: Protected branch update failed for refs/heads/main.'; exit 1; }\n"
	testkit.Must(h.t, os.MkdirAll(filepath.Join(h.repos[home].dir, "hooks"), 0o755))
	testkit.Must(h.t, os.WriteFile(filepath.Join(h.repos[home].dir, "hooks", "update"), []byte(hook), 0o755))
}

// Host adds another repository that every token may read.
func (p *GitHubProject) Host(name string, private bool, repo testkit.Repo) {
	h, done := p.locked()
	defer done()
	h.repos[name] = hosted{repo.Dir, private}
}

func (p *GitHubProject) AllowOnly(method string) {
	h, done := p.locked()
	defer done()
	h.onlyMethod = method
}

func (p *GitHubProject) OpenIssue(who, title, body string, labels ...string) int {
	h, done := p.locked()
	defer done()
	return h.open(&thread{author: who, title: title, body: body, labels: labels})
}

func (p *GitHubProject) Block(number, by int) {
	h, done := p.locked()
	defer done()
	h.threads[number-1].blockers = append(h.threads[number-1].blockers, by)
}

func (p *GitHubProject) Comment(who string, number int, body string) {
	h, done := p.locked()
	defer done()
	h.threads[number-1].comments = append(h.threads[number-1].comments, h.remark(who, body))
}

func (p *GitHubProject) Review(who string, number int, verdict forge.Verdict, body string, lines ...Line) {
	h, done := p.locked()
	defer done()
	h.branches()
	pull, review := h.threads[number-1], h.remark(who, body)
	review.state = map[forge.Verdict]string{"": "COMMENTED", forge.Approved: "APPROVED", forge.ChangesRequested: "CHANGES_REQUESTED", Unsubmitted: "PENDING"}[verdict]
	pull.reviews = append(pull.reviews, review)
	for _, line := range lines {
		content, err := h.git(home, "show", pull.head+":"+line.File)
		testkit.Must(h.t, err)
		comment := h.remark(who, line.Body)
		comment.line, comment.review = line, review.id
		comment.hunk = fmt.Sprintf("@@ -0,0 +1,%d @@\n+%s", line.Line, strings.Join(strings.Split(content, "\n")[:line.Line], "\n+"))
		pull.onLines = append(pull.onLines, comment)
	}
}

func (p *GitHubProject) Dismiss(number int) {
	h, done := p.locked()
	defer done()
	reviews := h.threads[number-1].reviews
	reviews[len(reviews)-1].state = "DISMISSED"
}

// Dequeue takes a pull request out of the merge queue, as a check that fails there does.
func (p *GitHubProject) Dequeue(number int) {
	h, done := p.locked()
	defer done()
	h.threads[number-1].queued = false
}

// Hide sets whether queries miss a pull request, as they may for a moment after it is opened.
func (p *GitHubProject) Hide(number int, hidden bool) {
	h, done := p.locked()
	defer done()
	h.threads[number-1].hidden = hidden
}

// Report reports a job of GitHub Actions.
func (p *GitHubProject) Report(commit, name string, state forge.CheckState, log string) {
	p.ReportAs("github-actions", commit, name, statusWords[state], log)
}

// ReportAs reports a check run of an app with its conclusion or, if app is "", a status.
func (p *GitHubProject) ReportAs(app, commit, name, conclusion, log string) {
	h, done := p.locked()
	defer done()
	h.checks = append(h.checks, check{h.nextID(), commit, name, app, conclusion, log})
}

// Merge also stands for a merge queue that is through with the pull request.
func (p *GitHubProject) Merge(number int, method string) error {
	h, done := p.locked()
	defer done()
	h.branches()
	if state := h.mergeState(h.threads[number-1]); state != "CLEAN" {
		return fmt.Errorf("pull request #%d is %s", number, state)
	}
	return h.merge(h.threads[number-1], method, forge.Message{})
}

func (p *GitHubProject) Close(number int) {
	h, done := p.locked()
	defer done()
	h.branches()
	h.threads[number-1].closed = true
}

func (p *GitHubProject) Numbers() (numbers []int) {
	h, done := p.locked()
	defer done()
	for _, th := range h.threads {
		if th.branch != "" {
			numbers = append(numbers, th.number)
		}
	}
	return numbers
}
