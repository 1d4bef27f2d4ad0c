package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// This file holds what the loop does. Each act looks again at what it changes,
// since the facts that it was decided on may be old.

// Start starts an agent on a ready task of a run. A model goes on from what an
// earlier attempt left; a command starts afresh.
func (p *Project) Start(ctx context.Context, pick board.Pick) error {
	if err := p.Board.CanStart(ctx, pick.Card.ID.String()); err != nil {
		return err // before anything of an earlier attempt is touched
	}
	run, job := pick.Epic.Run, pick.Card.Job
	req := sling.Request{
		Task: TaskID(pick.Card), Run: pick.Epic.ID.String(), Files: pick.Card.Paths, Target: run.Target,
		Role: cmp.Or(job.Role, agents.Builder), Command: job.Command, Yolo: run.Mode == board.ModeYolo,
		Runtime: cmp.Or(job.Runtime, run.Runtime), Model: cmp.Or(job.Model, run.Model), On: cmp.Or(run.On, site.Here),
	}
	earlier, tried, err := found(p.Agents.Get(ctx, pick.Card.WorkedBy))
	if tried && earlier.Task == req.Task && !earlier.Cleared {
		if req.Note = earlier.Note; job.Command == "" && !earlier.ReadOnly && earlier.Landed == "" && earlier.Target == run.Target {
			req.Takeover = earlier.Name
		} else {
			_, err = p.cleanAgent(ctx, earlier, true)
		}
	}
	if err != nil {
		return err
	}
	_, err = p.slingNumbered(ctx, req, fmt.Sprintf("%s-%d", req.Role, pick.Card.ID))
	if fault.CodeOf(err) == sling.CodeRunSpent {
		return p.pauseSpent(ctx, req.Run, err)
	}
	return err
}

// pauseSpent pauses a run that has started all the agents that it may, once
// those have landed what they can. It returns why there was no start.
func (p *Project) pauseSpent(ctx context.Context, run string, refusal error) error {
	return p.db.Write(ctx, func(ctx context.Context) error {
		r, err := p.Report(ctx, run)
		if err != nil {
			return err
		}
		if r.Count(Working, Review, Landing) > 0 {
			return fault.New(fault.Limit, "%v", refusal)
		}
		_, err = p.Board.PauseRun(ctx, run, refusal.Error())
		return err
	})
}

// slingNumbered starts an agent under name or, if that has been used, under the
// first of name-2, name-3 and so on that has not.
func (p *Project) slingNumbered(ctx context.Context, req sling.Request, name string) (agents.Agent, error) {
	for attempt := 1; ; attempt++ {
		if req.Name = name; attempt > 1 {
			req.Name += fmt.Sprintf("-%d", attempt)
		}
		if _, used, _ := found(p.Agents.Get(ctx, req.Name)); used {
			continue
		}
		if a, err := p.slinger.Sling(ctx, req); fault.CodeOf(err) != fault.Duplicate {
			return a, err
		}
	}
}

// inTurn calls start until no limit refuses it. If ctx ends first, the last
// refusal stands.
func (p *Project) inTurn(ctx context.Context, start func() (agents.Agent, error)) (agents.Agent, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changes := p.Changes(watching)
	for {
		a, err := start()
		if fault.CodeOf(err) != fault.Limit || ctx.Err() != nil {
			return a, err
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return a, err
		}
	}
}

// Remind has an agent go on with its task: by mail if it is there, and otherwise
// by starting it again.
func (p *Project) Remind(ctx context.Context, a agents.Agent, why board.Why) error {
	if held, err := p.holdBack(ctx, a); held || err != nil {
		return err
	}
	if err := p.write(ctx, func(ctx context.Context) error {
		if _, err := p.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
			if a.Phase != agents.RateLimited { // that passes, however long it takes
				a.Reminders++
			}
			return nil
		}); err != nil || !a.Running() {
			return err
		}
		reminder := mail.Draft{To: a.Name, Subject: "Carry on", Body: "Your last turn failed at the model's provider. Carry on where you were."}
		if why == board.WhyNoDone {
			reminder.Subject = "Your task is not finished"
			reminder.Body = fmt.Sprintf("You ended your turn, and %[1]s is still open. Finish it and run: overstory task close %[1]s --reason TEXT\n"+
				"If you cannot: overstory task close %[1]s --fail REASON", a.Task)
		}
		return errors.Join(p.post(ctx, reminder), p.record(ctx, a, event.Event{Kind: event.Nudged, Text: reminder.Subject}))
	}); err != nil || a.Running() {
		return err
	}
	_, err := p.resume(ctx, a)
	return err
}

