package runs

import (
	"cmp"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/config"
)

// Unheeded returns a warning for each runtime of the order's tasks that cannot be given
// the reasoning effort or the context size which they ask for.
func (o Order) Unheeded(c config.Config) (warnings []string) {
	for _, task := range o.Plan.Tasks {
		if task.Mark != plan.Open || task.Run != "" {
			continue
		}
		name := cmp.Or(task.Runtime, o.Runtime, c.RuntimeOf(cmp.Or(task.Role, agents.Builder)))
		warning := runtime.Unheeded(c, name, cmp.Or(task.Reasoning, o.Reasoning), o.ContextSize)
		if warning != "" && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
