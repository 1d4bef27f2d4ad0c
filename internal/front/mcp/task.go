package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/internal/toolkit/harness"
	"github.com/overstory-go/overstory/mail"
)

// maxBatch is how many tasks one call may start.
const maxBatch = 16

type taskInput struct {
	Prompt      string   `json:"prompt,omitempty" jsonschema:"complete in itself: the agent sees nothing of this conversation"`
	Category    string   `json:"category,omitempty"`
	Subagent    string   `json:"subagent_type,omitempty"`
	Description string   `json:"description,omitempty" jsonschema:"a few words"`
	Name        string   `json:"name,omitempty"`
	Model       string   `json:"model,omitempty"`
	Skills      []string `json:"load_skills,omitempty"`
}

type outliving struct {
	Outlives bool `json:"outlive_session,omitempty" jsonschema:"go on when this session ends"`
}

type taskRef struct {
	ID   string `json:"task_id,omitempty"`
	Name string `json:"name,omitempty"`
}

func (s *server) offerTasks() {
	operate(s, "task", delegates, "Hand a prompt, or several in tasks, to new agents, and get their answers. "+
		"One that changes files does so on a branch, which the merge tool lands. Give one of\n"+s.config().Menu(), s.task)

	operate(s, "task_output", delegates, "Get a task's status and answer, waiting for it unless block is false.", s.output)

	operate(s, "task_cancel", delegates, "Stop a task. What it has written is kept.",
		func(ctx context.Context, c call, in struct {
			taskRef
			Reason string `json:"reason,omitempty"`
		}) (any, error) {
			return c.Delegation.Cancel(ctx, c.Caller, c.lead, cmp.Or(in.ID, in.Name), in.Reason)
		})

	operate(s, "task_send", writes, `Write to a running task, a team member, "*" for a whole team, or your "lead".`, send)
}

func (s *server) task(ctx context.Context, c call, in struct {
	taskInput
	Tasks      []taskInput `json:"tasks,omitempty" jsonschema:"what an item leaves out comes from the call"`
	Background *bool       `json:"run_in_background,omitempty" jsonschema:"return at once; the answer comes as mail"`
	outliving
}) (any, error) {
	batch := in.Tasks
	if batch == nil {
		batch = []taskInput{{Prompt: in.Prompt, Name: in.Name}}
	} else if in.Prompt != "" || len(batch) == 0 || len(batch) > maxBatch {
		return nil, fault.New(fault.Invalid, "give either a prompt or 1 to %d tasks", maxBatch)
	}
	orders := make([]delegation.Delegation, len(batch))
	for i, item := range batch {
		var err error
		if orders[i], err = s.delegation(c, item, in.taskInput); err != nil {
			return nil, err
		}
	}
	outcomes, errs := make([]delegation.Outcome, len(orders)), make([]error, len(orders))
	var running sync.WaitGroup
	for i, d := range orders {
		d.Outlives = in.Outlives
		running.Go(func() {
			if outcomes[i], errs[i] = s.carryOut(ctx, c, d, *cmp.Or(in.Background, &d.Background)); errs[i] != nil {
				outcomes[i].Status, outcomes[i].Output = "failed", errs[i].Error()
			}
		})
	}
	if running.Wait(); in.Tasks == nil {
		return outcomes[0], errs[0]
	}
	return outcomes, nil
}

// delegation fills in an item from the call and from its persona.
func (s *server) delegation(c call, item, common taskInput) (d delegation.Delegation, err error) {
	if item.Category == "" && item.Subagent == "" {
		item.Category, item.Subagent = common.Category, common.Subagent
	}
	if item.Skills == nil {
		item.Skills = common.Skills
	}
	d = delegation.Delegation{Lead: c.lead, Name: item.Name, Title: cmp.Or(item.Description, common.Description), Prompt: item.Prompt, Limits: s.config().Task}
	if d.Persona, err = s.config().Persona(item.Category, item.Subagent); err == nil && d.Gated {
		err = c.session.Planning.Admit(item.Subagent)
	}
	d.Model, d.Runtime = cmp.Or(item.Model, common.Model, d.Model), cmp.Or(d.Runtime, s.Runtime)
	for _, name := range item.Skills {
		skill, failure := harness.FindSkill(name, c.Layout.Checkout, s.Project.Env)
		d.Persona.Prompt, err = d.Persona.Prompt+"\n\n"+skill, cmp.Or(err, failure)
	}
	return d, err
}

