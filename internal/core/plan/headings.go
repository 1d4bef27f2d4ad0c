package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
)

// readHeadings reads the plans of superpowers and ralphex, in which a heading is
// a task and the boxes under it are its steps. Each task builds on those before
// it, whatever its files, so they run in order.
func (p *parser) readHeadings(source string) {
	o := outlineOf(source)
	for i := range o.entries {
		e := &o.entries[i]
		label, title := taskHeading(*e)
		if label == "" {
			continue
		}
		body := o.until(i, func(next entry) bool {
			return next.level > 0 && (next.level < e.level || next.level <= 2 || headingLabel(next) != "")
		})
		steps, count := p.steps(body)
		if end := i + 1 + len(body); len(steps) == 0 && end < len(o.entries) && o.entries[end].level > e.level {
			continue // it only gathers the tasks below it
		}
		task := Task{Label: label, Title: cmp.Or(title, e.heading), Text: e.heading, Line: e.number}
		switch {
		case count[Blocked] > 0:
			task.Mark = Blocked
		case count[Done] > 0 && count[Open] == 0:
			task.Mark = Done
		case len(steps) == 0 && markup().claimsDone.MatchString(title):
			p.refuse(e.number, fault.New(fault.Invalid, "only its heading says that this task is done").
				Hint(`put "- [x] Done" under it, or "- [ ] Do it"`))
		case len(steps) == 0:
			p.warn(e.number, "this task has no box, so the file will not show when it has landed")
		}
		for _, step := range body {
			if step.box != nil {
				p.stateOf(step)
			}
		}
		e.taken = true
		clearSteps(task, body)
		p.describe(&task, body)
		if len(task.Files) == 0 {
			task.Files = p.listedFiles(task, body)
		}
		p.add(task, steps...)
	}
	p.finish(o, headingLabel)
	p.inStages(stagesOf(p.indices(), func(_, _ int) bool { return false }))
	p.settleOrder()
}

func taskHeading(e entry) (label, title string) {
	if e.level == 0 {
		return "", ""
	}
	match := markup().taskHeading.FindStringSubmatch(e.heading)
	if match == nil {
		return "", ""
	}
	return match[1] + match[2], strings.TrimSuffix(match[3], "**")
}

func headingLabel(e entry) string {
	label, _ := taskHeading(e)
	return label
}

// listedFiles returns the list under a task's "Files:". It is a scope only if
// every entry is a plain "Verb: `path`". Otherwise the task may change any file.
func (p *parser) listedFiles(task Task, body []entry) scope.Scope {
	start := slices.IndexFunc(body, func(e entry) bool {
		name, value := cutSetting(e.text)
		return !e.fenced && name == "files" && value == ""
	})
	if start < 0 {
		return nil
	}
	var files []string
	for _, e := range body[start+1:] {
		if isBlank(e.text) {
			continue
		}
		if e.fenced || e.box != nil || indent(e.text) == 0 && withoutBullet(e.text) == strings.TrimSpace(e.text) {
			break
		}
		verb, value := cutSetting(e.text)
		if verb == "read" || verb == "reference" {
			continue
		}
		paths := pathsIn(value)
		if !markup().fileVerb.MatchString(verb) || paths == nil {
			if task.Mark == Open {
				p.warn(e.number, "this names no exact file to change, so its task may change any")
			}
			return nil
		}
		files = append(files, paths...)
	}
	owned, _ := scope.Parse(files...) // one outside the repository leaves the task without a scope
	return owned
}

// pathsIn returns the paths that an entry such as "`a.go:12-20`, `b.go` (new)"
// starts with, or nil if it holds anything that may stand for further files.
func pathsIn(value string) (paths []string) {
	if !strings.Contains(value, "`") {
		first, remark, _ := strings.Cut(value, " ")
		value = "`" + first + "` " + remark
	}
	for {
		at := markup().code.FindStringSubmatchIndex(value)
		if at == nil || !markup().pathJoint.MatchString(value[:at[0]]) {
			break
		}
		file, _, _ := strings.Cut(value[at[2]:at[3]], ":") // line numbers follow
		if strings.ContainsAny(file, ` <>~$…\`) || strings.Contains(file, "...") || !strings.ContainsAny(file, "./") && !strings.HasSuffix(file, "file") {
			return nil
		}
		paths, value = append(paths, file), value[at[1]:]
	}
	if remark := strings.TrimSpace(markup().aside.ReplaceAllString(value, "")); remark != "" && remark != "." && !strings.ContainsAny(string([]rune(remark)[0]), "-–—:") {
		return nil
	}
	return paths
}
