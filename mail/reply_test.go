package mail_test

import (
	"testing"

	"github.com/overstory-go/overstory/mail"
)

func TestAReplyGoesToSomeoneWhoReadsIt(t *testing.T) {
	aboutAnn := mail.Payload{AgentName: "ann"}.JSON()
	for _, c := range []struct {
		message    mail.Message
		from, want string
	}{
		{mail.Message{From: "ann", To: mail.Owner}, mail.Owner, "ann"},
		{mail.Message{From: mail.Owner, To: "ann"}, mail.Owner, "ann"},
		{mail.Message{From: mail.Program, To: "ann"}, mail.Owner, "ann"},
		{mail.Message{From: mail.Program, To: mail.Owner, Payload: aboutAnn}, mail.Owner, "ann"},
		{mail.Message{From: mail.Program, To: mail.Owner}, mail.Owner, mail.Program},
		{mail.Message{From: mail.Program, To: "ann", Payload: aboutAnn}, "ann", mail.Program},
	} {
		if got := c.message.ReplyTo(c.from); got != c.want {
			t.Errorf("%s's reply to mail from %s to %s goes to %s, want %s", c.from, c.message.From, c.message.To, got, c.want)
		}
	}
}
