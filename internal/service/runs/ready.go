package runs

import (
	"context"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/sling"
)

// checkReady refuses an order whose work could not land, before any is done: commits
// cannot be signed, the target fails the gate, or a commit hook cannot run. subject is its
// plan or its epic, which shows as starting meanwhile.
func (s *Service) checkReady(ctx context.Context, o Order, subject string, note func(string, ...any)) error {
	doing := "checking that " + o.Target + " passes the gate: " + strings.Join(o.Gate, " && ")
	if len(o.Gate) == 0 || o.AllowRed {
		doing = "checking the repository's hooks"
	}
	defer s.announce(Start{Plan: subject, Target: o.Target, Doing: proc.Redact(doing), Since: s.Now().UTC()})()
	if err := s.Repo.CheckSigning(ctx); err != nil {
		return err
	}
	if err := s.checkGreen(ctx, o, note); err != nil {
		return err
	}
	warnings, err := s.Queue.CheckHooks(ctx, o.Target, commandTitles(o.Plan))
	if o.AllowRed && fault.Refused(err) { // the plan may be what mends it
		warnings, err = append(warnings, err.Error()), nil
	}
	for _, runtime := range s.Config.Failover.Runtimes {
		if err := s.Slinger.Check(ctx, sling.Request{Runtime: runtime, On: o.On}); err != nil {
			warnings = append(warnings, fmt.Sprintf("failover.runtimes names %s, which could not take over: %v", runtime, err))
		}
	}
	for _, warning := range warnings {
		note("warning: %s", warning)
	}
	return err
}

// commandTitles returns the titles of the first open tasks that are commands, whose work
// is committed under them. A hook can take a second for each, so a few stand for all.
func commandTitles(p plan.Plan) (titles []string) {
	const few = 5
	for _, task := range p.Tasks {
		if task.Mark == plan.Open && task.Run != "" && len(titles) < few {
			titles = append(titles, task.Title)
		}
	}
	return titles
}
