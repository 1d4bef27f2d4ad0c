package runtime

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// keyboard wakes a CLI by typing. Enter would approve a dialog or submit a
// person's draft, so it types only on evidence that there is neither.
type keyboard struct {
	ready string // matches the foot of a screen whose input line is empty
}

const (
	// emptyPrompt is a prompt sign alone on its line, boxed or not, with at most
	// three lines of status below it and no other prompt among them.
	emptyPrompt = `(?m)^[│┃ ]*[>❯›»]+[│┃ ]*(\n[^>❯›»\n]*){0,3}\z`
	question    = `(?i)\by(es)?\s*[/)]|allow (once|always)|do you (want|trust)|enter (to )?(confirm|select)`

	footLines = 12
	settle    = 300 * time.Millisecond // also what Gemini CLI needs between a paste and Enter
)

func (k keyboard) Wake(ctx context.Context, session Session, line string) error {
	ready, err := regexp.Compile(k.ready)
	if err != nil {
		return fault.New(fault.Invalid, "the runtime's ready pattern is not valid: %w", err)
	}
	before, err := session.Pane.Screen(ctx)
	if err != nil {
		return err
	}
	time.Sleep(settle)
	screen, err := session.Pane.Screen(ctx)
	if err != nil {
		return err
	}
	attended, err := session.Pane.Attended(ctx)
	line += " " + mailAdvice + "."
	foot := footOf(screen)
	if i := strings.LastIndex(foot, line); i >= 0 && !ready.MatchString(foot) {
		// The draft may be our own, of which the CLI dropped the Enter.
		foot, line = footOf(foot[:i]+foot[i+len(line):]), ""
	}
	switch {
	case err != nil:
		return err
	case attended:
		return fault.New(fault.Unavailable, "a person is using its pane")
	case screen != before:
		return fault.New(fault.Unavailable, "it is still working")
	case !ready.MatchString(foot) || regexp.MustCompile(question).MatchString(foot):
		return fault.New(fault.Unavailable, "its screen shows a draft or a question, not an empty prompt")
	}
	return session.Pane.Type(ctx, line, settle)
}

// footOf returns the last lines of screen, without the blanks that pad them.
func footOf(screen string) string {
	lines := strings.Split(strings.TrimRight(screen, " \n"), "\n")
	lines = lines[max(0, len(lines)-footLines):]
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}
