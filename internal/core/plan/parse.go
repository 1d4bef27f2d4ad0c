package plan

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"
	"unicode"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
)

// parser builds a Plan from its text.
type parser struct {
	Plan
	// structured says that only the labelled rows of a checklist's two sections
	// count. Otherwise it is a plain list, and every row does.
	structured bool
	references []reference
	cells      [][]cell // for each task, the places that show whether it is done
	groups     []group
	ownOrder   map[int]bool // the tasks of another tool's plan that have an after: line
}

// Parse reads a checklist, as ParseAs does.
func Parse(data []byte) Plan { return ParseAs(data, Checklist) }

func (p *parser) readChecklist(source string) {
	lines, unclosed := scan(source)
	p.structured = isStructured(lines)
	var prose []line
	for rest := lines; len(rest) > 0; {
		size := 1
		if p.counts(rest[0]) {
			size += bodySize(rest[1:])
			p.addTask(rest[0], rest[1:size])
		} else {
			prose = append(prose, rest[0])
		}
		rest = rest[size:]
	}
	p.assignKeys()
	p.addProse(prose)
	p.awaitEarlyTasks()
	p.resolveReferences()
	p.warnOfLostRows(lines, unclosed)
}

func isStructured(lines []line) bool {
	sections, rowOutside := false, false
	for _, l := range lines {
		if label, _ := l.label(); label != "" {
			return true
		}
		sections = sections || l.section != outside
		rowOutside = rowOutside || l.row != nil && l.section == outside
	}
	return sections && !rowOutside
}

func (p *parser) counts(l line) bool {
	label, _ := l.label()
	return label != "" || l.row != nil && !p.structured
}

// bodySize returns how many of the lines after a row are indented under it.
func bodySize(lines []line) (size int) {
	for i, l := range lines {
		if isBlank(l.text) {
			continue
		}
		if indent(l.text) == 0 && !l.fenced {
			break
		}
		size = i + 1
	}
	return size
}

func (p *parser) addTask(l line, body []line) {
	task := Task{Text: l.row.text, Line: l.number, Mark: l.row.mark, Final: l.section == finalWave}
	task.Label, task.Title = l.label()
	if task.Label == "" {
		task.Label, task.Title = cutLabel(grammar().listLabel, task.Text)
	}
	task.Body = dedent(p.readSettings(&task, body))
	p.add(task, boxCell(l, l.row.box))
}

func (p *parser) add(task Task, cells ...cell) {
	p.Tasks, p.cells = append(p.Tasks, task), append(p.cells, cells)
}

// keepLongTitles repeats in a task's body a title that its card will shorten.
func (p *parser) keepLongTitles() {
	const longest = 500
	for i, task := range p.Tasks {
		if len(task.Title) > longest && !strings.HasPrefix(task.Body, task.Title) {
			p.Tasks[i].Body = text.Paragraphs(task.Title, task.Body)
		}
	}
}

// addProse finds the title and the context in the lines outside the tasks.
func (p *parser) addProse(lines []line) {
	var kept []line
	for _, l := range lines {
		level, name := heading(l.text)
		switch {
		case l.fenced:
		case level == 1 && p.Title == "":
			p.Title = name
			continue
		case sectionNamed(level, name) != outside:
			continue
		case isBlank(l.text) && len(kept) > 0 && isBlank(kept[len(kept)-1].text):
			continue
		}
		kept = append(kept, l)
	}
	p.Context = dedent(kept)
	if len(p.Context) > contextLimit {
		p.Context = dedent(p.withPlaces(kept))
	}
}

// assignKeys serves labelled tasks first, so that no text takes a label's key.
func (p *parser) assignKeys() {
	lineOf, repeats := map[string]int{}, map[string]int{}
	for _, labelled := range []bool{true, false} {
		for i := range p.Tasks {
			task := &p.Tasks[i]
			if labelled != (task.Label != "") {
				continue
			}
			stem := cmp.Or(strings.ToLower(task.Label), slug(task.Text))
			if first := lineOf[stem]; labelled && first > 0 {
				p.refuse(task.Line, fault.New(fault.Invalid, "the label %s is already used on line %d", task.Label, first).
					Hint("give each task a label of its own"))
			}
			for task.Key = stem; lineOf[task.Key] > 0; {
				repeats[stem]++
				task.Key = fmt.Sprintf("%s-%d", stem, repeats[stem]+1)
			}
			lineOf[task.Key] = task.Line
		}
	}
}

// slug turns text into a short key. Where it has to leave words out, a
// checksum of them keeps the key apart from that of a similar row.
func slug(text string) string {
	const longest = 40
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	key := []rune(strings.Join(words, "-"))
	if len(key) > 0 && len(key) <= longest {
		return string(key)
	}
	start := strings.TrimSuffix(string(key[:min(len(key), longest-7)]), "-")
	return fmt.Sprintf("%s-%06x", cmp.Or(start, "task"), crc32.ChecksumIEEE([]byte(cmp.Or(string(key), text)))>>8)
}
