package plan

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/jsonc"
)

// This file reads the plans that are JSON: Task Master's and ralph's.

// document is such a plan.
type document struct {
	jsonc.Node
	lineEnds []int
}

func documentOf(source string) (document, error) {
	doc, err := jsonc.Parse([]byte(source))
	if err != nil {
		return document{}, fault.New(fault.Invalid, "it is not valid JSON: %w", err)
	}
	d := document{Node: doc.Root()}
	lines, _ := scan(source)
	for _, l := range lines {
		d.lineEnds = append(d.lineEnds, l.offset+len(l.text))
	}
	return d, nil
}

func (d document) lineOf(n jsonc.Node) int {
	start, _ := n.Span()
	return 1 + sort.SearchInts(d.lineEnds, start)
}

func fieldCell(n jsonc.Node, done bool, on, off string) cell {
	start, end := n.Span()
	return cell{offset: start, size: end - start, done: done, on: on, off: off}
}

// objectTask starts a task from an object with an id and a title, and notes
// what it depends on.
func (p *parser) objectTask(d document, n jsonc.Node) Task {
	task := Task{Label: oneLine(n.Field("id").Text()), Title: oneLine(n.Field("title").Text()), Line: d.lineOf(n)}
	task.Text = task.Label + ". " + task.Title
	if task.Label == "" || task.Title == "" {
		p.refuse(task.Line, fault.New(fault.Invalid, `this task lacks an "id" or a "title"`).Hint("give it both"))
	}
	for _, name := range []string{"dependencies", "dependsOn", "depends_on", "blockedBy"} {
		field := n.Field(name)
		if !field.IsList() && field.Text() != "" {
			p.refuse(d.lineOf(field), fault.New(fault.Invalid, "%q is not a list", name).Hint("write the ids between [ and ]"))
		}
		for _, id := range field.Items() {
			p.references = append(p.references, reference{len(p.Tasks), strings.ToLower(oneLine(id.Text())), d.lineOf(id)})
		}
	}
	return task
}

// prose writes out the fields of an object for an agent, but for the named ones.
func prose(n jsonc.Node, except ...string) string {
	var paragraphs []string
	for name, value := range n.Members() {
		said := value.Text()
		if value.IsList() {
			said = ""
			for _, item := range value.Items() {
				said += "\n- " + item.Text()
			}
		}
		switch {
		case isBlank(said) || slices.ContainsFunc(except, func(other string) bool { return strings.EqualFold(name, other) }):
		case strings.EqualFold(name, "description"):
			paragraphs = append(paragraphs, said)
		case value.IsList():
			paragraphs = append(paragraphs, name+":"+said)
		default:
			paragraphs = append(paragraphs, name+": "+said)
		}
	}
	return text.Paragraphs(paragraphs...)
}

// readRalph reads ralph's prd.json. Its stories run one at a time, the lowest
// priority number first.
func (p *parser) readRalph(source string) {
	d, err := documentOf(source)
	if err != nil {
		p.unreadable = err
		return
	}
	p.Title, p.Branch, p.Context = d.Field("project").Text(), d.Field("branchName").Text(), prose(d.Node, "project", "branchName", "userStories")
	stories := d.Field("userStories").Items()
	priority := func(story jsonc.Node) (float64, error) { return strconv.ParseFloat(story.Field("priority").Text(), 64) }
	ranked := slices.ContainsFunc(stories, func(story jsonc.Node) bool { return story.Field("priority").Text() != "" })
	slices.SortStableFunc(stories, func(a, b jsonc.Node) int {
		first, _ := priority(a)
		second, _ := priority(b)
		return cmp.Compare(first, second)
	})
	for _, story := range stories {
		task, passes := p.objectTask(d, story), story.Field("passes")
		task.Body = prose(story, "id", "title", "priority", "passes")
		if passes.IsString() || passes.Text() != "true" && passes.Text() != "false" {
			p.refuse(task.Line, fault.New(fault.Invalid, "this story does not say whether it is done").Hint(`give it "passes": false, or true`))
			p.add(task)
			continue
		}
		if passes.Text() == "true" {
			task.Mark = Done
		}
		if _, err := priority(story); err != nil && ranked && task.Mark == Open {
			p.refuse(task.Line, fault.New(fault.Invalid, "the priority of this story is not a number, so its turn is unknown").Hint(`write "priority": 1 for the first to run`))
		}
		p.add(task, fieldCell(passes, task.Mark == Done, "true", "false"))
	}
	p.assignKeys()
	p.settleOrder()
}

