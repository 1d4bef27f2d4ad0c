package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// section is one of the dashboard's lists.
type section int

const (
	needSection section = iota
	agentSection
	boardSection
	queueSection
	mailSection
	sectionCount
)

func (s section) String() string {
	return [...]string{"Needs you", "Agents", "Board", "Queue", "Mail"}[s]
}

// item is a row of a list, with what can be done to it.
type item struct {
	section section
	key     string
	cells   []string

	title string
	body  string // "" shows the screen of agent

	agent, message, request string
	landing                 *landing.Request
}

func (it item) is(other item) bool { return it.section == other.section && it.key == other.key }

// items lists all that an overview holds.
func (p *Printer) items(o status.Overview, all bool) (items []item) {
	for _, n := range o.Needs {
		items = append(items, p.needItem(o.Snapshot, n))
	}
	for _, t := range twigs(present(o.Snapshot, all)) {
		title := t.Name + " · " + t.Role + " on " + t.Runtime
		if spent, ok := o.Spend.Agents[t.Name]; ok {
			title += " · " + spent.Cost()
		}
		items = append(items, item{section: agentSection, key: t.Name, cells: p.agentCells(o.Snapshot, t), title: title, agent: t.Name})
	}
	for _, task := range o.TasksInView() {
		items = append(items, p.taskItem(o.Snapshot, task))
	}
	for _, e := range o.Queue {
		items = append(items, p.entryItem(o.Snapshot, e))
	}
	for _, thread := range o.Threads {
		items = append(items, p.threadItem(o, thread))
	}
	return items
}

func (p *Printer) needItem(s status.Snapshot, n status.Need) item {
	it := item{
		section: needSection, key: n.Key(), cells: p.needCells(s, n), title: strings.TrimSuffix(n.Subject+" · "+string(n.Kind)+" · "+n.TaskName, " · "),
		agent: n.Agent, message: n.Message, request: n.Request,
	}
	if n.Kind == status.NeedMerge {
		it.landing = &landing.Request{}
	}
	if strings.Contains(n.Text, n.Detail) {
		n.Detail = ""
	}
	if n.Failure != nil && (n.Failure.Output != "" || n.TaskName != "") { // only the lines that say most
		n.Detail = text.Paragraphs(strings.TrimPrefix(n.Failure.Why, n.Text), n.Failure.Output, n.Failure.Log)
	}
	if n.Kind != status.NeedPermission { // its dialog says it best
		it.body = sections(p.strong.Render(line(n.Text)), Plain(n.Detail), p.faint.Render(strings.Join(commandsOf(n), "\n")))
	}
	return it
}

func (p *Printer) taskItem(s status.Snapshot, t progress.TaskReport) item {
	var after []string
	for _, id := range t.After {
		after = append(after, s.Tag(id))
	}
	style, ok := map[progress.Stage]lipgloss.Style{
		progress.Landed: p.good, progress.Working: p.active, progress.Landing: p.active,
		progress.Review: p.warn, progress.Stopped: p.warn, progress.Parked: p.bad,
	}[t.Stage]
	if !ok {
		style = p.faint
	}
	it := item{
		section: boardSection, key: t.ID, title: t.ID + " · " + t.Name(), agent: t.Agent,
		cells: []string{cut(t.ID, 12), style.Render(string(t.Stage)), line(t.Name())},
		body: sections(p.fields([][2]string{
			{"Stage", string(t.Stage)}, {"Agent", t.Agent}, {"After", strings.Join(after, ", ")},
			{"Files", strings.Join(t.Card.Paths, ", ")}, {"Commit", t.Commit},
		}), Plain(t.Detail), Plain(t.Card.Desc)),
	}
	if t.Stage == progress.Review && t.Pull == nil {
		it.request = t.Card.Request
	}
	return it
}

func (p *Printer) entryItem(s status.Snapshot, e merge.Entry) item {
	return item{
		section: queueSection, key: strconv.FormatInt(e.ID, 10), cells: p.entryCells(s, e), title: e.Branch + " → " + e.Target,
		agent: s.Agent(e.Agent).Name, landing: &landing.Request{Branches: []string{e.Branch}},
		body: sections(p.fields([][2]string{
			{"Status", string(e.Status)}, {"Task", s.Tag(e.Task) + " " + e.Title}, {"Files", strings.Join(e.Files, ", ")},
			{"Gate", strings.Join(e.Gate, " && ")}, {"Log", e.Log},
		}), Plain(e.Problem)),
	}
}

func (p *Printer) threadItem(o status.Overview, thread []mail.Message) item {
	start, last := thread[0], thread[len(thread)-1]
	subject := line(start.Subject)
	if slices.ContainsFunc(thread, func(m mail.Message) bool { return !m.Read }) {
		subject = p.strong.Render(subject)
	}
	if len(thread) > 1 {
		subject += p.faint.Render(fmt.Sprintf(" (%d)", len(thread)))
	}
	var parts []string
	for _, m := range thread {
		head := fmt.Sprintf("%s → %s · %s · %s ago", m.From, m.To, m.Type, Age(o.At.Sub(m.CreatedAt)))
		parts = append(parts, p.faint.Render(line(head))+"\n"+Plain(m.Body))
	}
	return item{
		section: mailSection, key: cmp.Or(start.ThreadID, start.ID), title: start.Subject, body: sections(parts...),
		cells:   []string{cut(start.From+" → "+start.To, 30), p.faint.Render(Age(o.At.Sub(last.CreatedAt))), subject},
		message: last.ID, agent: cmp.Or(o.Agent(start.From).Name, o.Agent(start.To).Name),
	}
}
