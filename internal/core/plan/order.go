package plan

import (
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// This file turns the order that another tool's plan states, or implies, into
// each task's After.

// labels finds tasks by their labels, in lower case. A group's stands for its tasks.
type labels map[string][]int

func (p *parser) labels() labels {
	index := labels{}
	for _, g := range p.groups {
		index[strings.ToLower(g.label)] = slices.DeleteFunc(slices.Clone(g.tasks), func(i int) bool { return p.Tasks[i].LeftOut != "" })
	}
	for i, task := range p.Tasks {
		index[task.Key] = []int{i}
	}
	return index
}

func (l labels) has(label string) bool { return len(l.find(label)) > 0 }

// find takes T3 and 3 for the same, unless a plan has both.
func (l labels) find(label string) []int {
	for _, name := range []string{label, strings.TrimPrefix(label, "t"), "t" + label} {
		if tasks := l[name]; len(tasks) > 0 {
			return tasks
		}
	}
	return nil
}

// named returns the tasks that text names, alone or in ranges such as "2-4", and
// the first label that no task has. A label starts with prefix.
func (l labels) named(text, prefix string) (tasks []int, unknown string) {
	text = markup().span.ReplaceAllString(strings.ToLower(text), "$1 … $2")
	words := strings.FieldsFunc(text, func(r rune) bool {
		return r != '…' && r != '.' && (r < '0' || r > '9') && (r < 'a' || r > 'z')
	})
	for i, word := range words {
		word = strings.Trim(word, ".")
		if !strings.HasPrefix(word, prefix) || !markup().label.MatchString(word) {
			continue
		}
		found := l.find(word)
		if len(found) == 0 && unknown == "" {
			unknown = word
		}
		if len(found) > 0 && len(tasks) > 0 && words[i-1] == "…" {
			for between := tasks[len(tasks)-1] + 1; between < found[0]; between++ {
				tasks = append(tasks, between)
			}
		}
		tasks = append(tasks, found...)
	}
	return tasks, unknown
}

// await has a task wait for others. settleOrder takes out the repeats.
func (p *parser) await(task int, others ...int) {
	for _, other := range others {
		if other != task {
			p.Tasks[task].After = append(p.Tasks[task].After, p.Tasks[other].Key)
		}
	}
}

// awaitNamed has a task wait for those that text names, and reports whether it
// names any.
func (p *parser) awaitNamed(index labels, task, line int, text, prefix string) bool {
	others, unknown := index.named(text, prefix)
	p.await(task, others...)
	if unknown != "" {
		p.refuseUnknown(reference{task, unknown, line})
	}
	return len(others) > 0 || unknown != ""
}

// refuseUnknown refuses a dependency on no task, unless it no longer matters.
func (p *parser) refuseUnknown(ref reference) {
	if p.Tasks[ref.task].Mark == Open {
		p.refuse(ref.line, fault.New(fault.Invalid, "this depends on %.40q, and no task has that label", ref.label).
			Hint("name a task of this plan, or take the dependency out"))
	}
}

// inStages has each task wait for the stages before its own, unless it has an
// after: line. Like a checklist's order, this passes over a blocked task.
func (p *parser) inStages(stages [][]int) {
	var before []int
	for _, stage := range stages {
		var next []int
		carried := false // whoever waits for this stage thereby waits for those before it
		for _, i := range stage {
			if !p.ownOrder[i] {
				p.await(i, before...)
				carried = carried || p.Tasks[i].Mark == Open
			}
			if p.Tasks[i].Mark != Blocked {
				next = append(next, i)
			}
		}
		for _, i := range before {
			if !carried && p.Tasks[i].Mark == Open {
				next = append(next, i)
			}
		}
		before = next
	}
}

// stagesOf cuts a list of tasks into stages. together says whether a task is in
// the same one as the task before it.
func stagesOf(tasks []int, together func(previous, task int) bool) (stages [][]int) {
	for at, task := range tasks {
		if at == 0 || !together(tasks[at-1], task) {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], task)
	}
	return stages
}

// indices returns the tasks in the order of the plan.
func (p *parser) indices() []int {
	all := make([]int, len(p.Tasks))
	for i := range all {
		all[i] = i
	}
	return all
}

// settleOrder adds the dependencies that were noted by label, and leaves each
// in After once.
func (p *parser) settleOrder() {
	index := p.labels()
	for _, ref := range p.references {
		p.await(ref.task, index.find(ref.label)...)
		if !index.has(ref.label) {
			p.refuseUnknown(ref)
		}
	}
	for i, task := range p.Tasks {
		seen := map[string]bool{}
		p.Tasks[i].After = nil
		for _, key := range task.After {
			if !seen[key] {
				seen[key], p.Tasks[i].After = true, append(p.Tasks[i].After, key)
			}
		}
	}
}
