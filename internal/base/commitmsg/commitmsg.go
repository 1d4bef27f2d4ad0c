// Package commitmsg writes the messages of the commits that land.
//
// They appear in the person's name, and programs act on them. So what an agent has written
// is made inert first: it gives no trailer of ours, and closes no issue that its task does
// not name.
package commitmsg

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
)

// Work is what a message tells of.
type Work struct {
	Title       string // "" for a branch that is no task's
	Description string
	Issue       int
	Summary     string   // its agent's
	Commits     []string // the messages of its own commits, oldest first

	Task, Branch, Tier string
	Agent              string // without one, Commits are a person's, and are taken at their word

	Squashed bool // Commits stay out of the history, so the message lists them
	// Subjects are the latest of the target's, which tell whether it uses Conventional Commits.
	Subjects []string
}

// Messages returns the message of the work's commit, and then others for a hook that turns
// that one down.
func (w Work) Messages() (messages []string) {
	for _, subject := range w.subjects() {
		messages = append(messages, w.finish(subject, w.body(subject)))
	}
	if own := w.commits(); len(own) > 0 { // a hook has accepted these, perhaps for a line in their bodies
		w.Squashed = true
		subject := own[len(own)-1].subject
		messages = append(messages, w.finish(subject, w.body(subject)))
	}
	return distinct(messages)
}

// ShortMessages is Messages without the summary and the list of commits.
func (w Work) ShortMessages() (messages []string) {
	for _, subject := range w.subjects() {
		messages = append(messages, w.finish(subject, w.breakingChanges()))
	}
	return messages
}

// Subject returns the first line of the first of Messages.
func (w Work) Subject() string { return w.subjects()[0] }

// subjects returns the first lines to try, the best one first.
func (w Work) subjects() []string {
	own := w.commits()
	lead := leadOf(own)
	title := cmp.Or(w.title(), "Merge "+w.Branch)
	typed := w.disarm(withType(title, lead.prefix(own)))
	var subjects []string
	switch conventional := w.isConventional(own); {
	case w.title() == "" && (conventional || w.Squashed):
		subjects = append(subjects, lead.subject)
	case conventional && !isGits(title):
		subjects = append(subjects, typed)
	}
	return distinct(append(subjects, title, lead.subject, typed, withType(title, chore)))
}

// isConventional reports whether the target uses Conventional Commits. Commits that are
// squashed have a say too, which counts where the target has little history.
func (w Work) isConventional(own []commit) bool {
	subjects := slices.Clone(w.Subjects)
	if w.Squashed {
		for _, c := range own {
			subjects = append(subjects, c.subject)
		}
	}
	return mostlyTyped(subjects)
}

func (w Work) title() string {
	return disarmTrailers(strings.Join(strings.Fields(printable(w.Title)), " "))
}

// summary returns the agent's summary, unless it only repeats the title.
func (w Work) summary() string {
	const longest = 4 << 10
	summary := text.ClipTo(printable(w.Summary), longest, "")
	if strings.EqualFold(strings.TrimSuffix(summary, "."), w.title()) {
		return ""
	}
	return disarmProse(w.disarm(wrap(summary)))
}

// body returns what stands between a subject and the trailers.
func (w Work) body(subject string) string {
	var title string
	if !strings.Contains(strings.ToLower(subject), strings.ToLower(strings.TrimRight(untyped(w.title()), ". "))) {
		title = disarmProse(wrap(w.title()))
	}
	return text.Paragraphs(title, w.summary(), w.list(subject), w.breakingChanges())
}

// list returns the messages of commits that are squashed.
func (w Work) list(subject string) string {
	const most = 50
	own := w.commits()
	if !w.Squashed {
		return ""
	}
	if len(own) == 1 && (sameWords(own[0].subject, subject) || sameWords(own[0].subject, w.title())) {
		return own[0].body
	}
	var list strings.Builder
	for _, c := range own[:min(len(own), most)] {
		list.WriteString("* " + c.subject + "\n")
		if c.body != "" {
			list.WriteString("\n" + c.body + "\n\n")
		}
	}
	if len(own) > most {
		fmt.Fprintf(&list, "* and %d more\n", len(own)-most)
	}
	return list.String()
}

