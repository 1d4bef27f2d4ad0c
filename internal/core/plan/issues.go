package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
)

// readIssue reports whether a line that starts with "issue:" is the setting. With anything
// but a number it says what is wrong, as many plans do.
func (p *parser) readIssue(task *Task, value string, line int) bool {
	switch word, number := bareWords(value), issueNumber(value); {
	case number != 0 && task.Issue != 0:
		p.refuse(line, givenTwice("issue"))
	case number != 0:
		task.Issue = number
	case strings.HasPrefix(word, "#") || !strings.Contains(word, " ") && (strings.Contains(word, "/issues/") || strings.Contains(word, "#")):
		p.warn(line, "%q is not a setting: it takes the number of one issue of this repository", "issue: "+value)
		return false
	default:
		return false
	}
	return true
}

// issueNumber reads a value such as 12 or #12. For any other it returns 0.
func issueNumber(value string) int {
	number, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(bareWords(value)), "#"), 10, 31)
	if err != nil {
		return 0
	}
	return int(number)
}

// Issue is an issue that is to become a task. Anyone may have written it.
type Issue struct {
	Number int
	Title  string
	Quotes []Quotation
	After  []int // issues that have a task, or get one with it
}

// Quotation is someone's text, and a line of ours that says whose.
type Quotation struct{ Source, Text string }

// CheckAppendable refuses a plan that AppendIssues cannot add to. An empty file is a plan.
func CheckAppendable(data []byte) error {
	form, err := Recognise(data)
	switch {
	case err != nil:
		return err
	case form != Checklist:
		return fault.New(fault.Invalid, "it is a plan of %s, and issues can be added only to a checklist", form).Hint("name another file")
	case !utf8.Valid(data):
		return fault.New(fault.Invalid, "it is not in UTF-8, which the issues are").Hint("save it as UTF-8")
	}
	return nil
}

// AppendIssues returns a checklist with a task for each issue after its last byte. An
// empty one gets the title. Nothing in an issue is read as a task or a setting.
func AppendIssues(data []byte, title string, issues []Issue) ([]byte, error) {
	if err := CheckAppendable(data); err != nil || len(issues) == 0 {
		return data, err
	}
	before := parseAs(data, Checklist)
	lines, _ := scan(strings.TrimPrefix(string(data), "\ufeff"))
	var added bytes.Buffer
	switch {
	case !slices.ContainsFunc(lines, func(l line) bool { return !isBlank(l.text) }):
		fmt.Fprintf(&added, "# %s\n\n## %s\n", oneLine(printable(title)), todosHeading)
	case lines[len(lines)-1].text != "":
		added.WriteByte('\n')
	}
	if before.structured && lines[len(lines)-1].section != todos {
		fmt.Fprintf(&added, "\n## %s\n", todosHeading)
	}
	labels := labelIssues(before.Tasks, issues)
	for _, issue := range issues {
		var after []string
		for _, number := range issue.After {
			after = append(after, labels[number])
		}
		added.WriteByte('\n')
		// A comment that a title opens would hide from Recognise where the quotations begin.
		title := strings.ReplaceAll(oneLine(printable(issue.Title)), "<!--", `<\!--`)
		Task{Label: labels[issue.Number], Title: cmp.Or(title, "Untitled"), Issue: issue.Number}.write(&added, after)
		for _, quote := range issue.Quotes {
			fmt.Fprintf(&added, "\n  %s\n", quote.Source)
			if said := strings.TrimSpace(printable(quote.Text)); said != "" {
				added.WriteString("\n" + indented("  ", text.Fenced("text", said)))
			}
		}
	}
	whole := slices.Concat(data, bytes.ReplaceAll(added.Bytes(), []byte("\n"), lineEndOf(data)))
	return whole, checkAppended(before.Plan, whole, issues)
}

// printable returns text with plain line ends, and without what a terminal would obey.
func printable(text string) string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(text, ""))
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

func lineEndOf(data []byte) []byte {
	switch {
	case bytes.Contains(data, []byte("\r\n")):
		return []byte("\r\n")
	case bytes.Contains(data, []byte("\r")) && !bytes.Contains(data, []byte("\n")):
		return []byte("\r")
	}
	return []byte("\n")
}

// labelIssues returns what after: calls the task of each issue, old or new. A new one is
// labelled with its issue's number, unless a task goes by that already.
func labelIssues(tasks []Task, issues []Issue) map[int]string {
	labels, taken, free := map[int]string{}, map[string]bool{}, 1
	for i, task := range tasks {
		name := cmp.Or(task.Label, strconv.Itoa(i+1))
		labels[task.Issue], taken[name], taken[task.Key] = name, true, true
	}
	for _, issue := range issues {
		if label := strconv.Itoa(issue.Number); !taken[label] {
			labels[issue.Number], taken[label] = label, true
		}
	}
	for _, issue := range issues {
		for ; labels[issue.Number] == ""; free++ {
			if label := strconv.Itoa(free); !taken[label] {
				labels[issue.Number], taken[label] = label, true
			}
		}
	}
	return labels
}

// checkAppended refuses unless a plan reads back as its old tasks and one for each issue.
func checkAppended(before Plan, whole []byte, issues []Issue) error {
	if len(whole) > MaxSize {
		return fault.New(fault.Limit, "with these issues it would be larger than the limit of %d KiB", MaxSize>>10).Hint("import fewer, or into another file")
	}
	var want []int
	for _, task := range before.Tasks {
		want = append(want, task.Issue)
	}
	for _, issue := range issues {
		want = append(want, issue.Number)
	}
	if CheckAppendable(whole) != nil || !slices.EqualFunc(Parse(whole).Tasks, want, func(task Task, issue int) bool { return task.Issue == issue }) {
		return fault.New(fault.Invalid, "tasks at its end would not be read as they are meant, as when a code fence is never closed").
			Hint("see what is wrong with: overstory plan status PLAN")
	}
	return nil
}
