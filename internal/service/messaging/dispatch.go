package messaging

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// fillAssign fills in what a worker was slung with.
func (p *Protocol) fillAssign(ctx context.Context, m message) error {
	a, known, err := fault.Found(p.Agents.Get(ctx, m.To))
	if !known {
		return err
	}
	payload := m.payload
	card, known, err := fault.Found(p.Board.Card(ctx, cmp.Or(payload.TaskID, a.Task)))
	if !known || a.Task == "" {
		return err
	}
	if card.TaskID() != a.Task {
		return fault.New(fault.Invalid, "%s is on %s, and an assign cannot give it %s", a.Name, a.Task, card.TaskID()).
			Hint("start an agent for that with: overstory sling %s --name NAME", card.TaskID()).About(a.Name)
	}
	payload.TaskID, payload.WorkerName, payload.Branch = a.Task, a.Name, a.Branch
	payload.SpecPath = cmp.Or(payload.SpecPath, a.Spec)
	m.Payload = payload.JSON()
	return nil
}

// prepareDispatch gives an agent that outlives its task the next one. Without a
// payload, that is the first open task which the message names.
func (p *Protocol) prepareDispatch(ctx context.Context, m message) (effect, error) {
	a, known, err := fault.Found(p.Agents.Get(ctx, m.To))
	if !known {
		return nil, err
	}
	task := cmp.Or(p.dispatchedTask(ctx, m, a), a.Task)
	if p.isTaskOf(ctx, a, task) {
		m.describeDispatch(a)
		return nil, nil
	}
	if task == "" || !a.Persistent || a.Role == agents.Coordinator { // a coordinator hands tasks on, and holds none
		return nil, nil
	}
	if err := m.sender.MayDirect(a, "give a task to"); err != nil {
		return nil, err
	}
	card, err := p.Issues.Card(ctx, task)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		if err := p.Team.CheckUnescalated(ctx, a.Name); err != nil {
			return err
		}
		// The overlay is written before the commit, from which on anyone may send the message.
		a, err := p.Slinger.Reassign(ctx, a.Name, card.TaskID(), m.payload.SpecPath)
		if err != nil {
			return err
		}
		m.describeDispatch(a)
		return nil
	}, nil
}

// dispatchedTask returns the task that a dispatch to an agent names, or "".
func (p *Protocol) dispatchedTask(ctx context.Context, m message, a agents.Agent) string {
	switch {
	case m.payload.TaskID != "":
		return m.payload.TaskID
	case a.Done || a.Task == "":
		return p.openTaskIn(ctx, m.Subject+" "+text.Summary(m.Body))
	case !strings.Contains(m.Subject+" "+m.Body, a.Task):
		return p.openTaskIn(ctx, m.Subject) // to be refused, since it would never hold that
	}
	return ""
}

// describeDispatch fills in a dispatch's payload with its recipient's assignment.
func (m message) describeDispatch(a agents.Agent) {
	payload := m.payload
	payload.TaskID, payload.Capability, payload.SpecPath = a.Task, a.Role, cmp.Or(payload.SpecPath, a.Spec)
	if payload.FileScope == nil {
		payload.FileScope = append([]string{}, a.Files...)
	}
	m.Payload = payload.JSON()
}

func (p *Protocol) isTaskOf(ctx context.Context, a agents.Agent, ref string) bool {
	card, err := p.Board.Card(ctx, ref)
	return err == nil && card.TaskID() == a.Task
}

// openTaskIn returns the first of words that is the id of an open task, or "".
func (p *Protocol) openTaskIn(ctx context.Context, words string) string {
	var unclosed []string
	if t := p.Issues.Tracker(); t != nil {
		unclosed, _ = t.Unclosed(ctx) // then only those with a card are found
	}
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("/:,()`'\"", r) }
	for word := range strings.FieldsFuncSeq(words, isSeparator) {
		word = strings.TrimSuffix(strings.TrimRight(word, "."), ".md")
		// Only a task's proper id will do: the board would take any number for one.
		card, err := p.Board.Card(ctx, word)
		if err == nil && card.TaskID() == word && !card.Status.Finished() || err != nil && slices.Contains(unclosed, word) {
			return word
		}
	}
	return ""
}

// Summon sees to it that an agent which outlives its tasks is running, and says how
// it came to: "started", "resumed", or "running" if it was already. One that is
// there is given req's task by a dispatch.
func (s *Service) Summon(ctx context.Context, who access.Caller, req sling.Request) (a agents.Agent, how string, err error) {
	if err := who.May(access.Work, "start agents"); err != nil {
		return a, "", err
	}
	if err := s.Lifecycle.Reap(ctx); err != nil {
		return a, "", err
	}
	a, known, err := fault.Found(s.Agents.Get(ctx, req.Name))
	if err != nil {
		return a, "", err
	}
	if !known || a.Cleared || a.Role != req.Role {
		a, err = s.Work.Assign(ctx, who, req, false)
		return a, "started", err
	}
	if req.Task != "" && !s.Protocol.isTaskOf(ctx, a, req.Task) {
		if _, err := s.Send(ctx, who, mail.Draft{
			To: a.Name, Type: mail.Dispatch, Subject: "Your next task: " + req.Task, Body: "Your assignment has been rewritten for it.",
			Payload: mail.Payload{TaskID: req.Task, SpecPath: req.Spec}.JSON(),
		}); err != nil {
			return a, "", err
		}
	}
	if a.Running() {
		a, err = s.Agents.Get(ctx, a.Name)
		return a, "running", err
	}
	resumed, err := s.Team.Resume(ctx, who, a.Name)
	return resumed.Agent, "resumed", err
}
