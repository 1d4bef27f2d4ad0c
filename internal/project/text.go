package project

import (
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// summary returns the start of text, on one line.
func summary(text string) string {
	const limit = 200
	line := strings.Join(strings.Fields(text[:min(len(text), 4*limit)]), " ")
	if len(line) > limit {
		return strings.ToValidUTF8(line[:limit], "") + "…"
	}
	return line
}

// join puts a blank line between paragraphs, of which any may be empty.
func join(paragraphs ...string) string {
	var text []string
	for _, paragraph := range paragraphs {
		if paragraph = strings.TrimSpace(paragraph); paragraph != "" {
			text = append(text, paragraph)
		}
	}
	return strings.Join(text, "\n\n")
}

// clip shortens text to what a card's comment can hold.
func clip(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), 16<<10)], "")
}

// commandLine returns a command of ours that is safe to paste into a shell.
func commandLine(args ...string) string { return "overstory " + proc.Quote(args...) }
