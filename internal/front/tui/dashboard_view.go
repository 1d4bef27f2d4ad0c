package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// frame is how the screen is shared out, between a header of two lines and a
// footer of one. A wide screen has every list to the left of the detail. A narrow
// one has the needs and one other list above it.
type frame struct {
	wide                      bool
	listWidth, listHeight     int
	detailWidth, detailHeight int
}

func (m *dashboard) layout() frame {
	body := m.height - 3
	if m.width >= 130 && m.height >= 30 {
		left := min(m.width/2, 84)
		return frame{true, left, body - 1, m.width - left - 3, body - 1}
	}
	top := 0
	for _, s := range m.visible(false) {
		top += 1 + max(1, len(m.rowsOf(s)))
	}
	top = min(top, body/2)
	return frame{false, m.width, top, m.width, body - top}
}

func (m *dashboard) View() tea.View {
	view := tea.View{AltScreen: true}
	if m.overview.At.IsZero() || m.width < 30 || m.height < 10 {
		if view.Content = m.footer(); m.stale != nil {
			view.Content = m.out.bad.Render(line(m.stale.Error())) + "\n" + view.Content
		}
		return view
	}
	f := m.layout()
	lists, detail := m.lists(f), m.detail(f).draw(m.out, m.scroll)
	body := slices.Concat(lists, detail)
	if m.helping {
		body = fill(m.help(), m.height-3)
	} else if f.wide {
		body = nil
		for i := range lists {
			body = append(body, pad(lists[i], f.listWidth)+m.out.faint.Render(" │ ")+detail[i])
		}
		body = append([]string{""}, body...)
	}
	lines := slices.Concat(m.header(), body, []string{m.footer()})
	for i, l := range lines {
		lines[i] = ansi.Truncate(l, m.width, "…")
	}
	view.Content = strings.Join(lines, "\n")
	return view
}

func (m *dashboard) header() []string {
	o, progress, spent := m.overview, "", ""
	dot := m.out.faint.Render(" · ")
	if starts, shown := newStarts(o.Snapshot), o.RunsInView(); len(starts) > 0 {
		progress = m.out.starting(o.Snapshot, starts[0])
	} else if len(shown) > 0 {
		r := shown[0]
		parts := []string{m.out.tally(r), m.out.activity(o.Snapshot, r), m.out.faint.Render(line(cmp.Or(r.Plan, r.Title) + " → " + r.Target))}
		progress = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), dot)
	}
	if m.stale != nil {
		return []string{m.out.Stale(o.At, m.stale), progress}
	}
	if o.Spend.Total.Calls > 0 {
		spent = dot + line(o.Spend.Total.Cost())
	}
	if len(o.Waits) > 0 {
		spent = dot + m.out.warn.Render(line(o.Waits[0].Text)) + spent
	}
	headline, asOf := m.out.headline(o.Snapshot)+spent, m.out.AsOf(o.At)
	if room := m.width - ansi.StringWidth(asOf); ansi.StringWidth(headline) < room {
		headline = pad(headline, room) + asOf
	}
	return []string{headline, progress}
}

// visible returns the sections that are drawn.
func (m *dashboard) visible(wide bool) (shown []section) {
	for s := range sectionCount {
		if s == needSection && len(m.overview.Needs) > 0 || s != needSection && wide || s == max(agentSection, m.selected().section) {
			shown = append(shown, s)
		}
	}
	return shown
}

func (m *dashboard) rowsOf(s section) []item {
	return slices.DeleteFunc(slices.Clone(m.items), func(it item) bool { return it.section != s })
}

// lists draws the visible sections, which take turns at the lines that there are.
func (m *dashboard) lists(f frame) (lines []string) {
	shown, chrome := m.visible(f.wide), 1
	if f.wide {
		chrome = 2 // a heading, and air below the rows
	}
	rows, heights := make([][]item, len(shown)), make([]int, len(shown))
	for i, s := range shown {
		rows[i] = m.rowsOf(s)
	}
	spare := f.listHeight - chrome*len(shown)
	for range spare {
		for i := range shown {
			if spare > 0 && heights[i] < len(rows[i]) {
				heights[i], spare = heights[i]+1, spare-1
			}
		}
	}
	for i, s := range shown {
		lines = slices.Concat(lines, []string{m.heading(s, f)}, m.list(rows[i], f.listWidth, heights[i]), make([]string, chrome-1))
	}
	return fill(lines, f.listHeight)
}

// heading names a section. On a narrow screen it also names those that are hidden.
func (m *dashboard) heading(s section, f frame) string {
	var names []string
	for other := range sectionCount {
		style := m.out.strong
		if other != s {
			style = m.out.faint
			if f.wide || s == needSection || other == needSection {
				continue
			}
		}
		names = append(names, style.Render(fmt.Sprintf("%s %d", other, len(m.rowsOf(other)))))
	}
	return m.out.rule(strings.Join(names, m.out.faint.Render(" ─ ")), f.listWidth)
}

