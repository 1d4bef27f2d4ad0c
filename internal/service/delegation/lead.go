package delegation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/mail"
)

// Whether a lead is in a turn is kept in a file, so that the hooks of all other
// sessions find out without a database that they have no mail.
const busy, idle = "busy", "idle"

func leadFile(place layout.Layout, address string) string {
	return filepath.Join(place.State, "leads", address)
}

func (s *Service) markLead(address, state string) error {
	path := leadFile(s.Layout, address)
	if old, _ := os.ReadFile(path); string(old) == state || !access.IsLead(address) {
		return nil
	}
	return safefile.Write(path, []byte(state), 0o600)
}

// HasDelegated reports whether a conversation of the person's has delegated in a
// project. It opens no database.
func HasDelegated(place layout.Layout, conversation string) bool {
	return safefile.Exists(leadFile(place, access.Owner().LeadAddress(conversation)))
}

// LeadHook answers a hook call of a lead: it adds the session's mail to reply, and lets no
// turn end while some is unread.
func (s *Service) LeadHook(ctx context.Context, who access.Caller, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) error {
	if err := who.May(access.Work, "call a hook"); err != nil {
		return err
	}
	if ev.Kind == runtime.SessionEnd {
		return errors.Join(s.EndSession(ctx, who, ev.Conversation), respond(reply))
	}
	address, state := who.LeadAddress(ev.Conversation), busy
	if ev.Kind == runtime.SessionStart {
		reply.Context = text.Paragraphs(reply.Context, s.recap(ctx, address))
	}
	if ev.Kind == runtime.Stop && !reply.Continue || ev.Kind == runtime.SessionStart && ev.Source != "compact" {
		state = idle // first, so that mail is either found below or wakes the session
	}
	if err := s.markLead(address, state); err != nil || ev.Subagent || ev.Kind == runtime.SessionStart {
		return errors.Join(err, respond(reply))
	}
	return s.Messaging.Deliver(ctx, who, address, runtime.MaxContext-len(reply.Context)-len(reply.Reason)-4, func(unread string, taken []mail.Message) error {
		if unread == "" {
			return respond(reply)
		}
		reply.Context, reply.Continue = text.Paragraphs(reply.Context, unread), ev.Kind == runtime.Stop
		reply.Notes = append(reply.Notes, s.notesOf(ctx, taken)...)
		if err := s.markLead(address, busy); err != nil {
			return err
		}
		return respond(reply)
	})
}

// recap tells a session that is resumed or compacted of its tasks that still run, or whose work
// has not landed. It is "" if there are none, or if they cannot be read.
func (s *Service) recap(ctx context.Context, lead string) string {
	listing, _ := s.List(ctx, lead)
	var lines string
	for _, o := range listing.Tasks {
		if o.Active() || o.Branch != "" {
			lines += fmt.Sprintf("\n- %s (%s) is %s: %s", o.Name, o.Task, o.Status, o.Title)
		}
		if o.Branch != "" {
			lines += fmt.Sprintf("; its work is on %s, in %s", o.Branch, o.Agent.Worktree)
		}
	}
	if lines == "" {
		return ""
	}
	return text.ClipTo("Of the tasks that you have handed on, task_output tells more about these:"+lines, runtime.MaxContext/3, "")
}

// notesOf returns a note for the person on each task whose end is among messages.
func (s *Service) notesOf(ctx context.Context, messages []mail.Message) (notes []runtime.Note) {
	for _, m := range messages {
		if m.Type != mail.WorkerDone && m.Type != mail.WorkerDied && m.Type != mail.Error {
			continue
		}
		payload, _ := mail.ParsePayload(m.Payload) // without one, it is about its sender
		found, _ := s.delegates(ctx, `agent = ?`, cmp.Or(payload.AgentName, m.From))
		for _, d := range found {
			if o, err := s.pricedOutcome(ctx, d); err == nil && !o.Active() { // the model has the message all the same
				notes = append(notes, runtime.Note{Type: runtime.NoteTask, Text: fmt.Sprintf("%s (%s) %s", o.Name, o.Task, o.Status), Details: o})
			}
		}
	}
	return notes
}

// WakeLead starts a turn in an idle lead that has unread mail.
func (s *Service) WakeLead(ctx context.Context, who access.Caller, cli string, session runtime.Session) error {
	if err := who.May(access.Work, "wake a session"); err != nil {
		return err
	}
	address := who.LeadAddress(session.Conversation)
	if state, _ := os.ReadFile(leadFile(s.Layout, address)); string(state) != idle {
		return nil
	}
	if unread, err := s.Messaging.HasUnread(ctx, address); !unread {
		return err
	}
	rt, err := runtime.Configured(s.Config, cli)
	if err != nil {
		return err
	}
	session.Env, session.StateDir = s.Env, s.Layout.State
	if err := s.markLead(address, busy); err != nil {
		return err
	}
	return rt.Wake(ctx, session, team.WakeLine)
}
