package project

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
)

// No transaction spans both databases. So mail that reports a change is put
// into the outbox by the transaction that makes it, and is sent afterwards,
// under a key that makes a second sending harmless.
var outboxSchema = sqlite.Schema{Owner: "outbox", Steps: []string{
	`CREATE TABLE outbox (key TEXT NOT NULL UNIQUE, draft TEXT NOT NULL)`,
}}

// write runs fn in one transaction, then sends the mail that it posted.
func (p *Project) write(ctx context.Context, fn func(context.Context) error) error {
	if err := p.db.Write(ctx, fn); err != nil {
		return err
	}
	return p.FlushOutbox(ctx)
}

// post puts mail into the outbox. It is from the program unless it says
// otherwise.
func (p *Project) post(ctx context.Context, d mail.Draft) error {
	d.From, d.Key = cmp.Or(d.From, mail.Program), cmp.Or(d.Key, rand.Text())
	if err := d.Validate(); err != nil {
		return err
	}
	d.Subject, d.Body, d.Payload = proc.Redact(d.Subject), proc.Redact(d.Body), proc.RedactJSON(d.Payload)
	if _, err := p.db.Exec(ctx, `INSERT OR IGNORE INTO outbox VALUES (?, ?)`, d.Key, sqlite.JSON(outgoing(d))); err != nil {
		return err
	}
	return p.Events.Add(ctx, sentEvent(d))
}

// outgoing is a draft whose missing payload stays missing in JSON.
type outgoing struct {
	From, To string
	Subject  string
	Body     string
	Type     mail.Type
	Priority mail.Priority
	Payload  json.RawMessage `json:",omitempty"`
	Key      string
}

// FlushOutbox sends what has been posted, also by a process that has died since.
func (p *Project) FlushOutbox(ctx context.Context) error {
	drafts, err := sqlite.All(ctx, p.db, func(row sqlite.Row) (mail.Draft, error) {
		var d outgoing
		err := row.Scan(sqlite.JSON(&d))
		return mail.Draft(d), err
	}, `SELECT draft FROM outbox ORDER BY rowid`)
	if err != nil || len(drafts) == 0 {
		return err
	}
	if _, err := p.Mail.SendAll(ctx, drafts); err != nil {
		return err
	}
	keys := make([]string, len(drafts))
	for i, d := range drafts {
		keys[i] = d.Key
	}
	_, err = p.db.Exec(ctx, `DELETE FROM outbox WHERE key IN (SELECT value FROM json_each(?))`, sqlite.JSON(keys))
	return err
}

func sentEvent(d mail.Draft) event.Event {
	return event.Event{Kind: event.MailSent, Agent: d.From, Text: "to " + d.To + ": " + d.Subject}
}

// superior returns who hears of an agent's work: its parent, or else a running
// coordinator, or else the owner.
func (p *Project) superior(ctx context.Context, a agents.Agent) (string, error) {
	if a.Parent != "" {
		return a.Parent, nil
	}
	running, err := p.Agents.List(ctx, agents.Filter{Running: true})
	for _, other := range running {
		if other.Role == agents.Coordinator && other.Name != a.Name {
			return other.Name, nil
		}
	}
	return mail.Owner, err
}

// report posts mail about an agent to its superior. The tasks of a run are not
// reported by mail: the run itself shows what becomes of them, as the queue does
// for its resolvers.
func (p *Project) report(ctx context.Context, a agents.Agent, d mail.Draft) (err error) {
	if a.Run != "" || a.Resolves() {
		return nil
	}
	if d.To, err = p.superior(ctx, a); err != nil {
		return err
	}
	return p.post(ctx, d)
}
