package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/mail"
)

func (s *server) offerMail() {
	operate(s, "mail_send", writes, "Send a message.",
		func(ctx context.Context, c call, in struct {
			To       string        `json:"to" jsonschema:"an agent, orchestrator for the owner, @all, or a role such as @builders"`
			Subject  string        `json:"subject"`
			Body     string        `json:"body"`
			From     string        `json:"from,omitempty"`
			Type     mail.Type     `json:"type,omitempty" jsonschema:"status, question, result, error, or a protocol type such as worker_done"`
			Priority mail.Priority `json:"priority,omitempty" jsonschema:"low, normal, high or urgent"`
			Payload  object        `json:"payload,omitempty"`
		}) (any, error) {
			d := mail.Draft{From: cmp.Or(in.From, c.lead), To: in.To, Subject: in.Subject, Body: in.Body, Type: in.Type, Priority: in.Priority}
			if in.Payload != nil {
				d.Payload, _ = json.Marshal(in.Payload) // it came from JSON
			}
			sent, err := c.Messaging.Send(ctx, c.Caller, d)
			return receipt(sent), err
		})

	operate(s, "mail_reply", writes, "Answer a message in its thread.",
		func(ctx context.Context, c call, in struct {
			ID   string `json:"id"`
			Body string `json:"body"`
		}) (any, error) {
			sent, err := c.Messaging.Reply(ctx, c.Caller, in.ID, c.lead, in.Body)
			return receipt(sent), err
		})

	operate(s, "mail_list", reads, "List messages, newest first, marking none read.",
		func(ctx context.Context, c call, in struct {
			From   string `json:"from,omitempty"`
			To     string `json:"to,omitempty"`
			Unread bool   `json:"unread,omitempty"`
			Limit  uint16 `json:"limit,omitempty"`
		}) (any, error) {
			return c.Messaging.List(ctx, mail.Filter{From: in.From, To: in.To, Unread: in.Unread, Limit: int(cmp.Or(in.Limit, 20))})
		})

	operate(s, "mail_check", writes, "Take your unread mail.", s.checkMail)
}

func receipt(sent messaging.Sent) object {
	ids := []string{}
	for _, m := range sent.Messages {
		ids = append(ids, m.ID)
	}
	if sent.Warning != "" {
		return object{"messageIds": ids, "warning": sent.Warning}
	}
	return object{"messageIds": ids}
}

// checkMail holds its lease on the inbox past its own return, until the answer
// has been written. Mail that a killed server was about to hand over stays unread.
func (s *server) checkMail(_ context.Context, c call, in struct {
	Agent string `json:"agent,omitempty" jsonschema:"another inbox than your own, such as orchestrator"`
}) (any, error) {
	offered, ended := make(chan []mail.Message), make(chan error, 1)
	s.background.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), leaseLimit)
		defer cancel()
		p, err := app.Open(ctx, s.Project)
		if err != nil {
			ended <- err
			return
		}
		ended <- errors.Join(p.Messaging.Check(ctx, p.Caller, cmp.Or(in.Agent, c.lead), func(messages []mail.Message) (int, error) {
			messages = messages[:min(len(messages), 50)]
			written := s.out.expect(messages[0].ID)
			offered <- messages
			select {
			case <-written:
				return len(messages), nil
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}), p.Close())
	})
	select {
	case messages := <-offered:
		return messages, nil
	case err := <-ended:
		return []mail.Message{}, err
	}
}

const leaseLimit = 10 * time.Second

// output is the stream to the client. It can say when a text has gone out.
type output struct {
	io.WriteCloser
	expected sync.Map // text to chan struct{}
}

func (o *output) expect(text string) <-chan struct{} {
	written := make(chan struct{})
	o.expected.Store(text, written)
	return written
}

func (o *output) Write(data []byte) (int, error) {
	n, err := o.WriteCloser.Write(data)
	for text, written := range o.expected.Range {
		if err == nil && bytes.Contains(data, []byte(text.(string))) && o.expected.CompareAndDelete(text, written) {
			close(written.(chan struct{}))
		}
	}
	return n, err
}
