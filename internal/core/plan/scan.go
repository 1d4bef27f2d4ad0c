package plan

import (
	"regexp"
	"strings"
	"sync"
)

// section is the part of a plan that a line lies in.
type section int

const (
	outside section = iota
	todos
	finalWave
)

const (
	todosHeading = "TODOs"
	finalHeading = "Final Verification Wave"
)

// line is a line of a plan, without its end.
type line struct {
	number  int
	offset  int // of its start in the text
	text    string
	section section
	fenced  bool // it follows the opening line of a code fence, and is not past its closing one
	row     *row // nil unless it has the shape of a task
}

// row is a checkbox at the start of a line.
type row struct {
	mark State
	box  [2]int // the offsets in the line of what is between the brackets
	text string
}

type patterns struct {
	row, lookalike, heading          *regexp.Regexp
	todoLabel, finalLabel, listLabel *regexp.Regexp
	bullet, setting, remark          *regexp.Regexp
	unquote                          *strings.Replacer
}

var grammar = sync.OnceValue(func() patterns {
	const (
		number    = `[1-9]\d*`
		plain     = number + `(?:\.\d+)*`
		part      = number + `(?:\.` + number + `[a-z]?)?`
		separator = `(?:[ \t]*[.—-][ \t]*|[ \t]+(?:–[ \t]+)?)`
		bullet    = `(?:[-*+•]|\d+[.)])`
	)
	return patterns{
		row:        regexp.MustCompile(`^[-*][ \t]*\[([ \t]*[xX~]?[ \t]*)\][ \t]+(\S.*)`),
		lookalike:  regexp.MustCompile(`^[\s\pZ>]*(?:` + bullet + `[\s\pZ]*\\?\[[\s\pZ]*[^\]]?[\s\pZ]*\\?\](?:[^(\[]|$)|\[[ xX~]\]\s|` + bullet + `?\s*[☐☑☒])`),
		heading:    regexp.MustCompile(`^(##?)(?:[ \t]+(.*?))?(?:[ \t]+#+)?[ \t]*$`),
		todoLabel:  regexp.MustCompile(`(?i)^(T` + part + `|` + plain + `)` + separator + `(\S.*)`),
		finalLabel: regexp.MustCompile(`(?i)^([FH]` + part + `)` + separator + `(\S.*)`),
		// Outside the sections a label must be unmistakable: "404 page" has none.
		listLabel: regexp.MustCompile(`(?i)^([TFH]` + part + `|` + plain + `)(?:[.):][ \t]+|[ \t]+[–-][ \t]+|[ \t]*—[ \t]*)(\S.*)`),
		bullet:    regexp.MustCompile(`^[ \t]*(?:` + bullet + `[ \t]+|-)?`),
		setting:   regexp.MustCompile("^([*_`]*)([A-Za-z][A-Za-z -]{0,15}?)([*_`]*)[ \t]*:(.*)"),
		remark:    regexp.MustCompile(`[ \t]+\([^()]*\)([ \t,]|$)`),
		unquote:   strings.NewReplacer("` `", ",", "`, and `", ",", "` and `", ",", "`", "", `"`, "", ";", ","),
	}
})

// scan splits text into lines and says where each one lies. It also returns
// the line that opens a fence which is never closed, or 0.
func scan(text string) (lines []line, unclosed int) {
	end := "\n"
	if !strings.Contains(text, end) {
		end = "\r"
	}
	var (
		code    fence
		current section
		offset  int
	)
	for raw := range strings.SplitSeq(text, end) {
		l := line{number: len(lines) + 1, offset: offset, text: strings.TrimRight(raw, "\r"), fenced: code != ""}
		offset += len(raw) + len(end)
		if unindented := strings.TrimLeft(l.text, " "); len(l.text)-len(unindented) <= 3 {
			code = code.after(unindented)
		}
		if !l.fenced {
			if level, name := heading(l.text); level > 0 {
				current = sectionNamed(level, name)
			}
			l.row, unclosed = parseRow(l.text), l.number
		}
		l.section = current
		lines = append(lines, l)
	}
	if code == "" {
		unclosed = 0
	}
	return lines, unclosed
}

// fence is the run of backticks or tildes that opened a code block, or "".
type fence string

// after returns the fence that is open after a line, given without its indent.
func (f fence) after(text string) fence {
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return f
	}
	rest := strings.TrimLeft(text, text[:1])
	run := text[:len(text)-len(rest)]
	switch {
	case f == "" && (run[0] == '~' || !strings.Contains(rest, "`")):
		return fence(run)
	case f != "" && strings.HasPrefix(run, string(f)) && isBlank(rest):
		return ""
	}
	return f
}

// heading returns the level and name of a # or ## heading, or 0.
func heading(text string) (level int, name string) {
	if !strings.HasPrefix(text, "#") {
		return 0, ""
	}
	text = strings.ReplaceAll(text, "\u00a0", " ") // as pasted from a web page
	if match := grammar().heading.FindStringSubmatch(text); match != nil {
		return len(match[1]), match[2]
	}
	return 0, ""
}

func sectionNamed(level int, name string) section {
	switch {
	case level == 2 && strings.EqualFold(name, todosHeading):
		return todos
	case level == 2 && strings.EqualFold(name, finalHeading):
		return finalWave
	}
	return outside
}

func parseRow(text string) *row {
	at := grammar().row.FindStringSubmatchIndex(text)
	if at == nil {
		return nil
	}
	r := &row{box: [2]int{at[2], at[3]}, text: strings.TrimRight(text[at[4]:], " \t")}
	switch strings.TrimSpace(text[at[2]:at[3]]) {
	case "x", "X":
		r.mark = Done
	case "~":
		r.mark = Blocked
	}
	return r
}

// label splits the row's text by the labels of the line's section. Outside the
// sections, and for a row without such a label, it returns "".
func (l line) label() (label, title string) {
	switch {
	case l.row == nil || l.section == outside:
		return "", ""
	case l.section == finalWave:
		return cutLabel(grammar().finalLabel, l.row.text)
	}
	return cutLabel(grammar().todoLabel, l.row.text)
}

func cutLabel(pattern *regexp.Regexp, text string) (label, title string) {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1], match[2]
	}
	return "", text
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// indent returns the column that text starts in. A tab goes to the next fourth.
func indent(text string) (columns int) {
	for _, r := range text {
		switch r {
		case ' ', '\u00a0':
			columns++
		case '\t':
			columns += 4 - columns%4
		default:
			return columns
		}
	}
	return columns
}

// dedent joins lines without the indent that they share, and without blank
// lines at either end.
func dedent(lines []line) string {
	shared := -1
	for _, l := range lines {
		if n := indent(l.text); !isBlank(l.text) && (shared < 0 || n < shared) {
			shared = n
		}
	}
	var text strings.Builder
	for _, l := range lines {
		if !isBlank(l.text) {
			start := 0
			for start = range l.text {
				if indent(l.text[:start]) >= shared {
					break
				}
			}
			text.WriteString(l.text[start:])
		}
		text.WriteByte('\n')
	}
	return strings.Trim(text.String(), "\n")
}

// LabelOf returns the label behind a task's key, or "" if the key was made from
// its text.
func LabelOf(key string) string {
	if markup().serial.MatchString(key) {
		return strings.ToUpper(key)
	}
	for _, pattern := range []*regexp.Regexp{grammar().todoLabel, grammar().finalLabel} {
		if label, _ := cutLabel(pattern, key+" title"); label != "" && label == key {
			return strings.ToUpper(label[:1]) + label[1:]
		}
	}
	return ""
}
