package runs

import (
	"cmp"
	"fmt"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
)

// read gives an order its plan, in the form that it names. Without one, an
// unfinished run keeps the form that it began with, whatever the file looks like
// now, and any other plan is recognised.
func (o *Order) read(path string, earlier board.Card) (err error) {
	recognised, doubt := plan.FormAt(path)
	form := recognised
	switch {
	case o.Form != "":
		form, err = plan.FormNamed(o.Form)
	case earlier.Run != nil && !earlier.Status.Finished():
		form = cmp.Or(plan.Form(earlier.Run.Form), plan.Checklist)
	default:
		err = doubt
	}
	if err != nil {
		return err
	}
	if o.Plan, err = plan.ReadAs(path, form); err != nil {
		return err
	}
	if o.Form == "" && form != recognised && doubt == nil {
		o.warn("it is read as %s, as when its run began: to read it as %s, pass --format %[2]s", form, recognised)
	}
	o.Form = string(form)
	o.Optimistic = o.Optimistic || form.Ordered() // nothing is left for the files to decide
	return o.Plan.Validate()
}

// noteBranch says so if the plan names another branch than the one that it would
// land on unasked.
func (o *Order) noteBranch() {
	if branch := o.Plan.Branch; branch != "" && branch != o.Target && !o.chosenInto {
		o.warn("it names the branch %s, but lands on %s unless you pass --into", branch, o.Target)
	}
}

// warn adds a warning about the plan as a whole.
func (o *Order) warn(format string, args ...any) {
	o.Plan.Warnings = append(o.Plan.Warnings, plan.Warning{Text: fmt.Sprintf(format, args...)})
}

// Advice says how to speed up a long plan whose tasks would run one at a time.
// For any other it is "".
func (o Order) Advice() string {
	const long = 5
	waves, _ := o.Waves()
	alone, all := 0, 0
	for _, wave := range waves {
		all += len(wave)
		if len(wave) == 1 {
			alone++
		}
	}
	switch {
	case all < long:
		return ""
	case alone == all:
		return fmt.Sprintf("These %d tasks would run one at a time. To run some side by side, %s.", all, o.Plan.Form.Advice())
	case o.Parallel == 1:
		return fmt.Sprintf("These %d tasks would run one at a time. To run some side by side, raise --parallel.", all)
	case 4*alone >= 3*all:
		return fmt.Sprintf("%d of these %d tasks would run one at a time. To run more side by side, %s.", alone, all, o.Plan.Form.Advice())
	}
	return ""
}

// OtherCount says how run counts the plan at path, if that is not as a checklist,
// by whose grammar plan status and boulder go. Otherwise it is "".
func OtherCount(path string, checklist plan.Counts) string {
	form, doubt := plan.FormAt(path)
	if form == plan.Checklist || form == "" {
		return ""
	}
	p, err := plan.ReadAs(path, form)
	counts := p.Counts()
	switch {
	case doubt != nil || err != nil || p.Validate() != nil:
		return fmt.Sprintf("This counts it as a checklist. overstory run takes it for a plan of %s, and would refuse it: --dry-run says why.", form)
	case counts.Total == checklist.Total && counts.Completed == checklist.Completed && counts.Remaining == checklist.Remaining:
		return ""
	}
	return fmt.Sprintf("This counts it as a checklist. overstory run reads it as %s: %d of %d done, %d remaining.", form, counts.Completed, counts.Total, counts.Remaining)
}

// hasTasksLeft reports whether the plan at path may have: as a checklist, in its own
// form, or because only its run knows how it is to be read.
func hasTasksLeft(path string) bool {
	remain := func(form plan.Form) bool {
		p, _ := plan.ReadAs(path, form) // one that cannot be read has no tasks
		return p.Counts().Remaining > 0
	}
	form, doubt := plan.FormAt(path)
	return remain(plan.Checklist) || remain(form) || doubt != nil && form != plan.Checklist && form != ""
}
