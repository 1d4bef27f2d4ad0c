package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// Reader reads GitHub for someone who is not shown the token. It only ever asks, and of
// the private repositories that the token can see it shows the site's own and those named.
type Reader struct {
	home    *client
	private []string
}

// NewReader returns the reader of a site, whose repository may be unnamed.
func NewReader(site forge.Site, private []string) (*Reader, error) {
	home, err := newClient(site)
	return &Reader{home, private}, err
}

// resultsShown is how many results of a search, or commits of a history, are a page.
const resultsShown = 30

// Read answers a question, as text.
func (r *Reader) Read(ctx context.Context, q forge.Question) (string, error) {
	if q.Action == "search_code" || q.Action == "search_issues" {
		return r.search(ctx, q)
	}
	read := map[string]func(*client, context.Context, forge.Question) (string, error){
		"file": (*client).readFile, "history": (*client).readHistory, "commit": (*client).readCommit,
		"issue": (*client).readIssue, "pull": (*client).readPull,
	}[q.Action]
	if read == nil {
		return "", fault.New(fault.Invalid, "there is no action %q", q.Action).Hint("use one of: %s", forge.Actions)
	}
	repo, err := r.enter(ctx, q.Repo)
	if err != nil {
		return "", err
	}
	return read(repo, ctx, q)
}

func (r *Reader) own() string { return r.home.owner + "/" + r.home.name }

func isName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789-_."
	return strings.Trim(name, ".") != "" && strings.Trim(strings.ToLower(name), letters) == ""
}

func (r *Reader) mayShow(repo *gh.Repository) bool {
	return !repo.GetPrivate() || slices.ContainsFunc(append([]string{r.own()}, r.private...), func(name string) bool {
		return strings.EqualFold(name, repo.GetFullName())
	})
}

// enter returns a client for a repository that may be read. One that may not is refused
// as one that does not exist is.
func (r *Reader) enter(ctx context.Context, fullName string) (*client, error) {
	fullName = cmp.Or(fullName, r.own())
	owner, name, _ := strings.Cut(fullName, "/")
	if !isName(owner) || !isName(name) {
		return nil, fault.New(fault.Invalid, "give repo as OWNER/NAME")
	}
	repo, exists, err := fault.Found(result(r.home.api.Repositories.Get(ctx, owner, name)))
	if err != nil {
		return nil, err
	}
	if !exists || !r.mayShow(repo) {
		return nil, fault.New(fault.NotFound, "%s is no public repository, nor a private one that may be read", fullName).
			Hint("the project's owner can name a private one in forge.privateRepos")
	}
	if strings.EqualFold(repo.GetFullName(), r.own()) {
		return r.home, nil
	}
	return &client{site: r.home.site, owner: owner, name: name, api: r.home.api}, nil
}

// inRepository reports whether a path or a ref stays within the address that it is put in.
func inRepository(name string) bool {
	return !slices.Contains(strings.Split(name, "/"), "..")
}

func (c *client) readFile(ctx context.Context, q forge.Question) (string, error) {
	if !inRepository(q.Path) {
		return "", fault.New(fault.Invalid, "give path from the top of the repository")
	}
	file, folder, _, err := c.api.Repositories.GetContents(ctx, c.owner, c.name, strings.Trim(q.Path, "/"), &gh.RepositoryContentGetOptions{Ref: q.Ref})
	if err != nil {
		return "", forge.Cause(err)
	}
	if file == nil {
		var lines []string
		for _, entry := range folder {
			lines = append(lines, entry.GetType()+" "+entry.GetPath())
		}
		return strings.Join(lines, "\n"), nil
	}
	content, err := file.GetContent()
	switch {
	case file.GetType() != "file":
		return fmt.Sprintf("%s is a %s: %s", file.GetPath(), file.GetType(), cmp.Or(file.GetTarget(), file.GetSubmoduleGitURL())), nil
	case err != nil: // GitHub leaves out the content of one above 1 MB
		return "", fault.New(fault.Limit, "%s has %d bytes, too many to be read here", file.GetPath(), file.GetSize())
	case strings.Contains(content, "\x00"):
		return "", fault.New(fault.Invalid, "%s is not text", file.GetPath())
	}
	return content, nil
}

func pageOf(q forge.Question) gh.ListOptions {
	return gh.ListOptions{Page: q.Page, PerPage: resultsShown}
}

// listing joins the entries of a page, and says if there is another.
func listing(entries []string, resp *gh.Response) string {
	if resp.NextPage != 0 {
		entries = append(entries, fmt.Sprintf("(there is more on page %d)", resp.NextPage))
	}
	return cmp.Or(strings.Join(entries, "\n"), "none")
}

