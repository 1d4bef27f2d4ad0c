// Package plan reads markdown checklists and the plans of other tools, ticks
// their tasks, and decides in what order those may run.
//
// Any text is a plan: parsing never fails, and a line that looks like a task
// but is not counted gets a warning. Only Validate refuses one. Ticking a box
// changes no other byte of the file.
package plan

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// MaxSize is the size of the largest plan file, in bytes.
const MaxSize = 4 << 20

// Plan is a parsed plan, of any form.
type Plan struct {
	Form     Form
	Branch   string // the branch that its author meant the work for, if it names one
	Title    string // the first top-level heading, if any
	Context  string // the text outside the tasks
	Tasks    []Task
	Warnings []Warning

	path       string
	problems   []problem
	unreadable error // why its bytes are not text
}

// Task is a row of a checklist and what is indented under it.
type Task struct {
	// Key is unique in the plan, and stays the same when other rows change. It
	// is the label in lower case or, without one, is made from the text.
	Key   string
	Label string
	Text  string // the row after its box
	Title string // Text without the label
	Body  string // without the settings
	Line  int
	Mark  State // Open, Done or Blocked
	Final bool  // it is in the final wave
	// LeftOut says why a task is Blocked, if not for a [~].
	LeftOut string

	Files scope.Scope // empty if the task names none
	// After holds the keys of the tasks that must land first. In the final
	// wave, that includes all tasks outside it.
	After                []string
	Accept, Run          string
	Role, Runtime, Model string
	Reasoning            string // one of reasoning.Levels
	ChangesTests         bool   // it says "tests: change"
	Issue                int    // the forge's issue that it stands for, or 0
}

// State is where a task stands.
type State int

// The states of a task.
const (
	Waiting State = iota
	Running
	Landed
	Parked
	Cancelled
	Blocked  // [~]
	Proposed // its work is in a pull request, and owns no files
)

// The other two states that a box can show.
const (
	Open = Waiting // [ ]
	Done = Landed  // [x]
)

// Warning is about a line that may not mean what its author thinks.
type Warning struct {
	Line int    `json:"line"` // 0 if it is about the whole plan
	Text string `json:"text"`
}

// Counts is a plan's progress. A blocked task counts only towards the total.
type Counts struct {
	Total     int     `json:"total"`
	Completed int     `json:"completed"`
	Remaining int     `json:"remaining"`
	Next      *string `json:"next"` // the text of the first remaining row
}

// Read parses the checklist at path. If there is none, the error is fs.ErrNotExist.
func Read(path string) (Plan, error) { return ReadAs(path, Checklist) }

// ReadAs is Read for a plan of the given form.
func ReadAs(path string, form Form) (Plan, error) {
	data, err := load(path)
	if err != nil {
		return Plan{}, err
	}
	p := ParseAs(data, form)
	if p.unreadable != nil {
		return Plan{}, fmt.Errorf("%s: %w", path, p.unreadable)
	}
	p.path = path
	return p, nil
}

// FormAt recognises the form of the plan at path.
func FormAt(path string) (Form, error) {
	data, err := load(path)
	if err != nil {
		return "", err
	}
	form, err := Recognise(data)
	if err != nil {
		return form, fmt.Errorf("%s: %w", path, err)
	}
	return form, nil
}

func load(path string) ([]byte, error) {
	data, err := safefile.ReadLimited(path, MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound, "the plan %s: %w", path, fs.ErrNotExist).
			Hint("check the path, or have one written with: overstory plan new \"GOAL\"").About(path)
	}
	return data, err
}

// foreign reports whether the plan is in another tool's form.
func (p Plan) foreign() bool { return p.Form != "" && p.Form != Checklist }

// Counts returns the plan's progress.
func (p Plan) Counts() Counts {
	counts := Counts{Total: len(p.Tasks)}
	for _, task := range p.Tasks {
		switch task.Mark {
		case Done:
			counts.Completed++
		case Open:
			counts.Remaining++
			if counts.Next == nil {
				counts.Next = &task.Text
			}
		}
	}
	return counts
}

// readOnly reports whether the task's role changes no file.
func (t Task) readOnly() bool { return t.Role == "reviewer" || t.Role == "scout" }
