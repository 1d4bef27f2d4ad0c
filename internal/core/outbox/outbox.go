// Package outbox sends the mail that reports a change of board.db.
//
// No transaction spans both databases. So such mail is put into the outbox by the
// transaction that makes the change, and is sent after that commits, under a key
// that makes a second sending harmless. Whatever is killed, a change and its mail
// both happen, once, or neither does.
package outbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
)

// Schema is the table of the mail that has yet to be sent.
var Schema = sqlite.Schema{Owner: "outbox", Steps: []string{
	`CREATE TABLE outbox (key TEXT NOT NULL UNIQUE, draft TEXT NOT NULL)`,
}}

// Outbox is a project's outbox.
type Outbox struct {
	DB     *sqlite.DB
	Mail   *mail.Store
	Events *event.Log
}

// row is a draft whose missing payload stays missing in JSON.
type row struct {
	From, To string
	Subject  string
	Body     string
	Type     mail.Type
	Priority mail.Priority
	Payload  json.RawMessage `json:",omitempty"`
	Key      string
}

// Post sends mail when ctx's transaction commits. It is from the program unless
// it says otherwise. If it cannot be sent then, the next Flush sends it.
func (o *Outbox) Post(ctx context.Context, d mail.Draft) error {
	d.From, d.Key = cmp.Or(d.From, mail.Program), cmp.Or(d.Key, rand.Text())
	if err := d.Validate(); err != nil {
		return err
	}
	d.Subject, d.Body, d.Payload = proc.Redact(d.Subject), proc.Redact(d.Body), proc.RedactJSON(d.Payload)
	return o.DB.Write(ctx, func(ctx context.Context) error {
		if _, err := o.DB.Exec(ctx, `INSERT OR IGNORE INTO outbox VALUES (?, ?)`, d.Key, sqlite.JSON(row(d))); err != nil {
			return err
		}
		o.DB.AfterCommit(ctx, o, func(ctx context.Context) { o.Events.AddFailure(ctx, "the outbox", o.Flush(ctx)) })
		return o.Events.Add(ctx, SentEvent(d))
	})
}

// Flush sends what has been posted, also by a process that has died since.
func (o *Outbox) Flush(ctx context.Context) error {
	drafts, err := sqlite.All(ctx, o.DB, func(stored sqlite.Row) (mail.Draft, error) {
		var r row
		err := stored.Scan(sqlite.JSON(&r))
		return mail.Draft(r), err
	}, `SELECT draft FROM outbox ORDER BY rowid`)
	if err != nil || len(drafts) == 0 {
		return err
	}
	if _, err := o.Mail.SendAll(ctx, drafts); err != nil {
		return err
	}
	keys := make([]string, len(drafts))
	for i, d := range drafts {
		keys[i] = d.Key
	}
	_, err = o.DB.Exec(ctx, `DELETE FROM outbox WHERE key IN (SELECT value FROM json_each(?))`, sqlite.JSON(keys))
	return err
}

// Parties returns those who have mail on its way, to them or from them.
func (o *Outbox) Parties(ctx context.Context) ([]string, error) {
	return sqlite.All(ctx, o.DB, sqlite.Value[string], `SELECT draft ->> 'To' FROM outbox UNION SELECT draft ->> 'From' FROM outbox`)
}

// SentEvent returns what the log keeps of a message.
func SentEvent(d mail.Draft) event.Event {
	return event.Event{Kind: event.MailSent, Agent: d.From, Text: "to " + d.To + ": " + d.Subject}
}
