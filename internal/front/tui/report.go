package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/recap"
	"github.com/overstory-go/overstory/internal/service/status"
)

// Report draws a run's report, with what needs a decision first. root is the project's.
func (p *Printer) Report(r status.Report, root string) string {
	return p.chapters(reportOf(r, root).whole(ago(r.At, r.EndedAt))...)
}

// Markdown is Report in markdown, which is read later and so tells the time by the clock.
func Markdown(r status.Report, root string) string {
	return markdownOf(reportOf(r, root).whole("on " + r.EndedAt.Local().Format("2 Jan 2006 at 15:04 MST"))...)
}

// Summary is the report as a run ends with it. A task that has landed gets one line, and
// what to do comes last, where the eye is. again is the command that was typed.
func (p *Printer) Summary(r status.Report, root, again string) string {
	d := report{r, root, again}
	var list chapter
	for _, task := range r.Tasks {
		switch {
		case task.Stage == progress.Landed && task.Agent != "" && !task.Card.Ticked():
			list.entries = append(list.entries, entry{
				mark: markGood, title: fmt.Sprintf("%.7s %s", cmp.Or(task.Commit, "no diff"), task.Name()),
				aside: strings.Join(append([]string{idOf(task)}, task.Facts()...), ", "),
			})
		case task.Stage != progress.Landed && task.Stage != progress.Parked:
			e := d.entryOf(task)
			e.passages = d.whereabouts(task)
			list.entries = append(list.entries, e)
		}
	}
	head, totals := chapter{heading: d.landed(), closing: []passage{say(d.pullRequest())}}, d.totals()
	totals.closing = append(totals.closing, step("Read what each agent did", status.CommandLine("report", cmp.Or(r.Plan, r.ID))))
	return p.chapters(head, list, d.worthALook(), d.savedWork(), d.suggestions(), d.needs(), totals, chapter{closing: d.nextSteps()})
}

// report writes the chapters of a run's report.
type report struct {
	status.Report
	root  string
	again string // the command that goes on with the run
}

func reportOf(r status.Report, root string) report {
	return report{r, root, status.ResumeCommand(r.Report)}
}

// whole returns every chapter. ended says when the run did.
func (r report) whole(ended string) []chapter {
	if r.EndedAt.IsZero() {
		ended = ""
	}
	state := map[progress.RunState]string{progress.RunRunning: "is running", progress.RunPaused: "was paused"}[r.State]
	head := chapter{
		heading: strings.TrimSpace(cmp.Or(r.Plan, r.Title)+" "+cmp.Or(state, string(r.State))+" "+ended) + ": " + r.landed(),
		closing: []passage{say(r.pullRequest())},
	}
	needs := r.needs()
	if r.State == progress.RunRunning {
		head.closing = append(head.closing, say("It is "+r.Doing+"."))
	} else {
		needs.closing = r.nextSteps()
	}
	if needs.empty() {
		head.closing = append(head.closing, say("Nothing in this run needs you."))
	}
	if r.OtherNeeds > 0 {
		head.closing = append(head.closing, step("Outside it, "+needYou(r.OtherNeeds), status.CommandLine("status")))
	}
	return []chapter{head, needs, r.worthALook(), r.tasks(), r.savedWork(), r.suggestions(), r.totals()}
}

func (r report) landed() string {
	return fmt.Sprintf("%d of %s landed on %s.", r.Count(progress.Landed), Count(r.Total(), "task"), r.Target)
}

func (r report) pullRequest() string {
	if r.Pull == nil {
		return ""
	}
	return "Pull request " + line(r.Pull.String())
}

// needs lists the parked tasks, and the run's other needs but those that nextSteps has.
func (r report) needs() chapter {
	c := chapter{heading: "Needs you"}
	for _, task := range r.Tasks {
		if task.Stage == progress.Parked {
			c.entries = append(c.entries, r.parked(task))
		}
	}
	for _, n := range r.Needs {
		inNextSteps := r.State != progress.RunRunning && (n.Kind == status.NeedBudget || n.Subject == cmp.Or(r.Plan, r.ID) && n.Kind != status.NeedPull)
		if n.Kind == status.NeedParked || inNextSteps {
			continue
		}
		e := entry{mark: markAsks, title: n.Subject, aside: string(n.Kind), passages: []passage{say(line(n.Text))}}
		if n.TaskName != "" {
			e.title, e.aside = n.TaskName, n.Subject+", "+e.aside
		}
		if !strings.Contains(n.Text, line(n.Detail)) {
			e.passages = append(e.passages, passage{kind: quoted, text: n.Detail})
		}
		e.passages = append(e.passages, choicesOn(n)...)
		c.entries = append(c.entries, e)
	}
	return c
}