// breakingChanges returns the footers of squashed commits that release tools must still find.
func (w Work) breakingChanges() string {
	var footers []string
	for _, c := range w.commits() {
		if w.Squashed {
			footers = append(footers, c.breaking...)
		}
	}
	return text.Paragraphs(distinct(footers)...)
}

// finish joins a subject, a body and the trailers.
func (w Work) finish(subject, body string) string {
	return text.Paragraphs(subject, body, w.trailers()) + "\n"
}

// trailers returns the credits of squashed commits, and then our own.
func (w Work) trailers() string {
	var lines []string
	for _, c := range w.commits() {
		if w.Squashed {
			lines = append(lines, c.credits...)
		}
	}
	return strings.Join(distinct(lines), "") + Trailer("Task", w.Task) + Trailer("Agent", w.Agent) + Trailer("Tier", w.Tier)
}

// Trailer returns the line of one of our trailers, or "" without a value.
func Trailer(name, value string) string {
	if value == "" {
		return ""
	}
	return "Overstory-" + name + ": " + strings.Join(strings.Fields(value), " ") + "\n"
}

// AddTrailers returns a message with more lines in its block of trailers.
func AddTrailers(message, lines string) string {
	message = strings.TrimSpace(message)
	if at := strings.LastIndex(message, "\n\n"); at >= 0 && trailerBlock().MatchString(message[at+2:]) {
		return strings.TrimSpace(message+"\n"+lines) + "\n"
	}
	return text.Paragraphs(message, lines) + "\n"
}

// commit is the message of one of the work's commits, in its parts.
type commit struct {
	subject, body string
	breaking      []string // the paragraphs that say BREAKING CHANGE
	credits       []string // lines such as Co-authored-by and Signed-off-by
}

var (
	trailerBlock   = text.Pattern(`\A(?:[\w-]+: .+\n?)+\z`)
	ourTrailerLine = text.Pattern(`(?m)^Overstory-\w+: .*\n?`)
	creditLine     = text.Pattern(`(?mi)^[\w-]+-by: .+$`)
	breakingFooter = text.Pattern(`(?m)^BREAKING[ -]CHANGE: `)
)

func (w Work) commits() (own []commit) {
	for _, message := range w.Commits {
		message = disarmTrailers(ourTrailerLine().ReplaceAllString(printable(message), ""))
		if w.Agent != "" {
			message = w.disarm(message)
		}
		if message = strings.TrimSpace(message); message != "" {
			own = append(own, parse(message))
		}
	}
	return own
}

func parse(message string) (c commit) {
	c.subject, message, _ = strings.Cut(message, "\n")
	for _, credit := range creditLine().FindAllString(message, -1) {
		c.credits = append(c.credits, credit+"\n")
	}
	for paragraph := range strings.SplitSeq(creditLine().ReplaceAllString(message, ""), "\n\n") {
		if breakingFooter().MatchString(paragraph) {
			c.breaking = append(c.breaking, paragraph)
		} else {
			c.body = text.Paragraphs(c.body, quoteLines(paragraph, endOfMessage()))
		}
	}
	return c
}

// width is the usual limit of a line of a commit's message.
const width = 72

// wrap breaks long lines at spaces. An item of a list keeps its indentation.
func wrap(prose string) string {
	var lines []string
	for line := range strings.SplitSeq(prose, "\n") {
		line = strings.TrimRight(line, " \t")
		margin := len(listMargin().FindString(line))
		for len(line) > width && margin < width/2 {
			at := strings.LastIndexByte(line[:width+1], ' ')
			if at <= margin { // a word that is too long gets a line of its own
				if at = width + strings.IndexByte(line[width:], ' '); at < width {
					break
				}
			}
			lines = append(lines, strings.TrimRight(line[:at], " "))
			line = strings.Repeat(" ", margin) + strings.TrimLeft(line[at:], " ")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

var listMargin = text.Pattern(`^[ \t]*(?:[-*] |\d+\. )?`)

// distinct returns the items that are not empty, each once.
func distinct(items []string) (kept []string) {
	for _, item := range items {
		if item != "" && !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
