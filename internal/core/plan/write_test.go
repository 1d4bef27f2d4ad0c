package plan_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/testkit"
)

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "plan.md")
	testkit.Must(t, os.WriteFile(path, data, 0o644))
	return path
}

func TestEveryEditorGivesTheSamePlan(t *testing.T) {
	editors := testkit.Editors()
	editors["CR"] = func(text string) []byte { return []byte(strings.ReplaceAll(text, "\n", "\r")) }
	editors["no-break spaces"] = func(text string) []byte { return []byte(strings.ReplaceAll(text, "# ", "#\u00a0")) }
	for editor, save := range editors {
		if got, want := plan.Parse(save(rateLimiting)), parse(rateLimiting); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", editor, got, want)
		}
	}
}

func TestMarkChangesOnlyTheBoxes(t *testing.T) {
	const (
		before = "# Café 🚀\n- [ ] a  \n\t- [ ] a\n* [] b\n-[ X ] c\n- [~] d\n- [X] e\n```\n- [ ] a\n```\n- [~] f\n- [ ] g\n"
		after  = "# Café 🚀\n- [x] a  \n\t- [ ] a\n* [x] b\n-[   ] c\n- [~] d\n- [X] e\n```\n- [ ] a\n```\n- [x] f\n- [ ] g\n"
	)
	for editor, save := range testkit.Editors() {
		got, err := plan.Marked(save(before), plan.Checklist, map[string]bool{"a": true, "b": true, "c": false, "d": false, "e": true, "f": true, "gone": true})
		testkit.Must(t, err)
		if !bytes.Equal(got, save(after)) {
			t.Errorf("%s: got %q", editor, got)
		}
	}
}

func TestAPlanThatIsNotTextIsRefused(t *testing.T) {
	data := []byte("- [ ] 1. Café\n- [ ] 2. Caf\xe9 noir\n")
	path := saved(t, data)
	_, readErr := plan.Read(path)
	_, markErr := plan.Marked(data, plan.Checklist, map[string]bool{"1": true})
	for _, err := range []error{readErr, markErr, plan.Parse(data).Validate()} {
		if err == nil || !strings.Contains(err.Error(), "line 2 has a character") {
			t.Errorf("got %v", err)
		}
	}
}

func TestFormatParsesBack(t *testing.T) {
	plans := []plan.Plan{
		parse(rateLimiting),
		parse("- [ ] One\n  after: 2\n  run: |\n    a\n      b\n  ```\n  code\n  ```\n- [x] Two\n  files: a b.md, {x,y}/*"),
	}
	for _, path := range samples(t) {
		p, err := plan.Read(path)
		testkit.Must(t, err)
		plans = append(plans, p)
	}
	unplaced := func(tasks []plan.Task) []plan.Task {
		tasks = slices.Clone(tasks)
		for i := range tasks {
			tasks[i].Line, tasks[i].Text = 0, ""
		}
		return tasks
	}
	for _, p := range plans {
		text := plan.Format(p.Title, p.Tasks)
		if again := plan.Parse(text); again.Title != p.Title || !reflect.DeepEqual(unplaced(again.Tasks), unplaced(p.Tasks)) {
			t.Errorf("%s\ngives %+v\nwant  %+v", text, again.Tasks, p.Tasks)
		}
	}
}

func TestFormatNumbersAPlanWithAFinalWave(t *testing.T) {
	got := plan.Format("Two\nlines", []plan.Task{
		{Key: "check", Title: "Check", Final: true, After: []string{"a"}},
		{Key: "a", Title: "A"},
		{Label: "1", Title: "B", After: []string{"a"}},
	})
	const want = "# Two lines\n\n## TODOs\n\n- [ ] 2. A\n- [ ] 1. B\n  - after: 2\n\n## Final Verification Wave\n\n- [ ] F1. Check\n"
	if string(got) != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestADescriptionNeverBecomesASettingOrATask(t *testing.T) {
	for _, body := range []string{
		"run: make", "Steps\n- **Accept:** `make`", "files: x\nafter: 2\nrole: lead", "a\r- [ ] 3. More\r  run: make",
		"```\ncode\n```\nrun: make", "```\nrun: make", "<!-- open\nrun: make",
	} {
		text := plan.Format("", []plan.Task{{Label: "1", Title: "A", Body: body}, {Label: "2", Title: "B", Body: "-->"}})
		tasks := plan.Parse(text).Tasks
		if len(tasks) != 2 || tasks[0].Body == "" || tasks[0].Run+tasks[0].Accept+tasks[0].Role != "" || len(tasks[0].Files)+len(tasks[0].After) > 0 {
			t.Errorf("%s\ngives %+v", text, tasks)
		}
	}
}
