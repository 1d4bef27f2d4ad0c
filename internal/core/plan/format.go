package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Format writes a plan that parses back to the same tasks, with those of the
// final wave last. It uses neither Text nor Line. A plan with a final wave needs
// labels, so there tasks without one are numbered.
func Format(title string, tasks []Task) []byte {
	final := slices.DeleteFunc(slices.Clone(tasks), func(t Task) bool { return !t.Final })
	tasks = append(slices.DeleteFunc(slices.Clone(tasks), func(t Task) bool { return t.Final }), final...)
	structured := len(final) > 0 || !slices.ContainsFunc(tasks, func(t Task) bool { return !t.labelFitsSection() })
	if structured {
		number(tasks)
	}
	names, early := map[string]string{}, map[string]bool{}
	for i, task := range tasks {
		key := cmp.Or(task.Key, strings.ToLower(task.Label))
		names[key], early[key] = cmp.Or(task.Label, strconv.Itoa(i+1)), !task.Final
	}

	var text bytes.Buffer
	if title != "" {
		fmt.Fprintf(&text, "# %s\n", oneLine(title))
	}
	for i, task := range tasks {
		switch {
		case task.Final && (i == 0 || !tasks[i-1].Final):
			fmt.Fprintf(&text, "\n## %s\n\n", finalHeading)
		case i == 0 && structured:
			fmt.Fprintf(&text, "\n## %s\n\n", todosHeading)
		case i == 0:
			text.WriteByte('\n')
		}
		var after []string
		for _, key := range task.After {
			if !task.Final || !early[key] { // the final wave waits for those anyway
				after = append(after, cmp.Or(names[key], key))
			}
		}
		task.write(&text, after)
	}
	return bytes.TrimLeft(text.Bytes(), "\n")
}

func (t Task) labelFitsSection() bool {
	l := line{section: todos, row: &row{text: t.Label + ". title"}}
	if t.Final {
		l.section = finalWave
	}
	label, _ := l.label()
	return label != "" && label == t.Label
}

// number gives each task that lacks a label for its section the next free one.
func number(tasks []Task) {
	taken, last := map[string]bool{}, map[string]int{}
	for _, task := range tasks {
		taken[strings.ToUpper(task.Label)] = true
	}
	for i := range tasks {
		task, prefix := &tasks[i], ""
		if task.Final {
			prefix = "F"
		}
		for free := task.labelFitsSection(); !free; free = !taken[task.Label] {
			last[prefix]++
			task.Label = prefix + strconv.Itoa(last[prefix])
		}
	}
}

func (t Task) write(text *bytes.Buffer, after []string) {
	box, label := cmp.Or(map[State]string{Done: "x", Blocked: "~"}[t.Mark], " "), ""
	if t.Label != "" {
		label = t.Label + ". "
	}
	fmt.Fprintf(text, "- [%s] %s%s\n", box, label, oneLine(t.Title))
	for _, setting := range [][2]string{
		{"issue", map[bool]string{true: strconv.Itoa(t.Issue)}[t.Issue != 0]}, {"after", strings.Join(after, ", ")}, {"files", strings.Join(t.Files, ", ")},
		{"role", t.Role}, {"runtime", t.Runtime}, {"model", t.Model}, {"reasoning", t.Reasoning},
		{"run", t.Run}, {"accept", t.Accept}, {"tests", map[bool]string{true: "change"}[t.ChangesTests]},
	} {
		if name, value := setting[0], setting[1]; strings.Contains(value, "\n") {
			fmt.Fprintf(text, "  - %s:\n%s", name, indented("    ", "````sh\n"+value+"\n````"))
		} else if value != "" {
			fmt.Fprintf(text, "  - %s: %s\n", name, value)
		}
	}
	if t.Body != "" {
		fmt.Fprintf(text, "\n%s\n", description(t.Body))
	}
}

// description returns body as it stands under a task. Whoever wrote it may have
// no right to set a command, so it is quoted unless it reads back as plain text.
func description(body string) string {
	const margin = "    " // so a fence that the body leaves open hides no later task
	text := indented(margin, body)
	back := Parse([]byte("- [ ] a\n\n" + text + "\n- [ ] b\n")).Tasks
	if len(back) == 2 && oneLine(back[0].Body) == oneLine(body) && !strings.Contains(body, "\r") {
		return text
	}
	return indented(margin, Quote(body))
}

// Quote returns text as a block quote, no line of which passes for a task or a setting.
func Quote(text string) string {
	return "> " + strings.NewReplacer("\r\n", "\n> ", "\r", "\n> ", "\n", "\n> ").Replace(strings.TrimSpace(text))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func indented(margin, text string) string {
	var lines strings.Builder
	for l := range strings.SplitSeq(text, "\n") {
		if !isBlank(l) {
			lines.WriteString(margin + l)
		}
		lines.WriteByte('\n')
	}
	return lines.String()
}
