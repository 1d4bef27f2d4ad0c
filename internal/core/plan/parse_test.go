package plan_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/testkit"
)

func parse(text string) plan.Plan { return plan.Parse([]byte(text)) }

func samples(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/plans/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no sample plans: %v", err)
	}
	return paths
}

func TestSamplesGiveTheirCounts(t *testing.T) {
	data, err := os.ReadFile("testdata/plans/expected.json")
	testkit.Must(t, err)
	var expected map[string]plan.Counts
	testkit.Must(t, json.Unmarshal(data, &expected))
	for _, path := range samples(t) {
		p, err := plan.Read(path)
		testkit.Must(t, err)
		if want, listed := expected[filepath.Base(path)]; !listed || !reflect.DeepEqual(p.Counts(), want) {
			t.Errorf("%s: got %+v, want %+v", path, p.Counts(), want)
		}
	}
}

func TestNoRowIsDroppedSilently(t *testing.T) {
	for name, want := range map[string][]int{
		"01-structured.md":     {5},
		"02-simple.md":         nil,
		"04-unlabeled-rows.md": {6, 7, 8, 9, 10, 11, 16},
		"09-no-fallback.md":    {5, 6},
		"10-fences.md":         nil,
		"11-fenced-heading.md": {11},
		"12-indentation.md":    {6, 7, 8, 9, 11},
		"18-simple-bullets.md": {9, 10, 11, 13, 14, 15},
	} {
		p, err := plan.Read("testdata/plans/" + name)
		testkit.Must(t, err)
		var lines []int
		for _, warning := range p.Warnings {
			lines = append(lines, warning.Line)
		}
		if !slices.Equal(lines, want) {
			t.Errorf("%s: got %v, want warnings on lines %v", name, p.Warnings, want)
		}
	}
}

func TestWarningsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"+ [ ] a":                              `starts with "- [ ]"`,
		"1. [ ] a":                             `starts with "- [ ]"`,
		"[ ] a":                                `starts with "- [ ]"`,
		"☐ a":                                  `starts with "- [ ]"`,
		"- [ ]\u00a0a":                         "then a space",
		`- \[ \] a`:                            "then a space",
		"- [ ] a\n- files: x":                  "indent it",
		"- [ ] a\n  - Depends on: 1":           `did you mean "after:"`,
		"<!--\n- [ ] a\n-->":                   "inside a comment",
		"- [ ] a\n- [ ] b\n  - role: reviewer": "starts at once",
	} {
		if got := parse(text).Warnings; len(got) != 1 || !strings.Contains(got[0].Text, want) {
			t.Errorf("%q: got %v, want one warning with %q", text, got, want)
		}
	}
}

const rateLimiting = `# Rate limiting

Keep the API as it is.

## TODOs
- [ ] 1. Add a token bucket
  It refills lazily.
  - files: limit/bucket.go, limit/bucket_test.go
  - accept: go test ./limit/

      ~~~yaml
      run: not a setting
      ~~~
- [x] T2 - Use it
  - after: 1
  - run: make client

## Final Verification Wave
- [~] F1. Review
  - role: Reviewer
  - runtime: codex
  - model: GPT-5
`

func TestParse(t *testing.T) {
	p := parse(rateLimiting)
	testkit.Must(t, p.Validate())
	want := []plan.Task{
		{
			Key: "1", Label: "1", Text: "1. Add a token bucket", Title: "Add a token bucket", Line: 6,
			Body:  "It refills lazily.\n\n    ~~~yaml\n    run: not a setting\n    ~~~",
			Files: scope.Scope{"limit/bucket.go", "limit/bucket_test.go"}, Accept: "go test ./limit/",
		},
		{Key: "t2", Label: "T2", Text: "T2 - Use it", Title: "Use it", Line: 14, Mark: plan.Done, After: []string{"1"}, Run: "make client"},
		{
			Key: "f1", Label: "F1", Text: "F1. Review", Title: "Review", Line: 19, Mark: plan.Blocked, Final: true,
			After: []string{"1", "t2"}, Role: "reviewer", Runtime: "codex", Model: "GPT-5",
		},
	}
	if !reflect.DeepEqual(p.Tasks, want) {
		t.Errorf("got  %+v\nwant %+v", p.Tasks, want)
	}
	if p.Title != "Rate limiting" || p.Context != "Keep the API as it is." || len(p.Warnings) > 0 {
		t.Errorf("title %q, context %q, warnings %v", p.Title, p.Context, p.Warnings)
	}
}

