package tui

import (
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/service/status"
)

// Inspection shows one agent or one task. It ends with the events, drawn on
// timeline, so that more can follow.
func (p *Printer) Inspection(in status.Inspection, timeline *Timeline) string {
	var head, output string
	if in.OfTask {
		head = p.diagnosis(in)
	} else {
		head = p.agentFacts(in)
	}
	if in.Output != "" {
		output = p.strong.Render("Output of "+line(in.Agent.Name)) + "\n" + indent("  ", Plain(in.Output))
	}
	events := timeline.Draw(p, in.Events)
	if events != "" {
		events = p.strong.Render("Events") + "\n" + events
	}
	return sections(head, output, events)
}

func (p *Printer) agentFacts(in status.Inspection) string {
	a, fields := in.Agent, [][2]string{}
	state := fmt.Sprintf("%s for %s", a.Phase, Age(in.At.Sub(a.PhaseAt)))
	if word := status.OwnState(*a); word != string(a.Phase) {
		state = word + " (" + state + ")"
	}
	fields = append(fields, [2]string{"State", strings.TrimSuffix(state+": "+a.Detail, ": ")})
	if d := in.Task; d != nil {
		fields = append(fields, [2]string{"Task", fmt.Sprintf("%s %s (%s)", d.ID, d.Card.Name(), d.Stage)})
	}
	fields = append(fields, [][2]string{
		{"Role", a.Role + " on " + a.Runtime + " " + a.Model}, {"Parent", a.Parent},
		{"Started", fmt.Sprintf("%s ago, last active %s ago", Age(in.At.Sub(a.StartedAt)), Age(in.At.Sub(a.ActiveAt)))},
	}...)
	return p.strong.Render(line(a.Name)) + "\n" + p.fields(append(fields, workFacts(in)...))
}

func (p *Printer) diagnosis(in status.Inspection) string {
	d := in.Task
	why, more, _ := strings.Cut(Plain(d.Why), "\n")
	fields := [][2]string{{"Stage", fmt.Sprintf("%s, for %s", d.Stage, Age(in.At.Sub(d.Since)))}, {"Why", why}, {"Agent", d.Agent}}
	if len(d.Attempts) > 1 {
		fields = append(fields, [2]string{"Attempts", fmt.Sprint(len(d.Attempts))})
	}
	if e := d.Landing; e != nil && e.Problem != "" {
		fields = append(fields, [2]string{"Conflict", strings.Join(e.Conflicts, ", ")}, [2]string{"Gate log", e.Log})
	}
	if in.Output != "" && strings.TrimSpace(more) == strings.TrimSpace(Plain(in.Output)) {
		more = "" // it follows anyway
	}
	return sections(p.strong.Render(line(d.ID+" "+d.Card.Name()))+"\n"+p.fields(append(fields, workFacts(in)...)), indent("  ", strings.TrimLeft(more, "\n")))
}

// workFacts says where the work is, what it took, and what a person can do next.
func workFacts(in status.Inspection) (fields [][2]string) {
	if a := in.Agent; a != nil && !a.Cleared {
		fields = [][2]string{{"Files", strings.Join(a.Files, ", ")}, {"Branch", a.Branch}, {"Worktree", a.Worktree}, {"Node", a.Node}}
	}
	fields = append(fields, [2]string{"Tools", toolUses(in.Tools)})
	if in.Spend.Calls > 0 {
		fields = append(fields, [2]string{"Spend", fmt.Sprintf("%s, %d tokens", in.Spend.Cost(), in.Spend.Tokens())})
	}
	for _, n := range in.Needs {
		if !in.OfTask {
			fields = append(fields, [2]string{"Needs", n.Text})
		}
		if len(n.Steps) == 0 {
			fields = append(fields, [2]string{"Next", n.Command})
		}
		for i, s := range n.Steps {
			fields = append(fields, [2]string{[]string{"Next", "Or"}[min(i, 1)], s.Command})
		}
	}
	if len(in.Needs) == 0 && in.Task != nil {
		fields = append(fields, [2]string{"Next", in.Task.Next})
	}
	return fields
}