// list draws as many rows as fit, around the cursor if that is among them.
func (m *dashboard) list(rows []item, width, height int) []string {
	cells := make([][]string, len(rows))
	for i, it := range rows {
		cells[i] = it.cells
	}
	out := *m.out
	out.Width = width - 2
	lines := strings.Split(out.table(cells), "\n")[:len(rows)]
	at := slices.IndexFunc(rows, m.selected().is)
	for i := range lines {
		lines[i] = "  " + lines[i]
		if i == at {
			lines[i] = out.plain.Reverse(true).Render(pad("›"+ansi.Strip(lines[i])[1:], width))
		}
	}
	return fill(lines[max(0, min(at-height/2, len(rows)-height)):], height)
}

// page is a text in a window, under a title.
type page struct {
	title         string
	lines         []string
	width, height int
	fromEnd       bool // as a terminal is read
}

func (m *dashboard) detail(f frame) page {
	it, from := m.selected(), m.source()
	d := page{title: line(it.title), width: f.detailWidth, height: f.detailHeight - 1}
	out := *m.out
	out.Width = d.width
	var text string
	switch {
	case len(m.items) == 0:
		d.title, text = "Nothing yet", "Agents show here once they start. Try: overstory run PLAN"
	case from.agent == "":
		text = ansi.Wrap(it.body, d.width, "")
	case from != m.fetched.source: // it is on its way
	case from.diff:
		d.title, text = it.agent+" · diff", cmp.Or(out.Diff(m.fetched.text), "It has changed nothing yet.")
	default:
		text, d.fromEnd = cmp.Or(Plain(m.fetched.text), "It has printed nothing."), true
	}
	d.lines = strings.Split(strings.ReplaceAll(strings.TrimRight(text, "\n"), "\t", "    "), "\n")
	if d.fromEnd { // a screen is wider than this, and has a gap above its prompt
		for i, l := range d.lines {
			d.lines[i] = strings.TrimRightFunc(ansi.Truncate(l, d.width, ""), unicode.IsSpace)
		}
		d.lines = slices.CompactFunc(d.lines, func(a, b string) bool { return a == "" && b == "" })
	}
	return d
}

// top returns the first line in view after scrolling.
func (d page) top(scroll int) int {
	last := max(0, len(d.lines)-d.height)
	if d.fromEnd {
		scroll += last
	}
	return max(0, min(scroll, last))
}

func (d page) draw(out *Printer, scroll int) []string {
	top, title := d.top(scroll), out.strong.Render(d.title)
	if below := len(d.lines) - top - d.height; below > 0 {
		title += out.faint.Render(" · " + Count(below, "more line"))
	}
	return append([]string{out.rule(title, d.width)}, fill(d.lines[top:], d.height)...)
}

func (m *dashboard) footer() string {
	switch {
	case m.prompt != nil:
		text := m.out.strong.Render(line(m.prompt.label)) + " " + strings.NewReplacer("\n", "↵", "\t", " ").Replace(m.prompt.text)
		return ansi.TruncateLeft(text, ansi.StringWidth(text)+2-m.width, "…") + m.out.plain.Reverse(true).Render(" ")
	case m.said.err != nil:
		return m.out.bad.Render(line(m.said.err.Error()))
	case m.said.text != "":
		return m.out.good.Render(line(m.said.text))
	}
	var hints []string
	for _, a := range append(m.actions(), action{key: "?", name: "help", applies: true}, action{key: "q", name: "quit", applies: true}) {
		if a.applies {
			hints = append(hints, m.out.active.Render(a.key)+" "+a.name)
		}
	}
	return strings.Join(hints, "  ")
}

func (m *dashboard) help() []string {
	rows := [][]string{
		{"↑ ↓ j k", "move", "through the rows of every list"},
		{"tab 1-5", "jump", "to the next list, or to needs, agents, board, queue, mail"},
		{"space b", "scroll", "the detail down or up, as Page Down and Page Up do"},
	}
	for _, a := range m.actions() {
		rows = append(rows, []string{a.key, a.name, a.help})
	}
	rows = append(rows, []string{"q", "quit", "leave; the agents keep running"})
	for _, row := range rows {
		row[0], row[1] = m.out.active.Render(row[0]), m.out.strong.Render(row[1])
	}
	out := *m.out
	out.Width = m.width
	return strings.Split(out.rule(out.strong.Render("Keys"), m.width)+"\n"+out.table(indented(rows)), "\n")
}

// rule draws a title with a line after it.
func (p *Printer) rule(title string, width int) string {
	title = ansi.Truncate(title, width-2, "…")
	return title + " " + p.faint.Render(strings.Repeat("─", width-1-ansi.StringWidth(title)))
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// fill cuts or pads lines to a height.
func fill(lines []string, height int) []string {
	filled := make([]string, height)
	copy(filled, lines)
	return filled
}
