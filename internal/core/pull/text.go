package pull

import (
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file writes what goes on a pull request. That appears in the person's name, so what
// an agent or an issue says is quoted, and can mention nobody and close nothing.

// Work is one task of a pull request.
type Work struct {
	Title       string
	Description string
	Summary     string // its agent's
	Issue       int
	Open        bool     // it is not on the branch yet
	Facts       []string // such as its size
	Notes       []string // what is worth a look
}

// Request is all that a pull request's text is made of.
type Request struct {
	Title  string
	Work   []Work
	Listed bool // its tasks are shown as a list, even if there is one
	Gate   []string
}

// Templates are where forges look for the template of a pull request, in their order.
func Templates() (paths []string) {
	for _, folder := range []string{".forgejo/", ".gitea/", ".github/", "", "docs/"} {
		paths = append(paths, folder+"pull_request_template.md", folder+"PULL_REQUEST_TEMPLATE.md")
	}
	return paths
}

// longestBody leaves room for a template below GitHub's limit of 65,536 characters.
const longestBody = 48 << 10

// The marks around the part of a body that is ours. People may edit the rest.
const (
	ourStart = "<!-- overstory writes from here -->"
	ourEnd   = "<!-- to here -->"
)

// Text returns what the request is opened with. template is the repository's.
func (r Request) Text(template string) forge.Text {
	return forge.Text{Title: text.Summary(proc.Redact(r.Title)), Body: intoTemplate(template, r.ourPart())}
}

// Refresh returns a body with our part as it is now, if it still has one.
func (r Request) Refresh(body string) string {
	before, rest, _ := strings.Cut(body, ourStart)
	if _, after, found := strings.Cut(rest, ourEnd); found {
		return before + r.ourPart() + after
	}
	return body
}

func (r Request) ourPart() string {
	parts := []string{ourStart}
	for _, w := range r.Work {
		parts = append(parts, w.text(r.Listed, longestBody/(2*len(r.Work))))
	}
	gate := "No gate is configured, so overstory has not tested this."
	if len(r.Gate) > 0 {
		gate = "Each head that overstory pushes here has passed this gate:\n\n" + text.Fenced("sh", strings.Join(r.Gate, "\n"))
	}
	return proc.Redact(text.Paragraphs(append(parts, gate, ourEnd)...))
}

func (w Work) text(listed bool, limit int) string {
	var parts []string
	if listed {
		box := "[x]"
		if w.Open {
			box = "[ ]"
		}
		item := "- " + box + " **" + Defuse(text.Summary(w.Title)) + "**"
		parts = append(parts, strings.Join(slices.Insert(slices.Clone(w.Facts), 0, item), " · "))
	} else if w.Description != "" {
		parts = append(parts, "The task:", quote(w.Description, limit))
	}
	if w.Summary != "" && w.Summary != w.Title {
		if !listed {
			parts = append(parts, "The agent's summary:")
		}
		parts = append(parts, quote(w.Summary, limit))
	}
	for _, note := range w.Notes {
		parts = append(parts, "Worth a look: "+Defuse(text.Summary(note)))
	}
	if w.Issue != 0 && !w.Open {
		parts = append(parts, fmt.Sprintf("Closes #%d", w.Issue))
	}
	return text.Paragraphs(parts...)
}

// Answer returns the reply to a comment. commit is "" if nothing was changed.
func Answer(commit, summary string) string {
	what := "The agent made no change for this."
	if commit != "" {
		what = fmt.Sprintf("The agent's change is in %s.", commit)
	}
	return proc.Redact(text.Paragraphs(what, quote(summary, longestBody)))
}

func quote(words string, limit int) string {
	if words = strings.TrimSpace(words); words == "" {
		return ""
	}
	if len(words) > limit {
		words = strings.ToValidUTF8(words[:limit], "") + "…"
	}
	return "> " + strings.ReplaceAll(Defuse(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(words)), "\n", "\n> ")
}

// triggers matches the first character, and the rest, of what a forge or its bots act on:
// a mention, a word that closes an issue, a command, and a comment that would hide what follows.
var triggers = text.Pattern(`(?im)\B@\w|\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?):?\s+\S*(?:#|!|gh-|/issues/|/pulls?/)\d|^[ \t]*/\w|<!--`)

// HarmlessTitle returns an issue's title as its task's. That goes on to be the title of a
// pull request and of a commit, where words such as "closes #5" would be obeyed.
func HarmlessTitle(title string) string { return Defuse(strings.Join(strings.Fields(title), " ")) }

// Defuse breaks with a space of no width whatever in some words a forge would act on.
func Defuse(words string) string {
	return triggers().ReplaceAllStringFunc(words, func(trigger string) string {
		at := len(trigger) - len(strings.TrimLeft(trigger, " \t")) + 1
		return trigger[:at] + "\u200b" + trigger[at:]
	})
}

// intoTemplate puts body under the heading of a template that asks what the change is,
// or else above the template. That stays whole, and its boxes are for a person to tick.
func intoTemplate(template, body string) string {
	template = strings.ReplaceAll(strings.TrimPrefix(template, "\ufeff"), "\r\n", "\n")
	if rest, has := strings.CutPrefix(template, "---\n"); has { // settings for the forge's own form
		if _, after, closed := strings.Cut(rest, "\n---\n"); closed {
			template = after
		}
	}
	before := ""
	for line := range strings.Lines(template) {
		before += line
		hidden := strings.Count(before, "<!--") > strings.Count(before, "-->") || strings.Count(before, "```")%2 == 1
		asks := func(word string) bool { return strings.Contains(strings.ToLower(line), word) }
		if !hidden && strings.HasPrefix(line, "#") && slices.ContainsFunc([]string{"summary", "descri", "what", "changes", "overview"}, asks) {
			return text.Paragraphs(before, body, template[len(before):])
		}
	}
	return text.Paragraphs(body, template)
}
