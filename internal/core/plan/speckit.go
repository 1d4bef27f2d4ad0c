package plan

import (
	"path"
	"slices"
	"strings"
)

// readSpecKit reads spec-kit's tasks.md. Rows run in order, but neighbours under
// one heading that are marked [P] run side by side. The paths in a row say where
// its work starts, not where it ends, so they are no scope.
func (p *parser) readSpecKit(source string) {
	o := outlineOf(source)
	isTask := func(e entry) bool { return specKitLabel(e) != "" }
	for i := range o.entries {
		e := &o.entries[i]
		label, title := e.labelled(markup().specKitRow)
		if label == "" {
			continue
		}
		task, body := p.rowTask(e, label, title), o.under(i, isTask)
		task.Body = placeOf(*e)
		clearSteps(task, body)
		p.describe(&task, body)
		steps, count := p.steps(body)
		if task.Mark == Done && count[Open] > 0 {
			p.warn(e.number, "this task is ticked and so skipped, though a box under it is open")
		}
		p.add(task, append(steps, e.box.cell)...)
	}
	p.finish(o, specKitLabel)

	parallel := func(i int) bool { return markup().parallelTag.MatchString(p.Tasks[i].Title) }
	part := func(i int) int { return o.entries[p.Tasks[i].Line-1].part }
	stages := stagesOf(p.indices(), func(a, b int) bool { return parallel(a) && parallel(b) && part(a) == part(b) })
	p.inStages(stages)
	p.separateSameFiles(stages)
	index := p.labels()
	for i, task := range p.Tasks {
		for _, clause := range markup().needs.FindAllString(task.Title+"\n"+task.Body, -1) {
			clause, _, _ = strings.Cut(strings.ToLower(clause), "blocks")
			clause, _, _ = strings.Cut(clause, "\n")
			p.awaitNamed(index, i, task.Line, clause, "t")
		}
	}
	p.readDependencyNotes(o, index, stages)
	p.settleOrder()
}

func specKitLabel(e entry) string {
	label, _ := e.labelled(markup().specKitRow)
	return label
}

// separateSameFiles has the rows of a stage that name the same file run in
// order, as spec-kit does whatever their marks say.
func (p *parser) separateSameFiles(stages [][]int) {
	designs := []string{"spec.md", "plan.md", "tasks.md", "research.md", "data-model.md", "quickstart.md"}
	fullPath := map[string]string{} // a later row may give only the name of a file
	for _, stage := range stages {
		namedBy, held := map[string][]int{}, map[int]bool{}
		for _, i := range stage {
			for _, file := range markup().path.FindAllString(p.Tasks[i].Title, -1) {
				if strings.Contains(file, "/") {
					fullPath[path.Base(file)] = file
				} else {
					file = fullPath[file]
				}
				if file == "" || slices.Contains(designs, path.Base(file)) || strings.HasPrefix(file, "contracts/") || p.Tasks[i].Mark == Blocked {
					continue
				}
				if !held[i] && p.Tasks[i].Mark == Open && len(namedBy[file]) > 0 && namedBy[file][0] != i {
					held[i] = true
					p.warn(p.Tasks[i].Line, "this row is marked [P], but waits for a neighbour that names the same file")
				}
				p.await(i, namedBy[file]...)
				if p.Tasks[i].Mark == Open { // to wait for it is to wait for those before it
					namedBy[file] = []int{i}
				}
			}
		}
	}
}

// readDependencyNotes reads "T009 depends on T008" and "T008 blocks T009" in the
// text outside the rows. That only matters to rows that would run side by side.
func (p *parser) readDependencyNotes(o outline, index labels, stages [][]int) {
	stageOf := map[int]int{}
	for n, stage := range stages {
		for _, i := range stage {
			stageOf[i] = n
		}
	}
	order := func(first, then string) {
		earlier, _ := index.named(first, "t")
		later, _ := index.named(then, "t")
		for _, i := range later {
			p.await(i, slices.DeleteFunc(slices.Clone(earlier), func(j int) bool { return j > i || stageOf[j] != stageOf[i] })...)
		}
	}
	for _, e := range o.entries {
		if e.taken || e.fenced {
			continue
		}
		if at := markup().needs.FindStringIndex(e.text); at != nil {
			order(e.text[at[0]:at[1]], e.text[:at[0]])
		}
		for _, match := range markup().neededBy.FindAllStringSubmatch(e.text, -1) {
			order(match[1], match[2])
		}
	}
}
