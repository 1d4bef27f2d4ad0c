package cli

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/mail"
)

func (a *program) mailCommand() *cli.Command {
	sender := func() []cli.Flag {
		return append(bodyFlags(), text("agent", "send as `AGENT`"), text("from", "send as `AGENT`, unless --agent says otherwise"))
	}
	inbox := func() cli.Flag { return text("agent", "use the inbox of `AGENT` instead of your own") }
	return &cli.Command{Name: "mail", Usage: "send and read messages", Category: forTeams, Commands: []*cli.Command{
		{Name: "send", Usage: "send a message", Action: a.inProject(a.mailSend), Flags: append([]cli.Flag{
			text("to", "an `AGENT`, "+mail.Owner+" for the owner, @all, or a role such as @builders"),
			text("subject", "one `LINE`"),
			text("type", "`TYPE`: status, question, result, error, or a protocol type such as worker_done"),
			text("priority", "`LEVEL`: low, normal, high or urgent"),
			text("payload", "the data of a protocol message, as `JSON`"),
		}, sender()...)},
		{Name: "check", Usage: "print unread mail and mark it read", Action: a.inProject(a.mailCheck), Flags: []cli.Flag{
			inbox(),
			toggle("inject", "print nothing when there is no mail"),
			&cli.IntFlag{Name: "debounce", Hidden: true}, // a check is too cheap to need it
		}},
		{Name: "wait", Usage: "wait for mail, then check it", Action: a.inProject(a.mailWait), Flags: []cli.Flag{
			inbox(), duration("timeout", "give up after `DURATION`, such as 10m"),
		}},
		{Name: "list", Usage: "list messages, newest first, marking none read", Action: a.inProject(a.mailList), Flags: []cli.Flag{
			text("from", "only from `AGENT`"), text("to", "only to `AGENT`", "agent"), text("type", "only of `TYPE`"),
			text("thread", "only the thread that began with `MESSAGE`"), toggle("unread", "only unread"), number("limit", "only the newest `N`"),
		}},
		{Name: "read", Usage: "show a message", ArgsUsage: "MESSAGE", Action: a.inProject(a.mailRead), Flags: []cli.Flag{inbox()}},
		{Name: "reply", Usage: "answer a message in its thread", ArgsUsage: "MESSAGE", Action: a.inProject(a.mailReply), Flags: sender()},
		{Name: "purge", Usage: "delete messages", Action: a.inProject(a.mailPurge), Flags: []cli.Flag{
			toggle("all", "every message"), number("days", "those older than `N` days"), text("agent", "those from or to `AGENT`"),
		}},
	}}
}

func (a *program) mailSend(ctx context.Context, c *cli.Command, p *app.App) error {
	if err := need(c, "to", "subject"); err != nil {
		return err
	}
	body, err := a.body(c)
	if err != nil {
		return err
	}
	d := mail.Draft{
		From: senderOf(c), To: c.String("to"), Subject: c.String("subject"), Body: body,
		Type: mail.Type(c.String("type")), Priority: mail.Priority(c.String("priority")),
	}
	if payload := c.String("payload"); payload != "" {
		d.Payload = json.RawMessage(payload)
	}
	if a.relayed != nil {
		d.Key = "call:" + a.relayed.Agent + ":" + a.relayed.ID
	}
	sent, err := p.Messaging.Send(ctx, p.Caller, d)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(d.To, "@") {
		return a.showSent(sent)
	}
	var ids, names []string
	for _, m := range sent.Messages {
		ids, names = append(ids, m.ID), append(names, m.To)
	}
	return a.result(map[string]any{"messageIds": ids, "recipientCount": len(ids)}, "Sent to %s", strings.Join(names, ", "))
}

func (a *program) mailReply(ctx context.Context, c *cli.Command, p *app.App) error {
	body, err := a.body(c)
	if err != nil {
		return err
	}
	sent, err := p.Messaging.Reply(ctx, p.Caller, c.Args().First(), senderOf(c), body)
	if err != nil {
		return err
	}
	return a.showSent(sent)
}

func (a *program) showSent(sent messaging.Sent) error {
	a.warn(sent.Warning)
	m := sent.Messages[0]
	return a.result(map[string]string{"id": m.ID}, "Sent %s to %s", m.ID, m.To)
}

func senderOf(c *cli.Command) string {
	if c.IsSet("agent") {
		return c.String("agent")
	}
	return c.String("from")
}

func (a *program) mailCheck(ctx context.Context, c *cli.Command, p *app.App) error {
	got, err := a.printUnread(ctx, c, p)
	if got || err != nil || c.Bool("inject") && !a.json {
		return err
	}
	return a.result([]mail.Message{}, "No new mail.")
}

// printUnread prints the unread mail, and reports whether there was any.
func (a *program) printUnread(ctx context.Context, c *cli.Command, p *app.App) (got bool, err error) {
	err = p.Messaging.Check(ctx, p.Caller, c.String("agent"), func(messages []mail.Message) (int, error) {
		got = true
		text, _ := mail.Render(messages, 0)
		if err := a.result(messages, "%s", text); err != nil {
			return 0, err
		}
		return len(messages), nil
	})
	return got, err
}

func (a *program) mailWait(ctx context.Context, c *cli.Command, p *app.App) error {
	waiting, stop := interruptible(ctx)
	defer stop()
	if limit := c.Duration("timeout"); limit > 0 {
		waiting, stop = context.WithTimeout(waiting, limit)
		defer stop()
	}
	for { // another reader of the inbox may be first
		if err := p.Messaging.Wait(waiting, p.Caller, c.String("agent")); errors.Is(err, context.DeadlineExceeded) {
			return fault.New("timeout", "no mail came within %s", c.Duration("timeout"))
		} else if err != nil {
			return err
		}
		if got, err := a.printUnread(ctx, c, p); got || err != nil {
			return err
		}
	}
}

func (a *program) mailList(ctx context.Context, c *cli.Command, p *app.App) error {
	messages, err := p.Messaging.List(ctx, mail.Filter{
		From: c.String("from"), To: c.String("to"), Type: mail.Type(c.String("type")),
		Thread: c.String("thread"), Unread: c.Bool("unread"), Limit: c.Int("limit"),
	})
	if err != nil {
		return err
	}
	return a.show(messages, func(out *tui.Printer) string { return out.Messages(messages, p.Now()) })
}

func (a *program) mailRead(ctx context.Context, c *cli.Command, p *app.App) error {
	if _, err := p.Caller.As(c.String("agent")); err != nil {
		return err
	}
	m, err := p.Messaging.Read(ctx, p.Caller, c.Args().First())
	if err != nil {
		return err
	}
	return a.show(m, func(out *tui.Printer) string { return out.Message(m) })
}

func (a *program) mailPurge(ctx context.Context, c *cli.Command, p *app.App) error {
	if !c.Bool("all") && c.Int("days") == 0 && c.String("agent") == "" {
		return usage(c, "say which messages, with --all, --days or --agent")
	}
	n, err := p.Messaging.Purge(ctx, p.Caller, mail.PurgeFilter{
		All: c.Bool("all"), OlderThan: time.Duration(c.Int("days")) * 24 * time.Hour, Agent: c.String("agent"),
	})
	if err != nil {
		return err
	}
	return a.result(map[string]int{"purged": n}, "Deleted %s", tui.Count(n, "message"))
}
