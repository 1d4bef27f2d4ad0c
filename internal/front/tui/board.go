package tui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/failure"
	"github.com/overstory-go/overstory/internal/service/revert"
	"github.com/overstory-go/overstory/internal/service/review"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/tasks"
)

// Board draws tasks, which are in outline order, as a tree. waiting is how much
// is in the inbox.
func (p *Printer) Board(list []tasks.Task, waiting int) string {
	footer := ""
	if waiting > 0 {
		footer = p.warn.Render(Count(waiting, "item")+" for you to decide:") + " overstory board inbox"
	}
	done := map[board.ID]bool{}
	for _, t := range list {
		done[t.Card.ID] = t.Card.Status.Finished()
	}
	tree := p.outline(list, func(t tasks.Task) string { return p.standing(t, done) })
	return sections(cmp.Or(tree, "Nothing is open. Add a task with: overstory task create TITLE"), footer)
}

func (p *Printer) outline(list []tasks.Task, about func(tasks.Task) string) string {
	depth := map[board.ID]int{}
	var rows [][]string
	for _, t := range list {
		depth[t.Card.ID] = depth[t.ParentID] + 1
		title := line(t.Name())
		if p.Width > 0 {
			title = ansi.Truncate(title, max(p.Width/2-12, 16), "…")
		}
		if t.Kind != board.KindSubtask {
			title = p.strong.Render(title)
		}
		rows = append(rows, []string{strings.Repeat("  ", depth[t.ParentID]) + p.markOf(t) + " " + t.Card.ID.String() + " " + title, about(t)})
	}
	return p.table(rows)
}

func (p *Printer) markOf(t tasks.Task) string {
	switch {
	case t.Card.Status == board.StatusDone:
		return p.good.Render("✓")
	case t.Card.Status == board.StatusCancelled:
		return p.faint.Render("-")
	case !t.Confirmed() || t.PendingRequests > 0:
		return p.warn.Render("?")
	case t.Parked != "":
		return p.bad.Render("✗")
	case t.Paused != "" || t.Blocked:
		return p.warn.Render("■")
	case t.Card.Status == board.StatusDoing:
		return p.active.Render("●")
	}
	return "○"
}

// standing says how far a container has come, and what a card waits for.
func (p *Printer) standing(t tasks.Task, done map[board.ID]bool) string {
	var progress string
	if t.Progress != nil {
		progress = fmt.Sprintf("%s %d/%d ", p.bar(t.Progress.Done, t.Progress.Total), t.Progress.Done, t.Progress.Total)
		if t.Progress.Proposed > 0 {
			progress += p.warn.Render(fmt.Sprintf("+%d proposed", t.Progress.Proposed)) + " "
		}
	}
	var after []board.ID
	for _, id := range t.BlockedBy {
		if finished, shown := done[id]; shown && !finished {
			after = append(after, id)
		}
	}
	var words string
	switch {
	case t.Landed():
		words = fmt.Sprintf("%.7s", t.Lane.LandedSHA)
	case t.Card.Status == board.StatusCancelled:
		words = "cancelled"
	case t.Card.Status == board.StatusDone:
	case !t.Confirmed():
		words = "proposed"
	case t.Pending == board.RequestDone:
		words = "finished by " + t.HeldBy + ", not landed yet"
	case t.PendingRequests > 0:
		words = "has a request"
	case t.HeldBy != "":
		words = t.HeldBy
	case t.Parked != "":
		words, _, _ = strings.Cut("parked: "+t.Parked, "\n")
	case t.Paused == board.PausedSkipped:
		words = "skipped"
	case t.Paused != "":
		words = "paused"
	case t.Blocked:
		words = "blocked"
	case len(after) > 0:
		words = "after " + p.ids(after)
	case t.Run != nil:
		words = cmp.Or(t.Run.Plan, "approved")
	}
	if words == "" {
		return progress
	}
	return progress + p.faint.Render(line(words))
}

