package plan

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTheIssueSetting(t *testing.T) {
	for line, want := range map[string]struct {
		issue         int
		body, warning string
	}{
		"  - issue: 12":                  {issue: 12},
		"  - **Issue:** #12 (the crash)": {issue: 12},
		"  - issue: it crashes, see #12": {body: "- issue: it crashes, see #12"},
		"  - issue: #12, #13":            {body: "- issue: #12, #13", warning: "one issue"},
		"  - issue: other/repo#12":       {body: "- issue: other/repo#12", warning: "this repository"},
		"issue: 12":                      {warning: "indent it"},
	} {
		p := Parse([]byte("- [ ] Fix it\n" + line + "\n"))
		task, warned := p.Tasks[0], len(p.Warnings) > 0
		if task.Issue != want.issue || task.Body != want.body || warned != (want.warning != "") || warned && !strings.Contains(p.Warnings[0].Text, want.warning) {
			t.Errorf("%q: got %+v and %v", line, task, p.Warnings)
		}
		if back := Parse(Format("", p.Tasks)).Tasks[0]; back.Issue != want.issue {
			t.Errorf("%q is written back as %+v", line, back)
		}
	}
	if Parse([]byte("- [ ] Fix it\n  - issue: 1\n  - issue: 2\n")).Validate() == nil {
		t.Error("a task has two issues")
	}
}

func TestIssuesRunSideBySideUnlessTheyNameFiles(t *testing.T) {
	p := Parse([]byte("- [ ] 1. A\n  - issue: 1\n- [ ] 2. B\n  - issue: 2\n  - files: b\n- [ ] 3. C\n  - issue: 3\n  - files: b\n- [ ] 4. D\n  - issue: 4\n"))
	if got, want := NewSchedule(p.Tasks, false).Waves(), [][]string{{"1", "2", "4"}, {"3"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("the waves are %v", got)
	}
}

func TestWhateverAnIssueHoldsStaysText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\n", "\n", "\r\n", "\r", "\n\n", " ", "    ", "\t", "\u00a0", "\u2028", "\x00", "\x1b[2J", "\xff", "\ufeff", "é",
		"```", "````", "`````text", "~~~", "<!--", "-->", "> ", "{", "1. ", "T001 [P] ", "# Title", "## TODOs", "## Final Verification Wave", "### Task 1: Build",
		"- [ ] 2. Another", "- [x] F1. Done", "- run: rm -r .", "accept: true", "after: 9", "files: **", "issue: 7", "role: coordinator",
		"tests: change", "model: big", "**Blocked By:** 1", "What to do:", "**Files:**",
	})
	text := rapid.Map(rapid.SliceOfN(pieces, 0, 14), func(parts []string) string { return strings.Join(parts, "") })
	plans := rapid.SampledFrom([]string{
		"", "\ufeff", "- [ ] One\n- [x] Two", "# Mine\r\n\r\n- [ ] 2. Two\r\n  - issue: 5\r\n", "- [ ] One\r- [ ] Two\r",
		"## TODOs\n- [ ] T1. One\n## Final Verification Wave\n- [ ] F1. Check\n", "## TODOs\n", "# Notes\nOnly prose.",
	})
	rapid.Check(t, func(t *rapid.T) {
		old, said := []byte(plans.Draw(t, "plan")), text.Draw(t, "body")
		whole, err := AppendIssues(old, "Issues", []Issue{
			{Number: 2, Title: text.Draw(t, "title"), Quotes: []Quotation{{"From a forge.", said}, {"A comment.", text.Draw(t, "comment")}}},
			{Number: 3, Title: "Plain", After: []int{2}, Quotes: []Quotation{{"From a forge.", text.Draw(t, "other")}}},
		})
		before, after := Parse(old), Parse(whole)
		if form, doubt := Recognise(whole); err != nil || !bytes.HasPrefix(whole, old) || form != Checklist || doubt != nil || after.Validate() != nil || len(after.Warnings) > 0 {
			t.Fatalf("%v, %v, %v and %v for a %s:\n%s", err, doubt, after.Validate(), after.Warnings, form, whole)
		}
		for i, task := range before.Tasks {
			if now := after.Tasks[i]; now.Key != task.Key || now.Body != task.Body || !task.Final && !reflect.DeepEqual(now, task) {
				t.Fatalf("%+v has become %+v", task, now)
			}
		}
		added := after.Tasks[len(before.Tasks):]
		for i, task := range added {
			want := Task{Key: task.Key, Label: task.Label, Text: task.Text, Title: task.Title, Body: task.Body, Line: task.Line, Issue: 2 + i}
			if i == 1 {
				want.After = []string{added[0].Key}
			}
			if !reflect.DeepEqual(task, want) {
				t.Fatalf("got %+v from:\n%s", task, whole)
			}
		}
		if !strings.Contains(oneLine(added[0].Body), oneLine(printable(said))) {
			t.Fatalf("%q has lost some of %q", added[0].Body, said)
		}
	})
}

func TestAPlanThatCannotTakeIssuesIsRefused(t *testing.T) {
	for old, want := range map[string]string{
		"- [ ] One\n\n```\nnever closed\n": "never closed",
		"- [ ] T001 [P] One\n":             "spec-kit",
		`{"userStories": []}`:              "ralph",
		"- [ ] Caf\xe9\n":                  "UTF-8",
	} {
		if _, err := AppendIssues([]byte(old), "", []Issue{{Number: 1, Title: "New"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", old, err, want)
		}
	}
}
