// Package importer writes a forge's issues into a plan.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Service imports the issues of one project.
type Service struct {
	// Forge returns the forge that the project's work lands on, and the branch there.
	Forge func(context.Context) (forge.Forge, string, error)
}

// Request says which issues to import: those with all the labels, and those numbered.
type Request struct {
	Labels  []string
	Numbers []int
	Path    string
}

// Result is what an import has done.
type Result struct {
	Path     string   `json:"path"`
	Added    []Added  `json:"added"`
	Present  []int    `json:"present"` // the issues that had a task already
	Warnings []string `json:"warnings"`
}

// Added is an issue that has got a task.
type Added struct {
	Issue int    `json:"issue"`
	Title string `json:"title"`
	After []int  `json:"after"`
}

// job is one import.
type job struct {
	Request
	Result  Result
	forge   forge.Forge
	planned map[int]bool // the issues that have a task
}

// Import adds a task to the plan for each issue that has none there, and makes the file
// if there is none. It changes nothing that the file holds.
func (s *Service) Import(ctx context.Context, who access.Caller, req Request) (Result, error) {
	j := &job{Request: req, Result: Result{Path: req.Path, Added: []Added{}, Present: []int{}, Warnings: []string{}}}
	if err := who.May(access.Own, "import issues"); err != nil {
		return j.Result, err
	}
	old, err := safefile.ReadLimited(req.Path, plan.MaxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return j.Result, err
	}
	exists := err == nil
	if err := plan.CheckAppendable(old); err != nil {
		return j.Result, fmt.Errorf("%s: %w", req.Path, err)
	}
	j.planned = issuesOf(old)
	if j.forge, _, err = s.Forge(ctx); err != nil {
		return j.Result, err
	}
	issues, err := j.fetch(ctx)
	switch {
	case err != nil:
		return j.Result, err
	case len(issues) > 0:
		err = j.write(ctx, issues, exists)
	case !exists:
		err = fault.New(fault.NotFound, "there is nothing to import: %s", strings.Join(j.Result.Warnings, "; "))
	}
	return j.Result, err
}

func issuesOf(data []byte) map[int]bool {
	planned := map[int]bool{}
	for _, task := range plan.Parse(data).Tasks {
		planned[task.Issue] = true
	}
	return planned
}

func (j *job) warn(format string, args ...any) {
	j.Result.Warnings = append(j.Result.Warnings, fmt.Sprintf(format, args...))
}

// find returns the issues that were asked for and have no task, oldest first.
func (j *job) find(ctx context.Context) (found []forge.Issue, err error) {
	if len(j.Labels) > 0 {
		if found, err = j.forge.Issues(ctx, j.Labels...); err != nil {
			return nil, err
		}
		if len(found) == 0 {
			j.warn("no open issue is labelled %s", strings.Join(j.Labels, " and "))
		}
	}
	for _, number := range j.Numbers {
		issue := forge.Issue{Number: number}
		if !j.planned[number] {
			if issue, err = j.forge.Issue(ctx, number); err != nil {
				return nil, err
			}
			if !issue.Open {
				return nil, fault.New(fault.Invalid, "issue #%d is closed", number).Hint("open it again, or leave it out")
			}
		}
		found = append(found, issue)
	}
	slices.SortFunc(found, func(a, b forge.Issue) int { return a.Number - b.Number })
	found = slices.CompactFunc(found, func(a, b forge.Issue) bool { return a.Number == b.Number })
	return slices.DeleteFunc(found, func(issue forge.Issue) bool {
		if j.planned[issue.Number] {
			j.Result.Present = append(j.Result.Present, issue.Number)
		}
		return j.planned[issue.Number]
	}), nil
}

// fetch returns the issues to add, with their comments and their order.
func (j *job) fetch(ctx context.Context) (issues []plan.Issue, _ error) {
	found, err := j.find(ctx)
	if err != nil {
		return nil, err
	}
	for _, issue := range found {
		quotes, err := j.quotes(ctx, issue)
		if err != nil {
			return nil, err
		}
		after, err := j.blockers(ctx, issue)
		if err != nil {
			return nil, err
		}
		issues = append(issues, plan.Issue{Number: issue.Number, Title: pull.HarmlessTitle(issue.Title), Quotes: quotes, After: after})
	}
	return j.withoutCycles(j.withoutBlocked(issues)), nil
}

