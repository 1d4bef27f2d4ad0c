package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/pull"
)

// This file draws a report's chapters, for a terminal and in markdown. All their words are
// plain text, whoever wrote them.

// chapter is a part of a report. The first one's heading is the title, and any other with
// nothing under its heading is left out.
type chapter struct {
	heading string
	entries []entry
	closing []passage
}

// entry is an item of a chapter's list.
type entry struct {
	mark, title, aside string
	passages           []passage
}

// The marks of entries.
const (
	markGood    = "✓"
	markBad     = "✗"
	markStopped = "■"
	markLook    = "!"
	markAsks    = "?"
	markActive  = "▸"
	markNone    = "·"
)

// passage is some text, of which one that is empty is left out.
type passage struct {
	kind    passageKind
	text    string
	command string // that text leads up to
}

type passageKind int

const (
	prose  passageKind = iota
	minor              // figures, which the eye may skip
	output             // of a program
	quoted             // an agent's words
)

func say(text string) passage { return passage{text: text} }

func step(text, command string) passage { return passage{text: text, command: command} }

func (c chapter) empty() bool { return len(c.entries)+len(written(c.closing)) == 0 }

func written(passages []passage) []passage {
	return slices.DeleteFunc(slices.Clone(passages), func(s passage) bool { return strings.TrimSpace(s.text+s.command) == "" })
}

// chapters draws for a terminal. Nothing but a long quotation is ever cut.
func (p *Printer) chapters(chapters ...chapter) string {
	styles := map[string]lipgloss.Style{markGood: p.good, markBad: p.bad, markStopped: p.warn, markLook: p.warn, markAsks: p.warn, markActive: p.active, markNone: p.faint}
	var drawn []string
	for i, c := range chapters {
		if i > 0 && c.empty() {
			continue
		}
		var out strings.Builder
		if c.heading != "" {
			out.WriteString(p.strong.Render(line(c.heading)) + "\n")
		}
		for _, e := range c.entries {
			out.WriteString("  " + styles[e.mark].Render(e.mark) + "  " + line(e.title))
			if e.aside != "" {
				out.WriteString(" " + p.faint.Render("("+line(e.aside)+")"))
			}
			out.WriteString("\n" + indent("     ", p.passages(e.passages)))
		}
		if len(c.entries) > 0 {
			out.WriteString("\n")
		}
		drawn = append(drawn, out.String()+p.passages(c.closing))
	}
	return sections(drawn...)
}

func (p *Printer) passages(passages []passage) string {
	const widest, mostQuoted = 100, 12
	var out strings.Builder
	for _, s := range written(passages) {
		words := strings.TrimRight(Plain(s.text), "\n")
		switch {
		case s.command != "":
			out.WriteString(words + ": " + p.active.Render(commandOf(s)) + "\n")
		case s.kind == minor:
			out.WriteString(p.faint.Render(line(words)) + "\n")
		case s.kind == output:
			out.WriteString(indent("│ ", words))
		case s.kind == quoted:
			lines := strings.Split(ansi.Wrap(words, max(20, min(cmp.Or(p.Width, widest), widest)-8), ""), "\n")
			if len(lines) > mostQuoted+1 {
				lines = append(lines[:mostQuoted], "… and "+Count(len(lines)-mostQuoted, "more line")+", which --markdown has")
			}
			out.WriteString(indent("> ", strings.Join(lines, "\n")))
		default:
			out.WriteString(words + "\n")
		}
	}
	return out.String()
}

func commandOf(s passage) string { return Plain(strings.ReplaceAll(s.command, "\n", " ")) }

// markdownOf draws chapters for a page, an issue or a chat.
func markdownOf(chapters ...chapter) string {
	var blocks []string
	for i, c := range chapters {
		switch {
		case i == 0:
			blocks = append(blocks, "# "+escaped(line(c.heading)))
		case c.heading != "" && !c.empty():
			blocks = append(blocks, "## "+escaped(line(c.heading)))
		}
		for _, e := range c.entries {
			item := "- " + e.mark + " **" + escaped(line(e.title)) + "**"
			if e.aside != "" {
				item += " (" + escaped(line(e.aside)) + ")"
			}
			blocks = append(blocks, item, indent("  ", markdownOfPassages(e.passages)))
		}
		blocks = append(blocks, markdownOfPassages(c.closing))
	}
	return sections(blocks...)
}

func markdownOfPassages(passages []passage) string {
	var blocks []string
	for _, s := range written(passages) {
		switch words := Plain(s.text); {
		case s.command != "":
			blocks = append(blocks, escaped(words)+": "+codeSpan(commandOf(s)))
		case s.kind == output:
			blocks = append(blocks, text.Fenced("text", words))
		case s.kind == quoted:
			blocks = append(blocks, indent("> ", escaped(words)))
		default:
			blocks = append(blocks, escaped(words))
		}
	}
	return sections(blocks...)
}

// markup matches a span of code, or else a character that markdown may act on.
var markup = text.Pattern("(?m)`[^`\n]+`|^[ \t]*[#=]|[\\\\`*_\\[\\]<>&|~]")

// escaped returns words that make no link, picture, tag or heading, and mention nobody. Spans
// of code stay, since nothing in them acts.
func escaped(words string) string {
	return markup().ReplaceAllStringFunc(pull.Defuse(words), func(match string) string {
		if match = strings.TrimLeft(match, " \t"); len(match) > 1 {
			return match
		}
		return `\` + match
	})
}

func codeSpan(code string) string {
	if !strings.Contains(code, "`") {
		return "`" + code + "`"
	}
	ticks := "``"
	for strings.Contains(code, ticks) {
		ticks += "`"
	}
	return ticks + " " + code + " " + ticks
}
