package runs

import (
	"cmp"
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/sling"
)

// CheckAgents refuses if check finds that one of the open tasks could not start.
func (o Order) CheckAgents(ctx context.Context, check func(context.Context, sling.Request) error) error {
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
		err := check(ctx, sling.Request{Role: job.Role, Runtime: job.Runtime, Command: task.Run, On: o.On, Run: o.RunSettings.Plan})
		if fault.CodeOf(err) == fault.Invalid && task.Line > 0 {
			return fault.New(fault.Invalid, "%s, line %d: %w", o.RunSettings.Plan, task.Line, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
