package mail

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// The limits of a message, in bytes.
const (
	MaxBody    = 1 << 20 // and of its payload
	maxSubject = 16 << 10
	maxAddress = 256
)

// Draft is a message to send.
type Draft struct {
	From, To string
	Subject  string
	Body     string
	Type     Type            // Status if empty
	Priority Priority        // Normal if empty
	Payload  json.RawMessage // optional
	// Key, if not empty, makes sending safe to repeat: only the first draft
	// with a key is stored.
	Key string
}

// Validate returns the error that Send would refuse d with.
func (d Draft) Validate() error {
	_, err := d.message()
	return err
}

// message checks d and fills in its defaults.
func (d Draft) message() (Message, error) {
	m := Message{
		From: d.From, To: d.To, Subject: d.Subject, Body: d.Body,
		Type: cmp.Or(d.Type, Status), Priority: cmp.Or(d.Priority, Normal),
	}
	err := cmp.Or(
		checkAddress("sender", m.From), checkAddress("recipient", m.To),
		checkChoice("type", m.Type, Types()), checkChoice("priority", m.Priority, Priorities()),
		checkSize("subject", len(m.Subject), maxSubject), checkSize("body", len(m.Body), MaxBody),
	)
	if err == nil {
		m.Payload, err = storedPayload(m.Type, d.Payload)
	}
	return m, err
}

func checkAddress(role, name string) error {
	if strings.TrimSpace(name) == "" {
		return fault.New(fault.Invalid, "the message has no %s", role).Hint("name an agent, or %s", Owner)
	}
	if len(name) > maxAddress || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.New(fault.Invalid, "the %s %.40q is not a name", role, name).Hint("name an agent, or %s", Owner)
	}
	return nil
}

func checkChoice[T ~string](what string, value T, choices []T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return fault.New(fault.Invalid, "unknown %s %.40q", what, value).Hint("use one of %s", strings.Join(names, ", "))
}

func checkSize(what string, size, limit int) error {
	if size <= limit {
		return nil
	}
	return fault.New(fault.Limit, "the %s is larger than the limit of %d KiB", what, limit>>10).
		Hint("put it in a file and send the file's path")
}

// Send stores a message. If the draft's Key has been used, it returns the
// message that was sent then.
func (s *Store) Send(ctx context.Context, d Draft) (Message, error) {
	sent, err := s.SendAll(ctx, []Draft{d})
	if err != nil {
		return Message{}, err
	}
	return sent[0], nil
}

// SendAll sends all of the drafts or none.
func (s *Store) SendAll(ctx context.Context, drafts []Draft) (sent []Message, err error) {
	sent = make([]Message, len(drafts))
	for i, d := range drafts {
		if sent[i], err = d.message(); err != nil {
			return nil, err
		}
	}
	err = s.db.Write(ctx, func(ctx context.Context) error {
		for i, d := range drafts {
			if sent[i], err = s.storeMessage(ctx, sent[i], d.Key); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return sent, nil
}

// storeMessage gives m its id and time and stores it without our secrets, inside a transaction.
func (s *Store) storeMessage(ctx context.Context, m Message, key string) (Message, error) {
	if key != "" {
		earlier, err := s.find(ctx, `WHERE send_key = ?`, key)
		if err != nil {
			return Message{}, err
		}
		if len(earlier) > 0 {
			return earlier[0], nil
		}
	}
	m.ID, m.CreatedAt = s.options.NewID(), s.options.Now().UTC().Truncate(time.Millisecond)
	m.Subject, m.Body, m.Payload = proc.Redact(m.Subject), proc.Redact(m.Body), proc.RedactJSON(m.Payload)
	return m, s.insert(ctx, m, key)
}

// Reply answers a message in its thread, with its type and priority. The reply
// goes to Message.ReplyTo.
func (s *Store) Reply(ctx context.Context, id, from, body string) (reply Message, err error) {
	if err := cmp.Or(checkAddress("sender", from), checkSize("body", len(body), MaxBody)); err != nil {
		return Message{}, err
	}
	err = s.db.Write(ctx, func(ctx context.Context) error {
		m, err := s.Get(ctx, id)
		if err != nil {
			return err
		}
		reply = Message{
			From: from, To: m.ReplyTo(from), Subject: "Re: " + m.Subject, Body: body,
			Type: m.Type, Priority: m.Priority, ThreadID: cmp.Or(m.ThreadID, m.ID),
		}
		reply, err = s.storeMessage(ctx, reply, "")
		return err
	})
	return reply, err
}

// ReplyTo returns who gets a reply that from writes to m: its sender or, from that sender,
// its recipient. The program reads no mail, so the owner's reply to it goes to the agent
// that it wrote to or about.
func (m Message) ReplyTo(from string) string {
	switch {
	case from == m.From:
		return m.To
	case from != Owner || m.From != Program:
		return m.From
	case m.To != Owner:
		return m.To
	}
	payload, _ := ParsePayload(m.Payload) // one that cannot be read names nobody
	return cmp.Or(payload.AgentName, Program)
}

// Import stores messages from another database as they are, oldest first, all
// or none. One whose id is here already is skipped, so it is safe to repeat.
func (s *Store) Import(ctx context.Context, messages []Message) error {
	messages = slices.SortedStableFunc(slices.Values(messages), func(a, b Message) int {
		return a.CreatedAt.Compare(b.CreatedAt)
	})
	return s.db.Write(ctx, func(ctx context.Context) error {
		for _, m := range messages {
			_, err := s.Get(ctx, m.ID)
			if fault.CodeOf(err) == fault.NotFound {
				if m.CreatedAt.IsZero() {
					m.CreatedAt = s.options.Now()
				}
				err = s.insert(ctx, m, "")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
