package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// todo is what a task of oh-my-openagent says of its place in the order.
type todo struct {
	wave            int  // from 1, or 0
	alone, together bool // it says that it cannot, or can, run beside others
	needs, blocks   []line
}

// readOpenAgent reads a plan of oh-my-openagent. Its waves run in order, and in
// a wave a task waits for what blocks it. The "Files:" of a commit note says
// what to stage, and is no scope.
func (p *parser) readOpenAgent(source string) {
	o := outlineOf(source)
	var notes []todo
	current, wave := outside, ""
	for i := range o.entries {
		e := &o.entries[i]
		if e.level > 0 && !e.taken {
			current, wave = agentSection(*e, current), e.heading
		}
		if current == todos && headingLabel(*e) != "" && !e.taken && !slices.ContainsFunc(o.until(i, isHeading), isAgentRow) {
			p.refuse(e.number, fault.New(fault.Invalid, "this task is a heading, where a row is expected").
				Hint(`write it as "- [ ] %s. Title", or pass --format %s if all tasks are headings`, headingLabel(*e), Ralphex))
		}
		label, title := e.labelled(markup().agentRow)
		if label == "" || current == outside || e.taken {
			continue
		}
		body := o.until(i, func(next entry) bool {
			return next.level > 0 && next.level <= 3 || indent(next.text) <= indent(e.text) && next.box != nil
		})
		task := p.rowTask(e, label, title)
		task.Final = current == finalWave
		p.describe(&task, withCommitFilesHidden(body))
		notes = append(notes, readTodo(body, wave))
		p.add(task, e.box.cell)
	}
	p.finish(o, agentLabel)
	p.checkRowsOutside(o)
	p.awaitEarlyTasks()
	p.readDependencyMatrix(o, notes)
	p.orderTodos(notes)
	p.settleOrder()
}

// checkRowsOutside refuses an open row that goes on with the numbering of the tasks
// under another heading. The plan's lists of criteria have no such labels.
func (p *parser) checkRowsOutside(o outline) {
	next := map[string]bool{"f1": true}
	for _, task := range p.Tasks {
		next[successor(task.Key)] = true
	}
	known := p.labels()
	for _, e := range o.entries {
		label := strings.ToLower(agentLabel(e))
		if !e.taken && label != "" && e.box.mark == "" && next[label] && !known.has(label) && strings.Contains(strings.ToLower(e.box.text), label+".") {
			p.refuse(e.number, fault.New(fault.Invalid, "this row is labelled like a task, but stands under another heading").
				Hint(`move it under "## %s" or "## %s", or take its label away`, todosHeading, finalHeading))
		}
	}
}

func agentLabel(e entry) string {
	label, _ := e.labelled(markup().agentRow)
	return label
}

func isAgentRow(e entry) bool { return indent(e.text) == 0 && agentLabel(e) != "" }
func isHeading(e entry) bool  { return e.level > 0 }

// withCommitFilesHidden keeps the "files:" of a commit note from being read as ours.
func withCommitFilesHidden(body []entry) []entry {
	inNote := false
	for i, e := range body {
		_, starts := agentFields(e)["commit"]
		inNote = starts || inNote && !isBlank(e.text)
		if name, _ := cutSetting(e.text); inNote && name == "files" {
			body[i].fenced = true
		}
	}
	return body
}

// agentSection returns the section that a heading starts or stays in.
func agentSection(e entry, current section) section {
	part := markup().agentPart.FindStringSubmatch(e.heading)
	switch {
	case part != nil && part[2] != "" && (e.level <= 2 || current != outside):
		return finalWave
	case part != nil && part[1] != "":
		return todos
	case e.level <= 2 && part == nil:
		return outside
	}
	return current
}

// agentFields returns the fields of a line, which may hold several between bars,
// by their names in lower case.
func agentFields(e entry) map[string]string {
	fields := map[string]string{}
	for part := range strings.SplitSeq(e.text, "|") {
		if match := markup().agentField.FindStringSubmatch(part); match != nil && !e.fenced {
			fields[strings.ToLower(match[1])] = strings.TrimSpace(match[2] + match[3])
		}
	}
	return fields
}

func meansNeeds(field string) bool { return meantSetting(strings.ToLower(field)) == "after" }

func readTodo(body []entry, heading string) todo {
	t := todo{wave: waveIn(heading), together: strings.Contains(strings.ToLower(heading), "parallel")}
	for at, e := range body {
		for name, value := range agentFields(e) {
			if value == "" {
				value = listUnder(e, body[at+1:])
			}
			said := line{number: e.number, text: withoutAsides(value)}
			switch {
			case meansNeeds(name):
				t.needs = append(t.needs, said)
			case name == "blocks":
				t.blocks = append(t.blocks, said)
			case name == "wave":
				t.wave, t.together = cmp.Or(waveIn("wave "+value), t.wave), true
			case name == "parallel group" && strings.HasPrefix(said.text, "wave"):
				t.wave, t.together = cmp.Or(waveIn(value), t.wave), true
			case name != "commit" && name != "parallel group":
				t.alone, t.together = strings.HasPrefix(said.text, "n"), strings.HasPrefix(said.text, "y")
			}
		}
	}
	return t
}

