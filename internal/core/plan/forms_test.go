package plan_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/testkit"
)

// examples returns the example of each form in the manual.
func examples(t testing.TB) map[plan.Form]string {
	page, err := os.ReadFile("../../../docs/plan-forms.md")
	if err != nil {
		t.Fatal(err)
	}
	found := map[plan.Form]string{}
	for _, match := range regexp.MustCompile("(?s)\n## ([^\n]+)\n\n```\\w+\n(.*?)```\n").FindAllStringSubmatch(string(page), -1) {
		form, err := plan.FormNamed(match[1])
		if err != nil {
			t.Fatal(err)
		}
		found[form] = match[2]
	}
	return found
}

func recognised(data []byte) (plan.Plan, error) {
	form, err := plan.Recognise(data)
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.ParseAs(data, form)
	return p, p.Validate()
}

// reading sums a plan up: its form, the steps of its open tasks with their files,
// and the tasks that are done or left out.
func reading(p plan.Plan) string {
	var open []plan.Task
	var steps, others []string
	files := map[string]string{}
	for _, task := range p.Tasks {
		switch task.Mark {
		case plan.Open:
			open = append(open, task)
		case plan.Done:
			others = append(others, " done:"+task.Key)
		default:
			others = append(others, " out:"+task.Key)
		}
		if len(task.Files) > 0 {
			files[task.Key] = fmt.Sprint(task.Files)
		}
	}
	for _, wave := range plan.NewSchedule(open, p.Form.Ordered()).Waves() {
		for i, key := range wave {
			wave[i] += files[key]
		}
		steps = append(steps, strings.Join(wave, ","))
	}
	return fmt.Sprintf("%s: %s%s", p.Form, strings.Join(steps, " > "), strings.Join(others, ""))
}

func TestTheManualsExamplesHoweverTheyAreSaved(t *testing.T) {
	want := map[plan.Form]string{
		plan.SpecKit:     "t001 > t002,t003 > t004",
		plan.Kiro:        "1.2 > 2 done:1.1 out:1.3",
		plan.OpenSpec:    "1.1 > 1.2 > 2.1",
		plan.Superpowers: "1[half.py test_half.py] > 2",
		plan.Ralphex:     "1 > 2",
		plan.OpenAgent:   "1,2 > 3 > f1",
		plan.TaskMaster:  "1,2 > 3",
		plan.Ralph:       "us-001 > us-002",
	}
	replacing := func(old, with string) func(string) []byte {
		return func(text string) []byte { return regexp.MustCompile(old).ReplaceAll([]byte(text), []byte(with)) }
	}
	editors := testkit.Editors()
	editors["CR"] = replacing("\n", "\r")
	editors["tabs"] = replacing(`(?m)^( *)  `, "$1\t")
	editors["wide indents"] = replacing(`(?m)^( +)`, "$1$1")
	editors["all indented"] = replacing(`(?m)^`, "  ")
	editors["stars"] = replacing(`(?m)^( *)- `, "$1* ")
	editors["trailing blanks"] = replacing("\n", "  \n")
	editors["no-break spaces"] = replacing(`(\w) (\w)`, "$1\u00a0$2")
	editors["loose"] = replacing("\n", "\n\n")
	editors["lower case"] = func(text string) []byte { return []byte(strings.ToLower(text)) }
	editors["upper case"] = func(text string) []byte {
		return []byte(strings.ReplaceAll(strings.ToUpper(text), "FALSE", "false"))
	}
	samples := examples(t)
	for form, steps := range want {
		for editor, save := range editors {
			p, err := recognised(save(samples[form]))
			if got := strings.ToLower(reading(p)); err != nil || got != string(form)+": "+steps {
				t.Errorf("%s, %s: got %q, %v; want %q", form, editor, got, err, steps)
			}
			if slices.ContainsFunc(p.Tasks, func(task plan.Task) bool { return task.Run != "" || task.Accept != "" }) {
				t.Errorf("%s, %s: it has a command", form, editor)
			}
		}
	}
}

const (
	fence      = "```"
	agentTodos = "## TODOs\n- [ ] 1. a\n  **Parallelization**: Wave 1\n"
)

