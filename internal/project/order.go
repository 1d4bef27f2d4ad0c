package project

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/sling"
)

// Order is a plan that has been checked and is ready to run.
type Order struct {
	Plan plan.Plan
	board.RunSettings

	base       string // the branch that the person is on
	chosenInto bool
}

// ReadPlan reads the plan at path.
func ReadPlan(path string) (plan.Plan, error) {
	p, err := plan.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, fault.New(fault.NotFound, "there is no plan at %s", path).Hint("write a markdown checklist there, one `- [ ] task` a line")
	}
	return p, err
}

// Order reads and checks the plan at wanted.Plan, and fills in the settings that
// were left open. It changes nothing.
func (s Survey) Order(ctx context.Context, opts Options, wanted board.RunSettings) (o Order, err error) {
	o = Order{RunSettings: wanted, chosenInto: wanted.Target != ""}
	if o.Plan, err = ReadPlan(wanted.Plan); err != nil {
		return o, err
	}
	if err := o.Plan.Validate(); err != nil {
		return o, err
	}
	if o.RunSettings.Plan, err = s.planName(wanted.Plan); err != nil {
		return o, err
	}
	if o.base, err = s.Config.DefaultTarget(ctx, s.Layout); err != nil {
		return o, err
	}
	earlier, cards, err := s.lastRun(ctx, opts, o.RunSettings.Plan)
	if err := cmp.Or(err, s.fill(&o)); err != nil {
		return o, err
	}
	if len(o.Gate) == 0 && earlier.Run != nil { // it was given only on the command line
		o.Gate = earlier.Run.Gate
	}
	if o.continues(earlier, cards); len(o.Gate) > 0 {
		return o, nil
	}
	return o, fault.New(fault.Invalid, "no test command was found, and nothing lands untested").
		Hint("name one with --gate 'COMMAND', or for good with: overstory init --gate 'COMMAND'")
}

// lastRun is earlierRun for a project that may not be initialised.
func (s Survey) lastRun(ctx context.Context, opts Options, name string) (board.Card, []board.Card, error) {
	if !s.Layout.Initialised() {
		return board.Card{}, nil, nil
	}
	p, err := Open(ctx, opts)
	if err != nil {
		return board.Card{}, nil, err
	}
	defer func() { _ = p.Close() }() // it was only read
	return p.earlierRun(ctx, name)
}

// continues has an order go on as its plan's unfinished run did: on the same
// target unless it names one, and with the same review and budget, since a flag
// that is forgotten must not lift a safeguard.
func (o *Order) continues(earlier board.Card, cards []board.Card) {
	if earlier.Run == nil || earlier.Status.Finished() {
		return
	}
	if begun := slices.ContainsFunc(cards, func(c board.Card) bool { return c.WorkedBy != "" }); begun && !o.chosenInto {
		o.Target = earlier.Run.Target
	}
	o.Review, o.BudgetUSD = o.Review || earlier.Run.Review, cmp.Or(o.BudgetUSD, earlier.Run.BudgetUSD)
}

// fill gives an order the settings that were left open.
func (s Survey) fill(o *Order) (err error) {
	o.Target = cmp.Or(o.Target, o.base)
	if o.On, err = site.Parse(o.On); err != nil {
		return err
	}
	limit, key := s.Config.Slots(o.On != "")
	if o.Parallel = cmp.Or(o.Parallel, min(s.Config.Run.Parallel, limit)); o.Parallel > limit {
		return fault.New(fault.Limit, "--parallel %d is more than %s, which is %d", o.Parallel, key, limit).
			Hint("raise it with: overstory config set %s %d", key, o.Parallel)
	}
	for _, gate := range [][]string{o.Gate, s.Config.Gate(), config.DetectGate(s.Layout.Root)} {
		if o.Gate = slices.DeleteFunc(gate, func(command string) bool { return strings.TrimSpace(command) == "" }); len(o.Gate) > 0 {
			break
		}
	}
	return nil
}

// planName returns what a plan is known by: its path from the project's root, or
// its absolute path if it lies outside.
func (s Survey) planName(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if inside, _ := filepath.Rel(s.Layout.Root, path); filepath.IsLocal(inside) {
		return inside, err
	}
	return path, err
}

// CheckAgents refuses if one of the order's open tasks could not start. It
// changes nothing.
func (s Survey) CheckAgents(ctx context.Context, opts Options, o Order) error {
	checked := map[board.Job]bool{}
	for _, task := range o.Plan.Tasks {
		job := board.Job{Role: task.Role, Runtime: cmp.Or(task.Runtime, o.Runtime)}
		if task.Run != "" {
			job.Runtime = runtime.Shell
		}
		if task.Mark != plan.Open || checked[job] {
			continue
		}
		checked[job] = true
		req := sling.Request{Role: job.Role, Runtime: job.Runtime, Command: task.Run, On: o.On, Run: o.RunSettings.Plan}
		if err := sling.Check(ctx, s.Layout.Root, sling.Options{Env: opts.Env}, req); fault.CodeOf(err) == fault.Invalid && task.Line > 0 {
			return fault.New(fault.Invalid, "%s, line %d: %w", o.RunSettings.Plan, task.Line, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Waves returns the open tasks, in groups that can run side by side, and those
// that a blocked task holds back.
func (o Order) Waves() (waves [][]plan.Task, held []plan.Task) {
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