// Retire ends an agent. If its task is unfinished, that is parked.
func (p *Project) Retire(ctx context.Context, a agents.Agent) error {
	why := "it ended its turn again without finishing"
	if a.Phase != agents.Idle {
		why = "its agent kept failing: " + a.Detail
	}
	if err := p.write(ctx, func(ctx context.Context) error {
		held, err := p.Board.HeldBy(ctx, a.Name)
		if err != nil || len(held) == 0 || held[0].Pending != "" {
			return err
		}
		return p.park(ctx, a, why)
	}); err != nil {
		return err
	}
	phase := agents.Stopped
	if a.Done {
		phase = agents.Finished
	}
	_, err := p.end(ctx, a, phase, "")
	return err
}

// maxAborts is how often a task is started on a provider that fails it at once.
const maxAborts = 3

// Abort takes back the start of an agent whose provider failed before it had
// done anything, so that the task can start again once the provider is back.
func (p *Project) Abort(ctx context.Context, a agents.Agent) error {
	_, hold, err := p.Board.LaneHold(ctx, a.Branch)
	if err != nil {
		return err
	}
	if a.Phase != agents.RateLimited && hold.Attempt >= maxAborts {
		return p.Retire(ctx, a)
	}
	if _, err := p.Board.AbortRun(ctx, a.Task, a.Name, a.Detail); err != nil {
		return err
	}
	_, err = p.cleanAgent(ctx, a, true)
	return err
}

// Worked reports whether an agent has changed anything. In doubt, it has.
func (p *Project) Worked(ctx context.Context, a agents.Agent) bool {
	files, err := p.touched(ctx, a)
	return err != nil || len(files) > 0
}

// Sweep removes the worktree of a run's agent whose task has landed.
func (p *Project) Sweep(ctx context.Context, a agents.Agent) error {
	_, err := p.cleanAgent(ctx, a, true)
	return err
}

// Wake makes an idle agent take its mail. Nothing of the mail travels this way.
func (p *Project) Wake(ctx context.Context, a agents.Agent) error {
	if held, err := p.holdBack(ctx, a); held || err != nil {
		return err
	}
	return p.sites.For(a).Wake(ctx, a, wakeLine)
}

// pauseRun keeps an approved epic from starting or landing anything.
func (p *Project) pauseRun(ctx context.Context, epic board.Card) error {
	if !isGoing(epic) {
		return nil
	}
	_, err := p.Board.Edit(ctx, board.Program(), epic.ID.String(), board.Patch{Paused: new(true)})
	return err
}

// WindUp ends what is left of a run that is over or was interrupted. Its agents
// are stopped with their work kept, the worktrees of what has landed are
// removed, and its plan is ticked.
func (p *Project) WindUp(ctx context.Context, ref string) (RunReport, error) {
	r, err := p.Report(ctx, ref)
	if err == nil && (!r.Over() || len(r.OverBudget) > 0) {
		err = p.pauseRun(ctx, r.Epic)
	}
	if err != nil {
		return r, err
	}
	team, err := p.Agents.List(ctx, agents.Filter{Present: true, Run: r.ID})
	if err != nil {
		return r, err
	}
	if _, err = p.endAll(ctx, slices.Clone(team), "its run has ended"); err != nil {
		return r, err
	}
	for _, a := range team {
		if card, _ := p.Board.Card(ctx, a.Task); card.Status == board.StatusDone {
			err = errors.Join(err, p.Sweep(ctx, a))
		}
	}
	err = errors.Join(err, p.Tick(ctx, r.Epic))
	r, failure := p.Report(ctx, ref)
	return r, errors.Join(err, failure, p.addSuggestions(ctx, &r))
}

// MoveTo brings a read-only agent's worktree to a commit.
func (p *Project) MoveTo(ctx context.Context, a agents.Agent, commit string) error {
	tree := git.Repo{Dir: a.Worktree}
	if head, err := tree.Resolve(ctx, "HEAD"); err != nil || head == commit {
		return err
	}
	if ahead, _ := tree.Contains(ctx, commit, git.Branch(a.Branch)); ahead && tree.FastForward(ctx, a.Branch, commit, pane.EnvWorktree+"="+a.Worktree) == nil {
		return nil
	}
	saved, err := p.Trees.Reset(ctx, a.Name, commit) // the target was rewritten, or a stray file is in the way
	return errors.Join(err, p.recordSaved(ctx, a, saved))
}
