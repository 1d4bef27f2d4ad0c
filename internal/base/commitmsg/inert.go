package commitmsg

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/overstory-go/overstory/internal/base/text"
)

// This file keeps words from acting. Each change is one that a reader can see, since
// invisible characters would stay in the history and defeat a search.

// issueRef is a reference to an issue or a pull request, as GitHub and Gitea read it.
const issueRef = `(?:https?://\S+/(?:issues|pulls?)/|[\w.-]+/[\w.-]+[#!]|[#!]|\bgh-)\d+`

var (
	reference  = text.Pattern(`(?i)` + issueRef)
	closing    = text.Pattern(`(?i)\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?):?\s*)(` + issueRef + `)`)
	skipsCI    = text.Pattern(`(?i)\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]`)
	ourTrailer = text.Pattern(`(?i)\b(Overstory)-((?:Task|Agent|Tier|Reverts)\s*:)`)
	reverts    = text.Pattern(`This reverts (commit)`)

	// endOfMessage is a line after which git reads no trailers.
	endOfMessage = text.Pattern(`(?m)^(?:---(?:\s|$)|\S -+ >8 -+)`)
	// footer is a line that credits someone, or steers a release or the checks.
	footer = text.Pattern(`(?im)^[ \t*|]*(?:[\w-]+-by:|breaking[ -]changes?\b|release-as:|skip-checks:)`)
)

// printable returns words with plain line ends, and with nothing that a terminal would obey.
func printable(words string) string {
	words = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(words, ""))
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, colours().ReplaceAllString(words, "")))
}

var colours = text.Pattern(`\x1b\[[\d;]*m`)

func disarmTrailers(words string) string { return ourTrailer().ReplaceAllString(words, "$1 $2") }

// disarm returns an agent's words with no trailer of ours, no order to skip the checks that
// the title does not give, and no closing of an issue that the task does not name.
func (w Work) disarm(words string) string {
	if !skipsCI().MatchString(w.Title) {
		words = skipsCI().ReplaceAllString(words, "($1)")
	}
	return closing().ReplaceAllStringFunc(disarmTrailers(words), func(phrase string) string {
		if parts := closing().FindStringSubmatch(phrase); !w.names(parts[2]) {
			return parts[1] + "(see " + parts[2] + ")"
		}
		return phrase
	})
}

// disarmProse disarms what a commit's own message may mean, but a summary or a title does not.
func disarmProse(words string) string {
	return reverts().ReplaceAllString(quoteLines(quoteLines(words, footer()), endOfMessage()), "This reverts the $1")
}

func quoteLines(words string, start *regexp.Regexp) string {
	return start.ReplaceAllString(words, "> $0")
}

// names reports whether the task names an issue.
func (w Work) names(ref string) bool {
	plain := strings.NewReplacer("gh-", "#", "!", "#")
	named := append(reference().FindAllString(w.Title+"\n"+w.Description, -1), w.issue())
	return slices.ContainsFunc(named, func(name string) bool {
		return plain.Replace(strings.ToLower(name)) == plain.Replace(strings.ToLower(ref))
	})
}

// issue returns the task's own issue, such as #12, or "".
func (w Work) issue() string {
	if w.Issue == 0 {
		return ""
	}
	return "#" + strconv.Itoa(w.Issue)
}

// Overreach returns the words of an agent's own commit by which that could not be in the
// history as it is: a trailer of ours, or the closing of an issue that the task does not name.
func (w Work) Overreach(message string) string {
	for _, parts := range closing().FindAllStringSubmatch(message, -1) {
		if !w.names(parts[2]) {
			return parts[0]
		}
	}
	return ourTrailer().FindString(message)
}