func (s *server) carryOut(ctx context.Context, c call, d delegation.Delegation, background bool) (delegation.Outcome, error) {
	patience := d.Limits.WaitFor(d.Limits.Wait.MaxMs)
	if !background {
		d.Patience = patience
	}
	a, err := c.Delegation.Delegate(ctx, c.Caller, d)
	if err != nil {
		return delegation.Outcome{}, err
	}
	o := delegation.Outcome{Task: a.Task, Name: cmp.Or(d.Name, a.Name), Status: "running", Agent: a}
	if c.timeRow(ctx, o, d.Persona.Name); background {
		return o, nil
	}
	o, err = c.Delegation.Await(ctx, c.lead, a.Task, patience, true)
	c.timeRow(ctx, o, "")
	return o, err
}

// timeRow records a builder as the session of the current row of the lead's plan.
func (c call) timeRow(ctx context.Context, o delegation.Outcome, category string) {
	store := boulder.Store{Root: c.session.Root}
	work, ok := store.Read().ForSession(boulder.SessionID(c.session.Runtime, c.session.ID))
	if !ok || !work.Open() || o.Agent.ReadOnly {
		return
	}
	// The record is for people to read, and no reason to fail the call.
	if row, ok := store.Report(work).Progress.Task(""); ok && category != "" {
		row.Session, row.Agent, row.Category = boulder.SessionID(o.Agent.Runtime, o.Agent.Conversation), o.Agent.Name, category
		_, _ = store.StartTask(ctx, work.ID, row)
	}
	for key, row := range work.Tasks {
		if row.Agent == o.Agent.Name && o.Status == "completed" {
			_, _ = store.EndTask(ctx, work.ID, key)
		}
	}
}

func (s *server) output(ctx context.Context, c call, in struct {
	taskRef
	Mode    string `json:"mode,omitempty" jsonschema:"status, tail or full"`
	Lines   uint16 `json:"tail_lines,omitempty"`
	Block   *bool  `json:"block,omitempty"`
	Timeout int    `json:"timeout_ms,omitempty"`
}) (any, error) {
	var patience time.Duration
	if in.Block == nil || *in.Block {
		patience = s.config().Task.WaitFor(in.Timeout)
	}
	o, err := c.Delegation.Await(ctx, c.lead, cmp.Or(in.ID, in.Name), patience, in.Mode != "status")
	c.timeRow(ctx, o, "")
	if in.Mode == "status" {
		o.Output = ""
	} else if in.Mode == "tail" || in.Mode != "full" && o.Status == "running" {
		all := strings.TrimRight(o.Output, " \t\r\n")
		o.Output = proc.LastLines(all, int(cmp.Or(in.Lines, 60)))
		if in.Mode != "tail" && len(o.Output) < len(all) { // it did not ask for less
			o.Output = `[Earlier lines are left out. Ask with mode "full" for them.]` + "\n" + o.Output
		}
	}
	return o, err
}

func send(ctx context.Context, c call, in struct {
	To        string `json:"to"`
	Message   any    `json:"message,omitempty" jsonschema:"text, or an object of type shutdown_request, or shutdown_response with approve and reason"`
	Team      string `json:"team_run_id,omitempty"`
	Summary   string `json:"summary,omitempty"`
	AnyLead   bool   `json:"all_scope,omitempty" jsonschema:"reach another session's task"`
	DeliverAs string `json:"deliver_as,omitempty" jsonschema:"followUp, steer or interrupt"`
}) (any, error) {
	letter := delegation.Letter{
		To: in.To, Team: in.Team, Subject: in.Summary, AnyLead: in.AnyLead,
		Priority: map[string]mail.Priority{"steer": mail.High, "interrupt": mail.Urgent}[in.DeliverAs],
	}
	data, _ := json.Marshal(in.Message) // it came from JSON
	if json.Unmarshal(data, &letter.Text) != nil {
		_ = json.Unmarshal(data, &letter.Shutdown) // anything else is refused as empty
	}
	sent, err := c.Delegation.SendLetter(ctx, c.Caller, c.lead, letter)
	return receipt(messaging.Sent{Messages: sent}), err
}
