package commitmsg

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"text/template"

	"github.com/overstory-go/overstory/internal/base/text"
)

// Template is a text/template over Fields for all of a message but our trailers.
type Template string

// Fields are what a Template may use.
type Fields struct {
	Subject, Body string // as they are without a template
	Type          string // of Conventional Commits, such as fix
	Title         string
	Summary       string
	Commits       []string // their subjects, oldest first
	Issue         string   // such as #12
	Task, Agent   string
	Branch        string
}

func (w Work) fields(subject string) Fields {
	own := w.commits()
	f := Fields{
		Subject: subject, Body: w.body(subject), Title: cmp.Or(w.title(), subject), Summary: w.summary(),
		Type: typeOf(w.title(), leadOf(own).subject), Issue: w.issue(), Task: w.Task, Agent: w.Agent, Branch: w.Branch,
	}
	for _, c := range own {
		f.Commits = append(f.Commits, c.subject)
	}
	return f
}

// Messages returns what the template makes of work, for each subject that it might have.
func (t Template) Messages(w Work) (messages []string, err error) {
	for _, subject := range w.subjects() {
		f := w.fields(subject)
		message, err := t.fill(f)
		if err != nil {
			return nil, err
		}
		last := message[strings.LastIndexByte(message, '\n')+1:]
		if strings.Contains(f.Body+strings.Join(f.Commits, "\n"), last) { // it may look like a trailer, but is not the template's
			messages = append(messages, w.finish(message, ""))
		} else {
			messages = append(messages, AddTrailers(message, w.trailers()))
		}
	}
	return distinct(messages), nil
}

var blankLines = text.Pattern(`\n(?:[ \t]*\n)+`)

// fill returns a subject and a body, with one blank line between any two paragraphs.
func (t Template) fill(f Fields) (string, error) {
	parsed, err := template.New("").Parse(string(t))
	if err != nil {
		return "", explain(err)
	}
	var filled strings.Builder
	if err := parsed.Execute(&filled, f); err != nil {
		return "", explain(err)
	}
	subject, body, _ := strings.Cut(printable(filled.String()), "\n")
	if subject == "" {
		return "", errors.New("it gives an empty message for a task that has only a title")
	}
	return text.Paragraphs(subject, blankLines().ReplaceAllString(body, "\n\n")), nil
}

var (
	templateError = text.Pattern(`^template: :(\d+)(?::\d+)?: (?:executing "" at <.*?>: )?`)
	unknownField  = text.Pattern(`can't evaluate field (\w+) in type commitmsg.Fields`)
)

// explain rewords an error of text/template for someone who does not know Go.
func explain(err error) error {
	said := templateError().ReplaceAllString(err.Error(), "in its line $1, ")
	return errors.New(unknownField().ReplaceAllString(said, "there is no field .$1"))
}

// Check returns why the template cannot be used, if it cannot. The empty one stands for none.
func (t Template) Check() error {
	if t == "" {
		return nil
	}
	full := Work{
		Title: "Parse quotes", Summary: "Quotes are parsed.", Commits: []string{"feat: parse", "fix: escape"}, Issue: 1,
		Task: "t-1", Agent: "ann", Branch: "one", Squashed: true,
	}
	rich, err := t.fill(full.fields(full.Subject()))
	if err != nil {
		return err
	}
	bare := Work{Title: "Sort", Branch: "two"}
	poor, err := t.fill(bare.fields(bare.Subject()))
	switch {
	case err != nil:
		return err
	case rich == poor:
		return errors.New("it uses no field, so every commit would say the same")
	case strings.Contains(rich, `\n`):
		return errors.New(`it has \n, which is no line break there`)
	case ourTrailer().MatchString(rich):
		return fmt.Errorf("it has %s, which is added to every message anyway", strings.TrimSuffix(ourTrailer().FindString(rich), ":"))
	}
	return nil
}

// Help says how a template is written.
func Help() string {
	var names []string
	for field := range reflect.TypeFor[Fields]().Fields() {
		names = append(names, "."+field.Name)
	}
	return "write it in quotes, like '{{.Task}}: {{.Subject}}'; the fields are " + strings.Join(names, ", ")
}
