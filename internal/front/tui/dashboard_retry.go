package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/status"
)

// taskActions are the keys for the task that an item is about.
func (m *dashboard) taskActions(it item) []action {
	task, p := m.taskOf(it), m.Project
	id, tag := task.ID, task.Card.Tag()
	return []action{
		{"t", "retry", "try the task again, with a note for its agent or none", slices.Contains(runs.RetriedFrom, task.Stage),
			m.ask("Retry "+tag+", with the note", func(ctx context.Context, note string) outcome {
				d, err := p.Runs.Retry(ctx, p.Caller, id, note)
				return decided("Retrying "+tag, d, err)
			})},
		{"o", "skip", "leave the task out of its run, and keep its work", slices.Contains(runs.SkippedFrom, task.Stage),
			m.confirm("Skip "+tag, func(ctx context.Context) outcome {
				d, err := p.Runs.Skip(ctx, p.Caller, id)
				return decided("Skipped "+tag, d, err)
			})},
	}
}

// decided has one line to say it in, so it leaves the task's title out.
func decided(headline string, d runs.Decision, err error) outcome {
	if err != nil {
		return outcome{err: err}
	}
	return outcome{text: headline + ". " + strings.Join(d.Said[1:], " ")}
}

// taskOf returns the task that an item is about, or the zero task.
func (m *dashboard) taskOf(it item) progress.TaskReport {
	o, id := m.overview, ""
	switch it.section {
	case boardSection:
		id = it.key
	case agentSection:
		id = o.Agent(it.agent).Task
	case needSection:
		if i := slices.IndexFunc(o.Needs, func(n status.Need) bool { return n.Key() == it.key }); i >= 0 {
			id = o.Needs[i].Subject
		}
	}
	lists := [][]progress.TaskReport{o.Tasks}
	for _, r := range o.Runs {
		lists = append(lists, r.Tasks)
	}
	for _, tasks := range lists {
		if i := slices.IndexFunc(tasks, func(t progress.TaskReport) bool { return t.ID == id }); i >= 0 {
			return tasks[i]
		}
	}
	return progress.TaskReport{}
}
