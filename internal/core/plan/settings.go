package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/reasoning"
	"github.com/overstory-go/overstory/internal/base/scope"
)

func settingNames() []string {
	return []string{"files", "after", "accept", "run", "role", "runtime", "model"}
}

// meantSetting returns the setting that people mean by another name, or "".
func meantSetting(name string) string {
	switch name {
	case "file", "paths":
		return "files"
	case "depends", "depends on", "depends-on", "dependencies", "deps", "blocked by":
		return "after"
	}
	return ""
}

// readSettings applies the settings in a task's body and returns its other
// lines. What stands in a code block is only an example.
func (p *parser) readSettings(task *Task, body []line) (description []line) {
	var code fence
	for ; len(body) > 0; body = body[1:] {
		l := body[0]
		name, value := cutSetting(l.text)
		if code == "" && name == "tests" && p.readTests(task, value, l.number) {
			continue
		}
		if code == "" && name == "issue" && p.readIssue(task, value, l.number) {
			continue
		}
		if code == "" && name == "reasoning" && p.readReasoning(task, value, l.number) {
			continue
		}
		if code != "" || !slices.Contains(settingNames(), name) {
			if meant := meantSetting(name); code == "" && meant != "" {
				p.warn(l.number, "%q is not a setting: did you mean %q?", name+":", meant+":")
			}
			code = code.after(strings.TrimSpace(l.text))
			description = append(description, l)
			continue
		}
		if value == "" || value == "|" {
			var size int
			value, size = blockValue(l, body[1:])
			body = body[size:]
		}
		if err := p.set(task, name, value, l.number); err != nil {
			p.refuse(l.number, err)
		}
	}
	return description
}

// readTests reports whether a line that starts with "tests:" is the setting. With
// any value but "change" it describes the task's tests, as many plans do.
func (p *parser) readTests(task *Task, value string, line int) bool {
	switch bareWords(value) {
	case "change":
		task.ChangesTests = true
		return true
	case "changes", "changed", "may change":
		p.warn(line, "%q is not a setting: did you mean %q?", "tests: "+value, "tests: change")
	}
	return false
}

// readReasoning reports whether a line that starts with "reasoning:" is the setting. With
// a sentence it says why the task is there, as many plans do.
func (p *parser) readReasoning(task *Task, value string, line int) bool {
	switch level := bareWords(value); {
	case reasoning.IsLevel(level) && task.Reasoning != "":
		p.refuse(line, givenTwice("reasoning"))
	case reasoning.IsLevel(level):
		task.Reasoning = level
	case len(strings.Fields(level)) == 1:
		p.warn(line, "%q is not a setting: the efforts are %s", "reasoning: "+value, reasoning.Levels)
		return false
	default:
		return false
	}
	return true
}

// bareWords returns a value in lower case, without remarks, quotes and emphasis.
func bareWords(value string) string {
	return strings.ToLower(strings.Trim(grammar().remark.ReplaceAllString(value, "$1"), "`*\"'. "))
}

// cutSetting splits a line of the form "name: value", less its bullet and the
// emphasis around the name or the whole. The name is in lower case, or "".
func cutSetting(text string) (name, value string) {
	if !strings.Contains(text, ":") {
		return "", ""
	}
	match := grammar().setting.FindStringSubmatch(withoutBullet(text))
	if match == nil {
		return "", ""
	}
	open, value := []byte(match[1]), strings.TrimRight(match[4], " \t")
	slices.Reverse(open)
	unclosed := strings.TrimPrefix(string(open), match[3])
	value, closed := strings.CutPrefix(value, unclosed)
	if !closed {
		value = strings.TrimSuffix(value, unclosed)
	}
	return strings.ToLower(match[2]), strings.TrimSpace(value)
}

func withoutBullet(text string) string {
	text = strings.TrimSpace(text)
	return text[len(grammar().bullet.FindString(text)):]
}

