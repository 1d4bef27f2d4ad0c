package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/jsonc"
)

// This file reads the numbered rows of Kiro and OpenSpec. A row with rows under
// it, by their numbers or their indent, is a group, and those are the tasks.

// item is a row of such a plan.
type item struct {
	*entry
	label, title string
	body         []entry
	parent       *item
	children     []*item
}

// readOpenSpec reads OpenSpec's tasks.md, which runs from top to bottom.
func (p *parser) readOpenSpec(source string) {
	p.readNumbered(outlineOf(source))
	p.settleOrder()
}

// readKiro reads Kiro's tasks.md. It runs in the waves of its dependency graph
// or, without one, in order, but for neighbours that are marked (P).
func (p *parser) readKiro(source string) {
	o := outlineOf(source)
	items := p.readNumbered(o)
	stages := p.kiroWaves(o)
	if stages == nil {
		parallel := func(i int) bool { return markup().kiroParallel.MatchString(items[i].title) }
		stages = stagesOf(p.indices(), func(a, b int) bool { return parallel(a) && parallel(b) && items[a].parent == items[b].parent })
	}
	p.inStages(stages)
	p.settleOrder()
}

// readNumbered adds the tasks, and returns the row of each.
func (p *parser) readNumbered(o outline) (items []*item) {
	var visit func(it *item) []int
	visit = func(it *item) (tasks []int) {
		isGroup := slices.ContainsFunc(it.children, func(child *item) bool { return !child.box.optional })
		if !isGroup { // the work is its own, if all under it is optional
			tasks, items = []int{len(p.Tasks)}, append(items, it)
			p.addItem(it)
		}
		for _, child := range it.children {
			tasks = append(tasks, visit(child)...)
		}
		if isGroup {
			p.addGroup(it, tasks)
		}
		return tasks
	}
	for _, root := range numberedTree(o) {
		visit(root)
	}
	p.finish(o, numberedLabel)
	index := p.labels()
	for i, it := range items {
		for _, e := range it.body {
			if field := markup().agentField.FindStringSubmatch(strings.ReplaceAll(e.text, "_", "")); field != nil && !e.fenced && meansNeeds(field[1]) {
				others, _ := index.named(field[3], "") // it may name libraries too
				p.await(i, others...)
			}
		}
	}
	return items
}

func numberedLabel(e entry) string {
	label, _ := e.labelled(markup().numberedRow)
	return label
}

// numberedTree returns the rows that are under no other. A box without a number
// is a step of the row that it is indented under, or else a row like any other.
func numberedTree(o outline) (roots []*item) {
	var last *item
	for i := 0; i < len(o.entries); i++ {
		e := &o.entries[i]
		if e.box == nil {
			continue
		}
		it := &item{entry: e, body: o.under(i, func(e entry) bool { return numberedLabel(e) != "" })}
		it.label, it.title = e.labelled(markup().numberedRow)
		i += len(it.body)
		for it.parent = last; it.parent != nil && !it.parent.holds(it); {
			it.parent = it.parent.parent
		}
		if it.parent == nil {
			roots = append(roots, it)
		} else {
			it.parent.children = append(it.parent.children, it)
		}
		last = it
	}
	return roots
}

func (it *item) holds(other *item) bool {
	if it.label != "" && strings.HasPrefix(other.label, it.label+".") {
		return true
	}
	siblings := it.label != "" && other.label != "" && strings.Count(it.label, ".") >= strings.Count(other.label, ".")
	return !siblings && it.part == other.part && indent(other.text) > indent(it.text)
}