func TestEachFormIsReadAsItsAuthorMeant(t *testing.T) {
	for name, c := range map[string]struct{ text, want, warning string }{
		"a heading parts parallel rows": {
			text: "### Tests\n- [ ] T001 [P] a\n- [ ] T002 [US1] [P] b\n### Code\n- [ ] T003 [P] c\n- [ ] **T004** [P] d\n- [ ] T005 e\n",
			want: "spec-kit: t001,t002 > t003,t004 > t005"},
		"parallel rows on one file": {
			text: "- [ ] T001 [P] a in src/a.go\n- [ ] T002 [P] b (a.go)\n- [ ] T003 [P] c in lib/a.go per docs/plan.md\n- [ ] T004 [P] d per docs/plan.md\n",
			want: "spec-kit: t001,t003,t004 > t002", warning: "same file"},
		"parallel rows that depend on each other": {
			text: "- [ ] T001 [P] a\n- [ ] T002 [P] b\n- [ ] T003 [P] c (depends on T001-T002)\n- [ ] T004 [P] d\n- [ ] T005 [P] e\n## Order\n- T003 blocks T004\n- T005 depends on T004\n",
			want: "spec-kit: t001,t002 > t003 > t004 > t005"},
		"order holds across a task that is done or blocked": {
			text: "- [ ] T001 a\n- [x] T002 b\n- [~] T003 c\n- [ ] T004 d\n",
			want: "spec-kit: t001 > t004 done:t002 out:t003"},
		"comments and other checklists hold no tasks": {
			text: "- [ ] T001 a\n<!--\n- [ ] T002 b\n-->\n## Quality\n- [ ] No warnings\n",
			want: "spec-kit: t001", warning: "comment"},
		"our settings": {
			text: "- [ ] T001 [P] a\n  - files: a/\n- [ ] T002 b\n  - after: none\n  - Files: b.go\n  - after: the rest is green\n- [ ] T003 c\n  - run: make\n",
			want: "spec-kit: t001[a],t002 > t003", warning: "text for the agent"},

		"open rows under a ticked parent": {
			text: "- [x] 2. Parent\n  - [x] 2.1 a\n  - [ ] 2.2 b\n", want: "kiro: 2.2 done:2.1"},
		"groups by number alone": {
			text: "- [ ] 1. Parent\n- [ ] 1.1 (P) a\n- [ ] 1.2 (P) b\n- [ ] 2. Parent\n- [ ] 2.1 (P) c\n- [ ] 2.2 (P) d\n  - _Depends: 2.1_\n",
			want: "kiro: 1.1,1.2 > 2.1 > 2.2"},
		"a parent of optional rows is a task": {
			text: "- [ ] 1. a\n  - [ ]* 1.1 b\n- [ ]* 2. c\n  - [ ] 2.1 d\n- [ ] 3. e\n",
			want: "kiro: 1 > 3 out:1.1 out:2.1", warning: "optional"},
		"a graph of waves": {
			text: "- [ ] 1. P\n  - [ ] 1.1 a\n  - [ ] 1.2 b\n- [ ] 2. Checkpoint\n- [ ] 3. P\n  - [ ] 3.1 c\n  - [ ] 3.2 d\n## Task Dependency Graph\n" + fence +
				"json\n" + `{"waves": [{"tasks": ["1.1", "3.1"]}, {"tasks": [1.2]}, {"tasks": ["3.2"]}]}` + "\n" + fence + "\n",
			want: "kiro: 1.1,3.1 > 1.2 > 2 > 3.2"},
		"a graph that is a picture": {
			text: "- [ ] 1. a\n- [ ] 2. b\n## Task Dependency Graph\n" + fence + "mermaid\ngraph TD\n" + fence + "\n",
			want: "kiro: 1 > 2", warning: "top to bottom"},
		"every box of OpenSpec counts": {
			text: "## 1. Work\n- [x] 1.1 a\n  - [ ] by hand\n- [x] 1.2 b\n  - [ ] 1.2.1 c\n- [ ] Tidy up\n", want: "openspec: 1.1 > 1.2.1 > tidy-up"},

		"headings run in order whatever their files": {
			text: "### Task 1: a\n**Files:**\n- Modify: `a.go:10-20`, `b.go` (new)\n- Read: `c.go`\n- [x] **Step 1: s**\n- [ ] **Step 2: s**\n### Task 2a: b\n**Files:**\n- Create: `d.go`\n- [ ] s\n### Task 3: c\n- [x] s\n",
			want: "superpowers: 1[a.go b.go] > 2a[d.go] done:3"},
		"a vague list is no scope": {
			text: "### Task 1: a\n**Files:**\n- Modify: `a.go`\n- Modify: `b.go` and its callers\n- [ ] s\n", want: "ralphex: 1", warning: "may change any"},
		"headings without boxes": {
			text: "Use superpowers:executing-plans\n## Task 1: a\n## Task 2: b\n### Task 2.1: c\n## Success\n- [ ] Works\n- [ ] Is fast\n",
			want: "superpowers: 1 > 2.1", warning: "no box"},
		"quoted markdown with a block of its own": {
			text: "### Task 1: a\n- [ ] s\n" + fence + "markdown\n" + fence + "sh\nls\n" + fence + "\n### Task 1: example\n" + fence + "\n### Task 2: b\n- [ ] s\n",
			want: "ralphex: 1 > 2"},

		"a commit note is no scope": {
			text: "## TODOs\n- [ ] 1. a\n- [ ] 2. b\n\n  **Parallelization**:\n  - **Blocked By**: Task 1 (it reads 3 words)\n\n  **Commit**: YES\n  - Files: `greeting`\n\n## Final Verification Wave (last)\n- [ ] F1. c\n- [ ] F2. d\n",
			want: "oh-my-openagent: 1 > 2 > f1,f2"},
		"waves, and what blocks in them": {
			text: agentTodos + "- [ ] 2. b\n  Parallelization: Wave 2 | Blocked by: none\n- [ ] 3. c\n  Parallelization: Wave 1 | Blocks: T4\n- [ ] 4. d\n  Parallelization: Wave 1\n",
			want: "oh-my-openagent: 1,3 > 4 > 2"},
		"ranges, lists and all": {
			text: agentTodos + "- [ ] 2. b\n  Blocked by: none\n- [ ] 3. c\n  Blocked by:\n  - Task 1 (one)\n  - Task 2\n- [ ] 4. d\n  Blocked by: Tasks 1-3\n- [ ] 5. e\n  Blocked by: all previous tasks\n",
			want: "oh-my-openagent: 1,2 > 3 > 4 > 5"},
		"one that cannot run in parallel": {
			text: agentTodos + "- [ ] 2. b\n  - **Can Run In Parallel**: NO\n- [ ] 3. c\n  - **Can Run In Parallel**: YES\n", want: "oh-my-openagent: 1 > 2 > 3"},
		"the matrix, and tasks that say nothing": {
			text: "| Task | Depends On |\n|---|---|\n| 2 | — |\n| 3 | 2 |\n\n" + agentTodos + "- [ ] 2. b\n- [ ] 3. c\n## Wave 1, continued\n- [ ] 4. d\n",
			want: "oh-my-openagent: 1,2 > 3 > 4", warning: "waits for all above"},

		"statuses, priorities and subtasks": {
			text: `{"tasks": [{"id": 1, "title": "a", "status": "pending", "priority": "low"}, {"id": "2", "title": "b", "status": "in-progress", "priority": "high"},
				{"id": 3, "title": "c", "status": "pending", "dependencies": ["1.2"]}, {"id": 4, "title": "d", "status": "deferred"},
				{"id": 5, "title": "e", "status": "done", "dependencies": [99], "subtasks": [{"id": 1, "title": "s", "status": "pending"}]},
				{"id": 6, "title": "f", "status": "pending", "subtasks": [{"id": 1, "title": "s", "status": "pending", "dependencies": ["3.1", 2]}]}]}`,
			want: "taskmaster: 2,1 > 3 > 6 out:4 done:5", warning: "subtask is open"},
		"the only tag with tasks": {
			text: `{"master": {"tasks": []}, "api": {"tasks": [{"id": 1, "title": "a", "status": "pending"}]}}`, want: "taskmaster:api: 1"},
		"stories by priority": {
			text: `{"userStories": [{"id": "a", "title": "a", "priority": 10, "passes": false}, {"id": "b", "title": "b", "priority": 9, "passes": false}, {"id": "c", "title": "c", "priority": 1, "passes": true}]}`,
			want: "ralph: b > a done:c"},

		"a bare list": {text: "- [ ] a\n  - [ ] b\n- [ ] 2. c\n", want: "checklist: a > 2", warning: "indented"},
		"our sections with a line of oh-my-openagent": {text: "## TODOs\n- [ ] 1. a\n  What to do: this\n  run: make\n", want: "checklist: 1"},
		"our sections":              {text: "## TODOs\n- [ ] 1. a\n- [ ] 1.1 b\n", want: "checklist: 1 > 1.1"},
		"numbers with our commands": {text: "## 1. A\n- [ ] 1.1. a\n  - run: make\n", want: "checklist: 1.1"},
		"serials with our files":    {text: "- [ ] T001 a\n  files: a\n- [ ] T002 b\n  files: b\n", want: "checklist: t001-a[a],t002-b[b]"},
		"headings with our commands": {
			text: "### Task 1: a\n- [ ] b\n  - accept: make\n- [ ] c\n", want: "checklist: b > c"},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := recognised([]byte(c.text))
			if got := reading(p); err != nil || got != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
			if warnings := fmt.Sprint(p.Warnings); !strings.Contains(warnings, c.warning) || c.warning == "" && len(p.Warnings) > 0 {
				t.Errorf("it warns %s, want %q", warnings, c.warning)
			}
		})
	}
}

