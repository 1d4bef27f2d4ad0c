package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (p *parser) warn(line int, format string, args ...any) {
	p.Warnings = append(p.Warnings, Warning{line, fmt.Sprintf(format, args...)})
}

// DistinctWarnings returns each warning once, at its first line, with how often
// and where else it applies.
func (p Plan) DistinctWarnings() (distinct []Warning) {
	const named = 8
	others := map[string][]string{}
	for _, warning := range p.Warnings {
		if lines, seen := others[warning.Text]; seen {
			others[warning.Text] = append(lines, strconv.Itoa(warning.Line))
		} else {
			others[warning.Text], distinct = nil, append(distinct, warning)
		}
	}
	for i, warning := range distinct {
		lines := others[warning.Text]
		times := len(lines) + 1
		if len(lines) > named {
			lines = append(lines[:named], "…")
		}
		if times > 1 {
			distinct[i].Text += fmt.Sprintf(" (%d times, also at %s)", times, strings.Join(lines, ", "))
		}
	}
	return distinct
}

// warnOfLostRows points out each line that looks like a task or a setting and
// is not read as one, and each task that looks as if it were not one.
func (p *parser) warnOfLostRows(lines []line, unclosed int) {
	afterTask, commented := false, false
	for _, l := range lines {
		if l.fenced || isBlank(l.text) {
			continue
		}
		counted, name, value := p.counts(l), "", ""
		if indent(l.text) == 0 {
			name, value = cutSetting(l.text)
		}
		switch {
		case counted && commented:
			p.warn(l.number, "a task counts even inside a comment: mark it [~] to leave it out")
		case !counted && looksLikeTask(l):
			p.warn(l.number, "not counted as a task: %s", whyNotCounted(l, afterTask))
		case afterTask && (slices.Contains(settingNames(), name) || name == "issue" && issueNumber(value) != 0):
			p.warn(l.number, "%q is not read as a setting: indent it under its task", name+":")
		}
		afterTask = counted || afterTask && indent(l.text) > 0
		commented = (commented || strings.HasPrefix(l.text, "<!--")) && !strings.Contains(l.text, "-->")
	}
	if unclosed > 0 && slices.ContainsFunc(lines[unclosed:], looksLikeTask) {
		p.warn(unclosed, "this code fence is never closed, so no task after it is counted")
	}
}

func looksLikeTask(l line) bool { return grammar().lookalike.MatchString(l.text) }

func whyNotCounted(l line, afterTask bool) string {
	switch {
	case l.row != nil && l.section == outside:
		return fmt.Sprintf(`it is outside "## %s" and "## %s"`, todosHeading, finalHeading)
	case l.row != nil && l.section == todos:
		return fmt.Sprintf(`under "## %s" a task starts with a label such as 1. or T1.`, todosHeading)
	case l.row != nil:
		return fmt.Sprintf(`under "## %s" a task starts with a label such as F1.`, finalHeading)
	case indent(l.text) > 0 && afterTask:
		return "it is indented, so it describes the task above it"
	case indent(l.text) > 0:
		return "it is indented"
	case l.text[0] != '-' && l.text[0] != '*':
		return `a task starts with "- [ ]" or "* [ ]"`
	}
	return "a task has [ ], [x] or [~], then a space, then its text"
}