// Approval draws what approving an epic would run, with every command in full.
func (p *Printer) Approval(a runs.Approval) string {
	var commands [][2]string
	tree := p.outline(a.Tasks, func(t tasks.Task) string {
		commands = append(commands, [2]string{t.ID + " runs", t.Job.Command})
		if t.AcceptCmd != nil {
			commands = append(commands, [2]string{t.ID + " must pass", *t.AcceptCmd})
		}
		var about []string
		for _, fact := range [][2]string{{"after ", p.ids(t.BlockedBy)}, {"", strings.Join(t.Paths, ", ")}, {"by a ", t.Job.Role}} {
			if fact[1] != "" {
				about = append(about, fact[0]+fact[1])
			}
		}
		if t.Job.ChangesTests {
			about = append(about, "may change tests")
		}
		if !t.Confirmed() {
			about = append(about, "proposed by "+strings.TrimPrefix(t.CreatedBy, board.AgentAuthor("")))
		} else if t.Paused == board.PausedOwner && t.Run == nil {
			about = append(about, "stays paused until: overstory task resume "+t.ID)
		}
		return p.faint.Render(line(strings.Join(about, "; ")))
	})
	budget := ""
	if a.BudgetUSD > 0 {
		budget = fmt.Sprintf("$%.2f", a.BudgetUSD)
	}
	context := ""
	if a.ContextSize > 0 {
		context = Count(a.ContextSize, "token")
	}
	review := map[bool]string{true: "each landing waits for you"}[a.Review]
	if a.AgentReview {
		review = strings.TrimPrefix(review+"; a reviewer reads each task", "; ")
	}
	return sections(tree, p.fields(commands), p.fields([][2]string{
		{"Lands on", destination(a.RunSettings)}, {"Gate", strings.Join(a.Gate, " && ")}, {"Accept", a.Accept}, {"At once", fmt.Sprint(a.Parallel)},
		{"Runtime", a.Runtime}, {"Model", a.Model}, {"Reasoning", a.Reasoning}, {"Context", context}, {"Mode", a.Mode}, {"Budget", budget}, {"Review", review},
	}))
}

// Inbox draws what waits for the owner, each with the commands that decide it.
func (p *Printer) Inbox(in review.Inbox) string {
	var parts []string
	for _, r := range in.Requests {
		head := fmt.Sprintf("%s %s %s", p.warn.Render(r.ID), line(r.Task.ID), p.strong.Render(line(r.Task.Name())))
		commands := fmt.Sprintf("overstory board accept %[1]s\noverstory board reject %[1]s --reason TEXT", r.ID)
		if r.Work.Head != "" && r.Task.Lane != nil {
			commands = "overstory diff " + r.Agent + "\n" + commands
		}
		parts = append(parts, head+"\n"+indent("    ", p.asked(r))+indent("    $ ", commands))
	}
	for _, proposal := range in.Proposals {
		t, yes := proposal.Task, "overstory board accept "+proposal.Task.ID
		if t.Kind == board.KindEpic || proposal.Run != "" {
			yes = "overstory board approve " + cmp.Or(proposal.Run, t.ID)
		}
		about := fmt.Sprintf("%s proposes this %s.\n%s", strings.TrimPrefix(t.CreatedBy, board.AgentAuthor("")), t.Kind, t.Desc)
		parts = append(parts, fmt.Sprintf("%s %s\n", p.warn.Render(line(t.ID)), p.strong.Render(line(t.Title)))+
			indent("    ", Plain(about))+indent("    $ ", yes+"\noverstory board reject "+t.ID))
	}
	if len(parts) == 0 {
		return "Nothing waits for you."
	}
	return sections(parts...)
}

// asked says what a request is for, and what speaks for and against it.
func (p *Printer) asked(r review.Request) string {
	lines := []string{Plain(r.Says())}
	if n := len(r.Returns); n > 0 {
		lines = append(lines, p.warn.Render("It has gone back "+Count(n, "time")+" before, last for: "+line(text.Summary(r.Returns[n-1].Reason))))
	}
	if r.Work.Stat != "" {
		lines = append(lines, Plain(" "+strings.TrimSpace(r.Work.Stat)))
	}
	switch gate := r.Gate; {
	case gate == nil:
	case gate.Passed:
		lines = append(lines, p.good.Render("The gate passes."))
	default:
		lines = append(lines, p.bad.Render("The gate does not pass.")+" "+line(gate.Command), indent("│ ", Plain(failure.Shorten(gate.Output, 12))))
	}
	if q := r.Question; q != nil {
		lines = append(lines, p.warn.Render("It waits for you because "+line(q.Reason)+".")+strings.TrimSuffix("\n"+indent("│ ", Plain(failure.Shorten(q.Output, 12))), "\n"))
	}
	for _, caution := range r.Cautions() {
		lines = append(lines, p.warn.Render(line(caution)))
	}
	return strings.Join(lines, "\n")
}

// Reversal draws the tasks that a revert takes back.
func (p *Printer) Reversal(r revert.Reversal) string {
	var rows [][]string
	for _, t := range r.Tasks {
		var commits []string
		for _, sha := range r.CommitsOf(t.ID) {
			commits = append(commits, fmt.Sprintf("%.7s", sha))
		}
		rows = append(rows, []string{"  " + line(t.ID), p.faint.Render(strings.Join(commits, " ")), line(t.Name())})
	}
	return p.table(rows)
}
