package project

import (
	"cmp"
	"context"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

// enact carries out what a protocol message says, before it is sent, and fills
// in its payload with what the program knows. A message that says something
// untrue is refused.
func (p *Project) enact(ctx context.Context, d *mail.Draft) error {
	effect, ok := map[mail.Type]func(context.Context, *mail.Draft, mail.Payload) error{
		mail.Dispatch:    p.enactDispatch,
		mail.Assign:      p.enactAssign,
		mail.Escalation:  p.enactEscalation,
		mail.WorkerDone:  p.enactWorkerDone,
		mail.MergeReady:  p.enactMergeReady,
		mail.Merged:      p.checkMerged,
		mail.Result:      p.checkResult,
		mail.HealthCheck: p.checkRestraint,
	}[d.Type]
	if !ok {
		return nil
	}
	payload, err := mail.ParsePayload(d.Payload)
	if err != nil {
		return err
	}
	return effect(ctx, d, payload)
}

// enactWorkerDone finishes the sender's task, as task close does.
func (p *Project) enactWorkerDone(ctx context.Context, d *mail.Draft, payload mail.Payload) error {
	a, known, err := found(p.Agents.Get(ctx, d.From))
	if !known || a.Task == "" {
		return err
	}
	if payload.ExitCode != nil && *payload.ExitCode != 0 {
		return fault.New(fault.Invalid, "a worker whose exitCode is %d is not done", *payload.ExitCode).
			Hint("fix what fails, or give up with: overstory task close %s --fail REASON", a.Task)
	}
	superior, err := p.superior(ctx, a)
	if err != nil {
		return err
	}
	entry, news, err := p.finish(ctx, a, claim{reason: cmp.Or(d.Body, d.Subject), quiet: d.To == superior})
	if d.Payload = donePayload(payload, a, entry); !news && d.To == superior {
		d.Type = mail.Result // its superior has had the news, but not these words
	}
	return err
}

// enactMergeReady verifies a branch and queues it.
func (p *Project) enactMergeReady(ctx context.Context, d *mail.Draft, payload mail.Payload) error {
	if payload.Branch = cmp.Or(payload.Branch, branchIn(d.Subject)); payload.Branch == "" {
		return fault.New(fault.Invalid, "a merge_ready must name its branch").Hint(`end its subject with it: "Merge ready: BRANCH"`)
	}
	entry, a, err := p.entryOfBranch(ctx, payload.Branch)
	if err != nil {
		return err
	}
	if a.Name != p.Caller.Name {
		if err := p.mayLand(a); err != nil {
			return err
		}
	}
	switch {
	case a.Name != "" && !a.Done:
		return fault.New(fault.Invalid, "%s has not finished %s (%s)", a.Name, a.Task, a.Phase).
			Hint("wait for its worker_done").About(a.Name)
	case a.Landed == "": // else it has landed already, and this is only late
		if entry, err = p.enqueue(ctx, entry); err != nil {
			return err
		}
	}
	payload.TaskID, payload.AgentName = cmp.Or(a.Task, payload.TaskID), cmp.Or(a.Name, payload.AgentName)
	payload.FilesModified = append([]string{}, entry.Files...)
	d.Payload = payload.JSON()
	return nil
}

// branchIn returns the first agent's branch in a subject, or else its last word.
func branchIn(subject string) (branch string) {
	for word := range strings.FieldsSeq(subject) {
		if branch = strings.Trim(word, "`'\".,:;()"); strings.HasPrefix(branch, "overstory/") {
			break
		}
	}
	return branch
}

// checkMerged refuses the news that an agent's branch has landed before it has.
func (p *Project) checkMerged(ctx context.Context, d *mail.Draft, payload mail.Payload) error {
	branch := cmp.Or(payload.Branch, branchIn(d.Subject))
	workers, err := p.Agents.List(ctx, agents.Filter{Branch: branch})
	if err != nil || branch == "" || len(workers) == 0 {
		return err
	}
	card, known, err := found(p.Board.Card(ctx, workers[0].Task))
	if !known || card.Status == board.StatusDone {
		return err
	}
	return fault.New(fault.Invalid, "%s has not landed", branch).
		Hint("the queue sends this message itself, after: overstory merge --branch %s", branch).About(branch)
}

// checkResult refuses an agent's result to its superior while its own workers
// are not through.
func (p *Project) checkResult(ctx context.Context, d *mail.Draft, _ mail.Payload) error {
	a, known, err := found(p.Agents.Get(ctx, d.From))
	if !known || a.Task == "" {
		return err
	}
	if superior, err := p.superior(ctx, a); err != nil || d.To != superior && d.To != mail.Owner {
		return err
	}
	err = p.checkBatchOver(ctx, a)
	if fault.CodeOf(err) == CodeGroupOpen {
		return fault.New(CodeGroupOpen, "a result would be early: %v", err).Hint("report progress with --type status")
	}
	return err
}
