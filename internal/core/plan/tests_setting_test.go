package plan_test

import (
	"testing"

	"github.com/overstory-go/overstory/internal/core/plan"
)

func TestOnlyOneValueMakesTestsASetting(t *testing.T) {
	for line, want := range map[string]struct{ setting, warns bool }{
		"tests: change":                      {setting: true},
		"**Tests:** `change`.":               {setting: true},
		"tests: change (the sum is rounded)": {setting: true},
		"tests: changed":                     {warns: true},
		"Tests: change the one for add":      {},
		"Tests:":                             {},
	} {
		p := plan.Parse([]byte("- [ ] Round the sum\n  - " + line + "\n"))
		task := p.Tasks[0]
		if p.Validate() != nil || task.ChangesTests != want.setting || (task.Body == "") != want.setting || (len(p.Warnings) > 0) != want.warns {
			t.Errorf("%s: gave %+v, with %v and %v", line, task, p.Warnings, p.Validate())
		}
		if back := plan.Parse(plan.Format("", p.Tasks)).Tasks[0]; back.ChangesTests != want.setting {
			t.Errorf("%s: read back as %+v", line, back)
		}
	}
}

func TestADescriptionDoesNotAllowChangingTests(t *testing.T) {
	if back := plan.Parse(plan.Format("", []plan.Task{{Title: "Round", Body: "tests: change"}})); back.Tasks[0].ChangesTests {
		t.Error("the description became the setting")
	}
}