// quotes returns what an issue says, and what those whose word counts have added.
func (j *job) quotes(ctx context.Context, issue forge.Issue) (quotes []plan.Quotation, err error) {
	var comments []forge.Comment
	if issue.Comments > 0 {
		if comments, err = j.forge.IssueComments(ctx, issue.Number); err != nil {
			return nil, err
		}
	}
	source := fmt.Sprintf("From %s, by %s.", issue.URL, cmp.Or(text.Summary(issue.Author), "someone unknown"))
	quotes = append(quotes, plan.Quotation{Source: source, Text: text.Clip(issue.Body)})
	var strangers []string
	room := text.ClipLimit
	for _, comment := range comments {
		switch {
		case !comment.Trusted:
			strangers = append(strangers, cmp.Or(comment.Author, "someone unknown"))
		case comment.Key == "" && room > 0:
			quotes = append(quotes, plan.Quotation{Source: "A comment by " + comment.Author + ".", Text: text.ClipTo(comment.Body, room, "")})
			room -= len(comment.Body)
		}
	}
	if slices.Sort(strangers); len(strangers) > 0 {
		j.warn("#%d: comments without write access are left out: those of %s", issue.Number, strings.Join(slices.Compact(strangers), ", "))
	}
	if room < 0 || len(issue.Body) > text.ClipLimit {
		j.warn("#%d is too long, and its task has only the start of it", issue.Number)
	}
	return quotes, nil
}

// blockers returns the open issues that an issue waits for: those that the forge has on
// record, and those in a line such as "Depends on #12 and #13".
func (j *job) blockers(ctx context.Context, issue forge.Issue) ([]int, error) {
	numbers, err := j.forge.Blockers(ctx, issue.Number)
	if err != nil {
		return nil, err
	}
	for _, number := range dependencies(issue.Body) {
		other, _, err := fault.Found(j.forge.Issue(ctx, number))
		if err != nil {
			return nil, err
		}
		if other.Open && number != issue.Number {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

func dependencies(body string) (numbers []int) {
	const most = 20 // each costs a request
	statement := regexp.MustCompile(`(?im)^[ \t*_+-]*(?:depends on|blocked by)[*_: \t]+((?:#\d+\b(?:[ \t,&]|and\b)*)+)`)
	for _, match := range statement.FindAllStringSubmatch(body, -1) {
		for digits := range strings.FieldsFuncSeq(match[1], func(r rune) bool { return r < '0' || r > '9' }) {
			if number, err := strconv.ParseInt(digits, 10, 32); err == nil && len(numbers) < most {
				numbers = append(numbers, int(number))
			}
		}
	}
	return numbers
}

// withoutBlocked leaves for a later import each issue that waits for one outside the plan,
// unless it was asked for by its number.
func (j *job) withoutBlocked(issues []plan.Issue) []plan.Issue {
	outside := func(number int) bool {
		return !j.planned[number] && !slices.ContainsFunc(issues, func(issue plan.Issue) bool { return issue.Number == number })
	}
	for i, issue := range issues {
		at := slices.IndexFunc(issue.After, outside)
		switch {
		case at < 0:
			continue
		case slices.Contains(j.Numbers, issue.Number):
			j.warn("#%d is blocked by #%d, which is not in the plan, so its task will not wait for that", issue.Number, issue.After[at])
			issues[i].After = slices.Delete(issue.After, at, at+1)
		default:
			j.warn("#%d is left out: it is blocked by #%d, which is open and not in the plan", issue.Number, issue.After[at])
			issues = slices.Delete(issues, i, i+1)
		}
		return j.withoutBlocked(issues)
	}
	return issues
}

// withoutCycles drops each wait that would close a circle, in which nothing could start.
func (j *job) withoutCycles(issues []plan.Issue) []plan.Issue {
	after := map[int][]int{}
	var reaches func(from, to int, seen map[int]bool) bool
	reaches = func(from, to int, seen map[int]bool) bool {
		if seen[from] {
			return false
		}
		seen[from] = true
		return from == to || slices.ContainsFunc(after[from], func(next int) bool { return reaches(next, to, seen) })
	}
	for i, issue := range slices.Backward(issues) { // so the oldest of a circle goes first
		issues[i].After = slices.DeleteFunc(issue.After, func(other int) bool {
			circular := reaches(other, issue.Number, map[int]bool{})
			if circular {
				j.warn("#%d and #%d wait for each other, so #%[1]d goes first", issue.Number, other)
			}
			return circular
		})
		after[issue.Number] = issues[i].After
	}
	return issues
}

// write adds the issues to the file as it is now, which may not be as it was.
func (j *job) write(ctx context.Context, issues []plan.Issue, exists bool) error {
	title := "Issues"
	if len(j.Labels) > 0 {
		title += " labelled " + strings.Join(j.Labels, " and ")
	}
	var added []plan.Issue
	add := func(old []byte) ([]byte, error) {
		planned := issuesOf(old)
		added = slices.DeleteFunc(slices.Clone(issues), func(issue plan.Issue) bool { return planned[issue.Number] })
		return plan.AppendIssues(old, title, added)
	}
	var err error
	if exists {
		err = safefile.Amend(ctx, j.Path, plan.MaxSize, add)
	} else {
		err = safefile.Update(ctx, j.Path, 0o644, add)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", j.Path, err)
	}
	for _, issue := range added {
		j.Result.Added = append(j.Result.Added, Added{issue.Number, issue.Title, append([]int{}, issue.After...)})
	}
	return nil
}
