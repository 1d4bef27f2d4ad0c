package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// problem is a reason why a plan cannot run.
type problem struct {
	line int
	err  *fault.Error
}

func (p *parser) refuse(line int, err *fault.Error) {
	p.problems = append(p.problems, problem{line, err})
}

// reference is a label that a task's after: names.
type reference struct {
	task  int
	label string
	line  int
}

// awaitEarlyTasks has the final wave wait for every other task.
func (p *parser) awaitEarlyTasks() {
	var early []string
	for _, task := range p.Tasks {
		if !task.Final {
			early = append(early, task.Key)
		}
	}
	for i, task := range p.Tasks {
		if task.Final {
			p.Tasks[i].After = slices.Clip(early) // shared, until one of them appends
		}
	}
}

// resolveReferences adds to After what a checklist's after: lines name. A task
// without a label goes by its position.
func (p *parser) resolveReferences() {
	keyOf := map[string]string{}
	for i, task := range p.Tasks {
		if position := strconv.Itoa(i + 1); task.Label == "" && keyOf[position] == "" {
			keyOf[position] = task.Key
		}
		keyOf[task.Key] = task.Key
	}
	for _, ref := range p.references {
		task, key := &p.Tasks[ref.task], keyOf[ref.label]
		if key == "" {
			p.refuse(ref.line, fault.New(fault.Invalid, "after: names %.40q, and no task has that label", ref.label).
				Hint("list labels such as 1 or T2 or, where tasks have none, positions from 1"))
		} else if !slices.Contains(task.After, key) {
			task.After = append(task.After, key)
		}
	}
	for i, task := range p.Tasks {
		if i > 0 && task.Role == "reviewer" && task.Mark == Open && len(task.After) == 0 {
			p.warn(task.Line, `this review starts at once, since it owns no files: say what it reviews with "after:"`)
		}
	}
}

// Validate returns the first reason why the plan cannot run, with its line: a
// repeated or unknown label, a bad setting, a cycle, or no task at all.
func (p Plan) Validate() error {
	if p.unreadable != nil {
		return p.unreadable
	}
	if len(p.problems) > 0 {
		first := slices.MinFunc(p.problems, func(a, b problem) int { return a.line - b.line })
		return p.at(first.line, *first.err)
	}
	if len(p.Tasks) == 0 && p.foreign() {
		return fault.New(fault.Invalid, "%s has no tasks in the form %s", cmp.Or(p.path, "the plan"), p.Form).
			Hint("if it has another form, name that with --format: %s", FormNames())
	}
	if len(p.Tasks) == 0 && len(p.Warnings) > 0 && p.Warnings[0].Line > 0 {
		return p.at(p.Warnings[0].Line, *fault.New(fault.Invalid, "the plan has no tasks").Hint("%s", p.Warnings[0].Text))
	}
	if len(p.Tasks) == 0 {
		return fault.New(fault.Invalid, "%s has no tasks", cmp.Or(p.path, "the plan")).
			Hint(`write each on a line of its own, as "- [ ] 1. Do this"`)
	}
	if cycle := findCycle(p.Tasks); cycle != nil {
		steps := make([]string, len(cycle))
		for i, task := range cycle {
			steps[i] = fmt.Sprintf("%s (line %d)", cmp.Or(task.Label, task.Key), task.Line)
		}
		hint := "remove one of these from its after:"
		if p.foreign() {
			hint = "take out one of these dependencies, or move the task that is needed above the one that needs it"
		}
		return p.at(cycle[0].Line, *fault.New(fault.Invalid, "tasks wait for each other in a cycle: %s", strings.Join(steps, " after ")).
			Hint("%s", hint))
	}
	return nil
}

func (p Plan) at(line int, err fault.Error) error {
	if p.path == "" {
		err.Err = fmt.Errorf("line %d: %w", line, err.Err)
	} else {
		err.Err = fmt.Errorf("%s, line %d: %w", p.path, line, err.Err)
	}
	return &err
}

// findCycle returns tasks that each wait for the next, the last being the
// first again, or nil.
func findCycle(tasks []Task) []Task {
	after := dependencies(tasks)
	cleared, onPath := make([]bool, len(tasks)), make([]bool, len(tasks))
	var path []int
	var reachesCycle func(int) bool
	reachesCycle = func(i int) bool {
		if cleared[i] {
			return false
		}
		path = append(path, i)
		if onPath[i] {
			return true
		}
		onPath[i] = true
		if slices.ContainsFunc(after[i], reachesCycle) {
			return true
		}
		path, cleared[i] = path[:len(path)-1], true
		return false
	}
	for i := range tasks {
		if !reachesCycle(i) {
			continue
		}
		var cycle []Task
		for _, j := range path[slices.Index(path, path[len(path)-1]):] {
			cycle = append(cycle, tasks[j])
		}
		return cycle
	}
	return nil
}
