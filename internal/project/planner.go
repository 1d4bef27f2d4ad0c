package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/sling"
)

// Commission is a plan that an agent is to write.
type Commission struct {
	Goal           string
	Path           string // "" takes the first of plan.md, plan-2.md and so on that is free
	Runtime, Model string
}

// NewPlan has a planner study the repository, and returns the file that its plan
// was written to. No file is ever replaced. progress is told what it is doing.
func (p *Project) NewPlan(ctx context.Context, c Commission, progress func(agents.Agent)) (path string, err error) {
	if strings.TrimSpace(c.Goal) == "" {
		return "", fault.New(fault.Invalid, "the goal is empty").Hint("say what is to be built")
	}
	if err := cmp.Or(p.Caller.may(manage, "start a planner"), checkFree(c.Path)); err != nil {
		return "", err
	}
	req := sling.Request{Role: agents.Planner, Runtime: c.Runtime, Model: c.Model}
	card, err := p.createNumbered(ctx, board.NewCard{Desc: "Write a plan for this goal:\n\n" + c.Goal}, func(id board.ID) string {
		req.Name = fmt.Sprintf("%s-%d", agents.Planner, id)
		return req.Name + ": " + summary(c.Goal)
	})
	if err != nil {
		return "", err
	}
	req.Task = TaskID(card)
	defer func() { err = errors.Join(err, p.dismissPlanner(context.WithoutCancel(ctx), req)) }()
	if _, err := p.Sling(ctx, req, false); err != nil {
		return "", err
	}
	if err := p.awaitPlanner(ctx, req.Name, progress); err != nil {
		return "", err
	}
	text, err := os.ReadFile(p.draftOf(req.Name))
	if err != nil {
		return "", err
	}
	if path, err = WriteNew(c.Path, text); err != nil {
		return "", fault.New(fault.Failed, "%w", err).Hint("the plan is kept in %s", p.draftOf(req.Name))
	}
	return path, nil
}

func (p *Project) draftOf(planner string) string {
	return filepath.Join(p.Layout.Agent(planner), "plan.md")
}

func (p *Project) awaitPlanner(ctx context.Context, name string, progress func(agents.Agent)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes, ticks := p.Changes(ctx), time.Tick(time.Second)
	for {
		f, err := p.Facts(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(f.Agents, func(a agents.Agent) bool { return a.Name == name })
		if i < 0 {
			return fault.New(fault.Failed, "%s was removed before it had a plan", name)
		}
		a := f.Agents[i]
		if progress(a); a.Done {
			return nil
		}
		if _, released := f.Released[name]; released || !a.Running() || a.Phase == agents.Idle && a.Reminders > 0 && !f.Waiting[name] {
			card, _ := p.Board.Card(ctx, a.Task) // only to say why
			return fault.New(fault.Failed, "%s handed in no plan: %s", name, cmp.Or(card.Parked, a.Detail, "it ended its turn twice without one")).
				Hint("try again, perhaps with more said of the goal")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changes:
		case <-ticks:
		}
	}
}

// dismissPlanner leaves neither an agent nor an open card behind.
func (p *Project) dismissPlanner(ctx context.Context, req sling.Request) error {
	if a, known, _ := found(p.Agents.Get(ctx, req.Name)); known && !a.Cleared {
		if _, err := p.end(ctx, a, agents.Finished, ""); err != nil {
			return err
		}
	}
	if err := p.inStep(ctx, func(ctx context.Context) error {
		return p.cancelUnfinished(ctx, req.Task, "no plan was handed in")
	}); err != nil {
		return err
	}
	a, known, err := found(p.Agents.Get(ctx, req.Name))
	if known && !a.Cleared {
		_, err = p.cleanAgent(ctx, a, true)
	}
	return err
}

// SubmitPlan takes the calling planner's plan if it is fit to run, which finishes
// its task.
func (p *Project) SubmitPlan(ctx context.Context, text []byte) (plan.Plan, error) {
	a, _, err := found(p.Agents.Get(ctx, p.Caller.Name))
	if a.Role != agents.Planner {
		return plan.Plan{}, cmp.Or[error](err, fault.New(fault.Forbidden, "only a planner hands in a plan").Hint("start one with: overstory plan new GOAL"))
	}
	if len(text) > plan.MaxSize {
		return plan.Plan{}, fault.New(fault.Limit, "the plan is larger than the limit of %d MiB", plan.MaxSize>>20).Hint("shorten its descriptions")
	}
	draft := plan.Parse(text)
	if faults := p.faultsOf(draft); len(faults) > 0 {
		return draft, fault.New(fault.Invalid, "the plan cannot run:\n%s\nMend this, and submit all of it again", strings.Join(faults, "\n"))
	}
	if err := safefile.Write(p.draftOf(a.Name), text, 0o644); err != nil {
		return draft, err
	}
	_, _, err = p.finish(ctx, a, claim{reason: "handed in a plan", quiet: true})
	return draft, err
}

// faultsOf holds a draft to more than a person's plan: nobody can ask its author
// what a doubtful line meant.
func (p *Project) faultsOf(draft plan.Plan) (faults []string) {
	if err := draft.Validate(); err != nil {
		faults = append(faults, err.Error())
	}
	at := func(line int, what string) { faults = append(faults, fmt.Sprintf("line %d: %s", line, what)) }
	for _, warning := range draft.Warnings {
		at(warning.Line, warning.Text)
	}
	for _, task := range draft.Tasks {
		switch role, err := p.slinger.Role(cmp.Or(task.Role, agents.Builder)); {
		case err != nil:
			at(task.Line, err.Error())
		case task.Mark != plan.Open:
			at(task.Line, "the task's box is not empty")
		case len(task.Files) == 0 && !role.ReadOnly():
			at(task.Line, "the task has no files: line")
		}
	}
	return faults
}

// checkHandedIn refuses to let a planner finish without a plan.
func (p *Project) checkHandedIn(a agents.Agent) error {
	if a.Role != agents.Planner {
		return nil
	}
	if _, err := os.Stat(p.draftOf(a.Name)); err != nil {
		return fault.New(fault.Invalid, "%s has handed in no plan", a.Name).Hint("give it on standard input to: overstory plan submit")
	}
	return nil
}

func checkFree(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fault.New(fault.Duplicate, "%s exists", path).Hint("name another file with --out")
	}
	return nil
}

// WriteNew writes a plan to a file that does not exist yet, and returns its path.
// Without a path it takes the first of plan.md, plan-2.md and so on that is free.
func WriteNew(path string, text []byte) (string, error) {
	name := cmp.Or(path, "plan.md")
	for n := 2; path == "" && checkFree(name) != nil; n++ {
		name = fmt.Sprintf("plan-%d.md", n)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return "", err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", cmp.Or(checkFree(name), err)
	}
	_, err = file.Write(text)
	return name, errors.Join(err, file.Close())
}
