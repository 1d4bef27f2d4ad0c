package forge

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
)

// GitHub's limits, with room for a mark. Gitea's are no lower.
const (
	longestTitle = 240 // characters
	longestBody  = 60_000
)

// Fitted returns the text cut to what a forge takes.
func (t Text) Fitted() Text {
	t.Title = strings.Join(strings.Fields(t.Title), " ")
	if title := []rune(t.Title); len(title) > longestTitle {
		t.Title = string(title[:longestTitle]) + "…"
	}
	t.Body = text.ClipTo(t.Body, longestBody, "")
	return t
}

// A reply ends with a mark that holds its key, and that markdown does not show.
const markStart, markEnd = "\n\n<!-- overstory:", " -->"

// Marked returns the body of a reply with its key.
func Marked(body, key string) string {
	return text.ClipTo(body, longestBody, "") + markStart + url.QueryEscape(key) + markEnd
}

// unmarked undoes Marked. The mark of a reply that someone quotes is not at the start of
// its line, and does not count.
func unmarked(body string) (rest, key string) {
	body = strings.ReplaceAll(body, "\r\n", "\n")
	at := strings.LastIndex(body, markStart)
	if at < 0 {
		return body, ""
	}
	escaped, closed := strings.CutSuffix(strings.TrimSpace(body[at+len(markStart):]), markEnd)
	key, err := url.QueryUnescape(escaped)
	if !closed || err != nil || strings.ContainsAny(escaped, " \n") {
		return body, ""
	}
	return body[:at], key
}

// IsMarked reports whether a body is one that Marked has returned.
func IsMarked(body string) bool {
	_, key := unmarked(body)
	return key != ""
}

// HasKey reports whether one of the comments is the reply with that key.
func HasKey(comments []Comment, key string) bool {
	return slices.ContainsFunc(comments, func(c Comment) bool { return c.Key != "" && c.Key == key })
}

// Vet makes what a forge has sent into what Comments returns. It asks writes once about
// each author who is none of the site's bots.
func (s Site) Vet(comments []Comment, writes func(login string) (bool, error)) ([]Comment, error) {
	comments = slices.DeleteFunc(comments, func(c Comment) bool { return strings.TrimSpace(c.Body) == "" && c.Verdict == "" })
	slices.SortStableFunc(comments, func(a, b Comment) int { return a.Created.Compare(b.Created) })
	trusted := map[string]bool{"": false} // an account that is gone
	for _, bot := range s.Bots {
		trusted[strings.ToLower(bot)] = bot != ""
	}
	for i, c := range comments {
		login := strings.ToLower(c.Author)
		if _, known := trusted[login]; !known {
			may, err := writes(c.Author)
			if err != nil {
				return nil, err
			}
			trusted[login] = may
		}
		if c.Trusted = trusted[login]; c.Trusted {
			c.Body, c.Key = unmarked(c.Body)
		} else {
			c = Comment{ID: c.ID, URL: c.URL, Created: c.Created, Author: c.Author}
		}
		comments[i] = c
	}
	return comments, nil
}

// CloseIssue is Forge.CloseIssue, given the two writes. The comment goes first: an issue
// that is closed needs nothing more.
func CloseIssue(ctx context.Context, f Forge, number int, comment string, write func(body string) error, shut func() error) error {
	issue, err := f.Issue(ctx, number)
	if err != nil || !issue.Open {
		return err
	}
	if comment == "" {
		return shut()
	}
	earlier, err := f.IssueComments(ctx, number)
	if err != nil {
		return err
	}
	// An issue that was opened again is closed with another comment.
	const key = "closed"
	if !slices.ContainsFunc(earlier, func(c Comment) bool { return c.Key == key && c.Body == comment }) {
		if err := write(Marked(comment, key)); err != nil {
			return err
		}
	}
	return shut()
}

// HasLabels reports whether the issue has all the labels, in any case.
func (i Issue) HasLabels(labels []string) bool {
	return !slices.ContainsFunc(labels, func(wanted string) bool {
		return !slices.ContainsFunc(i.Labels, func(label string) bool { return strings.EqualFold(label, wanted) })
	})
}
