package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Recognise tells the form of a plan from its content. What has no other form is
// a checklist. Where a file can be read in two ways that would do different
// work, it returns the likelier form and an error that asks which is meant.
func Recognise(data []byte) (Form, error) {
	source, err := safefile.Decode(data)
	if err != nil {
		return Checklist, err
	}
	o := outlineOf(source)
	hasBoxes := slices.ContainsFunc(o.entries, func(e entry) bool { return e.box != nil })
	if start := strings.TrimSpace(source); !hasBoxes && (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "/")) {
		return recogniseJSON(source)
	}
	form, signed := o.likeness()
	if form == Checklist || signed {
		return form, o.checkQueued(form)
	}
	// Its shape alone may be chance. It is a checklist if it has settings of ours
	// that would be lost, and in doubt if it has what may be such a command.
	var doubt error
	for i, e := range o.entries {
		if e.row == nil || e.fenced {
			continue
		}
		for _, below := range o.under(i, func(entry) bool { return false }) {
			name, _ := cutSetting(below.text)
			command := name == "run" || name == "accept"
			ours := looksOurs(below.line)
			own := ownSetting(below.line)
			switch {
			case below.fenced:
			case ours && (command || own == "" || name == "files" && form.Ordered()):
				return Checklist, nil
			case ours && form == Ralphex && doubt == nil:
				doubt = atLine(below.number, fault.New(fault.Invalid, "in a checklist this is a setting of its row, and in a plan of %s one of all under the heading", form).
					Hint("say which it is with --format %s or --format %s", Checklist, form))
			case command && doubt == nil:
				doubt = atLine(below.number, fault.New(fault.Invalid, "in a checklist this is a command to run, and in a plan of %s it is text for an agent", form).
					Hint("say which it is with --format %s or --format %s", Checklist, form))
			}
		}
	}
	return form, doubt
}

func atLine(line int, err *fault.Error) error { return fmt.Errorf("line %d: %w", line, err) }

// likeness returns the form whose shape the file has, and whether it also has a
// mark that only that form's tool makes.
func (o outline) likeness() (form Form, signed bool) {
	var boxes, serials, parallels, numbers, dotted, stars, inSections, headings, steps int
	inTask := 0 // the level of the task's heading that is open
	for _, e := range o.entries {
		if headingLabel(e) != "" {
			headings, inTask = headings+1, e.level
		} else if e.level > 0 && (e.level < inTask || e.level <= 2) {
			inTask = 0
		}
		if e.box == nil {
			continue
		}
		serial, title := e.labelled(markup().specKitRow)
		number := numberedLabel(e)
		boxes += count(indent(e.text) == 0 || serial != "" || number != "")
		serials += count(markup().serial.MatchString(serial))
		parallels += count(serial != "" && markup().parallelTag.MatchString(title))
		numbers += count(number != "")
		dotted += count(strings.Contains(number, "."))
		stars += count(number != "" && e.box.optional)
		steps += count(inTask > 0 && serial == "" && !strings.Contains(number, "."))
		label, _ := e.label()
		inSections += count(label != "")
	}
	mentions := func(word string) bool {
		return slices.ContainsFunc(o.entries, func(e entry) bool { return !e.fenced && strings.Contains(strings.ToLower(e.text), word) })
	}
	hasTodos := slices.ContainsFunc(o.entries, func(e entry) bool { return e.level > 0 && agentSection(e, outside) == todos })
	lateWave := slices.ContainsFunc(o.entries, func(e entry) bool {
		return e.level > 0 && agentSection(e, outside) == finalWave && e.section != finalWave
	})
	switch {
	case hasTodos && boxes > 0 && parallels == 0 && o.has(markup().agentMark):
		return OpenAgent, true
	case inSections > 0 && (lateWave || o.has(markup().agentHint)):
		return OpenAgent, false
	case inSections > 0:
		return Checklist, true
	case parallels > 0 || serials > 2 || serials > 0 && 2*serials >= boxes:
		return SpecKit, parallels > 0
	case headings > 0 && (mentions("superpowers:") || o.has(markup().step)) && steps >= dotted:
		return Superpowers, true
	case headings > 0 && (2*steps >= boxes || steps > serials+numbers || headings > 1 && serials+numbers == 0):
		return Ralphex, mentions("## validation commands") || mentions("## implementation steps") || mentions("**files:**")
	case numbers > 0 && (stars > 0 || o.has(markup().kiroMark)):
		return Kiro, true
	case dotted > 0 && dotted < numbers && 2*numbers > boxes:
		return Kiro, false
	case numbers > 0 && slices.ContainsFunc(o.entries, func(e entry) bool { return numberedLabel(e) != "" && e.box.mark == "-" }):
		return Kiro, false
	case 2*dotted > boxes || dotted > 0 && o.has(markup().numberedPart):
		return OpenSpec, false
	}
	return Checklist, true
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

// checkQueued asks what a [~] means in a plan of Kiro.
func (o outline) checkQueued(form Form) error {
	at := slices.IndexFunc(o.entries, func(e entry) bool { return e.box != nil && e.box.mark == "~" })
	if form != Kiro || at < 0 {
		return nil
	}
	return atLine(at+1, fault.New(fault.Invalid, "Kiro writes [~] for a task that is queued, and here it leaves a task out").
		Hint("write [ ] to run it, or pass --format %s to leave out each [~]", Kiro))
}

func recogniseJSON(source string) (Form, error) {
	d, err := documentOf(source)
	if err != nil {
		return Checklist, err
	}
	tags := d.tags()
	switch {
	case d.Field("userStories").IsList():
		return Ralph, nil
	case d.Field("tasks").IsList() || len(tags) == 1 && strings.EqualFold(tags[0], "master"):
		return TaskMaster, nil
	case len(tags) == 1:
		return TaskMaster + ":" + Form(tags[0]), nil
	case len(tags) > 1:
		return TaskMaster, atLine(d.lineOf(d.Field(tags[1])), fault.New(fault.Invalid, "it has tasks under %d tags, and a run takes one", len(tags)).Hint("%s", chooseTag(d)))
	}
	return Checklist, fault.New(fault.Invalid, `it is JSON, with neither the "tasks" of Task Master nor the "userStories" of ralph`).
		Hint("check that it is the right file")
}
