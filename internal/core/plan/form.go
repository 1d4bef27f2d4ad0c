package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Form is a way of writing a plan. The zero Form is Checklist, which is how a
// run that records none was read.
type Form string

// Our own form, and those of other tools.
const (
	Checklist   Form = "checklist"
	SpecKit     Form = "spec-kit"
	Kiro        Form = "kiro"
	OpenSpec    Form = "openspec"
	Superpowers Form = "superpowers"
	Ralphex     Form = "ralphex"
	OpenAgent   Form = "oh-my-openagent"
	TaskMaster  Form = "taskmaster" // a tag may follow, as in taskmaster:TAG
	Ralph       Form = "ralph"
)

// reader is what is known of a form.
type reader struct {
	form Form
	read func(p *parser, text string)
	// ordered says that the whole order of its tasks is in their After.
	ordered bool
	// advice says how to have its tasks run side by side.
	advice string
}

func readers() []reader {
	const (
		byFiles = `give each a "- files:" line, or pass --optimistic`
		byAfter = `give each a line such as "- after: 1" or "- after: none"`
	)
	return []reader{
		{Checklist, (*parser).readChecklist, false, byFiles},
		{SpecKit, (*parser).readSpecKit, true, "mark neighbouring rows with [P]"},
		{Kiro, (*parser).readKiro, true, "mark neighbouring rows with (P), or " + byAfter},
		{OpenSpec, (*parser).readOpenSpec, false, byFiles},
		{Superpowers, (*parser).readHeadings, true, byAfter},
		{Ralphex, (*parser).readHeadings, true, byAfter},
		{OpenAgent, (*parser).readOpenAgent, true, `name under "Blocked By:" only what each one needs`},
		{TaskMaster, (*parser).readTaskMaster, true, `list in "dependencies" only what each one needs`},
		{Ralph, (*parser).readRalph, false, "pass --optimistic"},
	}
}

// FormNames lists the forms for a person.
func FormNames() string {
	var names []string
	for _, r := range readers() {
		names = append(names, string(r.form))
	}
	return strings.Join(names, ", ")
}

// FormNamed returns the form that a person means, however they space its name.
func FormNamed(name string) (Form, error) {
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	tool, tag, tagged := strings.Cut(name, ":")
	for _, r := range readers() {
		switch {
		case !strings.EqualFold(bare(tool), bare(string(r.form))):
		case !tagged:
			return r.form, nil
		case r.form == TaskMaster && tag != "":
			return r.form + ":" + Form(tag), nil
		}
	}
	return "", noSuchForm(name)
}

func noSuchForm(name string) error {
	return fault.New(fault.Invalid, "there is no form of plan called %q", name).Hint("use one of: %s", FormNames())
}

// reader returns the form's reader, or the zero one for a form of a later release.
func (f Form) reader() reader {
	tool, _, _ := strings.Cut(string(cmp.Or(f, Checklist)), ":")
	all := readers()
	if i := slices.IndexFunc(all, func(r reader) bool { return r.form == Form(tool) }); i >= 0 {
		return all[i]
	}
	return reader{}
}

// Ordered reports whether the form spells out the order of its tasks, so that
// one that names no files waits for nobody's.
func (f Form) Ordered() bool { return f.reader().ordered }

// Advice says how to have the tasks of a plan of this form run side by side.
func (f Form) Advice() string { return f.reader().advice }

// ParseAs reads a plan of the given form, in any encoding that safefile.Decode
// knows. One that cannot be read has no tasks, and Validate says why.
func ParseAs(data []byte, form Form) Plan { return parseAs(data, form).Plan }

func parseAs(data []byte, form Form) *parser {
	p := &parser{Plan: Plan{Form: cmp.Or(form, Checklist)}}
	text, err := safefile.Decode(data)
	read := form.reader().read
	if err == nil && read == nil {
		err = noSuchForm(string(form))
	}
	if err != nil {
		p.unreadable = err
		return p
	}
	read(p, text)
	p.keepLongTitles()
	slices.SortStableFunc(p.Warnings, func(a, b Warning) int { return a.Line - b.Line })
	return p
}
