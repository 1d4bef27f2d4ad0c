package tui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/mail"
)

// Messages lists mail, a line each.
func (p *Printer) Messages(messages []mail.Message, now time.Time) string {
	var rows [][]string
	for _, m := range messages {
		mark := "*"
		if m.Read {
			mark = " "
		}
		rows = append(rows, []string{
			mark + " " + m.ID, p.faint.Render(Age(now.Sub(m.CreatedAt))), line(m.From + " → " + m.To), string(m.Type), line(m.Subject),
		})
	}
	return cmp.Or(p.table(rows), "No mail.")
}

// Message shows one message whole.
func (p *Printer) Message(m mail.Message) string {
	head := p.fields([][2]string{
		{"From", m.From}, {"To", m.To}, {"Sent", m.CreatedAt.Local().Format(time.DateTime)},
		{"Type", fmt.Sprintf("%s, %s priority", m.Type, m.Priority)}, {"Subject", m.Subject}, {"Payload", string(m.Payload)},
	})
	return sections(head, Plain(m.Body))
}

// fields lists the values that are not empty, each after its name and uncut.
func (p *Printer) fields(fields [][2]string) string {
	var text strings.Builder
	for _, field := range fields {
		if field[1] != "" {
			fmt.Fprintf(&text, "%s %s\n", p.faint.Render(fmt.Sprintf("%-9s", field[0]+":")), line(field[1]))
		}
	}
	return text.String()
}

// Groups lists groups, a line each.
func (p *Printer) Groups(groups []group.Group) string {
	var rows [][]string
	for _, g := range groups {
		var members []string
		for _, task := range g.Members {
			members = append(members, p.tag(task))
		}
		rows = append(rows, []string{g.ID, line(g.Name), groupStatus(g), strings.Join(members, " ")})
	}
	return cmp.Or(p.table(rows), "No groups.")
}

// GroupProgress lists how far groups have come.
func (p *Printer) GroupProgress(progress ...group.Progress) string {
	var rows [][]string
	for _, g := range progress {
		rows = append(rows, []string{
			g.Group.ID, line(g.Group.Name), groupStatus(g.Group),
			fmt.Sprintf("%d/%d done, %d in progress, %d blocked, %d open", g.Completed, g.Total, g.InProgress, g.Blocked, g.Open),
		})
	}
	return cmp.Or(p.table(rows), "No open groups.")
}

func groupStatus(g group.Group) string {
	if g.Open() {
		return "active"
	}
	return "completed"
}

// Worktrees lists worktrees, a line each.
func (p *Printer) Worktrees(trees []team.Worktree) string {
	var rows [][]string
	for _, t := range trees {
		if t.Record.Name != "" {
			t.State = status.OwnState(t.Record)
		}
		rows = append(rows, []string{p.tag(t.Agent), t.State, line(t.Branch), t.Size.String(), p.faint.Render(line(t.Path))})
	}
	return cmp.Or(p.table(rows), "No agent has a worktree.")
}

// Cleaned says what became of each worktree.
func (p *Printer) Cleaned(results []team.Cleaned) string {
	var text strings.Builder
	for _, c := range results {
		switch {
		case c.Skipped != "":
			fmt.Fprintf(&text, "%s %s: %s\n", p.warn.Render("Kept"), c.Agent, line(c.Skipped))
		case c.Failed != "":
			fmt.Fprintf(&text, "%s %s: %s\n", p.bad.Render("Could not remove"), c.Agent, line(c.Failed))
		case c.Saved != "":
			fmt.Fprintf(&text, "Removed %s, which was at %s. Its work is saved as %s\n", c.Branch, c.Head, c.Saved)
		default:
			fmt.Fprintf(&text, "Removed %s\n", c.Branch)
		}
	}
	return cmp.Or(text.String(), "Nothing to clean.")
}
