// Package names works out which task or agent a person means. A task goes by its id, by its
// plan's label for it, as in plan.md:2, and by its agent's name; an agent also by its task.
//
// It only reads, and grants nothing: the service that is then called checks the caller's rights.
// A word that it does not know comes back as it is, since that service may know it, as an
// issue of the tracker, a request or a mail address.
package names

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
)

// CodeAmbiguous refuses a name that several tasks have. The refs are their ids.
const CodeAmbiguous fault.Code = "ambiguous"

// Resolver knows the names of one project.
type Resolver struct {
	Layout layout.Layout
	Repo   git.Repo
	Agents *agents.Registry
	Board  *board.Store
}

// Match is what a word means.
type Match struct {
	ID   string // a card's id, an agent's name or a branch
	Note string // which was taken, if the person may have meant another
}

// Task returns the id of the card that ref means. A plan's path means its run.
func (r *Resolver) Task(ctx context.Context, ref string) (Match, error) {
	f, err := r.find(ctx, ref)
	if f.card.ID == 0 || f.byID {
		return Match{ref, f.note}, err
	}
	return Match{f.card.TaskID(), f.note}, err
}

// Agent returns the name of the agent that ref means. Of a task, that is its latest.
func (r *Resolver) Agent(ctx context.Context, ref string) (Match, error) {
	if named, err := r.isAddress(ctx, ref); named || err != nil {
		return Match{ID: ref}, err
	}
	a, note, err := r.agentOfTask(ctx, ref)
	return Match{cmp.Or(a.Name, ref), note}, err
}

// Either is for a command that shows agents and tasks alike. It takes ref for what it is.
func (r *Resolver) Either(ctx context.Context, ref string) (Match, error) {
	if named, err := r.isAddress(ctx, ref); named || err != nil {
		return Match{ID: ref}, err
	}
	return r.Task(ctx, ref)
}

// Branch returns ref if that is a branch, and otherwise the branch of the agent that it means.
func (r *Resolver) Branch(ctx context.Context, ref string) (Match, error) {
	if _, err := r.Repo.Resolve(ctx, git.Branch(ref)); err == nil {
		return Match{ID: ref}, nil
	}
	a, known, err := fault.Found(r.Agents.Get(ctx, ref))
	if known || err != nil {
		return Match{ID: cmp.Or(a.Branch, ref)}, err
	}
	a, note, err := r.agentOfTask(ctx, ref)
	return Match{cmp.Or(a.Branch, ref), note}, err
}

// isAddress reports whether ref is an agent's name, or a mail address that is no agent's.
func (r *Resolver) isAddress(ctx context.Context, ref string) (bool, error) {
	if access.IsPerson(ref) || strings.HasPrefix(ref, "@") {
		return true, nil
	}
	_, known, err := fault.Found(r.Agents.Get(ctx, ref))
	return known, err
}

// agentOfTask returns the latest agent on the task that ref means, or none if it means no task.
func (r *Resolver) agentOfTask(ctx context.Context, ref string) (agents.Agent, string, error) {
	f, err := r.find(ctx, ref)
	if f.card.ID == 0 {
		return agents.Agent{}, f.note, err
	}
	id := f.card.TaskID()
	a, known, err := fault.Found(r.Agents.Get(ctx, f.card.WorkedBy))
	if err != nil || known && (a.Task == id || f.card.HeldBy == a.Name) { // else the name is on another task by now
		return a, f.note, err
	}
	team, err := r.Agents.List(ctx, agents.Filter{}) // one that plans an epic, or only reads, holds nothing
	if err != nil {
		return a, f.note, err
	}
	for _, a := range slices.Backward(team) {
		if a.Task == id && !a.Resolves() {
			return a, f.note, nil
		}
	}
	return agents.Agent{}, f.note, fault.New(fault.NotFound, "%s has no agent", f.card.Tag()).Hint("see why with: overstory inspect %s", id).About(id)
}

// Labels returns a function that gives the label of a task, or of an agent's task, or "". It
// asks the board once for each.
func (r *Resolver) Labels(ctx context.Context) func(taskOrAgent string) string {
	labels := map[string]string{"": ""}
	return func(ref string) string {
		if _, asked := labels[ref]; !asked {
			a, _ := r.Agents.Get(ctx, ref) // what cannot be read is shown without a label
			card, _ := r.Board.Card(ctx, cmp.Or(a.Task, ref))
			labels[ref] = card.LabelOrPosition()
		}
		return labels[ref]
	}
}
