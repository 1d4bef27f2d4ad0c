// Package tui draws for a terminal. Text from agents stays text: no escape
// sequence of theirs gets through.
package tui

import (
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"
	"golang.org/x/term"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Printer renders values as text for one output.
type Printer struct {
	// Width is the terminal's, or 0 where lines may be as long as they like.
	Width int
	// LabelOf, if not nil, gives the label in its plan of a task or of an agent's task.
	LabelOf func(taskOrAgent string) string

	plain, strong, faint, good, warn, bad, active lipgloss.Style
}

// NewPrinter returns a Printer for out, with colour if that is a terminal and
// NO_COLOR is not set. It uses the terminal's own palette, so it reads on light
// and dark without asking which it is.
func NewPrinter(out *os.File, env proc.Env) *Printer {
	renderer := lipgloss.NewRenderer(out)
	width, _, err := term.GetSize(int(out.Fd()))
	if renderer.SetColorProfile(termenv.ANSI); err != nil || env.Get("NO_COLOR") != "" || env.Get("TERM") == "dumb" {
		renderer.SetColorProfile(termenv.Ascii)
	}
	colour := func(code string) lipgloss.Style { return renderer.NewStyle().Foreground(lipgloss.Color(code)) }
	return &Printer{
		Width: max(width, 0), plain: renderer.NewStyle(), strong: renderer.NewStyle().Bold(true), faint: renderer.NewStyle().Faint(true),
		good: colour("2"), warn: colour("3"), bad: colour("1"), active: colour("6"),
	}
}

// Plain returns text without escape sequences and control characters, but for
// newlines and tabs. Those that reverse the direction of writing go too, since
// they make a line read as something that it is not.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(text))
}

// line returns text as plain text on one line.
func line(text string) string { return strings.Join(strings.Fields(Plain(text)), " ") }

// labelOf returns "task 2" for a task, or an agent on one, that has a label, and otherwise "".
func (p *Printer) labelOf(taskOrAgent string) string {
	if p.LabelOf == nil || p.LabelOf(taskOrAgent) == "" {
		return ""
	}
	return "task " + p.LabelOf(taskOrAgent)
}

// tagged returns what stands for a task, such as its id or its branch, with its label beside it.
func (p *Printer) tagged(word, taskOrAgent string) string {
	if label := p.labelOf(taskOrAgent); label != "" {
		word += " (" + label + ")"
	}
	return line(word)
}

// tag is tagged for a task's id or an agent's name.
func (p *Printer) tag(taskOrAgent string) string { return p.tagged(taskOrAgent, taskOrAgent) }

// Count returns a number with its noun, such as "1 task" or "2 tasks".
func Count(n int, noun string) string { return text.Count(n, noun) }

// Age returns a duration in its largest unit.
func Age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, int(d.Seconds())))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	}
	return fmt.Sprintf("%dd", int(d.Hours()/24))
}

// table aligns rows of cells, which are already plain or styled, and cuts each
// line to the terminal.
func (p *Printer) table(rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		var cells strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				cells.WriteString(cell + strings.Repeat(" ", widths[i]-lipgloss.Width(cell)+2))
			}
		}
		text.WriteString(p.fit(strings.TrimRight(cells.String(), " ")) + "\n")
	}
	return text.String()
}

// fit cuts a line to the terminal.
func (p *Printer) fit(text string) string {
	if p.Width == 0 {
		return text
	}
	return ansi.Truncate(text, p.Width, "…")
}

// bar draws a share of a whole.
func (p *Printer) bar(done, total int) string {
	const width = 20
	filled := width * done / max(total, 1)
	return p.good.Render(strings.Repeat("█", filled)) + p.faint.Render(strings.Repeat("░", width-filled))
}

// indent puts prefix before each line of text.
func indent(prefix, text string) string {
	var out strings.Builder
	for l := range strings.Lines(strings.TrimRight(text, "\n")) {
		out.WriteString(strings.TrimRight(prefix+l, " \t\n") + "\n")
	}
	return out.String()
}

// sections puts a blank line between those that are not empty.
func sections(parts ...string) string {
	var kept []string
	for _, part := range parts {
		part = strings.TrimRight(part, "\n")
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n") + "\n"
}

// Repaint returns what replaces a terminal's screen with as much of text as
// fits, without a flicker.
func Repaint(out *os.File, text string) string {
	lines := strings.SplitAfter(text, "\n")
	if _, height, err := term.GetSize(int(out.Fd())); err == nil && height > 1 {
		lines = lines[:min(len(lines), height-1)]
	}
	return ansi.CursorHomePosition + ansi.EraseLineRight + strings.Join(lines, ansi.EraseLineRight) + ansi.EraseScreenBelow
}
