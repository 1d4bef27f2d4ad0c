package plan_test

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestProgressIsWrittenInTheFilesOwnWay(t *testing.T) {
	// «before|after» stands for what ticking task 1, or 1.2, changes.
	change := regexp.MustCompile(`«(.*?)\|(.*?)»`)
	for _, c := range []struct {
		form      plan.Form
		key, text string
	}{
		{plan.SpecKit, "t002", "- [X] T001 é\n- [« |X»] T002 🚀\n  - [« |X»] step\n- [ ] T003 c\n"},
		{plan.Kiro, "1.2", "- [« |x»] 1. é\n  - [x] 1.1 a\n  - [« |x»] 1.2 b\n  - [ ]* 1.3 c\n- [ ] 2. d\n"},
		{plan.Kiro, "1.2", "- [ ] 1. é\n  - [ ] 1.1 a\n  - [« |x»] 1.2 b\n"},
		{plan.OpenSpec, "1.1.1", "## 1. é\n- [« |x»] 1.1 a\n  - [« |x»] 1.1.1 b\n"},
		{plan.Superpowers, "1", "### Task 1: é\n- [« |x»] a\n```\n- [ ] b\n```\n  - [« |x»] c\n## Checks\n- [ ] d\n"},
		{plan.OpenAgent, "1", "## TODOs\n- [« |x»] 1. é\n  - [ ] criterion\n"},
		{plan.TaskMaster, "1", `{"tasks":[{"id":1,"title":"é 🚀","subtasks":[{"status":"«pending|done»"},{"status":"cancelled"}],"status" : "«pending|done»"}, // x` + "\n]}"},
		{plan.Ralph, "1", `{"userStories":[{"id":1,"title":"é \"passes\": false","passes":«false|true»,"n":1.50}]}`},
	} {
		for editor, save := range testkit.Editors() {
			before, after := save(change.ReplaceAllString(c.text, "$1")), save(change.ReplaceAllString(c.text, "$2"))
			if got, err := plan.Marked(before, c.form, map[string]bool{c.key: true}); err != nil || !bytes.Equal(got, after) {
				t.Errorf("%s, %s: ticked %q, %v", c.form, editor, got, err)
			}
			if got, err := plan.Marked(after, c.form, map[string]bool{c.key: false}); err != nil || !bytes.Equal(got, before) {
				t.Errorf("%s, %s: unticked %q, %v", c.form, editor, got, err)
			}
		}
	}
	const old = "{\"userStories\":[{\"id\":1,\"title\":\"caf\xe9\",\"passes\":false}]}"
	if got, _ := plan.Marked([]byte(old), plan.Ralph, map[string]bool{"1": true}); string(got) != strings.Replace(old, "false", "true", 1) {
		t.Errorf("Windows-1252: ticked %q", got)
	}
	if _, err := plan.Marked([]byte(old[:30]), plan.Ralph, map[string]bool{"1": true}); err == nil {
		t.Error("half a file was ticked")
	}
}

var progress = regexp.MustCompile(`\[[ \txX~-]*\]|(?i:"(?:pending|in-progress|done|completed|review|deferred|blocked|cancelled)")|true|false`)

// checkTicking marks some tasks of a plan, and checks that those and nothing else changed.
func checkTicking(t *testing.T, data []byte, form plan.Form, random *rand.Rand) []byte {
	t.Helper()
	before := plan.ParseAs(data, form)
	if before.Validate() != nil {
		return data
	}
	marks := map[string]bool{}
	for _, task := range before.Tasks {
		if random.IntN(2) == 0 && task.Mark != plan.Blocked {
			marks[task.Key] = task.Mark != plan.Done
		}
	}
	marked, err := plan.Marked(data, form, marks)
	testkit.Must(t, err)
	rest := func(data []byte) string {
		text, _ := safefile.Decode(data)
		return progress.ReplaceAllString(text, "")
	}
	after := plan.ParseAs(marked, form)
	if rest(data) != rest(marked) || len(after.Tasks) != len(before.Tasks) {
		t.Fatalf("%s: %v turned %q into %q", form, marks, data, marked)
	}
	for i, was := range before.Tasks {
		now := after.Tasks[i]
		done, named := marks[was.Key]
		boxless := (form == plan.Superpowers || form == plan.Ralphex) && now.Mark == plan.Open && now.Body == was.Body
		if now.Key != was.Key || now.Title != was.Title || named && done != (now.Mark == plan.Done) && !boxless || !named && (now.Mark == plan.Done) != (was.Mark == plan.Done) {
			t.Fatalf("%s: %v turned %+v into %+v", form, marks, was, now)
		}
	}
	return marked
}

func TestTickingChangesNothingElse(t *testing.T) {
	for form, example := range examples(t) {
		for _, save := range testkit.Editors() {
			random, data := rand.New(rand.NewPCG(1, 2)), save(example)
			first := plan.ParseAs(data, form)
			for range 20 {
				data = checkTicking(t, data, form, random)
				// A run takes another description for an edit.
				for i, task := range plan.ParseAs(data, form).Tasks {
					if task.Body != first.Tasks[i].Body {
						t.Fatalf("%s: %q became %q", form, first.Tasks[i].Body, task.Body)
					}
				}
			}
		}
	}
}

func fuzzReader(f *testing.F, form plan.Form) {
	for _, example := range examples(f) {
		f.Add([]byte(example), uint64(1))
	}
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		_, _ = plan.Recognise(data)
		p := plan.ParseAs(data, form)
		keys := map[string]bool{}
		for _, task := range p.Tasks {
			if task.Key == "" || keys[task.Key] || task.Run != "" || task.Accept != "" {
				t.Fatalf("it has the task %+v", task)
			}
			keys[task.Key] = true
		}
		scheduled := 0
		for _, wave := range plan.NewSchedule(p.Tasks, form.Ordered()).Waves() {
			scheduled += len(wave)
		}
		if scheduled != len(p.Tasks) {
			t.Fatalf("%d of %d tasks get a turn", scheduled, len(p.Tasks))
		}
		checkTicking(t, data, form, rand.New(rand.NewPCG(seed, 0)))
	})
}

func FuzzSpecKit(f *testing.F)    { fuzzReader(f, plan.SpecKit) }
func FuzzKiro(f *testing.F)       { fuzzReader(f, plan.Kiro) }
func FuzzOpenSpec(f *testing.F)   { fuzzReader(f, plan.OpenSpec) }
func FuzzHeadings(f *testing.F)   { fuzzReader(f, plan.Superpowers) }
func FuzzOpenAgent(f *testing.F)  { fuzzReader(f, plan.OpenAgent) }
func FuzzTaskMaster(f *testing.F) { fuzzReader(f, plan.TaskMaster) }
func FuzzRalph(f *testing.F)      { fuzzReader(f, plan.Ralph) }