func TestSettingsAsPeopleWriteThem(t *testing.T) {
	for want, spellings := range map[string][]string{
		`["a.go" "b/**"] [] "" ""`: {
			"files: a.go, b/**", "- FILES : a.go,b/**", "* **Files:** `a.go`, `b/**`", "+ **files**: a.go b/**",
			"- `files:` ./a.go; b/**", "- `files: a.go, b/**`", "- **`files`**: `a.go` (new) and `b/**`", "1. files: `a.go` `b/**`",
			"- files:\n\t\t- `a.go` (new)\n\t\t* b/**", "- files: a.go\n\t- files: b/**, a.go", `- _files_: "a.go", "b/**"`,
		},
		`["docs/my notes.md" "app/(auth)/[id]" "x/{a,b}.go"] [] "" ""`: {"files: docs/my notes.md, app/(auth)/[id]/, x/{a,b}.go"},
		`["**/*.md"] [] "" ""`:                {"files: **/*.md", "**files:** **/*.md"},
		`[] ["one" "two"] "" ""`:              {"after: 1, 2", "- After: tasks #1 and #2.", "- **after: 1 2**", "after: [1, 2]", "after: 1 (the model), `2`"},
		`[] [] "" ""`:                         {"after: none", "after:", "Note: files: x"},
		`[] [] "make a" ""`:                   {"run: make a", "- **Run:** `make a`", "- `run: make a`", "- run: ``make a``"},
		`[] [] "echo ` + "`date`" + ` **" ""`: {"run: echo `date` **"},
		`[] [] "a\n  b" ""`:                   {"- run: |\n\t  a\n\t    b", "- run:\n\n\t```sh\n\ta\n\t  b\n\t```"},
		`[] [] "" "make"`:                     {"accept: `make` passes"},
		`[] [] "" "(a) && (b || c)"`:          {"accept: a\n\taccept: b || c"},
	} {
		for _, spelling := range spellings {
			p := parse("- [ ] One\n- [ ] Two\n- [ ] Three\n\t" + spelling)
			task := p.Tasks[2]
			if got := fmt.Sprintf("%q %q %q %q", task.Files, task.After, task.Run, task.Accept); got != want || p.Validate() != nil {
				t.Errorf("%q: got %s (%v), want %s", spelling, got, p.Validate(), want)
			}
		}
	}
}

func TestKeys(t *testing.T) {
	long := strings.Repeat("very ", 20)
	p := parse("- [ ] Fix it!\n- [ ] fix  it\n- [ ] 2\n- [ ] 2. Second\n- [ ] 404 page\n- [ ] ???\n- [ ] " + long + "a\n- [ ] " + long + "b")
	var keys []string
	for _, task := range p.Tasks {
		keys = append(keys, task.Key)
	}
	if want := []string{"fix-it", "fix-it-2", "2-2", "2", "404-page"}; !slices.Equal(keys[:5], want) {
		t.Errorf("got %q, want %q first", keys, want)
	}
	if alone := parse("- [x] " + long + "b").Tasks[0].Key; alone != keys[7] || alone == keys[6] || len(alone) > 40 {
		t.Errorf("a long row has the key %q alone, and %q among others", alone, keys[6:])
	}
}

func TestValidate(t *testing.T) {
	for text, want := range map[string]string{
		"- [ ] 1. a\n- [ ] 1. b":                                                     "line 2: the label 1 is already used on line 1",
		"- [ ] 1. a\n- [ ] 3. b\n  after: 2":                                         `line 3: after: names "2"`,
		"- [ ] a\n  after: 1":                                                        "line 1: tasks wait for each other in a cycle: a (line 1) after a (line 1)",
		"- [ ] 1. a\n  after: 2\n- [ ] 2. b\n  after: 1":                             "cycle: 1 (line 1) after 2 (line 3) after 1 (line 1)",
		"## TODOs\n- [ ] 1. a\n  after: F1\n## Final Verification Wave\n- [ ] F1. b": "line 2: tasks wait",
		"- [ ] a\n  files: ../x":                                                     `line 2: files: "../x" is outside the repository`,
		"- [ ] a\n  run:":                                                            "line 2: run: has no value",
		"- [ ] a\n  run: a\n  run: b":                                                "line 3: the task has a second run:",
		"- [ ] a\n  accept: `a` and `b`":                                             "line 2: accept: is not one command",
		"- [ ] a\n  Model: the user struct":                                          "line 2: model: takes one name",
		"# Ideas":                                                                    "the plan has no tasks; write each",
		"## TODOs\n- [ ] a":                                                          "line 2: the plan has no tasks; not counted as a task: under",
	} {
		if err := parse(text).Validate(); fault.CodeOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestReadRefusesWhatIsNoPlan(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plan.md")
	if _, err := plan.Read(path); !errors.Is(err, fs.ErrNotExist) || fault.CodeOf(err) != fault.NotFound {
		t.Errorf("a missing file: %v", err)
	}
	testkit.Must(t, os.WriteFile(path, make([]byte, plan.MaxSize+1), 0o644))
	if _, err := plan.Read(path); fault.CodeOf(err) != fault.Limit {
		t.Errorf("a huge file: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(rateLimiting))
	for _, path := range samples(f) {
		data, err := os.ReadFile(path)
		testkit.Must(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p := plan.Parse(data)
		keys := map[string]bool{}
		for _, task := range p.Tasks {
			if task.Key == "" || keys[task.Key] {
				t.Fatalf("the key %q is empty or repeated", task.Key)
			}
			keys[task.Key] = true
		}
		if scheduled := slices.Concat(plan.NewSchedule(p.Tasks, false).Waves()...); len(scheduled) != len(p.Tasks) {
			t.Fatalf("%d of %d tasks are scheduled (%v)", len(scheduled), len(p.Tasks), p.Validate())
		}
	})
}
