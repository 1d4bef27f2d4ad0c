package commitmsg

import (
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
)

// This file knows Conventional Commits, whose subjects read "fix(parser): keep quotes".

// types are the usual ones, those that count most for a release first. Any other word
// before a colon is more likely a package's name, as in Go's and Linux's history.
var types = []string{"feat", "fix", "perf", "revert", "refactor", "build", "ci", "test", "docs", "style", "chore"}

// chore begins the subject of a change that nobody has given a type. It makes no release.
const chore = "chore: "

var (
	prefixed = text.Pattern(`^([a-z]+)(\([^)]*\))?(!)?: `)
	byGit    = text.Pattern(`^(?:Revert "|Merge (?:branch|remote-tracking branch|tag|pull request) )`)
)

// isGits reports whether a subject is one that git writes, and that linters let pass.
func isGits(subject string) bool { return byGit().MatchString(subject) }

// IsGitsMerge reports whether a message is the one that git gives to a merge.
func IsGitsMerge(message string) bool { return isGits(message) && strings.HasPrefix(message, "Merge") }

// rank returns the place of a subject's type among types, or the place after them.
func rank(subject string) int {
	if parts := prefixed().FindStringSubmatch(subject); parts != nil && slices.Contains(types, parts[1]) {
		return slices.Index(types, parts[1])
	}
	return len(types)
}

func isTyped(subject string) bool { return rank(subject) < len(types) }

// typeOf returns the type of the first of subjects that has one, or else chore.
func typeOf(subjects ...string) string {
	if i := slices.IndexFunc(subjects, isTyped); i >= 0 {
		return types[rank(subjects[i])]
	}
	return "chore"
}

func mostlyTyped(subjects []string) bool {
	balance := 0
	for _, subject := range subjects {
		if isTyped(subject) {
			balance++
		} else if !isGits(subject) {
			balance--
		}
	}
	return balance > 0
}

// leadOf returns the commit that stands for all: the first of those whose type counts most.
func leadOf(commits []commit) commit {
	if len(commits) == 0 {
		return commit{}
	}
	return slices.MinFunc(commits, func(a, b commit) int { return rank(a.subject) - rank(b.subject) })
}

// prefix returns lead's type and scope, with a ! if any of all has one.
func (lead commit) prefix(all []commit) string {
	if !isTyped(lead.subject) {
		return chore
	}
	parts, mark := prefixed().FindStringSubmatch(lead.subject), ""
	if slices.ContainsFunc(all, func(c commit) bool { return strings.HasSuffix(prefixed().FindString(c.subject), "!: ") }) {
		mark = "!"
	}
	return parts[1] + parts[2] + mark + ": "
}

// withType returns a subject that has no type after a prefix, in the case and the length
// that linters ask for.
func withType(subject, prefix string) string {
	if isTyped(subject) {
		return subject
	}
	first, rest, _ := strings.Cut(subject, " ")
	line, _, _ := strings.Cut(wrap(prefix+strings.ToLower(first)+" "+rest), "\n")
	return strings.TrimRight(line, ".,; ")
}

// untyped returns a subject without its type and scope.
func untyped(subject string) string {
	if !isTyped(subject) {
		return subject
	}
	return prefixed().ReplaceAllString(subject, "")
}

func sameWords(a, b string) bool { return strings.EqualFold(untyped(a), untyped(b)) }

// Retyped reports whether now is the subject was, but with a type of its own.
func Retyped(was, now string) bool { return isTyped(now) && sameWords(was, now) }

// Wordings returns a message of our own as it is and as a Conventional Commit, with the
// one first that suits a branch whose latest subjects are those given.
func Wordings(message string, subjects []string) []string {
	subject, body, _ := strings.Cut(message, "\n")
	if isTyped(subject) {
		return []string{message}
	}
	typed := withType(subject, chore) + "\n" + body
	if mostlyTyped(subjects) && !isGits(subject) {
		return []string{typed, message}
	}
	return []string{message, typed}
}