// choicesOn returns what can be done about a need.
func choicesOn(n status.Need) (choices []passage) {
	switch {
	case n.Message != "":
		return []passage{step("Answer with", n.Command)}
	case n.Request == "":
		return []passage{step("See to it with", n.Command)}
	case n.Agent != "":
		choices = []passage{step("See its work with", status.CommandLine("diff", n.Agent))}
	}
	return append(choices, step("Accept it", n.Command), step("Or turn it down", status.CommandLine("board", "reject", n.Request, "--reason", "TEXT")))
}

func (r report) parked(task progress.TaskReport) entry {
	e, failure := r.entryOf(task), cmp.Or(task.Failure, new(recap.FailureOf(task.Detail)))
	e.passages = []passage{say(failure.Why), {kind: output, text: failure.Output}}
	if failure.Log != "" {
		e.passages = append(e.passages, say("The gate's whole log is "+failure.Log))
	}
	if words := cmp.Or(task.LastWords, task.Summary); words != "" {
		e.passages = append(e.passages, say("The last words of "+task.Agent+":"), passage{kind: quoted, text: words})
	}
	if behind := r.heldBehind(task); behind != "" {
		e.passages = append(e.passages, say("It holds back "+behind+"."))
	}
	e.passages = slices.Concat(e.passages, r.whereabouts(task), stepsOf(status.RetryOrSkip(task.Card)))
	return e
}

// heldBehind names some of the tasks that a task holds back, or is "".
func (r report) heldBehind(task progress.TaskReport) string {
	var names []string
	for _, other := range r.Tasks {
		if other.Stage == progress.Held && other.Detail == "behind "+task.ID {
			names = append(names, other.Name())
		}
	}
	return line(text.SomeOf(names, 3))
}

func stepsOf(steps []recap.Step) (passages []passage) {
	for _, s := range steps {
		passages = append(passages, step(s.Text, s.Command))
	}
	return passages
}

// entryOf names a task, and says where it stands.
func (r report) entryOf(task progress.TaskReport) entry {
	mark, stage := markNone, string(task.Stage)
	switch task.Stage {
	case progress.Landed:
		mark = markGood
		if task.Commit != "" {
			stage = fmt.Sprintf("landed as %.7s", task.Commit)
		} else if stage = "done, with nothing to land"; task.Card.Ticked() {
			stage = "ticked in the plan"
		}
	case progress.Parked:
		mark = markBad
	case progress.Stopped:
		mark = markStopped
	case progress.Working, progress.Landing:
		mark = markActive
	case progress.Review:
		mark, stage = markAsks, "in review"
	case progress.Held:
		stage += " " + task.Detail
		if i := slices.IndexFunc(r.Tasks, func(t progress.TaskReport) bool { return task.Detail == "behind "+t.ID }); i >= 0 && r.Tasks[i].Label != "" {
			stage = "held behind task " + r.Tasks[i].Label
		}
	case progress.Waiting, progress.Ready:
		stage = "not started"
	}
	return entry{mark: mark, title: task.Name(), aside: idOf(task) + ", " + stage}
}

// idOf returns a task's id, with its position in the plan if its name shows no label.
func idOf(task progress.TaskReport) string {
	if position := task.Card.LabelOrPosition(); position != task.Label {
		return "task " + position + ", " + task.ID
	}
	return task.ID
}

// whereabouts says where work is that has not landed.
func (r report) whereabouts(task progress.TaskReport) []passage {
	if task.Worktree == "" || task.Stage == progress.Landed {
		return nil
	}
	return []passage{
		say(fmt.Sprintf("Its work is in %s, %s.", r.short(task.Worktree), line(cmp.Or(task.OffBranch, "on the branch "+task.Branch)))),
		step("See it with", status.CommandLine("diff", task.Agent)),
	}
}

// short returns a path from the project's root, if it is under that.
func (r report) short(path string) string {
	if inside, _ := filepath.Rel(r.root, path); filepath.IsLocal(inside) {
		return inside
	}
	return path
}

// worthALook tells of a flake once, although every task of its batch has met it.
func (r report) worthALook() chapter {
	c, flakes := chapter{heading: "Worth a look"}, map[string]bool{}
	for _, task := range r.Tasks {
		e := r.entryOf(task)
		for _, note := range task.Notes {
			if !flakes[note.Text] {
				e.passages = append(append(e.passages, say(line(note.Text))), stepsOf(note.Steps)...)
			}
			flakes[note.Text] = note.Kind == recap.Flake
		}
		if e.mark = markLook; len(e.passages) > 0 {
			c.entries = append(c.entries, e)
		}
	}
	return c
}

