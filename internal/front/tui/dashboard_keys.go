package tui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/overstory-go/overstory/merge"
)

// action is a key that does something to the selected item.
type action struct {
	key, name, help string
	applies         bool
	do              func() tea.Cmd
}

// actions is the one table behind the keys, the footer and the help. Each is
// bound to the item as it is now, so a list that moves while the person types
// does not change what they answer.
func (m *dashboard) actions() []action {
	it, p := m.selected(), m.Project
	agent := m.overview.Agent(it.agent)
	runs := agent.Name != "" && agent.Running()
	grant := func(ctx context.Context) outcome {
		d, err := p.Review.Accept(ctx, p.Caller, it.request, "")
		if err == nil && d.Landing != nil {
			return landed(*d.Landing)
		}
		return outcome{"Accepted.", err}
	}
	accept := m.confirm("Accept "+it.request, grant)
	if m.overview.AsksForFiles(it.request) { // nothing lands by it, so one key is enough
		accept = func() tea.Cmd { return m.background(func(ctx context.Context) tea.Msg { return grant(ctx) }) }
	}
	return append([]action{
		{"r", "reply", "answer the message", it.message != "", m.ask("Reply", func(ctx context.Context, text string) outcome {
			sent, err := p.Messaging.Reply(ctx, p.Caller, it.message, "", text)
			if err != nil {
				return outcome{err: err}
			}
			return outcome{text: cmp.Or(sent.Warning, "Sent to "+sent.Messages[0].To+".")}
		})},
		{"a", "accept", "grant the request, which lands finished work", it.request != "", accept},
		{"x", "reject", "turn the request down, with a reason", it.request != "", m.ask("Reason to reject", func(ctx context.Context, text string) outcome {
			d, err := p.Review.Reject(ctx, p.Caller, it.request, text)
			return outcome{d.Rejection(), err}
		})},
		{"m", "merge", "land what waits in the queue", it.landing != nil, m.confirm("Merge", func(ctx context.Context) outcome {
			results, err := p.Landing.Merge(ctx, p.Caller, *it.landing)
			if err != nil {
				return outcome{err: err}
			}
			return landed(results...)
		})},
		{"enter", "attach", "go into the agent's terminal; Ctrl-Q comes back", runs, func() tea.Cmd {
			attach := func() error { return p.Team.Attach(m.ctx, it.agent, m.In, m.Out, m.Out) }
			return tea.Exec(takeover(attach), func(err error) tea.Msg { return outcome{err: err} })
		}},
		{"d", "diff", "show the agent's work so far, or hide it", it.agent != "", func() tea.Cmd {
			m.wantsDiff, m.scroll = !m.wantsDiff, 0
			return nil
		}},
		{"n", "nudge", "ask the agent how far it is, or tell it something", runs, m.ask("Nudge "+it.agent, func(ctx context.Context, text string) outcome {
			nudged, err := p.Messaging.Nudge(ctx, p.Caller, it.agent, "", text)
			return outcome{cmp.Or(nudged.Reason, "Delivered."), err}
		})},
		{"s", "stop", "end the agent, and keep its work", runs, m.confirm("Stop "+it.agent, func(ctx context.Context) outcome {
			_, _, err := p.Team.Stop(ctx, p.Caller, it.agent)
			return outcome{"Stopped " + it.agent + ". Its work is kept.", err}
		})},
		{"c", "resume", "bring an agent that has ended back", agent.Name != "" && !runs && !agent.Done && !agent.Cleared, m.confirm("Resume "+it.agent, func(ctx context.Context) outcome {
			_, err := p.Team.Resume(ctx, p.Caller, it.agent)
			return outcome{"Resumed " + it.agent + ".", err}
		})},
	}, m.taskActions(it)...)
}

func landed(results ...merge.Result) outcome {
	for _, r := range results {
		if r.Outcome != merge.Landed && r.Outcome != merge.Unchanged {
			return outcome{err: errors.New(r.Branch + " has not landed: " + r.Problem)}
		}
	}
	return outcome{text: "Landed " + Count(len(results), "task") + "."}
}

// prompt is a question on the last line.
type prompt struct {
	label, text string
	yesOrNo     bool
	then        func(ctx context.Context, text string) outcome
}

func (m *dashboard) ask(label string, then func(context.Context, string) outcome) func() tea.Cmd {
	return func() tea.Cmd {
		m.prompt = &prompt{label: label + ": ", then: then}
		return nil
	}
}

func (m *dashboard) confirm(label string, then func(context.Context) outcome) func() tea.Cmd {
	return func() tea.Cmd {
		m.prompt = &prompt{label: label + "? [y/N] ", yesOrNo: true, then: func(ctx context.Context, _ string) outcome { return then(ctx) }}
		return nil
	}
}

func (m *dashboard) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	m.said = outcome{}
	switch {
	case m.prompt != nil:
		return m.edit(key)
	case name == "q" && !m.helping, name == "ctrl+c":
		return tea.Quit
	case m.helping, name == "?":
		m.helping = !m.helping
		return nil
	}
	for _, a := range m.actions() {
		if a.key == name && a.applies {
			m.moved = true
			return a.do()
		}
	}
	m.navigate(name)
	return nil
}

func (m *dashboard) edit(key tea.KeyPressMsg) tea.Cmd {
	p := m.prompt
	switch name := key.String(); {
	case p.yesOrNo && name == "y", !p.yesOrNo && name == "enter":
		m.prompt, m.said = nil, outcome{text: "Working…"}
		return m.background(func(ctx context.Context) tea.Msg { return p.then(ctx, p.text) })
	case p.yesOrNo, name == "esc", name == "ctrl+c":
		m.prompt = nil
	case name == "backspace":
		typed := []rune(p.text)
		p.text = string(typed[:max(0, len(typed)-1)])
	case name == "ctrl+w":
		p.text = p.text[:strings.LastIndex(strings.TrimRight(p.text, " "), " ")+1]
	case name == "ctrl+u":
		p.text = ""
	default:
		p.text += Plain(key.Text)
	}
	return nil
}

func (m *dashboard) navigate(key string) {
	here := m.selected().section
	switch key {
	case "down", "j":
		m.moveTo(min(m.cursor+1, len(m.items)-1))
	case "up", "k":
		m.moveTo(m.cursor - 1)
	case "1", "2", "3", "4", "5":
		m.moveTo(m.start(section(key[0] - '1')))
	case "tab", "right", "l":
		m.moveTo(max(0, slices.IndexFunc(m.items, func(it item) bool { return it.section > here })))
	case "shift+tab", "left", "h":
		if n := len(m.items); n > 0 {
			m.moveTo(m.start(m.items[(m.start(here)+n-1)%n].section))
		}
	case "pgdown", "space":
		m.scrollBy(m.height / 3)
	case "pgup", "b":
		m.scrollBy(-m.height / 3)
	case "esc":
		m.wantsDiff, m.scroll = false, 0
	}
}

// start returns where a section begins, or -1 if it is empty.
func (m *dashboard) start(s section) int {
	return slices.IndexFunc(m.items, func(it item) bool { return it.section == s })
}

func (m *dashboard) moveTo(i int) {
	if i >= 0 && i < len(m.items) {
		m.cursor, m.moved, m.scroll = i, true, 0
	}
}

func (m *dashboard) scrollBy(lines int) {
	d := m.detail(m.layout())
	m.scroll = d.top(m.scroll+lines) - d.top(0)
}