func (c *client) readHistory(ctx context.Context, q forge.Question) (string, error) {
	commits, resp, err := c.api.Repositories.ListCommits(ctx, c.owner, c.name, &gh.CommitsListOptions{SHA: q.Ref, Path: q.Path, ListOptions: pageOf(q)})
	if err != nil {
		return "", forge.Cause(err)
	}
	var entries []string
	for _, commit := range commits {
		author := commit.GetCommit().GetAuthor()
		subject, _, _ := strings.Cut(commit.GetCommit().GetMessage(), "\n")
		entries = append(entries, fmt.Sprintf("%.12s %s %s: %s", commit.GetSHA(), author.GetDate().Format(time.DateOnly), author.GetName(), subject))
	}
	return listing(entries, resp), nil
}

func (c *client) readCommit(ctx context.Context, q forge.Question) (string, error) {
	if !isName(q.Ref) {
		return "", fault.New(fault.Invalid, "give ref as the id of a commit, which history lists")
	}
	return result(c.api.Repositories.GetCommitRaw(ctx, c.owner, c.name, q.Ref, gh.RawOptions{Type: gh.Patch}))
}

func (c *client) readIssue(ctx context.Context, q forge.Question) (string, error) {
	found, err := result(c.api.Issues.Get(ctx, c.owner, c.name, q.Number))
	if err != nil {
		return "", err
	}
	list := c.talk
	if found.IsPullRequest() {
		list = c.everyComment
	}
	comments, err := list(ctx, q.Number)
	if err == nil && c.owner == c.site.Owner && c.name == c.site.Name { // here, as everywhere, a stranger's comment reaches no agent
		comments, err = c.vet(ctx, comments)
	}
	if err != nil {
		return "", err
	}
	slices.SortStableFunc(comments, func(a, b forge.Comment) int { return a.Created.Compare(b.Created) })
	parts := []string{headline(c.owner+"/"+c.name, found) + ", by " + found.GetUser().GetLogin(), found.GetBody()}
	for _, comment := range comments {
		place := string(comment.Verdict)
		if comment.File != "" {
			place = fmt.Sprintf("on %s:%d", comment.File, comment.Line)
		}
		if comment.Body != "" {
			parts = append(parts, "--- "+strings.TrimSpace(comment.Author+" "+place)+"\n"+comment.Body)
		}
	}
	return text.Paragraphs(parts...), nil
}

func (c *client) readPull(ctx context.Context, q forge.Question) (string, error) {
	diff, err := result(c.api.PullRequests.GetRaw(ctx, c.owner, c.name, q.Number, gh.RawOptions{Type: gh.Diff}))
	if fault.CodeOf(err) == forge.Refused { // it is too large
		diff = err.Error()
	} else if err != nil {
		return "", err
	}
	talk, err := c.readIssue(ctx, q)
	return talk + "\n\n" + diff, err
}

func headline(repo string, issue *gh.Issue) string {
	kind := "issue"
	if issue.IsPullRequest() {
		kind = "pull request"
	}
	return fmt.Sprintf("%s#%d (%s %s): %s", repo, issue.GetNumber(), issue.GetState(), kind, issue.GetTitle())
}

// search judges each result, since a query can name any repository. It does not say how
// many there are in all.
func (r *Reader) search(ctx context.Context, q forge.Question) (string, error) {
	if strings.TrimSpace(q.Query) == "" {
		return "", fault.New(fault.Invalid, "a search needs a query")
	}
	if q.Repo != "" {
		if _, err := r.enter(ctx, q.Repo); err != nil {
			return "", err
		}
		q.Query += " repo:" + q.Repo
	}
	if q.Action == "search_code" {
		return r.searchCode(ctx, q)
	}
	found, resp, err := r.home.api.Search.Issues(ctx, q.Query, &gh.SearchOptions{ListOptions: pageOf(q)})
	if err != nil {
		return "", forge.Cause(err)
	}
	var entries []string
	readable := map[string]bool{}
	for _, issue := range found.Issues {
		_, repo, _ := strings.Cut(issue.GetRepositoryURL(), "/repos/")
		if _, known := readable[repo]; !known && repo != "" {
			if _, readable[repo], err = fault.Found(r.enter(ctx, repo)); err != nil {
				return "", err
			}
		}
		if readable[repo] {
			entries = append(entries, headline(repo, issue))
		}
	}
	return listing(entries, resp), nil
}

func (r *Reader) searchCode(ctx context.Context, q forge.Question) (string, error) {
	found, resp, err := r.home.api.Search.Code(ctx, q.Query, &gh.SearchOptions{TextMatch: true, ListOptions: pageOf(q)})
	if err != nil {
		return "", forge.Cause(err)
	}
	var entries []string
	for _, file := range found.CodeResults {
		if file.Repository == nil || !r.mayShow(file.Repository) {
			continue
		}
		entries = append(entries, file.Repository.GetFullName()+" "+file.GetPath())
		for _, match := range file.TextMatches {
			entries = append(entries, "    "+strings.ReplaceAll(match.GetFragment(), "\n", "\n    "))
		}
	}
	return listing(entries, resp), nil
}