func (r report) tasks() chapter {
	c := chapter{heading: "Tasks"}
	for _, task := range r.Tasks {
		e := r.entryOf(task)
		e.passages = []passage{{kind: minor, text: strings.Join(task.Facts(), " · ")}}
		if task.Pull != nil {
			e.passages = append(e.passages, say("Pull request "+line(task.Pull.String())))
		} else if task.PullURL != "" {
			e.passages = append(e.passages, say("Pull request "+line(task.PullURL)))
		}
		if task.Stage != progress.Parked { // which is told of above
			e.passages = append(e.passages, passage{kind: quoted, text: task.Summary})
		}
		if task.Stage == progress.Stopped || task.Stage == progress.Skipped {
			e.passages = append(e.passages, r.whereabouts(task)...)
		}
		c.entries = append(c.entries, e)
	}
	return c
}

// savedWork lists what tasks left that did not land, and the refs that hold it.
func (r report) savedWork() chapter {
	c := chapter{heading: "This was left in worktrees and did not land. It is saved:"}
	for _, task := range r.Tasks {
		for _, work := range task.Saved {
			held := work.Files
			for _, commit := range work.Commits {
				held = append(held, fmt.Sprintf("commit %.7s (%s)", commit.SHA, commit.Subject))
			}
			c.entries = append(c.entries, entry{mark: markLook, title: task.Name() + ": " + work.Ref, passages: []passage{say(text.Summary(strings.Join(held, ", ")))}})
		}
	}
	return c
}

func (r report) suggestions() chapter {
	if len(r.Suggested) == 0 {
		return chapter{}
	}
	c := chapter{heading: "Its agents suggest more work, which was not started:", closing: []passage{step("Read it with", status.CommandLine("task", "show", "ID"))}}
	for _, task := range r.Suggested {
		c.entries = append(c.entries, entry{mark: markNone, title: task.Title, aside: task.ID})
	}
	return c
}

// totals says where the time and the money went.
func (r report) totals() (c chapter) {
	if r.Time != nil {
		c.closing = append(c.closing, say("Time: "+r.Time.String()+"."))
	}
	c.closing = append(c.closing, say(spent(r.Report.Report)))
	return c
}

// nextSteps says why a run that has more to do is not running, and how it goes on.
func (r report) nextSteps() []passage {
	steps := planTrouble(r.Report.Report, r.again)
	switch {
	case r.Elsewhere:
		return append(steps, step("The run goes on under the command that began it. Follow it again with", r.again))
	case r.Reason != "":
		return append(steps, say("The run was paused because "+r.Reason), step("When that is fixed, go on with", r.again))
	case len(r.OverBudget) > 0:
		return append(steps, overBudget(r.Report.Report, r.again)...)
	case r.Paused:
		return append(steps, step("The run was stopped, and all work is kept. Go on with", r.again))
	case !r.Idle(): // a task was retried while the run was wound up
		return append(steps, step("The run goes on in the background. Follow it again with", r.again))
	case len(r.Edits.Pending) > 0:
		return append(steps, step("Run the plan as it is now with", r.again))
	case r.Complete():
		return steps
	case r.Plan == "":
		return append(steps, step("See what holds the rest back with", status.CommandLine("board", r.ID)), step("Then go on with", r.again))
	case r.Count(progress.Parked, progress.Stopped) > 0:
		return append(steps, step("After a change to the plan or the code, try all that is left again with", r.again))
	}
	for _, task := range r.Tasks {
		switch {
		case task.Stage == progress.Cancelled:
			steps = append(steps, step(line(task.Card.Tag())+" is cancelled. Take its row out of the plan, or bring it back with",
				status.CommandLine("task", "restore", task.ID, "--reason", "TEXT")))
		case task.Stage != progress.Skipped || r.heldBehind(task) == "":
		case task.Card.Blocked:
			steps = append(steps, say(line(task.Card.Tag())+" is marked as blocked in the plan, and holds back "+r.heldBehind(task)+"."))
		default:
			steps = append(steps, step(line(task.Card.Tag())+" is skipped, and holds back "+r.heldBehind(task)+". Bring it back with", status.CommandLine("retry", task.ID)))
		}
	}
	return append(steps, step("After a change to the plan, go on with", r.again))
}

// ago says how long before now something was.
func ago(now, then time.Time) string {
	if now.Sub(then) < time.Second {
		return "just now"
	}
	return Age(now.Sub(then)) + " ago"
}
