package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
)

// This file holds what the readers of other tools' markdown share.

// rowTask starts a task from the row at e.
func (p *parser) rowTask(e *entry, label, title string) Task {
	e.taken = true
	return Task{Label: label, Title: title, Text: e.box.text, Line: e.number, Mark: p.stateOf(*e)}
}

func (p *parser) stateOf(e entry) State {
	state, known := e.box.state()
	if !known {
		p.refuse(e.number, fault.New(fault.Invalid, "[%s] does not say whether this is to be done", e.box.mark).
			Hint("write [ ] to run it, [x] if it is done, or [~] to leave it out"))
	}
	return state
}

// steps returns the cells of the boxes in a task's body, and how many of those
// are in each state.
func (p *parser) steps(body []entry) (cells []cell, count map[State]int) {
	count = map[State]int{}
	for _, e := range body {
		if e.box != nil && !e.box.optional {
			state, known := e.box.state()
			count[state]++
			if known {
				cells = append(cells, e.box.cell)
			}
		}
	}
	return cells, count
}

// clearSteps empties the ticked boxes in the body of a task that is done, so that
// its description is the same before and after it is ticked.
func clearSteps(task Task, body []entry) {
	for i, e := range body {
		if task.Mark == Done && e.box != nil && e.box.cell.done && !e.box.optional {
			at := e.box.cell.offset - e.offset
			body[i].text = e.text[:at] + " " + e.text[at+1:]
		}
	}
}

// describe takes body for the task that is added next. It applies our own
// settings, and the rest becomes the task's description.
func (p *parser) describe(task *Task, body []entry) {
	var kept []line
	for i, e := range body {
		body[i].taken = true
		if e.fenced || !p.readOwnSetting(task, e.line) {
			kept = append(kept, e.line)
		}
	}
	task.Body = text.Paragraphs(task.Body, strings.TrimSuffix(dedent(kept), "\n---"))
}

// ownSetting returns the name of a setting that is spelt as our manual does, with a bullet
// and in lower case. Other tools' plans are full of "Files:" and "**After:**".
func ownSetting(l line) string {
	name, value := cutSetting(l.text)
	bare := withoutBullet(l.text)
	if bare == strings.TrimSpace(l.text) || !strings.HasPrefix(bare, name+":") || value == "" {
		return ""
	}
	return name
}

// looksOurs reports whether a line is one of our settings in lower case, with or
// without a bullet, and its value is no sentence.
func looksOurs(l line) bool {
	name, value := cutSetting(l.text)
	if !strings.HasPrefix(withoutBullet(l.text), name+":") {
		return false
	}
	switch name {
	case "after":
		return !slices.ContainsFunc(labelsIn(value), func(word string) bool { return !markup().label.MatchString(word) })
	case "files":
		return !slices.ContainsFunc(fileEntries(value), func(list string) bool { return strings.Contains(strings.ReplaceAll(list, ", ", ","), " ") })
	case "role", "runtime", "model":
		return len(strings.Fields(value)) == 1
	}
	return name == "run" || name == "accept"
}

// readOwnSetting applies a line that can only be one of our settings. A command
// never is.
func (p *parser) readOwnSetting(task *Task, l line) bool {
	name, value := cutSetting(l.text)
	own := ownSetting(l)
	switch {
	case name == "tests":
		return p.readTests(task, value, l.number)
	case !looksOurs(l):
		return false
	case name == "run" || name == "accept":
		p.warn(l.number, "%q is text for the agent: only a checklist has commands that are run", name+":")
		return false
	case own == "":
		p.warn(l.number, "%q is text for the agent: to make it a setting, write it on one line, after a bullet", name+":")
		return false
	case name == "after":
		if p.ownOrder == nil {
			p.ownOrder = map[int]bool{}
		}
		p.ownOrder[len(p.Tasks)] = true
	}
	if err := p.set(task, name, value, l.number); err != nil {
		p.refuse(l.number, err)
	}
	return true
}

