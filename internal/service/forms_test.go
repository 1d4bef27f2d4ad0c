package service_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

func orderOf(r *rig.Rig, wanted board.RunSettings) (runs.Order, error) {
	wanted.Plan = filepath.Join(r.Dir, "plan.md")
	return r.Survey().Order(r.Ctx, wanted)
}

func TestRowsMarkedParallelRunSideBySideWithoutFiles(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("## Phase 1\n- [ ] T001 [P] Index\n- [ ] T002 [P] Parser\n- [ ] T003 Endpoint\n", board.RunSettings{})
	r.Settle()
	equal(t, r.Stages(epic), "working working waiting")
	r.Holder("t-3").Finish("parser", "")
	r.Settle()
	equal(t, r.Stages(epic), "working landed waiting")
	r.Holder("t-2").Finish("index", "")
	r.Settle()
	equal(t, r.Stages(epic), "landed landed working")
	equal(t, r.Read("plan.md"), "## Phase 1\n- [x] T001 [P] Index\n- [x] T002 [P] Parser\n- [ ] T003 Endpoint\n")
	equal(t, needs(r), "")
}

func TestAHeadingIsOneTaskWhoseStepsAreTickedWhenItLands(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const text = "### Task 1: Halve\n**Files:**\n- Create: `half`\n\n- [ ] **Step 1: Fail**\nRun: `touch ran`\n- [ ] **Step 2: Pass**\n### Task 2: Use it\n**Files:**\n- Create: `use`\n\n- [ ] **Step 1: Call**\n"
	epic := r.Register(text, board.RunSettings{})
	r.Settle()
	equal(t, r.Stages(epic), "working waiting")
	equal(t, r.Holder("t-2").Record().Command, "")
	r.Holder("t-2").Finish("half", "")
	r.Settle()
	equal(t, r.Stages(epic), "landed working")
	equal(t, r.Read("plan.md"), strings.Replace(text, "[ ]", "[x]", 2))
	equal(t, needs(r), "")
}

func TestAPlanInJSONIsTickedAndResumed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const text = `{"branchName": "ralph/notes", "userStories": [{"id": "US-001", "title": "Store", "passes": false}, {"id": "US-002", "title": "Search", "passes": false}]}`
	epic := r.Register(text, board.RunSettings{})
	r.Settle()
	r.Holder("t-2").Finish("store", "")
	r.Settle()
	equal(t, r.Stages(epic), "landed working")
	equal(t, r.Read("plan.md"), strings.Replace(text, "false", "true", 1))
	wanted := rig.Must(r.Survey().Resumed(r.Ctx, board.RunSettings{}))
	contains(t, fmt.Sprint(rig.Must(r.Survey().Order(r.Ctx, wanted)).Plan.Warnings), "ralph/notes", "--into")
}

func TestARunThatRecordsNoFormResumesAsAChecklist(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("plan.md", "### Task 1: Halve\n- [ ] Fail\n- [ ] Pass\n")
	released := rig.Must(orderOf(r, board.RunSettings{Form: "checklist"}))
	released.Form = ""
	epic := rig.Must(r.Runs.Register(r.Ctx, r.Caller, released, quiet)).ID.String()
	r.Settle()
	r.Holder("t-2").Finish("test", "")
	r.Settle()
	contains(t, fmt.Sprint(rig.Must(orderOf(r, board.RunSettings{})).Plan.Warnings), "as when its run began", "--format ralphex")
	equal(t, r.Register("", board.RunSettings{}), epic)
	equal(t, r.Stages(epic), "landed working")
	equal(t, len(rig.Must(orderOf(r, board.RunSettings{Form: "Ralphex"})).Plan.Tasks), 1)
	says(t, failure(orderOf(r, board.RunSettings{Form: "jira"})), "jira", "spec-kit")
}

func TestTheLastAgentOfALongPlanGetsItsInstructions(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	filler := strings.Repeat("Words. ", 3500) + "The middle ends."
	epic := r.Register("- [x] First\n\n"+filler+"\n\n- [ ] Last\n\nPaint it green.\n", board.RunSettings{})
	r.Settle()
	told := rig.Must(r.Sessions.Prime(r.Ctx, r.Caller, r.Holder("t-3").Name))
	contains(t, told, "Paint it green.", "overstory task show "+epic)
	equal(t, strings.Contains(told, "The middle ends."), false)
	contains(t, r.Card(epic).Desc, filler)
}

func TestADryRunSaysWhatWouldRunOneAtATime(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	advice := func(text string, wanted board.RunSettings) string {
		r.Write("plan.md", text)
		return rig.Must(orderOf(r, wanted)).Advice()
	}
	const list = "- [ ] a\n- [ ] b\n- [ ] c\n- [ ] d\n- [ ] e\n"
	contains(t, advice(list, board.RunSettings{}), "These 5 tasks", "--optimistic")
	contains(t, advice(list, board.RunSettings{Optimistic: true, Parallel: 1}), "--parallel")
	equal(t, advice(list, board.RunSettings{Optimistic: true}), "")
	equal(t, advice("- [ ] a\n- [ ] b\n", board.RunSettings{}), "")
	contains(t, advice("- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c\n- [ ] T004 d\n- [ ] T005 e\n", board.RunSettings{}), "[P]")
}

func TestPlanStatusSaysWhereRunCountsDifferently(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	other := func(text string) string {
		r.Write("plan.md", text)
		path := filepath.Join(r.Dir, "plan.md")
		return runs.OtherCount(path, rig.Must(runs.ReadPlan(path)).Counts())
	}
	contains(t, other("### Task 1: Halve\n- [x] Fail\n- [ ] Pass\n"), "as ralphex: 0 of 1 done")
	equal(t, other("- [ ] T001 [P] a\n"), "")
}

func TestAnEditToAnotherToolsPlanTakesEffect(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] 1. Store\n  - [ ] 1.1 Type\n  - [ ] 1.2 Save\n  - [ ] 1.3 Load\n", board.RunSettings{})
	r.Settle()
	r.Write("plan.md", strings.Replace(r.Read("plan.md"), "[ ] 1.2", "[~] 1.2", 1))
	r.Holder("t-2").Finish("type", "")
	r.Settle()
	r.Wait(time.Minute)
	r.Settle()
	equal(t, r.Stages(epic), "landed skipped working")
	equal(t, r.Read("plan.md"), "- [ ] 1. Store\n  - [x] 1.1 Type\n  - [~] 1.2 Save\n  - [ ] 1.3 Load\n")
	equal(t, needs(r), "")
}
