// Package text shortens and joins the words that go into mail, cards and the log.
package text

import (
	"fmt"
	"strings"
)

// Summary returns the start of text, on one line.
func Summary(text string) string {
	const limit = 200
	line := strings.Join(strings.Fields(text[:min(len(text), 4*limit)]), " ")
	if len(line) > limit {
		return strings.ToValidUTF8(line[:limit], "") + "…"
	}
	return line
}

// SomeOf lists the first few items, and counts the rest.
func SomeOf(items []string, most int) string {
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// Paragraphs puts a blank line between paragraphs, of which any may be empty.
func Paragraphs(paragraphs ...string) string {
	var kept []string
	for _, paragraph := range paragraphs {
		paragraph = strings.TrimSpace(paragraph)
		if paragraph != "" {
			kept = append(kept, paragraph)
		}
	}
	return strings.Join(kept, "\n\n")
}

// Fenced returns body as a block of code in markdown, which no line of it can end.
func Fenced(language, body string) string {
	fence := "````"
	for strings.Contains(body, fence) {
		fence += "`"
	}
	return fence + language + "\n" + strings.TrimSuffix(body, "\n") + "\n" + fence
}

// Count returns a number with its noun, such as "1 task" or "2 tasks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
