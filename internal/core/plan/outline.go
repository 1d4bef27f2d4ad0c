package plan

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file scans the markdown of other tools. It is laxer than a checklist's
// grammar: boxes and code fences may have any indent, and comments hide what
// is in them.

// entry is a line, and what markdown makes of it. Its fenced is true for all
// of a code block or a comment.
type entry struct {
	line
	level     int    // of a heading, or 0
	heading   string // the text of the nearest heading at or above it
	part      int    // the line of that heading
	box       *box
	commented bool
	taken     bool // it belongs to a task, and not to the context
}

// box is a checkbox in a list.
type box struct {
	cell     cell
	mark     string // what is in it, in lower case and without blanks
	optional bool   // a star follows it
	text     string
}

// outline is a markdown file, line by line.
type outline struct {
	entries  []entry
	unclosed int // the line that opens a code block or comment which never ends, or 0
}

type markupPatterns struct {
	heading, box, serial, clutter                     *regexp.Regexp
	taskHeading, step, claimsDone                     *regexp.Regexp
	fileVerb, pathJoint                               *regexp.Regexp
	specKitRow, parallelTag, needs, neededBy          *regexp.Regexp
	numberedRow, numberedPart, kiroMark, kiroParallel *regexp.Regexp
	agentRow, agentMark, agentHint                    *regexp.Regexp
	agentField, agentPart                             *regexp.Regexp
	wave, label, span, aside, path, code              *regexp.Regexp
}

var markup = sync.OnceValue(func() markupPatterns {
	const (
		blank  = `[\s\pZ]`
		number = `\d+(?:\.\d+)*[a-z]?`
		serial = `T` + number
		label  = `[A-Z]{0,2}` + number
		// rest follows a label: its closing emphasis, a separator, and the title.
		rest = `[*\]]*(?:[.):：、][*\]]*` + blank + `+|[：、]|` + blank + `+(?:[-–—:]` + blank + `+)?|—)(\S.*)`
	)
	pattern := func(text string) *regexp.Regexp { return regexp.MustCompile(`(?i)` + text) }
	return markupPatterns{
		heading: pattern(`^ {0,3}(#{1,6})` + blank + `+(.*?)(?:\s+#+)?\s*$`),
		box:     pattern(`^` + blank + `*(?:[-*+]|\d+[.)])` + blank + `*\[([ \t]*(?:x|[^\]\pL\pN \t]\x{fe0f}?)?[ \t]*|[a-oq-z])\](\\?\*` + blank + `|` + blank + `)` + blank + `*(\S.*?)\s*$`),
		clutter: pattern(`\x1b\[[\d;]*m|\p{Cf}|\\|^[\s>]+`),
		serial:  pattern(`^(?:T0\d+(?:\.\d+)?[a-z]?|US-\d+)$`),

		taskHeading: pattern(`^[^\pL\pN]*(?:task|iteration)` + blank + `+(?:(` + label + `(?:-\d+)?)\**(?:` + blank + `*[:：—]|` + blank + `+[-–]|[.)]?` + blank + `|$)|([A-Z]):)[*\s\pZ]*(.*)`),
		step:        pattern(`^\s*(?:[-*+]\s*\[.?\]\s*)?\*\*step` + blank + `\d`),
		claimsDone:  regexp.MustCompile(`[✅✓✔]|\b(?:DONE|COMPLETED?)\b|(?i:[(\[](?:done|completed?)\b)`),
		fileVerb:    pattern(`^(?:create|modify|test|tests|delete|remove|add|update|edit|rewrite|replace|rename|move|new)\b`),
		pathJoint:   pattern(`^\s*(?:\([^()]*\))?[\s,]*(?:and|to|→|->)?\s*$`),

		specKitRow:  pattern(`^[*\[]*(` + serial + `)` + rest),
		parallelTag: pattern(`^(?:[*\s\pZ]*\[[^\]]*\])*?[*\s\pZ]*\[P\]|\[P\]$`),
		needs:       pattern(`\b(?:depend(?:s|ing|ent)? on|(?:depends|dependenc(?:y|ies))\**:|blocked by|(?:after|requires|needs):? ` + serial + `)(?:[^);.]|\.\S)*`),
		neededBy:    pattern(`\b(` + serial + `)\W*(?:\([^)]*\)\W*)?(?:blocks|before|→|->)((?:[^);.]|\.\S)*)`),

		numberedRow:  pattern(`^\**(` + number + `)` + rest),
		numberedPart: pattern(`^#+\s+\d+\.\s`),
		kiroMark:     pattern(`^[-*+\s\pZ]*(?:_|\*{1,2})(?:requirements?|validates):|^#+ task dependency graph`),
		kiroParallel: pattern(`^\(P\)|\(P\)$`),

		agentRow:   pattern(`^\**(?:(?:task|todo)` + blank + `+)?(` + label + `)(?:` + rest + `|[.—-](\S.*))`),
		agentMark:  pattern(`^[-*+\s]*(?:(?:parallelization|recommended agent profile|qa scenarios)\b[^:]{0,60}:|blocked by(?:\*\*:|:\*\*))`),
		agentHint:  pattern(`^[-*+\s]*(?:what to do\b[^:]{0,60}:|commit\**:\**\s*(?:yes|no|y|n)\b)`),
		agentField: pattern(`^[-*+\s\pZ]*(?:parallelization\W+)?(blocked by|depends on|depends|dependencies|blocks|can (?:run in )?parallel|parallelizable|parallel group|wave|commit)\**(?::\**|\s+(\d))\s*(.*)`),
		agentPart:  pattern(`^[^\pL\pN]*(?:(todos?\b|(?:implementation )?tasks$)|(final verification\b|wave final\b)|(wave|phase)\b)`),

		wave:  pattern(`\bwave\s+(\d+)`),
		label: pattern(`^` + label + `$`),
		span:  pattern(`(\d[a-z]?)\s*(?:[-–~]|\.\.+|through|to)\s*(?:task\s*)?([A-Z]{0,2}\d)`),
		aside: pattern(`[(（][^()（）]*[)）]`),
		path:  pattern(`[\w@$/.\[\]-]*[\w\]]\.[a-z]\w{0,9}\b`),
		code:  pattern("`([^`]+)`"),
	}
})

