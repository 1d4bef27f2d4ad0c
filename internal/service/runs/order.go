package runs

import (
	"cmp"
	"slices"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/sys/config"
)

// Order is a plan that has been checked and is ready to run.
type Order struct {
	Plan plan.Plan
	board.RunSettings

	base       string // the branch that the person is on
	chosenInto bool
}

func (o Order) destination(subject string) landing.Destination {
	return landing.Destination{Target: o.Target, Via: o.Via, Subject: subject}
}

// Waves returns the open tasks, in groups that can run side by side, and those
// that a blocked task holds back.
func (o Order) Waves() (waves [][]plan.Task, held []plan.Task) {
	o.Optimistic = o.Optimistic || o.Via == config.ViaPRs
	byKey := map[string]plan.Task{}
	for _, task := range o.Plan.Tasks {
		byKey[task.Key] = task
	}
	verdicts := plan.NewSchedule(o.Plan.Tasks, o.Optimistic).Judge(func(key string) plan.State { return byKey[key].Mark })
	var open []plan.Task
	for _, task := range o.Plan.Tasks {
		if task.Mark == plan.Blocked || verdicts[task.Key].HeldBy != "" {
			held = append(held, task)
		} else if task.Mark == plan.Open {
			open = append(open, task)
		}
	}
	for _, keys := range plan.NewSchedule(open, o.Optimistic).Waves() {
		wave := make([]plan.Task, len(keys))
		for i, key := range keys {
			wave[i] = byKey[key]
		}
		waves = append(waves, wave)
	}
	return waves, held
}

// continueFrom has an order go on as its plan's unfinished run did: on the same
// target unless it names one, and with the same review and budget, since a flag
// that is forgotten must not lift a safeguard.
func (o *Order) continueFrom(earlier board.Card, cards []board.Card) {
	if earlier.Run == nil || earlier.Status.Finished() {
		return
	}
	if begun := slices.ContainsFunc(cards, func(c board.Card) bool { return c.WorkedBy != "" }); begun && !o.chosenInto {
		o.Target, o.Via = earlier.Run.Target, earlier.Run.Via
	}
	o.Review, o.BudgetUSD = o.Review || earlier.Run.Review, cmp.Or(o.BudgetUSD, earlier.Run.BudgetUSD)
	o.AgentReview = o.AgentReview || earlier.Run.AgentReview
}

// asBefore fills in the settings that wanted leaves open from an earlier run's.
func asBefore(wanted, was board.RunSettings) board.RunSettings {
	was.Optimistic = was.Optimistic && !plan.Form(was.Form).Ordered() // that came with its form, which may change
	wanted.Runtime, wanted.Model, wanted.Mode = cmp.Or(wanted.Runtime, was.Runtime), cmp.Or(wanted.Model, was.Model), cmp.Or(wanted.Mode, was.Mode)
	wanted.On, wanted.Parallel, wanted.BudgetUSD = cmp.Or(wanted.On, was.On), cmp.Or(wanted.Parallel, was.Parallel), cmp.Or(wanted.BudgetUSD, was.BudgetUSD)
	wanted.Optimistic, wanted.Review, wanted.AllowRed = wanted.Optimistic || was.Optimistic, wanted.Review || was.Review, wanted.AllowRed || was.AllowRed
	wanted.Reasoning, wanted.ContextSize = cmp.Or(wanted.Reasoning, was.Reasoning), cmp.Or(wanted.ContextSize, was.ContextSize)
	wanted.AgentReview = wanted.AgentReview || was.AgentReview
	if len(wanted.Gate) == 0 {
		wanted.Gate = was.Gate
	}
	return wanted
}