// blockValue returns a value that is written below its name, as a code block
// or as lines indented further, and how many lines it takes.
func blockValue(name line, below []line) (value string, size int) {
	start := slices.IndexFunc(below, func(l line) bool { return !isBlank(l.text) })
	if start < 0 {
		return "", 0
	}
	if code := fence("").after(strings.TrimSpace(below[start].text)); code != "" {
		end := start + 1
		for end < len(below) && code.after(strings.TrimSpace(below[end].text)) != "" {
			end++
		}
		return dedent(below[start+1 : end]), min(end+1, len(below))
	}
	var items []line
	for size = start; size < len(below) && indent(below[size].text) > indent(name.text); size++ {
		item := below[size]
		if text, isItem := strings.CutPrefix(strings.TrimSpace(item.text), "- "); isItem {
			item.text = unquoteCode(text)
		}
		items = append(items, item)
	}
	return dedent(items), size
}

func (p *parser) set(task *Task, name, value string, line int) *fault.Error {
	if value == "" && name != "after" {
		return fault.New(fault.Invalid, "%s: has no value", name).Hint("give it one, or remove the line")
	}
	switch name {
	case "files":
		files, err := scope.Parse(append(task.Files, fileEntries(value)...)...)
		if err != nil {
			return fault.New(fault.Invalid, "files: %w", err)
		}
		task.Files = files
	case "after":
		for _, label := range labelsIn(value) {
			p.references = append(p.references, reference{len(p.Tasks), label, line})
		}
	case "accept", "run":
		return setCommand(task, name, value)
	default:
		return setName(task, name, value)
	}
	return nil
}

func setCommand(task *Task, name, value string) *fault.Error {
	command := unquoteCode(value)
	switch {
	case command == "" || command[0] == '`':
		return fault.New(fault.Invalid, "%s: is not one command", name).Hint("leave only the command on the line, and join several with &&")
	case name == "run" && task.Run != "":
		return givenTwice(name)
	case name == "run":
		task.Run = command
	case task.Accept != "":
		task.Accept = "(" + task.Accept + ") && (" + command + ")"
	default:
		task.Accept = command
	}
	return nil
}

func setName(task *Task, name, value string) *fault.Error {
	field := map[string]*string{"role": &task.Role, "runtime": &task.Runtime, "model": &task.Model}[name]
	if *field != "" {
		return givenTwice(name)
	}
	value = strings.Trim(value, "`*\"'")
	if len(strings.Fields(value)) != 1 {
		return fault.New(fault.Invalid, "%s: takes one name, not %.60q", name, value).Hint("if the line only describes the task, start it with another word")
	}
	*field = value
	if name != "model" {
		*field = strings.ToLower(value)
	}
	return nil
}

func givenTwice(name string) *fault.Error {
	return fault.New(fault.Invalid, "the task has a second %s:", name).Hint("keep one of them")
}

// unquoteCode returns what is inside the code span that text starts with,
// unless more code follows. Words after it, as in "`make` passes", are a remark.
func unquoteCode(text string) string {
	inner := strings.TrimLeft(text, "`")
	quote := text[:len(text)-len(inner)]
	if code, remark, closed := strings.Cut(inner, quote); quote != "" && closed && !strings.Contains(remark, "`") {
		return strings.TrimSpace(code)
	}
	return text
}

// fileEntries returns the entries of a files: value, without their quotes and
// remarks such as "(new)".
func fileEntries(value string) (entries []string) {
	for list := range strings.SplitSeq(value, "\n") {
		list = grammar().unquote.Replace(grammar().remark.ReplaceAllString(withoutBullet(list), "$1"))
		// A space separates entries only after what must be the end of a path.
		words := strings.Split(list, " ")
		for i, word := range words[:len(words)-1] {
			if path.Ext(word) != "" && !strings.HasSuffix(word, ",") || strings.HasSuffix(word, "/") || strings.HasSuffix(word, "*") {
				words[i] += ","
			}
		}
		entries = append(entries, strings.Join(words, " "))
	}
	return entries
}

// labelsIn returns the labels in an after: value such as "tasks 1, #2 and T3".
func labelsIn(value string) (labels []string) {
	value = grammar().remark.ReplaceAllString(value, "$1")
	for word := range strings.FieldsFuncSeq(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune(" \t\n,;&[]`*#\"", r) }) {
		word = strings.TrimSuffix(word, ".")
		if !slices.Contains([]string{"", "-", "—", "and", "task", "tasks", "none", "nothing"}, word) {
			labels = append(labels, word)
		}
	}
	return labels
}
