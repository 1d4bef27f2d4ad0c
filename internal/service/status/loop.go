package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/sys/looplock"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file holds the rule for work that no loop sees to. The other rules take the
// loop for granted.

// NeedStopped is work that stands still for want of a loop.
const NeedStopped NeedKind = "stopped"

// loopState is what is wrong with the loop. The zero loopState is nothing.
type loopState struct {
	missing   bool // there is work for one, and none runs or is starting
	suspended int  // the id of its process, which a signal has stopped
}

// loopGrace is how long a loop is waited for. Whoever records work starts one right
// after the commit, and that commit is also what makes the views look.
const loopGrace = 300 * time.Millisecond

// lookForLoop finds out whether the work in s has a loop. wasMissing is from before s
// was read: a loop that has gone since may have finished that work.
func (v *View) lookForLoop(ctx context.Context, s *Snapshot, wasMissing bool) {
	lock := looplock.Of(v.Layout)
	s.loop.suspended = lock.Suspended()
	if wasMissing && s.hasWorkForLoop(v.Lifecycle.Slinger.Changing) {
		s.loop.missing = !proc.Until(ctx, loopGrace, func() bool { return !lock.Missing() })
	}
}

// hasWorkForLoop leaves out an agent that is being started, whose starter sees to a loop,
// and a run that has only a budget or a last look at its plan to wait for.
func (s Snapshot) hasWorkForLoop(changing func(agent string) bool) bool {
	jobs := Jobs{
		Runs: slices.DeleteFunc(slices.Clone(s.Runs), func(r progress.Report) bool { return !isUnderWay(r) }), Agents: s.Agents, Queue: s.Queue, Forge: s.forge,
		InPausedRun: func(a agents.Agent) bool {
			r, _ := s.run(a.Run)
			return r.Paused
		},
	}
	return jobs.Any() || slices.ContainsFunc(s.Agents, func(a agents.Agent) bool {
		return a.Running() && (!a.Done || a.Persistent) && !changing(a.Name)
	})
}

func isUnderWay(r progress.Report) bool { return !r.Over() && !r.Epic.Status.Finished() }

// missingLoop is a need for each run that was under way. Any of their commands starts a
// loop, so other work is a need only where there is no such run.
func missingLoop(s Snapshot) (needs []Need) {
	if pid := s.loop.suspended; pid != 0 {
		return []Need{{
			Kind: NeedStopped, Subject: "loop", Text: "its process is suspended, so nothing starts or lands",
			Command: fmt.Sprint("kill -CONT ", pid),
		}}
	}
	if !s.loop.missing {
		return nil
	}
	for _, r := range s.Runs {
		if isUnderWay(r) {
			needs = append(needs, Need{
				Kind: NeedStopped, Subject: cmp.Or(r.Plan, r.ID), Command: ResumeCommand(r),
				Text: fmt.Sprintf("nothing runs it any more, at %d of %d; all work is kept", r.Count(progress.Landed), r.Total()),
			})
		}
	}
	if len(needs) > 0 {
		return needs
	}
	return []Need{{
		Kind: NeedStopped, Subject: "loop", Text: "none runs, so no agent is woken and nothing lands by itself",
		Command: CommandLine("watch", "--background"),
	}}
}

// ResumeCommand returns the command that takes up a run with all the settings that it has.
func ResumeCommand(r progress.Report) string {
	if r.Plan == "" {
		return continueCommand(r)
	}
	return CommandLine("run", r.Plan, "--resume")
}

// showIfStopped shows a run that has lost its loop as Ctrl-C would have left it, which
// nobody was there to record.
func (s Snapshot) showIfStopped(r *progress.Report) {
	if !s.loop.missing || !isUnderWay(*r) {
		return
	}
	r.Paused = true
	for i, task := range r.Tasks {
		if task.Stage == progress.Working && !s.isRunning(task.Agent) {
			r.Tasks[i].Stage = progress.Stopped
		}
	}
}
