package project

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/mail"
)

// A person's session that delegates is a lead. It has an address of its own, so
// that two sessions never get each other's mail, and keeps it when it is resumed.
const leadPrefix = "session-"

// LeadAddress returns where the caller hears of what it delegates from the
// given conversation, which may be unknown.
func (c Caller) LeadAddress(conversation string) string {
	if !c.IsOwner() || conversation == "" {
		return c.Address()
	}
	sum := sha256.Sum256([]byte(conversation))
	return fmt.Sprintf("%s%x", leadPrefix, sum[:4])
}

// isPerson reports whether an address is the owner's or one of their sessions'.
func isPerson(address string) bool {
	return address == mail.Owner || strings.HasPrefix(address, leadPrefix)
}

// Whether a lead is in a turn is kept in a file, so that the hooks of all other
// sessions find out without a database that they have no mail.
const busy, idle = "busy", "idle"

func leadFile(place layout.Layout, address string) string {
	return filepath.Join(place.State, "leads", address)
}

func (p *Project) markLead(address, state string) error {
	path := leadFile(p.Layout, address)
	if old, _ := os.ReadFile(path); string(old) == state || !strings.HasPrefix(address, leadPrefix) {
		return nil
	}
	return safefile.Write(path, []byte(state), 0o600)
}

// Leads reports whether a person's conversation has delegated in the project.
func Leads(opts Options, conversation string) bool {
	place, err := Locate(opts)
	if err == nil {
		_, err = os.Stat(leadFile(place, Caller{}.LeadAddress(conversation)))
	}
	return err == nil
}

// LeadHook is Hook for a lead: it adds the session's mail to reply, and lets no
// turn end while some is unread.
func (p *Project) LeadHook(ctx context.Context, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) error {
	address, state := p.Caller.LeadAddress(ev.Conversation), busy
	if ev.Kind == runtime.Stop && !reply.Continue || ev.Kind == runtime.SessionStart && ev.Source != "compact" {
		state = idle // first, so that mail is either found below or wakes the session
	}
	if err := p.markLead(address, state); err != nil || ev.Subagent || ev.Kind == runtime.SessionStart {
		return errors.Join(err, respond(reply))
	}
	return p.respondWithMail(ctx, address, runtime.MaxContext-len(reply.Context)-len(reply.Reason)-4, func(text string) error {
		if text == "" {
			return respond(reply)
		}
		reply.Context, reply.Continue = join(reply.Context, text), ev.Kind == runtime.Stop
		return cmp.Or(p.markLead(address, busy), respond(reply))
	})
}

// WakeLead starts a turn in an idle lead that has unread mail.
func (p *Project) WakeLead(ctx context.Context, cli string, session runtime.Session) error {
	address := p.Caller.LeadAddress(session.Conversation)
	if state, _ := os.ReadFile(leadFile(p.Layout, address)); string(state) != idle {
		return nil
	}
	unread, err := p.Mail.List(ctx, mail.Filter{To: address, Unread: true, Limit: 1})
	if len(unread) == 0 {
		return err
	}
	rt, err := runtime.Configured(p.Config, cli)
	if err != nil {
		return err
	}
	session.Env, session.StateDir = p.env, p.Layout.State
	return errors.Join(p.markLead(address, busy), rt.Wake(ctx, session, wakeLine))
}
