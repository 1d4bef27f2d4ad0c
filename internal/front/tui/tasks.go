package tui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/tasks"
)

// Tasks lists tasks, a line each.
func (p *Printer) Tasks(list []tasks.Task) string {
	var rows [][]string
	for _, t := range list {
		rows = append(rows, []string{line(t.ID), taskStatus(t), fmt.Sprintf("P%d", t.Prio), line(t.Name()), p.faint.Render(t.HeldBy)})
	}
	return cmp.Or(p.table(rows), "No tasks.")
}

func taskStatus(t tasks.Task) string {
	switch {
	case t.Landed():
		return "closed, landed"
	case t.Pending == board.RequestDone:
		return "closed, not landed yet"
	case t.Status != "open":
		return t.Status
	case t.Parked != "":
		return "open, parked"
	case !t.Confirmed():
		return "open, proposed"
	case t.Paused == board.PausedSkipped:
		return "open, skipped"
	case t.Paused != "":
		return "open, paused"
	case t.Blocked:
		return "open, blocked"
	}
	return t.Status
}

func (p *Printer) ids(list []board.ID) string {
	names := make([]string, len(list))
	for i, id := range list {
		names[i] = p.tag(id.String())
	}
	return strings.Join(names, ", ")
}

// Task shows one task whole, with its history.
func (p *Printer) Task(t tasks.Task) string {
	fields := [][2]string{
		{"Status", taskStatus(t)}, {"Priority", fmt.Sprintf("P%d", t.Prio)}, {"Part of", t.ParentID.String()}, {"Agent", t.WorkedBy},
		{"Files", strings.Join(t.Paths, ", ")}, {"After", p.ids(t.BlockedBy)}, {"Before", p.ids(t.Blocks)},
		{"Labels", strings.Join(t.Labels, ", ")}, {"Due", t.Due}, {"Win", t.WinCondition},
		{"Role", t.Job.Role}, {"Runtime", t.Job.Runtime}, {"Model", t.Job.Model}, {"Reasoning", t.Job.Reasoning}, {"Run", t.Job.Command},
	}
	if t.Job.Issue != 0 {
		fields = append(fields, [2]string{"Issue", fmt.Sprint("#", t.Job.Issue)})
	}
	if t.Job.ChangesTests {
		fields = append(fields, [2]string{"Tests", "change"})
	}
	if t.Effort != board.DefaultEffort {
		fields = append(fields, [2]string{"Effort", t.Effort})
	}
	if t.AcceptCmd != nil {
		fields = append(fields, [2]string{"Accept", *t.AcceptCmd})
	}
	if t.Progress != nil {
		fields = append(fields, [2]string{"Progress", fmt.Sprintf("%d of %s", t.Progress.Done, Count(t.Progress.Total, "task"))})
	}
	if t.Lane != nil {
		fields = append(fields, [2]string{"Branch", t.Lane.Branch}, [2]string{"Commit", t.Lane.LandedSHA}, [2]string{"Reverted", t.Lane.RevertedSHA})
	}
	var checklist, requests [][]string
	for i, item := range t.Checklist {
		checklist = append(checklist, []string{fmt.Sprint(i + 1), map[bool]string{true: "[x]", false: "[ ]"}[item.Done], line(item.Text)})
	}
	for _, r := range t.History.Requests {
		if r.Status == board.RequestPending || r.Status == board.RequestRejected {
			requests = append(requests, []string{r.ID, string(r.Kind), string(r.Status), line(cmp.Or(r.DecisionComment, r.Comment))})
		}
	}
	parts := []string{p.strong.Render(line(t.ID+" "+t.Name())) + "\n" + p.fields(fields), Plain(t.Desc), p.table(checklist), p.table(requests)}
	for _, c := range t.History.Comments {
		parts = append(parts, p.faint.Render(line(c.Author)+", "+c.CreatedAt.Local().Format(time.DateTime))+"\n"+indent("  ", Plain(c.Body)))
	}
	return sections(parts...)
}

// Similar lists the tasks whose titles resemble another.
func (p *Printer) Similar(hits []board.SimilarHit) string {
	var rows [][]string
	for _, h := range hits {
		rows = append(rows, []string{p.tag(h.ID.String()), p.faint.Render(fmt.Sprintf("%.0f%%", 100*h.Score)), string(h.Status), line(h.Title)})
	}
	return cmp.Or(p.table(rows), "No similar tasks.")
}
