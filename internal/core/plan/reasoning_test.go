package plan_test

import (
	"testing"

	"github.com/overstory-go/overstory/internal/core/plan"
)

func TestOnlyAnEffortMakesReasoningASetting(t *testing.T) {
	for line, want := range map[string]struct {
		effort string
		warns  bool
	}{
		"reasoning: high":                     {effort: "high"},
		"**Reasoning:** `XHigh` (it is hard)": {effort: "xhigh"},
		"reasoning: hihg":                     {warns: true},
		"Reasoning: high load breaks it":      {},
		"Reasoning:":                          {},
	} {
		p := plan.Parse([]byte("- [ ] Round the sum\n  - " + line + "\n"))
		task := p.Tasks[0]
		if p.Validate() != nil || task.Reasoning != want.effort || (task.Body == "") != (want.effort != "") || (len(p.Warnings) > 0) != want.warns {
			t.Errorf("%s: gave %+v, with %v and %v", line, task, p.Warnings, p.Validate())
		}
		if back := plan.Parse(plan.Format("", p.Tasks)).Tasks[0]; back.Reasoning != want.effort {
			t.Errorf("%s: read back as %+v", line, back)
		}
	}
	if plan.Parse([]byte("- [ ] Round\n  - reasoning: low\n  - reasoning: max\n")).Validate() == nil {
		t.Error("two efforts were taken")
	}
}