func (p *parser) addItem(it *item) {
	task := p.rowTask(it.entry, it.label, it.title)
	steps, count := p.steps(it.body)
	if task.Mark == Done && count[Open] > 0 {
		task.Mark = Open
	}
	clearSteps(task, it.body)
	p.describe(&task, it.body)
	for row := it; row != nil; row = row.parent {
		switch {
		case task.Mark != Open:
		case row.box.optional:
			task.Mark, task.LeftOut = Blocked, "optional"
			p.warn(row.number, "an optional task is left out: take away its * to run it")
		case row.box.mark == "~":
			task.Mark = Blocked
		}
		if row.parent != nil {
			task.Body = text.Paragraphs(task.Body, row.parent.introduce(row))
		}
	}
	if it.parent == nil && it.label != "" && strings.Contains(it.label, ".") {
		task.Body = text.Paragraphs(placeOf(*it.entry), task.Body)
	}
	p.add(task, append(steps, it.box.cell)...)
}

// introduce tells the agent of a row what the row's group is for. No agent works
// on the group itself, so its last row takes on what it asks beyond its rows.
func (it *item) introduce(child *item) string {
	var lines []line
	for _, e := range it.body {
		if e.box != nil { // its state is the group's, and must not change the task
			e.text = e.text[:e.box.cell.offset-e.offset-1] + e.box.text
		}
		lines = append(lines, e.line)
	}
	about := text.Paragraphs("It is part of: "+it.box.text, dedent(lines))
	later := it.children[slices.Index(it.children, child)+1:]
	if child.box.optional || slices.ContainsFunc(later, func(c *item) bool { return !c.box.optional }) {
		return about
	}
	return text.Paragraphs(about, "Yours is the last task of that group, so also do what the group asks for and none of its other tasks covers.")
}

func (p *parser) addGroup(it *item, tasks []int) {
	it.taken = true
	for i, e := range it.body {
		it.body[i].taken = true
		if name := ownSetting(e.line); !e.fenced && slices.Contains(settingNames(), name) {
			p.warn(e.number, "%q is not read as a setting: this row is a group, so put it under one of its tasks", name+":")
		}
	}
	remains := slices.ContainsFunc(tasks, func(i int) bool { return p.Tasks[i].Mark != Done && p.Tasks[i].LeftOut == "" })
	if p.stateOf(*it.entry) == Open && !remains && slices.ContainsFunc(tasks, func(i int) bool { return p.Tasks[i].Mark == Done }) {
		p.warn(it.number, "this row is open, but it is only a group, and all of its tasks are done")
	}
	steps, _ := p.steps(it.body)
	for _, c := range append(steps, it.box.cell) {
		p.groups = append(p.groups, group{label: it.label, cell: c, tasks: tasks})
	}
}

// kiroWaves returns the stages of the plan's dependency graph, or nil. A task that
// is not in it, such as a checkpoint, runs alone once all above it have landed.
func (p *parser) kiroWaves(o outline) [][]int {
	var graph []line
	for _, e := range o.entries {
		if !e.taken && strings.Contains(strings.ToLower(e.heading), "dependency graph") && e.fenced {
			graph = append(graph, e.line)
		}
	}
	if len(graph) == 0 {
		return nil
	}
	var waves []jsonc.Node
	if doc, err := jsonc.Parse([]byte(strings.Trim(dedent(graph[1:]), "`~ \t"))); err == nil {
		waves = doc.Root().Field("waves").Items()
	}
	index, waveOf := p.labels(), map[int]int{}
	for n, wave := range waves {
		for _, label := range wave.Field("tasks").Items() {
			if tasks := index.find(strings.ToLower(label.Text())); len(tasks) == 1 {
				waveOf[tasks[0]] = n + 1
			}
		}
	}
	if len(waveOf) == 0 {
		p.warn(graph[0].number, `this graph is not JSON with "waves" of this plan's tasks, so they run from top to bottom`)
		return nil
	}
	rank, latest := make([]int, len(p.Tasks)), 0 // even for a wave, odd for what comes between two
	for i := range rank {
		latest = max(latest, waveOf[i])
		rank[i] = cmp.Or(2*waveOf[i], 2*latest+1)
	}
	tasks := p.indices()
	slices.SortStableFunc(tasks, func(a, b int) int { return rank[a] - rank[b] })
	return stagesOf(tasks, func(a, b int) bool { return rank[a] == rank[b] && rank[a]%2 == 0 })
}
