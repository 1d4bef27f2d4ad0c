package project

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/mail"
)

// CodeEscalated refuses a start under an agent whose critical escalation is open.
const CodeEscalated fault.Code = "escalated"

// enactAssign fills in what a worker was slung with.
func (p *Project) enactAssign(ctx context.Context, d *mail.Draft, payload mail.Payload) error {
	a, known, err := found(p.Agents.Get(ctx, d.To))
	if !known {
		return err
	}
	card, known, err := found(p.Board.Card(ctx, cmp.Or(payload.TaskID, a.Task)))
	if !known || a.Task == "" {
		return err
	}
	if TaskID(card) != a.Task {
		return fault.New(fault.Invalid, "%s is on %s, and an assign cannot give it %s", a.Name, a.Task, TaskID(card)).
			Hint("start an agent for that with: overstory sling %s --name NAME", TaskID(card)).About(a.Name)
	}
	payload.TaskID, payload.WorkerName, payload.Branch = a.Task, a.Name, a.Branch
	payload.SpecPath = cmp.Or(payload.SpecPath, a.Spec)
	d.Payload = payload.JSON()
	return nil
}

func (p *Project) isTaskOf(ctx context.Context, a agents.Agent, ref string) bool {
	card, err := p.Board.Card(ctx, ref)
	return err == nil && TaskID(card) == a.Task
}

// enactDispatch gives an agent that outlives its task the next one. Without a
// payload, that is the first open task which the message names.
func (p *Project) enactDispatch(ctx context.Context, d *mail.Draft, payload mail.Payload) error {
	a, known, err := found(p.Agents.Get(ctx, d.To))
	if !known {
		return err
	}
	task := payload.TaskID
	if task == "" && (a.Done || a.Task == "") {
		task = p.openTaskIn(ctx, d.Subject+" "+summary(d.Body))
	} else if task == "" && !strings.Contains(d.Subject+" "+d.Body, a.Task) {
		task = p.openTaskIn(ctx, d.Subject) // to be refused, since it would never hold that
	}
	switch task = cmp.Or(task, a.Task); {
	case p.isTaskOf(ctx, a, task):
	case task == "" || !a.Persistent || a.Role == agents.Coordinator: // a coordinator hands tasks on, and holds none
		return nil
	default:
		if a, err = p.reassign(ctx, a, task, payload.SpecPath); err != nil {
			return err
		}
	}
	payload.TaskID, payload.Capability, payload.SpecPath = a.Task, a.Role, cmp.Or(payload.SpecPath, a.Spec)
	if payload.FileScope == nil {
		payload.FileScope = append([]string{}, a.Files...)
	}
	d.Payload = payload.JSON()
	return nil
}

func (p *Project) openTaskIn(ctx context.Context, text string) string {
	var issues []string
	if t := p.Tracker(); t != nil {
		issues, _ = t.Unclosed(ctx) // then only those with a card are found
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("/:,()`'\"", r) }) {
		word = strings.TrimSuffix(strings.TrimRight(word, "."), ".md")
		// Only a task's proper id will do: the board would take any number for one.
		if card, err := p.Board.Card(ctx, word); err == nil && TaskID(card) == word && !card.Status.Finished() || err != nil && slices.Contains(issues, word) {
			return word
		}
	}
	return ""
}

func (p *Project) reassign(ctx context.Context, a agents.Agent, task, spec string) (agents.Agent, error) {
	if err := cmp.Or(p.Caller.mayDirect(a, "give a task to"), p.checkUnescalated(ctx, a.Name)); err != nil {
		return a, err
	}
	card, err := p.cardFor(ctx, task, false)
	if err != nil {
		return a, err
	}
	return p.slinger.Reassign(ctx, a.Name, TaskID(card), spec)
}

// enactEscalation fills in the severity, the sender's task and the context.
func (p *Project) enactEscalation(ctx context.Context, d *mail.Draft, payload mail.Payload) error {
	a, _, err := found(p.Agents.Get(ctx, d.From))
	if !bytes.Contains(payload.JSON(), []byte(`"taskId":`)) { // a null says that it is about no task
		payload.TaskID = a.Task
	}
	switch {
	case payload.Severity != "":
	case strings.HasPrefix(d.Subject, "CRITICAL:"):
		payload.Severity = mail.SeverityCritical
	case strings.HasPrefix(d.Subject, "Error:"), d.Priority == mail.Urgent:
		payload.Severity = mail.SeverityError
	default:
		payload.Severity = mail.SeverityWarning
	}
	payload.Context = cmp.Or(payload.Context, summary(d.Body))
	d.Payload = payload.JSON()
	return err
}

// checkUnescalated refuses while the named agent, or one above it, waits for the
// answer to a critical escalation.
func (p *Project) checkUnescalated(ctx context.Context, name string) error {
	open, err := p.Mail.Unanswered(ctx)
	for seen := []string{""}; err == nil && !slices.Contains(seen, name); {
		if i := slices.IndexFunc(open, func(m mail.Message) bool { return m.From == name && m.Critical() }); i >= 0 {
			m := open[i]
			return fault.New(CodeEscalated, "nothing new starts under %s until %q is answered", name, summary(m.Subject)).
				Hint("%s or the owner answers it with: overstory mail reply %s --body TEXT", m.To, m.ID).About(m.ID)
		}
		var a agents.Agent
		a, _, err = found(p.Agents.Get(ctx, name))
		seen, name = append(seen, name), a.Parent
	}
	return err
}