func outlineOf(source string) (o outline) {
	lines, _ := scan(source)
	var (
		hidden  hiding
		heading entry
	)
	o.entries = make([]entry, len(lines))
	for i, l := range lines {
		e := entry{line: l}
		if !hidden.open() {
			o.unclosed = l.number
		}
		e.fenced = hidden.covers(l.text)
		e.commented = hidden.comment
		if !e.fenced {
			e.box = boxOf(l)
			if e.box == nil { // else its offsets matter
				e.text = plainBlanks(e.text)
			}
			e.level, e.heading = anyHeading(e.text)
		}
		if e.level > 0 {
			heading = e
		}
		e.heading, e.part = heading.heading, heading.number
		o.entries[i] = e
	}
	if !hidden.open() {
		o.unclosed = 0
	}
	o.keepCapitalTicks()
	return o
}

// plainBlanks undoes the no-break spaces of text that was pasted from a web page.
func plainBlanks(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

func anyHeading(text string) (level int, name string) {
	if !strings.HasPrefix(strings.TrimLeft(text, " "), "#") {
		return 0, ""
	}
	if match := markup().heading.FindStringSubmatch(text); match != nil {
		return len(match[1]), match[2]
	}
	return 0, ""
}

func boxOf(l line) *box {
	if !strings.Contains(l.text, "[") {
		return nil
	}
	at := markup().box.FindStringSubmatchIndex(l.text)
	if at == nil {
		return nil
	}
	return &box{
		cell: boxCell(l, [2]int{at[2], at[3]}), mark: strings.ToLower(strings.TrimSpace(l.text[at[2]:at[3]])),
		optional: strings.Contains(l.text[at[4]:at[5]], "*"), text: plainBlanks(l.text[at[6]:at[7]]),
	}
}

// keepCapitalTicks has boxes ticked with X in a file that has no other tick.
func (o outline) keepCapitalTicks() {
	has := func(tick string) bool {
		return slices.ContainsFunc(o.entries, func(e entry) bool { return e.box != nil && strings.Contains(e.text, tick) })
	}
	if has("[x]") || !has("[X]") {
		return
	}
	for _, e := range o.entries {
		if e.box != nil {
			e.box.cell.on = strings.ToUpper(e.box.cell.on)
		}
	}
}

// state returns what the box says, and false for a mark of unknown meaning.
// A [-] is work that was begun, and so remains.
func (b box) state() (State, bool) {
	state, known := map[string]State{"": Open, "-": Open, "x": Done, "~": Blocked}[b.mark]
	return state, known
}

// hiding follows code blocks and comments from line to line.
type hiding struct {
	code     fence
	margin   int  // the indent of the fence
	markdown bool // the block quotes markdown, which may have blocks of its own
	inner    int  // how many of those are open
	comment  bool
}

func (h *hiding) open() bool { return h.code != "" || h.comment }

// covers takes in the next line, and reports whether it is hidden.
func (h *hiding) covers(text string) bool {
	bare := strings.TrimSpace(text)
	opened, language := fence("").after(bare), strings.ToLower(strings.TrimLeft(bare, "`~ "))
	switch {
	case h.comment || h.code == "" && strings.HasPrefix(bare, "<!--"):
		h.comment = !strings.Contains(bare, "-->")
	case h.code == "":
		*h = hiding{code: opened, margin: indent(text), markdown: language == "markdown" || language == "md"}
		return opened != ""
	case indent(text) >= h.margin+4:
	case h.markdown && opened == h.code && language != "":
		h.inner++ // authors seldom lengthen the outer fence, as they should
	case h.code.after(bare) != "":
	case h.inner > 0:
		h.inner--
	default:
		h.code = ""
	}
	return true
}

// under returns the entries that are indented under the one at i, up to the
// first that stop is true of.
func (o outline) under(i int, stop func(entry) bool) []entry {
	end, margin := i+1, indent(o.entries[i].text)
	for j := i + 1; j < len(o.entries); j++ {
		e := o.entries[j]
		if isBlank(e.text) {
			continue
		}
		inBlock := e.fenced && o.entries[j-1].fenced
		if stop(e) || indent(e.text) <= margin && !inBlock {
			break
		}
		end = j + 1
	}
	return o.entries[i+1 : end]
}

// until returns the entries after the one at i, up to the first that stop is true of.
func (o outline) until(i int, stop func(entry) bool) []entry {
	rest := o.entries[i+1:]
	if end := slices.IndexFunc(rest, stop); end >= 0 {
		return rest[:end]
	}
	return rest
}

// has reports whether a line that is not hidden matches pattern.
func (o outline) has(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(o.entries, func(e entry) bool { return !e.fenced && pattern.MatchString(e.text) })
}

// labelled splits the text of the entry's box by a pattern whose first group is
// a label, and whose later ones are the title. Without a label it returns "".
func (e entry) labelled(pattern *regexp.Regexp) (label, title string) {
	if e.box == nil {
		return "", ""
	}
	match := pattern.FindStringSubmatch(e.box.text)
	if match == nil {
		return "", e.box.text
	}
	title = strings.Join(match[2:], "")
	if strings.HasPrefix(e.box.text, "**") && strings.Count(title, "**")%2 == 1 {
		title = strings.Replace(title, "**", "", 1) // it closes what began before the label
	}
	return match[1], title
}
