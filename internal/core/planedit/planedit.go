// Package planedit says what the edits of a plan mean for the run that follows it:
// which row is which task, when each edit takes effect, and which boxes may be
// ticked. It is pure, and knows only the plan model, so it holds for every form.
package planedit

import (
	"reflect"
	"slices"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
)

// Row is a task as a plan has it, or had it when the run last took it in.
type Row struct {
	board.PlanRow
	Labelled bool `json:",omitempty"`

	// Only the rows that a run has taken in have the rest.
	Removed bool     `json:",omitempty"` // it has left the plan, and may come back
	Former  []string `json:",omitempty"` // the titles that it has had
	// FalseTick says that its work has been taken back, and the file may still have
	// our tick, which is not the person's word.
	FalseTick bool `json:",omitempty"`
}

// Task is a row that a run has taken in, and what has become of it.
type Task struct {
	Row
	Card board.Card
	// Asked says that the person has been shown an edit of it that waits for them.
	Asked bool
	// Older says that its row is again as git had it when the task began.
	Older bool
}

// Known is a plan as its run has it.
type Known struct {
	Title, Context string
	Tasks          []Task
	// Switched says that the file is the version of another branch than the run's.
	Switched bool
}

// rowsOf returns a plan's tasks as rows that have no card yet.
func rowsOf(p plan.Plan) []Row {
	rows := make([]Row, len(p.Tasks))
	for i, task := range p.Tasks {
		rows[i] = Row{Labelled: task.Label != "", PlanRow: board.PlanRow{
			Key: task.Key, Title: task.Title, Desc: task.Body, Paths: task.Files, After: task.After, Accept: task.Accept,
			Job: board.Job{
				Role: task.Role, Runtime: task.Runtime, Model: task.Model, Reasoning: task.Reasoning,
				Command: task.Run, ChangesTests: task.ChangesTests, Issue: task.Issue,
			},
			Done: task.Mark == plan.Done, Blocked: task.Mark == plan.Blocked,
		}}
	}
	return rows
}

// Name returns the row as its plan lists it.
func (r Row) Name() string {
	if label := plan.LabelOf(r.Key); label != "" && r.Labelled {
		return label + ". " + text.Summary(r.Title)
	}
	return text.Summary(r.Title)
}

func (r Row) open() bool { return !r.Done && !r.Blocked }

// hasHadTitle reports whether title is the row's, or once was.
func (r Row) hasHadTitle(title string) bool {
	title = text.Summary(title)
	return text.Summary(r.Title) == title || slices.Contains(r.Former, title)
}

// sameWork reports whether to have done one row is to have done the other.
func sameWork(a, b Row) bool {
	return text.Summary(a.Title) == text.Summary(b.Title) && a.Desc == b.Desc && a.Job.Command == b.Job.Command && a.Accept == b.Accept
}

// content returns what a row says, without its place and its box.
func (r Row) content() board.PlanRow {
	c := r.PlanRow
	c.ID, c.Keep, c.Key, c.After, c.Done, c.Blocked = 0, false, "", nil, false, false
	c.Title, c.Paths = text.Summary(c.Title), append([]string{}, c.Paths...)
	return c
}

func sameContent(a, b Row) bool { return reflect.DeepEqual(a.content(), b.content()) }

// workerRoles are those that give an agent no rights over others.
var workerRoles = []string{"", "builder", "reviewer", "scout"}

// reworded returns r with all of now that anyone who can write the file may change.
// What is not named here, the commands above all, takes the person's word.
func (r Row) reworded(now Row) Row {
	r.Title, r.Desc, r.Paths, r.Done, r.Blocked = now.Title, now.Desc, now.Paths, now.Done, now.Blocked
	r.Job.Runtime, r.Job.Model, r.Job.Reasoning, r.Job.Issue = now.Job.Runtime, now.Job.Model, now.Job.Reasoning, now.Job.Issue
	if slices.Contains(workerRoles, now.Job.Role) {
		r.Job.Role = now.Job.Role
	}
	return r
}

// finished reports whether the task is done, and not just because its box says so.
func (t Task) finished() bool { return t.Card.Status == board.StatusDone && !t.Done }

// started reports whether there is work on the task that has not landed.
func (t Task) started() bool { return t.Card.Status == board.StatusDoing || t.Card.Parked != "" }

// landing reports whether the target is being moved to the task's commit.
func (t Task) landing() bool {
	return t.Card.HeldBy != "" && t.Card.Lane != nil && t.Card.Lane.LandedSHA != ""
}