func TestAGuessIsRefusedWithItsLine(t *testing.T) {
	const task = `{"id": 1, "title": "a", "status": "pending"}`
	for text, want := range map[string]string{
		"- [ ] T001 [P] a\n- [ ] Tidy up\n":                                               "line 2: this box stands among",
		"- [ ] T001 a\n- [?] T002 b\n":                                                    "line 2: [?] does not say",
		"- [ ] T001 a (depends on T009)\n":                                                `line 1: this depends on "t009"`,
		"- [ ] T001 a (depends on T002)\n- [ ] T002 b\n":                                  "line 1: tasks wait for each other",
		"## 1. A\n- [ ] 1.1 a\n  - Run: `make`\n":                                         "line 3: in a checklist this is a command",
		"- [ ] 1. a\n  - _Requirements: 1_\n- [~] 2. b\n":                                 "line 3: Kiro writes [~]",
		"### Task 1: a\n- [ ] s\n```\n### Task 7: b\n":                                    "line 3: this code block or comment never ends",
		"### Task 1: a\n- [ ] s\n```\n### Task 2: b\n```\n":                               "line 4: the next task stands inside",
		"### Task 1 a\n- [ ] s\n###Task 2: b\n":                                           "line 3: this looks like the task 2",
		"- [ ] T001 a\n\u200b- \\[ \\] T002 b\n":                                          "line 2: this looks like the task t002",
		agentTodos + "## Later\n- [ ] 2. b\n":                                             "line 5: this row is labelled like a task",
		"### Task 1: a (DONE)\n### Task 2: b\n":                                           "line 1: only its heading says",
		agentTodos + "  Blocked by: the client's approval\n":                              "line 4: this task is blocked by",
		agentTodos + "### Task 2: b\n":                                                    "line 4: this task is a heading",
		`{"a": {"tasks": [` + task + "]},\n" + `"b": {"tasks": [` + task + `]}}`:          "line 2: it has tasks under 2 tags",
		`{"tasks": [` + task + ",\n" + task + `]}`:                                        "line 2: the label 1 is already used",
		`{"tasks": [{"id": 1, "title": "a", "status": "maybe"}]}`:                         `line 1: the status "maybe"`,
		`{"userStories": [{"id": 1, "title": "a", "passes": "false"}]}`:                   "line 1: this story does not say",
		`{"userStories": [{"id": 1, "title": "a", "passes": false, "priority": "high"}]}`: "line 1: the priority",
		"{\"tasks\": [\n{]}":                                                              "not valid JSON: line 2",
		`{"name": "app"}`:                                                                 "neither",
	} {
		if _, err := recognised([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnAgentIsToldAllOfItsTask(t *testing.T) {
	samples, long := examples(t), strings.Repeat("and more ", 60)+"to the end"
	for _, c := range []struct {
		text string
		task int
		want []string
	}{
		{samples[plan.SpecKit], 1, []string{"Phase 2: Search"}},
		{samples[plan.Superpowers], 0, []string{"Create: `half.py`", "Run: `pytest test_half.py`", "Step 2"}},
		{samples[plan.OpenAgent], 2, []string{"Files: `greeting`"}},
		{samples[plan.TaskMaster], 2, []string{"REST, with paging.", "Subtask 1: List"}},
		{samples[plan.Ralph], 0, []string{"- Survives a restart"}},
		{"- [ ] 1. Store\n  - Use SQLite\n  - [ ] 1.1 a\n", 0, []string{"1. Store", "Use SQLite", "last task of that group"}},
		{"- [ ] " + long + "\n", 0, []string{long}},
	} {
		p, err := recognised([]byte(c.text))
		testkit.Must(t, err)
		for _, want := range c.want {
			if body := p.Tasks[c.task].Body; !strings.Contains(body, want) {
				t.Errorf("%s: %q lacks %q", p.Form, body, want)
			}
		}
	}
}

func TestARepeatedWarningIsSaidOnce(t *testing.T) {
	got := fmt.Sprint(parse("- [ ] a\n" + strings.Repeat("  - [ ] b\n", 20) + "+ [ ] c\n").DistinctWarnings())
	if strings.Count(got, "not counted") != 2 || !strings.Contains(got, "above it (20 times, also at 3, 4, 5, 6, 7, 8, 9, 10, …)} {22 ") {
		t.Error(got)
	}
}

func TestALongContextIsCutAroundTheTask(t *testing.T) {
	source := "# Plan\nKeep the API.\n"
	for n := 1; n <= 30; n++ {
		source += fmt.Sprintf("\n## Part %d\n- [ ] %[1]d. Job\n\nInstructions %[1]d. %s\n", n, strings.Repeat("More words. ", 100))
	}
	p := parse(source + "\n## Notes\nTask 29 must be quick.\n")
	got := plan.Excerpt(p.Context, "29", "Twenty-nine", "Ask for the rest.")
	for _, want := range []string{"only part of its text. Ask for the rest.", "Keep the API.", "## Part 29\n\n[Your task stands here.]\n\nInstructions 29.", "must be quick", "[Left out here"} {
		if !strings.Contains(got, want) {
			t.Errorf("it lacks %q", want)
		}
	}
	if len(got) > 20<<10 || strings.Contains(got, "Instructions 28.") || strings.Contains(got, "<!--") {
		t.Errorf("it has too much, %d bytes", len(got))
	}
	if short := "Keep the API."; plan.Excerpt(short, "1", "Job", "Ask.") != short {
		t.Error("a short context was changed")
	}
}

func TestASettingIsNeverLostToAFormInSilence(t *testing.T) {
	for _, text := range []string{
		"- [ ] 1.1 A\n  after: 2\n- [ ] 1.2 B\n",
		"- [ ] 1.1 A\n  role: reviewer\n- [ ] 1.2 B\n",
		"- [ ] 1.1 A\n  files: a\n- [ ] 1.2 B\n",
		"- [ ] 1.1 A\n  - files:\n    - a\n- [ ] 1.2 B\n",
		"- [ ] T001 A\n  runtime: codex\n- [ ] T002 B\n",
	} {
		if form, err := plan.Recognise([]byte(text)); form != plan.Checklist || err != nil {
			t.Errorf("%q is read as %s: %v", text, form, err)
		}
	}
	_, err := plan.Recognise([]byte("## Task 1: Look\n- [ ] a\n  - role: scout\n- [ ] b\n## Task 2: Do\n- [ ] c\n"))
	if err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("got %v, want a question about line 3", err)
	}
	warnings := plan.ParseAs([]byte("- [ ] T001 [P] A\n  role: scout\n"), plan.SpecKit).Warnings
	if len(warnings) != 1 || !strings.Contains(warnings[0].Text, "after a bullet") {
		t.Errorf("got the warnings %v", warnings)
	}
}