// placeOf tells a task's agent which heading it stands under.
func placeOf(e entry) string {
	if e.heading == "" {
		return ""
	}
	return "In the plan it stands under: " + e.heading
}

// finish gives the tasks their keys, and makes what they did not take the
// context. labelOf returns the label of a line that has the shape of a task.
func (p *parser) finish(o outline, labelOf func(entry) string) {
	p.assignKeys()
	var prose []line
	for _, e := range o.entries {
		if !e.taken {
			prose = append(prose, e.line)
		}
	}
	p.addProse(prose)
	p.checkStrayBoxes(o)
	p.checkHiddenTasks(o, labelOf)
}

// checkStrayBoxes points out the open boxes that belong to no task. One that
// stands among tasks may be meant as one.
func (p *parser) checkStrayBoxes(o outline) {
	hasTasks := map[int]bool{}
	for _, task := range p.Tasks {
		hasTasks[o.entries[task.Line-1].part] = true
	}
	for _, e := range o.entries {
		switch {
		case e.taken || e.fenced:
		case e.box == nil && looksLikeTask(e.line) && hasTasks[e.part]:
			p.warn(e.number, `not counted as a task: a task starts with "- [ ] "`)
		case e.box == nil || e.box.mark == "x" || e.box.mark == "~":
		case hasTasks[e.part]:
			p.refuse(e.number, fault.New(fault.Invalid, "this box stands among the tasks without a label, so it may be a task or a step").
				Hint("label it as its neighbours are, or indent it under its task"))
		default:
			p.warn(e.number, "this box belongs to no task, so it is neither run nor ticked")
		}
	}
}

// checkHiddenTasks refuses a plan with a task that is spoilt by a stray character,
// or that a code block seems to have swallowed: the block never ends, or it holds
// the very task that would come next.
func (p *parser) checkHiddenTasks(o outline, labelOf func(entry) string) {
	known, next := p.labels(), map[int]string{}
	for _, task := range p.Tasks {
		next[task.Line] = successor(task.Key)
	}
	expected := ""
	for _, e := range o.entries {
		if label, isTask := next[e.number]; isTask {
			expected = label
		}
		if !e.fenced && (e.box != nil || e.level > 0) {
			continue
		}
		label := strings.ToLower(labelOf(tidied(e)))
		switch {
		case !strings.ContainsAny(label, "0123456789") || known.has(label):
		case !e.fenced:
			p.refuse(e.number, fault.New(fault.Invalid, "this looks like the task %s, but is not written as the others are", label).
				Hint("start the line as theirs start, with nothing before it"))
		case o.unclosed > 0 && e.number > o.unclosed:
			p.refuse(o.unclosed, fault.New(fault.Invalid, "this code block or comment never ends, and hides the task on line %d", e.number).Hint("close it"))
		case label == expected && !e.commented:
			p.refuse(e.number, fault.New(fault.Invalid, "the next task stands inside a code block").
				Hint("close the block above it or, if this is an example, give it another number"))
		default:
			p.warn(e.number, "not counted as a task: it is inside a code block or a comment")
		}
	}
}

// tidied returns what a line would be outside a code block or a quote, and
// without escapes and invisible characters.
func tidied(e entry) entry {
	if !strings.ContainsAny(e.text, "#[") {
		return entry{}
	}
	e.text = markup().clutter.ReplaceAllString(e.text, "")
	if strings.HasPrefix(e.text, "##") {
		return entry{line: e.line, level: 2, heading: strings.TrimLeft(e.text, "# ")}
	}
	return entry{line: e.line, box: boxOf(e.line)}
}

// successor returns the label after one that ends in a number: t010 for t009.
func successor(label string) string {
	stem := strings.TrimRight(label, "0123456789")
	n, err := strconv.Atoi(label[len(stem):])
	if err != nil {
		return ""
	}
	digits := strconv.Itoa(n + 1)
	return stem + strings.Repeat("0", max(len(label)-len(stem)-len(digits), 0)) + digits
}