// listUnder returns the items of the list that stands in place of a field's value.
func listUnder(field entry, below []entry) string {
	isItem := func(e entry) bool { return withoutBullet(e.text) != strings.TrimSpace(e.text) }
	var items []string
	for _, e := range below {
		if isBlank(e.text) {
			continue
		}
		if deeper := indent(e.text) - indent(field.text); deeper < 0 || deeper == 0 && (isItem(field) || !isItem(e)) {
			break
		}
		items = append(items, withoutAsides(withoutBullet(e.text)))
	}
	return strings.Join(items, ", ")
}

func waveIn(text string) int {
	if match := markup().wave.FindStringSubmatch(text); match != nil {
		n, _ := strconv.Atoi(match[1])
		return n + 1 // some start at wave 0
	}
	return 0
}

// withoutAsides returns a field's value in lower case, less the remarks in
// brackets and after a dash.
func withoutAsides(value string) string {
	for range 2 { // they may be nested
		value = markup().aside.ReplaceAllString(value, "")
	}
	value, _, _ = strings.Cut(value, " — ")
	return strings.ToLower(strings.Trim(value, "*`[]. \t"))
}

// readDependencyMatrix gives the tasks that do not say what blocks them their
// row of a table with a "Depends On" column.
func (p *parser) readDependencyMatrix(o outline, notes []todo) {
	index, column := p.labels(), -1
	for _, e := range o.entries {
		cells := strings.Split(strings.Trim(e.text, "| \t"), "|")
		header := slices.IndexFunc(cells, func(name string) bool { return meansNeeds(strings.Trim(name, "* ")) })
		switch {
		case e.taken || e.fenced || len(cells) < 2:
			column = -1
		case header > 0:
			column = header
		case column > 0 && column < len(cells):
			label, _, _ := strings.Cut(strings.TrimPrefix(withoutAsides(cells[0]), "task "), " ")
			tasks, _ := index.named(label, "")
			for _, i := range tasks {
				if len(notes[i].needs) == 0 {
					notes[i].needs = []line{{number: e.number, text: withoutAsides(cells[column])}}
				}
			}
		}
	}
}

func (p *parser) orderTodos(notes []todo) {
	index := p.labels()
	early := slices.DeleteFunc(p.indices(), func(i int) bool { return p.Tasks[i].Final })
	for at, i := range early {
		if at > 0 {
			notes[i].wave = cmp.Or(notes[i].wave, notes[early[at-1]].wave)
		}
	}
	slices.SortStableFunc(early, func(a, b int) int { return notes[a].wave - notes[b].wave })
	p.inStages(stagesOf(early, func(a, b int) bool { return notes[a].wave == notes[b].wave && !notes[a].alone && !notes[b].alone }))

	someSay := slices.ContainsFunc(notes, func(t todo) bool { return len(t.needs) > 0 || t.together })
	var before []int // what a task waits for if it says nothing
	for at, i := range early {
		if t := notes[i]; len(t.needs) == 0 && !t.together && !p.ownOrder[i] {
			p.await(i, before...)
			if p.Tasks[i].Mark == Open {
				before = nil
			}
			if p.Tasks[i].Mark == Open && at > 0 && someSay && !t.alone {
				p.warn(p.Tasks[i].Line, `this task has no "Blocked By:", so it waits for all above it`)
			}
		}
		if p.Tasks[i].Mark == Open {
			before = append(before, i)
		}
	}
	for i, t := range notes {
		for _, said := range t.needs {
			p.awaitBlockers(index, notes, i, said)
		}
		for _, said := range t.blocks {
			blocked, _ := index.named(markup().wave.ReplaceAllString(said.text, ""), "")
			if strings.HasPrefix(said.text, "all") && len(blocked) == 0 {
				blocked = p.indices()[i:]
			}
			for _, other := range blocked {
				p.await(other, i)
			}
		}
	}
}

// awaitBlockers reads a "Blocked By:" of a task.
func (p *parser) awaitBlockers(index labels, notes []todo, task int, said line) {
	first, _, _ := strings.Cut(said.text, " ")
	if slices.Contains([]string{"", "none", "nothing", "n/a", "no", "-", "–", "—", "无", "なし", "없음"}, strings.TrimRight(first, ",;.")) {
		return
	}
	wave := waveIn(said.text)
	all := first == "all" || first == "everything"
	for other, t := range notes[:task] {
		if all && !p.Tasks[other].Final && p.Tasks[other].Mark != Blocked || wave > 0 && t.wave <= wave {
			p.await(task, other)
		}
	}
	named := p.awaitNamed(index, task, said.number, markup().wave.ReplaceAllString(said.text, ""), "")
	if !named && !all && wave == 0 && p.Tasks[task].Mark == Open {
		p.refuse(said.number, fault.New(fault.Invalid, "this task is blocked by %.60q, which is no task", said.text).
			Hint(`name tasks, as in "Blocked By: 1, 2", or write "None", or mark the task [~] until it can start`))
	}
}
