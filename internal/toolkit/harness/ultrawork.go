package harness

import (
	"context"
	"regexp"
	"strings"
)

// ultrawork hands the model its directive when a person asks for it by name.
func ultrawork(_ context.Context, t *turn) error {
	command, text := splitCommand(t.ev.Prompt)
	_, afterTag, _ := strings.Cut(text, "<ultrawork-mode>")
	// The skill brings the directive itself, and so does a prompt that quotes it.
	if !t.isUserInput() || command == "ultrawork" || strings.Contains(afterTag, "</ultrawork-mode>") {
		return nil
	}
	if regexp.MustCompile(`(?i)\b(ultrawork\b|ulw($|[^\w-]))`).MatchString(text) {
		_, directive, _ := strings.Cut(skill("ultrawork"), "\n---\n")
		t.addContext("<ultrawork-mode>\n" + strings.TrimSpace(directive) + "\n</ultrawork-mode>")
	}
	return nil
}
