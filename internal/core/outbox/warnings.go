package outbox

import (
	"context"

	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
)

// WarningSchema is the table of the warnings that the owner has had.
var WarningSchema = sqlite.Schema{Owner: "warnings", Steps: []string{`CREATE TABLE warnings (key TEXT PRIMARY KEY)`}}

// WarnOnce logs an event and mails its text and advice to the owner, unless that
// was done under key before.
func (o *Outbox) WarnOnce(ctx context.Context, key string, e event.Event, advice string) error {
	// It is asked at every pass of the loop, which should not take the write lock.
	given, err := sqlite.One(ctx, o.DB, sqlite.Value[bool], `SELECT count(*) FROM warnings WHERE key = ?`, key)
	if err != nil || given {
		return err
	}
	return o.DB.Write(ctx, func(ctx context.Context) error {
		added, err := o.DB.Exec(ctx, `INSERT OR IGNORE INTO warnings VALUES (?)`, key)
		if err != nil || added == 0 {
			return err
		}
		if err := o.Events.Add(ctx, e); err != nil {
			return err
		}
		return o.Post(ctx, mail.Draft{To: mail.Owner, Priority: mail.High, Subject: e.Text, Body: advice})
	})
}