// tags returns the names of the lists in a file of Task Master that have tasks.
func (d document) tags() (tags []string) {
	for name, list := range d.Members() {
		if len(list.Field("tasks").Items()) > 0 {
			tags = append(tags, name)
		}
	}
	return tags
}

// readTaskMaster reads one tag of Task Master's tasks.json. A task waits only for
// its dependencies, the more urgent go first, and subtasks are its steps.
func (p *parser) readTaskMaster(source string) {
	d, err := documentOf(source)
	if err != nil {
		p.unreadable = err
		return
	}
	_, tag, _ := strings.Cut(string(p.Form), ":")
	list := d.Field(cmp.Or(tag, "master"))
	if tag == "" && d.Field("tasks").IsList() { // from before it had tags
		list = d.Node
	}
	if !list.Field("tasks").IsList() && len(d.tags()) > 0 {
		p.refuse(1, fault.New(fault.Invalid, "it has no tag %q", cmp.Or(tag, "master")).Hint("%s", chooseTag(d)))
	}
	p.Context = list.Field("metadata").Field("description").Text()
	tasks := list.Field("tasks").Items()
	urgency := func(n jsonc.Node) int {
		return map[string]int{"critical": 2, "high": 1, "low": -1}[strings.ToLower(n.Field("priority").Text())]
	}
	slices.SortStableFunc(tasks, func(a, b jsonc.Node) int { return urgency(b) - urgency(a) })
	for _, n := range tasks {
		p.addMasterTask(d, n)
	}
	p.assignKeys()
	index := p.labels()
	for i, ref := range p.references {
		if parent, _, isSubtask := strings.Cut(ref.label, "."); isSubtask && !index.has(ref.label) {
			p.references[i].label = parent
		}
	}
	p.settleOrder()
}

func chooseTag(d document) string {
	return fmt.Sprintf("choose one with --format %s:TAG, of: %s", TaskMaster, strings.Join(d.tags(), ", "))
}

func (p *parser) addMasterTask(d document, n jsonc.Node) {
	bookkeeping := []string{"id", "title", "status", "previousStatus", "priority", "dependencies", "subtasks", "updatedAt", "parentId", "parentTaskId", "complexity", "recommendedSubtasks", "expansionPrompt"}
	task := p.objectTask(d, n)
	task.Body = prose(n, bookkeeping...)
	status := n.Field("status")
	state, known := masterState(status)
	if !known {
		p.refuse(task.Line, fault.New(fault.Invalid, "the status %.40q does not say whether this task is to be done", status.Text()).
			Hint("use pending, in-progress, done, review, deferred, blocked or cancelled"))
		p.add(task)
		return
	}
	task.Mark = state
	if state == Blocked {
		task.LeftOut = strings.ToLower(status.Text())
	}
	cells := []cell{fieldCell(status, state == Done, `"done"`, `"pending"`)}
	for _, subtask := range n.Field("subtasks").Items() {
		status := subtask.Field("status")
		state, known := masterState(status)
		heading := fmt.Sprintf("### Subtask %s: %s", subtask.Field("id").Text(), subtask.Field("title").Text())
		if state == Blocked {
			heading += " (" + status.Text() + ": leave it out)"
		} else if state == Done && task.Mark != Done { // to tick a task does not change its description
			heading += " (done already)"
		}
		task.Body = text.Paragraphs(task.Body, heading, prose(subtask, bookkeeping...))
		if known && state != Blocked {
			cells = append(cells, fieldCell(status, state == Done, `"done"`, `"pending"`))
		}
		if known && state == Open && task.Mark == Done {
			p.warn(d.lineOf(subtask), "this subtask is open, but its task is done and so skipped")
		}
		for _, id := range subtask.Field("dependencies").Items() {
			if state == Open && strings.Contains(id.Text(), ".") { // a bare id is that of a sibling
				p.references = append(p.references, reference{len(p.Tasks), strings.ToLower(id.Text()), d.lineOf(id)})
			}
		}
	}
	p.add(task, cells...)
}

func masterState(status jsonc.Node) (State, bool) {
	state, known := map[string]State{
		"pending": Open, "in-progress": Open, "done": Done, "completed": Done,
		"review": Blocked, "deferred": Blocked, "blocked": Blocked, "cancelled": Blocked,
	}[strings.ToLower(status.Text())]
	start, end := status.Span()
	return state, known && end-start == len(status.Text())+len(`""`) // so it is plain ASCII
}
